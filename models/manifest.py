"""A version's description of itself, from which routes, validation and docs are derived."""

from typing import Any

from rowcast.models.columns.column import Feature, Target
from rowcast.models.record import Record

NAME_PATTERN = r"[a-z0-9][a-z0-9-]{0,62}"
USUAL_THRESHOLD = 0.5


class Interval(Record):
    """Half the width of the 90% interval at each knot, between which it is interpolated, and what widens it.

    Attributes:
        if_blank: For each feature, the doubt that a blank adds, in the target's unit.
        per_unit_beyond: For each feature, the doubt that each unit beyond its range adds, or an unseen category.
    """

    knots: tuple[float, ...]
    half_widths: tuple[float, ...]
    if_blank: tuple[float, ...] = ()
    per_unit_beyond: tuple[float, ...] = ()


class Strategy(Record):
    kind: str
    scores: dict[str, float] = {}  # noqa: RUF012 - pydantic copies defaults
    margins: dict[str, float] = {}  # noqa: RUF012 - half the width of each score's 95% confidence interval
    interval: Interval | None = None


class Manifest(Record):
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
    recipe: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults

    @property
    def default_strategy(self) -> str:
        return next(iter(self.strategies))

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """Each strategy's scores on held-out rows."""
        return {name: dict(strategy.scores) for name, strategy in self.strategies.items()}

    @property
    def margins(self) -> dict[str, dict[str, float]]:
        return {name: dict(strategy.margins) for name, strategy in self.strategies.items()}
