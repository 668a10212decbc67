"""The kinds of strategy that a recipe can name."""

from typing import Annotated

from pydantic import Field

from rowcast.training.fitters.bent_network import BentNetworkFitter
from rowcast.training.fitters.blend import BlendFitter
from rowcast.training.fitters.formula import FormulaFitter
from rowcast.training.fitters.imported import ImportedFitter
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitters.network import NetworkFitter
from rowcast.training.fitters.rules import RulesFitter
from rowcast.training.fitters.trees import TreesFitter

AnyFitter = Annotated[
    LinearFitter
    | NetworkFitter
    | BentNetworkFitter
    | TreesFitter
    | BlendFitter
    | RulesFitter
    | FormulaFitter
    | ImportedFitter,
    Field(discriminator="kind"),
]

# A formula's classifier is an AnyFitter, so its model can be finished only now.
FormulaFitter.model_rebuild()
