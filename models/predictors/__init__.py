"""The kinds of predictor, by the names that manifests use."""

from models.predictors.base import Predictor
from models.predictors.formula import Formula
from models.predictors.linear import Linear
from models.predictors.network import Network
from models.predictors.rules import Rules

KINDS: dict[str, type[Predictor]] = {"linear": Linear, "network": Network, "rules": Rules, "formula": Formula}
