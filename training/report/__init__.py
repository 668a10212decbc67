"""A version's report: one self-contained page to judge the model from.

Scores and plots follow from a strategy's outputs, so a new kind of predictor gets them with no change here.
"""

from collections.abc import Callable

import jinja2
import numpy as np
from threadpoolctl import threadpool_limits

from rowcast.training.influence import influence, sample
from rowcast.training.report import charts, comparison, effects, features, strategies, trust
from rowcast.training.train import Training


def draft(training: Training) -> Callable[[int], str]:
    """The page, as a function of the number that the store gives the version."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "percent": "{:.1%}".format, "duration": duration}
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
    template = pages.get_template("report.html")
    return lambda version: template.render(content, version=version)


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant figures, but with all the digits of a whole part that can be read at a glance."""
    comma = "," if abs(value) >= 10_000 else ""  # Four digits may be a year.
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return format(value, f"z{comma}.0f")
    return format(value, f"z{comma}.{digits}g")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{number(seconds, 2)} s"
    if seconds >= 1e-3:
        return f"{number(seconds * 1e3, 2)} ms"
    return f"{number(seconds * 1e6, 2)} µs"
