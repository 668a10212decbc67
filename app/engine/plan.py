"""What a request's URL and content headers ask for. It is worked out once, and reused while it holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rowcast.app.engine.metrics import Meters
from rowcast.app.formats.base import Reader, Rows, Writer, stack
from rowcast.app.http.negotiation import choose_formats
from rowcast.app.http.query import Query
from rowcast.app.http.replies import Reply
from rowcast.app.settings import Settings
from rowcast.models.answer import Coded
from rowcast.models.errors import TooLargeError
from rowcast.models.model import Model

_LOOP_WORK = 100_000_000  # Multiply-adds, a few milliseconds: more than this leaves the event loop.
_ROW_WORK = 3_000  # What writing a row costs, in the same unit.
_EXPLAIN_WORK = 100_000_000  # A model that needs more to explain a row takes fewer rows, in proportion.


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
        settings, work = self.settings, model.work(self.strategy, self.explain)
        self.max_explain_rows = max(1, settings.max_explain_rows * _EXPLAIN_WORK // max(work, _EXPLAIN_WORK))
        # An explained row counts for as many rows as makes the two row limits equal.
        self.row_weight = max(1, settings.max_rows // self.max_explain_rows) if self.explain else 1
        self.loop_rows = _LOOP_WORK // (work + _ROW_WORK * self.row_weight)
        if model.gpu:
            self.loop_rows = min(self.loop_rows, model.gpu.min_rows // self.row_weight - 1)

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> tuple["Route", Rows]:
        """The body's rows, and the route that answers them: a protocol request names its strategy in its body."""
        rows = self.reader.read(body, headers)
        route = self._variant(*rows.options) if rows.options else self
        if route.explain and rows.count > route.max_explain_rows:
            raise TooLargeError(
                f"With explain, a request to this model may hold at most {route.max_explain_rows:,} rows "
                "(ROWCAST_MAX_EXPLAIN_ROWS). Send it in parts."
            )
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
