"""Which formats a request's Content-Type and Accept ask for."""

import contextlib
from collections.abc import Mapping

from rowcast.app.formats.base import ARROW, CSV, JSON, PARQUET, XLSX, BodyLimits, Formats, Reader, Writer
from rowcast.app.formats.json.reader import JsonReader
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.app.http.query import Query, bad_parameter
from rowcast.models.model import Model

_FORMATS = (JSON, CSV, ARROW, PARQUET, XLSX)
_MAX_ACCEPTED = 32


def choose_formats(
    model: Model,
    query: Query,
    headers: Mapping[bytes, bytes],
    limits: BodyLimits,
    as_sent: tuple[int, ...],
) -> Formats:
    """The table formats are imported on first use, since they need polars and a server of JSON alone does not."""
    sent, parameters = _media_type(headers.get(b"content-type", b""))
    if sent not in _FORMATS:
        sent = JSON  # curl calls a body a form unless it is told otherwise.
    if query.sheet and sent != XLSX:
        raise bad_parameter("sheet", f"It is for a workbook, whose Content-Type is {XLSX}.")

    reader: Reader
    if sent != JSON:
        reader = _table_reader(sent, parameters.get("charset"), model, query, limits, as_sent)
    elif query.keep_all or query.head:
        raise bad_parameter("head" if query.head else "keep_all", "It is for a table, and this body is read as JSON.")
    else:
        reader = JsonReader(model, query.keep, limits.max_rows, as_sent)

    wanted = _favourite(headers.get(b"accept", b""), sent)
    # A short workbook can take long, and tables that keep all their columns have no batch in common.
    return Formats(reader, _writer(wanted, model), is_solitary=XLSX in (sent, wanted) or query.keep_all)


def _table_reader(
    media_type: str, charset: str | None, model: Model, query: Query, limits: BodyLimits, as_sent: tuple[int, ...]
) -> Reader:
    from rowcast.app.formats.arrow.reader import ArrowReader
    from rowcast.app.formats.csv import CsvReader
    from rowcast.app.formats.intake import Intake
    from rowcast.app.formats.parquet import ParquetReader
    from rowcast.app.formats.xlsx.reader import XlsxReader

    intake = Intake(model, limits, query.keep, query.keep_all, query.head, as_sent)
    if media_type == CSV:
        return CsvReader(intake, charset)
    if media_type == XLSX:
        return XlsxReader(intake, query.sheet)
    return ArrowReader(intake) if media_type == ARROW else ParquetReader(intake)


def _writer(media_type: str, model: Model) -> Writer:
    if media_type == JSON:
        return JsonWriter(model)
    from rowcast.app.formats.table_writer import TableWriter

    return TableWriter(media_type)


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
