"""All four default strategies with few steps each, for tests whose subject is not how well they learn."""

from unittest.mock import patch

from rowcast.training import infer_recipe
from rowcast.training.infer_recipe import BentNetworkFitter, BlendFitter, LinearFitter, TreesFitter


def brief_fits():
    trees = TreesFitter(kind="trees", trees=60)
    network = BentNetworkFitter(kind="bent-network", members=2, steps=100)
    members = {"trees": trees, "nn": network, "additive": LinearFitter(kind="linear", bends=12)}
    strategies = {
        "blend": BlendFitter(kind="blend", members=members),
        "trees": trees,
        "nn": network,
        "linear": LinearFitter(kind="linear"),
    }
    return patch.object(infer_recipe, "default_strategies", return_value=strategies)
