"""A version's description of itself, from which routes, validation and docs are derived."""

from typing import Any

from rowcast.models.columns.column import Feature, Target
from rowcast.models.record import Record

NAME_PATTERN = r"[a-z0-9][a-z0-9-]{0,62}"


class Interval(Record):
    """Half the width of the 90% interval at each knot. Between knots it is interpolated."""

    knots: tuple[float, ...]
    half_widths: tuple[float, ...]


class Strategy(Record):
    kind: str
    scores: dict[str, float] = {}  # noqa: RUF012 - pydantic copies defaults
    interval: Interval | None = None


class Manifest(Record):
    description: str = ""
    features: tuple[Feature, ...]
    target: Target
    strategies: dict[str, Strategy]  # The default comes first.
    background: tuple[tuple[float, ...], ...]  # The typical rows that explanations compare with.
    scoring: str = ""  # How the scores were obtained.
    notes: tuple[str, ...] = ()  # What training decided about the table, and found in it.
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
