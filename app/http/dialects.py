"""The two ways of asking for a prediction: rowcast's own, and the Open Inference Protocol's."""

from collections.abc import Mapping

from starlette.types import Scope

from rowcast.app.engine.plan import Plan
from rowcast.app.engine.tally import Tally
from rowcast.app.formats.base import BodyLimits, Formats
from rowcast.app.formats.tensor.reader import TensorReader
from rowcast.app.formats.tensor.writer import TensorWriter
from rowcast.app.http.errors import Errors, OpenInferenceErrors
from rowcast.app.http.negotiation import choose_formats
from rowcast.app.http.query import Query, parse_query, protocol_version
from rowcast.app.settings import Settings
from rowcast.models.model import Model
from rowcast.models.recording.columns import lost_in_entries

_ANSWER_BYTES_PER_ROW = 1024  # A model whose answers can be wider takes fewer rows, in proportion.
_BYTES_PER_PROBABILITY = 26  # Its digits and punctuation, without its class's name.


class Dialect:
    """rowcast's own dialect: options are in the query string, and the headers choose the formats."""

    errors = Errors()

    def query(self, scope: Scope) -> Query:
        return parse_query(scope["query_string"])

    def plan(
        self, model: Model, query: Query, headers: Mapping[bytes, bytes], settings: Settings, tally: Tally
    ) -> Plan:
        limits = BodyLimits(_max_rows(model, settings.max_rows), settings.max_body_bytes)
        as_sent = lost_in_entries(model) if settings.record else ()
        formats = self._formats(model, query, headers, limits, as_sent)
        strategy = model.strategy(query.strategy)
        return Plan(model, strategy, query.explain, query.threshold, formats, self.errors.write, settings, tally)

    def _formats(
        self,
        model: Model,
        query: Query,
        headers: Mapping[bytes, bytes],
        limits: BodyLimits,
        as_sent: tuple[int, ...],
    ) -> Formats:
        return choose_formats(model, query, headers, limits, as_sent)


class OpenInference(Dialect):
    """The version is in the path, other options are in the body, and the format is always tensors."""

    errors = OpenInferenceErrors()

    def query(self, scope: Scope) -> Query:
        parse_query(scope["query_string"], known=())
        return Query(version=protocol_version(scope["path_params"].get("version")))

    def _formats(
        self,
        model: Model,
        query: Query,
        headers: Mapping[bytes, bytes],
        limits: BodyLimits,
        as_sent: tuple[int, ...],
    ) -> Formats:
        return Formats(TensorReader(model, limits.max_rows, as_sent), TensorWriter(model))


NATIVE = Dialect()
OPEN_INFERENCE = OpenInference()


def _max_rows(model: Model, setting: int) -> int:
    """A short row can get a long answer: a probability for each class, and each feature's name as out of range."""
    probabilities = sum(len(label.encode()) + _BYTES_PER_PROBABILITY for label in model.target.classes)
    names = sum(len(f'"{name}",'.encode()) for name in model.names)
    width = max(probabilities + names, _ANSWER_BYTES_PER_ROW)
    return max(1, setting * _ANSWER_BYTES_PER_ROW // width)
