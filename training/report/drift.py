"""The report on drift: one self-contained page, with each leading feature's course over time."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowcast.models.drift.survey import LEAST_DISTANCE, Period, Shift
from rowcast.training.report import charts
from rowcast.training.report.pages import template

_MOST_PLOTTED = 12


@dataclass(frozen=True)
class _Course:
    overall: Shift
    distances: str
    shares: str | None  # Of blanks and unseen values, if there are any.


def render(
    model: str,
    version: int,
    rows: int,
    drifted: Sequence[str],
    features: Sequence[Shift],
    prediction: Shift | None,
    periods: Sequence[Period],
    notes: Sequence[str],
) -> str:
    ranked = sorted(range(len(features)), key=lambda index: (not features[index].drifted, -features[index].distance))
    courses = []
    prediction_course = None
    if len(periods) > 1:
        with charts.style():
            for index in ranked[:_MOST_PLOTTED]:
                courses.append(_course(features[index], periods, [period.features[index] for period in periods]))
            if prediction:
                shifts = [period.prediction for period in periods if period.prediction]
                prediction_course = _course(prediction, periods, shifts)
    return template("drift.html").render(
        model=model,
        version=version,
        rows=rows,
        drifted=drifted,
        features=[features[index] for index in ranked],
        prediction=prediction,
        periods=periods,
        notes=notes,
        courses=courses,
        prediction_course=prediction_course,
        least=LEAST_DISTANCE,
    )


def _course(overall: Shift, periods: Sequence[Period], shifts: Sequence[Shift]) -> _Course:
    times = [period.start for period in periods]
    marked = [shift.drifted for shift in shifts]
    distances = charts.timeline(times, [[shift.distance for shift in shifts]], marked, "distance")
    shares = None
    if max(overall.blank, overall.unseen) >= 0.01:
        lines = [[shift.unseen for shift in shifts], [shift.blank for shift in shifts]]
        shares = charts.timeline(times, lines, [False] * len(times), "share of rows")
    return _Course(overall, distances, shares)
