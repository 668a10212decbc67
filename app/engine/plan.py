"""How to answer one kind of request. It is worked out once, and reused for as long as it holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import time_ns
from typing import Protocol

from rowcast.app.engine.metrics import Meters
from rowcast.app.engine.tally import Tally
from rowcast.app.formats.base import Answered, Formats, Options, Output, Rows, stack, stack_texts
from rowcast.app.settings import Settings
from rowcast.models.answer import Coded
from rowcast.models.errors import TooLargeError
from rowcast.models.model import Model

# Work is counted in multiply-adds.
_LOOP_WORK = 100_000_000  # It takes a few milliseconds. More than this leaves the event loop.
_ROW_WORK = 3_000  # What writing a row costs.
_EXPLAIN_WORK = 100_000_000  # A model that needs more to explain a row takes fewer rows, in proportion.
_MOST_VARIANTS = 64
_REQUEST_BYTES = 300  # What a recorded request holds besides its rows.

# It takes an error, and whether the request was a single row, which has no index to name.
ErrorWriter = Callable[[BaseException, bool], Output]


class Origin(Protocol):
    """The request that some rows came in."""

    request_id: bytes
    size: int  # Of its body.


@dataclass(eq=False)
class Plan:
    """A model and a strategy, and the formats of the body, the answer and errors. Jobs of one plan share batches.

    Attributes:
        max_explain_rows: The most rows that a request may have explained.
        row_weight: What each row counts for in the budget of rows.
        loop_rows: The largest batch that is predicted on the event loop. Larger ones go to a thread.
    """

    model: Model
    strategy: str
    explain: bool
    threshold: float | None
    formats: Formats
    write_error: ErrorWriter
    settings: Settings
    tally: Tally
    record: Callable[[Answered], None] | None = None
    _variants: dict[Options, Plan] = field(default_factory=dict)

    def __post_init__(self) -> None:
        model = self.model
        settings = self.settings
        self.reader, self.writer, self.is_solitary = self.formats
        model.check_threshold(self.strategy, self.threshold)
        self.meters = Meters(self.tally, model, self.strategy)
        # What a row holds until it is recorded: its values as sent and as entries, and its answer.
        self._row_bytes = 8 * (3 * len(model.features) + len(model.target.classes) + 8)

        work = model.work(self.strategy, self.explain)
        self.max_explain_rows = max(1, settings.max_explain_rows * _EXPLAIN_WORK // max(work, _EXPLAIN_WORK))
        self.row_weight = 1
        if self.explain:
            # A full request with explanations then weighs as much as a full one without.
            self.row_weight = max(1, settings.max_rows // self.max_explain_rows)
        self.loop_rows = _LOOP_WORK // (work + _ROW_WORK * self.row_weight)
        # Waiting for the GPU would hold the loop.
        self.loop_rows = min(self.loop_rows, model.rows_without_gpu(self.strategy, self.explain))

    def for_rows(self, rows: Rows) -> Plan:
        """The plan that answers these rows. It is another one if their body names its own strategy."""
        plan = self._variant(rows.options) if rows.options else self
        if plan.explain and rows.count > plan.max_explain_rows:
            raise TooLargeError(
                f"With explain, a request to this model may hold at most {plan.max_explain_rows:,} rows "
                "(ROWCAST_MAX_EXPLAIN_ROWS). Send it in parts."
            )
        return plan

    def answer(self, requests: list[Rows], origins: Sequence[Origin] = ()) -> list[Output]:
        """Answers all the requests by one call of the model. A bad value in any of them fails that call.

        `origins` has one for each request, if there is a record.
        """
        x = stack(requests, len(self.model.features))
        texts = stack_texts(requests, len(self.model.with_words))
        answer = self.model.predict(x, self.strategy, self.explain, texts, self.threshold)
        outputs = self.writer.write(answer, requests, self.strategy)
        out_of_range = answer["out_of_range"]
        if isinstance(out_of_range, Coded) and len(out_of_range.values) > 1:
            self.meters.out_of_range(out_of_range)
        imputed = answer.get("imputed")
        if isinstance(imputed, Coded) and len(imputed.values) > 1:
            self.meters.imputed(imputed)
        if self.record and len(x):
            ids = [origin.request_id for origin in origins]
            size = len(x) * self._row_bytes + sum([origin.size for origin in origins]) + _REQUEST_BYTES * len(ids)
            self.record(Answered(self, self.model, self.strategy, time_ns() // 1000, requests, ids, x, answer, size))
        return outputs

    def _variant(self, options: Options) -> Plan:
        plan = self._variants.get(options)
        if plan is None:
            strategy = self.model.strategy(options.strategy)
            plan = replace(self, strategy=strategy, explain=options.explain, threshold=options.threshold, _variants={})
            if len(self._variants) >= _MOST_VARIANTS:  # There is no end of thresholds.
                self._variants.clear()
            self._variants[options] = plan
        return plan
