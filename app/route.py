"""What a request's URL and content headers ask for. It is worked out once, and reused while it holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qs

from app.formats import choose_formats
from app.formats.base import Reader, Rows, Writer, stack
from app.metrics import Meters
from app.replies import Reply
from app.settings import Settings
from models.answer import Coded
from models.columns import TRUTH
from models.errors import InvalidInputError, Problem, TooLargeError
from models.model import Model
from models.names import suggestion

_PARAMETERS = ("strategy", "version", "explain", "keep")
_LOOP_WORK = 100_000_000  # Multiply-adds, a few milliseconds: more than this leaves the event loop.
_ROW_WORK = 5_000  # What checking and writing a row costs, in the same unit.


@dataclass(frozen=True)
class Query:
    strategy: str | None = None
    version: int | None = None
    explain: bool = False
    keep: tuple[str, ...] = ()


def parse_query(query: bytes, known: tuple[str, ...] = _PARAMETERS) -> Query:
    values = parse_qs(query.decode(errors="replace"), keep_blank_values=True)

    def refuse(name: str, message: str) -> InvalidInputError:
        return InvalidInputError([Problem(message, column=name[:80], part="query")])

    for name, given in values.items():
        if name not in known:
            raise refuse(name, f"Unknown parameter. Allowed: {', '.join(known) or 'none'}.{suggestion(name, known)}")
        if name != "keep" and len(set(given)) > 1:
            raise refuse(name, "Give it once.")
    strategy, version, explain = (values.get(name, [""])[0] for name in _PARAMETERS[:3])
    if version and not re.fullmatch(r"-?[0-9]{1,30}", version):
        raise refuse("version", "Must be a version's number, such as 1.")
    if (truth := {**TRUTH, "": 0, "0": 0, "1": 1}.get(explain.lower())) is None:
        raise refuse("explain", "Must be true or false.")
    keep = tuple(filter(None, values.get("keep", ())))
    return Query(strategy or None, int(version) if version else None, bool(truth), keep)


@dataclass(eq=False)
class Route:
    model: Model
    strategy: str
    explain: bool
    protocol: bool  # The Open Inference Protocol, whose errors have their own shape.
    reader: Reader
    writer: Writer
    settings: Settings
    _variants: dict[tuple[str, bool], "Route"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        model = self.model
        self.meters = Meters(model.name, str(model.version), self.strategy)
        self.headers = ((b"x-model-version", b"%d" % model.version), (b"x-model-strategy", self.strategy.encode()))
        # An explained row counts for as many rows as makes the two row limits equal.
        self.row_weight = max(1, self.settings.max_rows // self.settings.max_explain_rows) if self.explain else 1
        self.loop_rows = _LOOP_WORK // ((model.predictors[self.strategy].cost + _ROW_WORK) * self.row_weight)
        if model.gpu:
            self.loop_rows = min(self.loop_rows, model.gpu.min_rows // self.row_weight - 1)

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> tuple["Route", Rows]:
        """The body's rows, and the route that answers them: a protocol request names its strategy in its body."""
        rows = self.reader.read(body, headers)
        route = self._variant(*rows.options) if rows.options else self
        if route.explain and rows.count > (limit := self.settings.max_explain_rows):
            raise TooLargeError(f"With explain, a request may hold at most {limit:,} rows (ROWCAST_MAX_EXPLAIN_ROWS).")
        return route, rows

    def answer(self, requests: list[Rows]) -> list[Reply]:
        """One call of the model for all the requests."""
        answer = self.model.predict(stack(requests, len(self.model.features)), self.strategy, self.explain)
        replies = self.writer.write(answer, requests, self.strategy, self.headers)
        if isinstance(out_of_range := answer["out_of_range"], Coded) and len(out_of_range.values) > 1:
            self.meters.out_of_range(out_of_range)
        return replies

    def _variant(self, strategy: str | None, explain: bool) -> "Route":
        key = (self.model.strategy(strategy), explain)
        if key not in self._variants:
            self._variants[key] = replace(self, strategy=key[0], explain=explain, _variants={})
        return self._variants[key]


def build_route(
    model: Model, query: Query, headers: Mapping[bytes, bytes], protocol: bool, settings: Settings
) -> Route:
    reader, writer = choose_formats(model, query.keep, headers, protocol, settings)
    return Route(model, model.strategy(query.strategy), query.explain, protocol, reader, writer, settings)
