"""A version's description of itself, from which routes, validation and docs are derived."""

from typing import Any

from rowcast.models.columns.column import Feature, Target
from rowcast.models.frozen import Frozen

NAME_PATTERN = r"[a-z0-9][a-z0-9-]{0,62}"
USUAL_THRESHOLD = 0.5


class Interval(Frozen):
    """Half the width of the 90% interval at each knot, between which it is interpolated, and what widens it.

    Attributes:
        if_blank: For each feature, the doubt that a blank adds, in the target's unit.
        per_unit_beyond: For each feature, the doubt that each unit beyond its range adds, or an unseen category.
    """

    knots: tuple[float, ...]
    half_widths: tuple[float, ...]
    if_blank: tuple[float, ...] = ()
    per_unit_beyond: tuple[float, ...] = ()


class Strategy(Frozen):
    kind: str
    scores: dict[str, float] = {}  # noqa: RUF012 - pydantic copies defaults
    margins: dict[str, float] = {}  # noqa: RUF012 - half the width of each score's 95% confidence interval
    interval: Interval | None = None


class Histogram(Frozen):
    """Rows by the bins that `drift.bins.by_size` makes of the cuts. Without cuts, they are by class."""

    cuts: tuple[float, ...] = ()
    counts: tuple[int, ...]


class Reference(Frozen):
    """What later rows are compared with, to find drift. Each part counts one column alone, so none holds a row.

    Attributes:
        sizes: By feature, its numbers, or the lengths of its texts.
        words: By feature of text, its rows in each bucket of `drift.bins.by_word`.
        prediction: The default strategy's answers to held-out rows.
        independence: The number of groups for each row, where rows come in groups.
    """

    sizes: dict[str, Histogram]
    words: dict[str, tuple[int, ...]]
    prediction: Histogram
    independence: float = 1


class Manifest(Frozen):
    description: str = ""
    features: tuple[Feature, ...]
    target: Target
    strategies: dict[str, Strategy]  # The default comes first.
    background: tuple[tuple[float, ...], ...]  # The typical rows that explanations compare with.
    positive: str | None = None  # Of two classes, the one that a threshold and an explanation are about.
    threshold: float = USUAL_THRESHOLD
    scoring: str = ""  # How the scores were obtained.
    notes: tuple[str, ...] = ()  # What training decided about the table, and found in it.
    cautions: tuple[str, ...] = ()  # What to know before acting on the scores.
    created: str = ""
    rows: int = 0
    data_sha256: str = ""
    reference: Reference | None = None
    recipe: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults

    @property
    def default_strategy(self) -> str:
        return next(iter(self.strategies))

    @property
    def is_imported(self) -> bool:
        return any(strategy.kind == "onnx" for strategy in self.strategies.values())

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """Each strategy's scores on held-out rows."""
        return {name: dict(strategy.scores) for name, strategy in self.strategies.items()}

    @property
    def margins(self) -> dict[str, dict[str, float]]:
        return {name: dict(strategy.margins) for name, strategy in self.strategies.items()}
