"""Gives a strategy its scores and its interval, from the rows that were held out."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import UNSEEN, Floats, Mask
from rowcast.models.columns.column import Feature
from rowcast.models.interval import HalfWidth
from rowcast.models.manifest import Interval, Strategy
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import Outcomes, predict_outputs
from rowcast.models.tables.labelled import Labelled
from rowcast.training.fitting import Fit
from rowcast.training.intervals import HeldOut, fit_interval, fit_widths, usual_rows
from rowcast.training.splits import FOLDS, Split


def as_their_fits_saw(rows: Labelled, splits: Sequence[Split], features: Sequence[Feature]) -> Labelled:
    """The scored rows, with UNSEEN for each category that the kept rows lack."""
    held_out = rows[np.concatenate([split.scored for split in splits])]
    for index, feature in enumerate(features):
        if feature.type.is_coded:
            entries = rows.x[:, index]
            is_known = np.concatenate([np.isin(entries[scored], entries[kept]) for kept, scored in splits])
            held_out.x[~is_known & ~np.isnan(held_out.x[:, index]), index] = UNSEEN
    return held_out


def judge(published: Fit, outputs: Outputs, held_out: Labelled, outcomes: Outcomes) -> tuple[Strategy, Outputs]:
    """The strategy, and its outputs together with their intervals."""
    interval = None
    # A number that goes through a class is either exact or off by a whole base, which no interval describes.
    if held_out.values is not None and "class" not in outputs:
        model = published.model("s")
        held = HeldOut(held_out, outputs["value"], held_out.values)
        usual = usual_rows(held, model.features)

        def predict(rows: Labelled) -> Floats:
            values: Floats = predict_outputs(model, rows.x, "s", rows.texts)["value"]
            return values

        interval = fit_interval(held, usual, model.features, predict)
        half_widths = _unflattered_half_widths(interval, held, usual, model.features)
        outputs = outputs | {"low": held.predicted - half_widths, "high": held.predicted + half_widths}
    scores = outcomes.scores(outputs)
    strategy = Strategy(kind=published.part.kind, scores=scores, margins=outcomes.margins(outputs), interval=interval)
    return strategy, outputs


def _unflattered_half_widths(interval: Interval, held: HeldOut, usual: Mask, features: Sequence[Feature]) -> Floats:
    """Each stretch of the rows gets the usual width that the others give, since its own would cover 90% by design."""
    stretches = np.arange(len(usual)) * FOLDS // len(usual)
    half_widths = np.zeros(len(usual))
    for stretch in np.unique(stretches):
        own = stretches == stretch
        others = usual & ~own if (usual & ~own).any() else usual
        widths = fit_widths(held.predicted[others], held.actual[others])
        theirs = interval.model_copy(update={"knots": widths.knots, "half_widths": widths.half_widths})
        half_widths[own] = HalfWidth(theirs, features)(held.predicted[own], slice(None), held.rows.x[own])
    return half_widths
