"""The kinds of predictor, by the names that manifests use."""

from rowcast.models.predictors.base import Predictor
from rowcast.models.predictors.formula import Formula
from rowcast.models.predictors.linear import Linear
from rowcast.models.predictors.network import Network
from rowcast.models.predictors.rules import Rules

KINDS: dict[str, type[Predictor]] = {"linear": Linear, "network": Network, "rules": Rules, "formula": Formula}
