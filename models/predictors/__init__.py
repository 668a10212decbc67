"""The kinds of predictor, and how a stored part becomes one."""

from rowcast.models.device import Device
from rowcast.models.manifest import Manifest
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Predictor
from rowcast.models.predictors.blend import Blend
from rowcast.models.predictors.formula import Formula
from rowcast.models.predictors.imported import Imported
from rowcast.models.predictors.linear import Linear
from rowcast.models.predictors.network import Network
from rowcast.models.predictors.rules import Rules
from rowcast.models.predictors.trees import Trees

# By the names that recipes and manifests use.
KINDS: dict[str, type[Predictor]] = {
    "linear": Linear,
    "network": Network,
    "bent-network": Network,
    "trees": Trees,
    "blend": Blend,
    "rules": Rules,
    "formula": Formula,
    "onnx": Imported,
}


def build_predictors(manifest: Manifest, parts: dict[str, Part], device: Device) -> dict[str, Predictor]:
    """The predictor of each strategy, with its arrays on the device."""
    context = Context(manifest.features, manifest.target.classes, device, KINDS)
    return {strategy: context.build(parts[strategy]) for strategy in manifest.strategies}
