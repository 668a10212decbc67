"""The formats of bodies and answers, and which of them a request asks for."""

from collections.abc import Mapping

from rowcast.app.formats.base import ARROW, CSV, JSON, Reader, Writer
from rowcast.app.formats.json.reader import JsonReader
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.app.formats.tensor.reader import TensorReader
from rowcast.app.formats.tensor.writer import TensorWriter
from rowcast.app.settings import Settings
from rowcast.models.model import Model

_ANSWER_BYTES_PER_ROW = 1024  # A model whose answers can be wider takes fewer rows, in proportion.


def choose_formats(
    model: Model, keep: tuple[str, ...], headers: Mapping[bytes, bytes], protocol: bool, settings: Settings
) -> tuple[Reader, Writer]:
    keep = tuple(dict.fromkeys(keep))
    settings = settings.model_copy(update={"max_rows": _max_rows(model, settings)})
    if protocol:
        return TensorReader(model, settings), TensorWriter(model)
    sent, parameters = _media(headers.get(b"content-type", b""))
    sent = sent if sent in (CSV, ARROW) else JSON
    wanted = _accepted(headers.get(b"accept", b""), sent)
    reader: Reader = JsonReader(model, keep, settings)
    if sent == wanted == JSON:
        return reader, JsonWriter(model)

    # These import polars, which a JSON-only server never needs.
    from rowcast.app.formats.arrow.reader import ArrowReader
    from rowcast.app.formats.csv import CsvReader
    from rowcast.app.formats.table_writer import TableWriter

    if sent == CSV:
        reader = CsvReader(model, keep, settings, parameters.get("charset"))
    elif sent == ARROW:
        reader = ArrowReader(model, keep, settings)
    return reader, JsonWriter(model) if wanted == JSON else TableWriter(wanted)


def _max_rows(model: Model, settings: Settings) -> int:
    """A short row can get a long answer: a probability for each class, and each feature's name as out of range."""
    width = sum(len(label.encode()) + 26 for label in model.target.classes)
    width += sum(len(name.encode()) + 3 for name in model.names)
    return max(1, settings.max_rows * _ANSWER_BYTES_PER_ROW // max(width, _ANSWER_BYTES_PER_ROW))


def _media(header: bytes) -> tuple[str, dict[str, str]]:
    """The type and its parameters. The email package's parser raises on some headers."""
    kind, *parameters = header.decode("latin-1").lower().split(";")
    pairs = (parameter.partition("=") for parameter in parameters)
    return kind.strip(), {name.strip(): value.strip(' "') for name, _, value in pairs}


def _accepted(header: bytes, sent: str) -> str:
    """The caller's favourite among our formats; in a tie, the one that it sent."""
    weights = {sent: 0.0}
    for kind, parameters in map(_media, header.split(b",")[:32]):
        if kind in (JSON, CSV, ARROW):
            try:
                weights[kind] = float(parameters.get("q", 1))
            except ValueError:
                continue
    return max(weights, key=weights.__getitem__)
