"""The kinds of strategy that a recipe can name."""

from typing import Annotated

from pydantic import Field

from training.fitters.formula import FormulaFitter
from training.fitters.linear import LinearFitter
from training.fitters.network import NetworkFitter
from training.fitters.rules import RulesFitter

AnyFitter = Annotated[LinearFitter | NetworkFitter | RulesFitter | FormulaFitter, Field(discriminator="kind")]
FormulaFitter.model_rebuild()  # Its classifier is any of them.
