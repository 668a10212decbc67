"""Targets and how they came out, as a Markdown table and as a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from matplotlib.figure import Figure

from benchmarks import markdown
from benchmarks.errors import BenchmarkError, NotInstalledError
from benchmarks.trials import Figures, Trial

_COLOURS = {"aim": "#1b7837", "must": "#7fbf7b", "MISSED": "#d6604d", "": "#bababa"}


@dataclass(frozen=True)
class Target:
    """`must` and `aim` bound the ratio of ours to theirs or, with nobody to compare, our own figure."""

    name: str
    work: str
    unit: str
    ours: Trial
    theirs: Trial | None = None
    must: float | None = None
    aim: float | None = None

    @property
    def trials(self) -> list[Trial]:
        return [self.ours, self.theirs] if self.theirs else [self.ours]

    @property
    def is_against_itself(self) -> bool:
        return self.theirs is not None and self.theirs.label.startswith("our")

    @property
    def higher_is_better(self) -> bool:
        return self.unit.endswith("/s")


@dataclass(frozen=True)
class Outcome:
    target: Target
    samples: Sequence[list[Figures] | BenchmarkError]  # for each of the target's trials

    @property
    def value(self) -> float | None:
        medians = []
        for rounds in self.samples:
            if isinstance(rounds, BenchmarkError):
                return None
            medians.append(median(figures[self.target.unit] for figures in rounds))
        return medians[0] / medians[1] if self.target.theirs else medians[0]

    @property
    def verdict(self) -> str:
        value = self.value
        target = self.target
        if value is None:
            return "missing" if any(isinstance(each, NotInstalledError) for each in self.samples) else "FAILED"
        for word, bound in ("aim", target.aim), ("must", target.must):
            if bound is not None and (value >= bound if target.higher_is_better else value <= bound):
                return word
        return "" if target.must is None else "MISSED"

    @property
    def holds(self) -> bool:
        return self.verdict in ("aim", "must", "")


def table(outcomes: Sequence[Outcome]) -> str:
    header = ["Work", "Unit", "rowcast", "Against", "Theirs", "Ratio", "Must", "Aim", "Reached"]
    return markdown.table(header, [_cells(outcome) for outcome in outcomes])


def chart(outcomes: Sequence[Outcome], path: Path) -> None:
    """One bar a comparison, turned so that longer is always better."""
    shown = [(each, value) for each in outcomes if each.target.theirs and (value := each.value)]
    figure = Figure(figsize=(11, 1.3 + 0.36 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for row, (outcome, value) in enumerate(shown):
        power = 1 if outcome.target.higher_is_better else -1
        axes.barh(row, value**power, height=0.65, color=_COLOURS[outcome.verdict])
        axes.annotate(f" {value**power:.2f}x", (1, row), xycoords=("axes fraction", "data"), va="center")
        for bound, marker in (outcome.target.must, "|"), (outcome.target.aim, "."):
            if bound is not None:
                axes.plot(bound**power, row, marker, color="black", markersize=11)
    labels = [f"{each.target.work}\nagainst {each.target.trials[-1].label}" for each, _ in shown]
    axes.set_yticks(range(len(shown)), labels, fontsize=8)
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linewidth=0.8, linestyle="--")
    axes.set_xlabel("How many times better rowcast is (line: must, dot: aim)")
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def _cells(outcome: Outcome) -> list[str]:
    target = outcome.target
    ours, *theirs = (_figure(rounds, target.unit) for rounds in outcome.samples)
    against = [target.theirs.label, *theirs] if target.theirs else ["", ""]
    ratio = f"{outcome.value:.2f}x" if target.theirs and outcome.value else ""
    sign = "≥" if target.higher_is_better else "≤"
    suffix = "x" if target.theirs else f" {target.unit}"
    bounds = ["" if bound is None else f"{sign} {bound:g}{suffix}" for bound in (target.must, target.aim)]
    return [target.work, target.unit, ours, *against, ratio, *bounds, outcome.verdict]


def _figure(rounds: list[Figures] | BenchmarkError, unit: str) -> str:
    """The median, and half the range of the middle half of the turns, so that a noisy run shows."""
    if isinstance(rounds, BenchmarkError):
        return "-"
    values = [figures[unit] for figures in rounds]
    lower, middle, upper = quantiles(values, method="inclusive")
    spread = f" ±{(upper - lower) / 2 / middle:.0%}"
    return markdown.number(median(values)) + spread
