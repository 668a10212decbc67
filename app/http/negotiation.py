"""Which formats a request's Content-Type and Accept ask for."""

import contextlib
from collections.abc import Mapping

from rowcast.app.formats.base import ARROW, CSV, JSON, PARQUET, BodyLimits, Reader, Writer
from rowcast.app.formats.json.reader import JsonReader
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.models.model import Model

_FORMATS = (JSON, CSV, ARROW, PARQUET)
_MAX_ACCEPTED = 32


def choose_formats(
    model: Model,
    keep: tuple[str, ...],
    headers: Mapping[bytes, bytes],
    limits: BodyLimits,
    as_sent: tuple[int, ...],
) -> tuple[Reader, Writer]:
    """The table formats are imported on first use, since they need polars and a server of JSON alone does not."""
    sent, parameters = _media_type(headers.get(b"content-type", b""))
    reader: Reader
    if sent == CSV:
        from rowcast.app.formats.csv import CsvReader

        reader = CsvReader(model, keep, limits.max_rows, parameters.get("charset"), as_sent)
    elif sent == ARROW:
        from rowcast.app.formats.arrow.reader import ArrowReader

        reader = ArrowReader(model, keep, limits, as_sent)
    elif sent == PARQUET:
        from rowcast.app.formats.parquet import ParquetReader

        reader = ParquetReader(model, keep, limits, as_sent)
    else:
        sent = JSON  # curl calls a body a form unless it is told otherwise.
        reader = JsonReader(model, keep, limits.max_rows, as_sent)

    wanted = _favourite(headers.get(b"accept", b""), sent)
    if wanted == JSON:
        return reader, JsonWriter(model)
    from rowcast.app.formats.table_writer import TableWriter

    return reader, TableWriter(wanted)


def _media_type(header: bytes) -> tuple[str, dict[str, str]]:
    """The type and its parameters. The email package's parser would raise on some headers."""
    media_type, *assignments = header.decode("latin-1").lower().split(";")
    parameters = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        parameters[name.strip()] = value.strip(' "')
    return media_type.strip(), parameters


def _favourite(accept: bytes, sent: str) -> str:
    """The caller's favourite among our formats. If it accepts none of them, it is the one that it sent."""
    weights: dict[str, float] = {}
    for entry in accept.split(b",")[:_MAX_ACCEPTED]:
        media_range, parameters = _media_type(entry)
        with contextlib.suppress(ValueError):
            weights[media_range] = float(parameters.get("q", 1))

    def rank(media_type: str) -> tuple[float, int]:
        """The weight of the most exact range that covers the type, and how exact that is."""
        family, _, _ = media_type.partition("/")
        for exactness, media_range in ((2, media_type), (1, f"{family}/*"), (0, "*/*")):
            if media_range in weights:
                weight = weights[media_range]
                return (weight, exactness) if weight > 0 else (0, 0)
        return 0, 0

    # Of those that rank alike, the first wins.
    named = [media_range for media_range in weights if media_range in _FORMATS]
    return max([sent, *named, *_FORMATS], key=rank)
