"""A version's report: one self-contained page to judge the model from.

Scores and plots follow from a strategy's outputs, so a new kind of predictor gets them with no change here.
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from rowcast.training.influence import influence, sample
from rowcast.training.report import charts, comparison, effects, features, strategies, trust
from rowcast.training.report.pages import template
from rowcast.training.train import Training


def draft(training: Training) -> Callable[[int], str]:
    """The page, as a function of the number that the store gives the version."""
    model = training.model
    manifest = model.manifest
    rows = sample(training.rows)
    # On a busy machine, BLAS's threads would swamp the timings.
    with charts.style(), threadpool_limits(1):
        yardstick = comparison.yardstick(training)
        shares = influence(model, rows)
        content = {
            "recipe": training.recipe,
            "manifest": manifest,
            "scored": len(training.held_out),
            "verdict": comparison.verdict(training, yardstick),
            "yardstick": yardstick.scores,
            "weak_spots": trust.weak_spots(training, shares),
            "thresholds": trust.thresholds(training),
            "costs": {name: comparison.cost(training, name, rows) for name in manifest.strategies},
            "details": {name: strategies.describe(training, name, rows) for name in manifest.strategies},
            "influence": shares.tolist(),
            "ranked": np.argsort(-shares, kind="stable").tolist(),
            "blanks": np.isnan(training.rows.x).sum(axis=0).tolist(),
            "effects": effects.effects(model, rows, shares),
            "pairs": features.pair_plot(training, shares),
        }
    page = template("report.html")
    return lambda version: page.render(content, version=version)
