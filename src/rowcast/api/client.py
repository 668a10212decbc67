"""Predicts through a running server."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Self, Unpack, overload
from urllib.parse import quote

import msgspec
import numpy as np
import polars as pl
from narwhals.stable.v2.typing import IntoDataFrameT

from rowcast.api.arguments import FileKeywords, FilePath, Names, PredictKeywords, as_names
from rowcast.api.connection import Connection
from rowcast.api.rows import Prediction, Row, from_json, to_json, with_row_numbers
from rowcast.api.tables import predict_table
from rowcast.app.formats.base import ARROW
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Feature
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, TooLargeError, naming_file_errors
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.prediction import Block

_FIRST_PART_ROWS = 50_000


class Client:
    """Calls a rowcast server, and gives the answers that `Model.predict` would. Threads may share one.

    Args:
        url: The server's address, with the path prefix if a proxy adds one.
        key: Its API key, if it has one.
        timeout: How many seconds the server may stay silent.
        retries: How often a request is sent again to a busy server, each time after the wait that it asks for.
    """

    def __init__(self, url: str, key: str | None = None, *, timeout: float = 60, retries: int = 10) -> None:
        self._connection = Connection(url, key, timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections that it keeps open between calls."""
        self._connection.close()

    @overload
    def predict(
        self, name: str, table: FilePath, version: int | None = None, **options: Unpack[PredictKeywords]
    ) -> pl.DataFrame: ...

    @overload
    def predict(
        self, name: str, table: Row, version: int | None = None, **options: Unpack[PredictKeywords]
    ) -> Prediction: ...

    @overload
    def predict(
        self, name: str, table: Sequence[Row], version: int | None = None, **options: Unpack[PredictKeywords]
    ) -> list[Prediction]: ...

    @overload
    def predict(
        self, name: str, table: IntoDataFrameT, version: int | None = None, **options: Unpack[PredictKeywords]
    ) -> IntoDataFrameT: ...

    def predict(
        self,
        name: str,
        table: Any,
        version: int | None = None,
        *,
        strategy: str | None = None,
        explain: bool = False,
        threshold: float | None = None,
        keep: Names = (),
        **file: Unpack[FileKeywords],
    ) -> Any:
        """As `Model.predict`, by a version of the named model: by default the one that is live when the call begins.

        A table that is past the server's limits is sent in parts. Of a frame or a file, only the features are sent.
        """
        call = _Call(self._connection, name, version, strategy, explain, threshold)
        if isinstance(table, Mapping):
            return call.send_rows(table, as_names(keep))
        if isinstance(table, list | tuple):
            return call.predict_list(table, as_names(keep))
        with naming_file_errors():
            return call.predict_table(table, as_names(keep), FileOptions(**file))


class _Call:
    """One call of `predict`. The first answer settles its version, so that a promotion cannot change it halfway."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        version: int | None,
        strategy: str | None,
        explain: bool,
        threshold: float | None,
    ) -> None:
        self._connection = connection
        self._name = quote(name, safe="")
        self._query = {
            "version": version,
            "strategy": strategy,
            "explain": "true" if explain else None,
            "threshold": threshold,
        }
        self._part_rows = _FIRST_PART_ROWS

    def send_rows(self, rows: Row | Sequence[Row], keep: tuple[str, ...]) -> Any:
        query = self._query | {"keep": keep}
        return self._connection.call(f"/predict/{self._name}", query, self._read_predictions, to_json(rows))

    def predict_list(self, rows: Sequence[Row], keep: tuple[str, ...]) -> list[Prediction]:
        def send(start: int, stop: int) -> Any:
            try:
                return self.send_rows(rows[start:stop], keep)
            except InvalidInputError as error:
                raise with_row_numbers(error, rows_before=start) from None

        return [prediction for part in self._in_parts(len(rows), send) for prediction in part]

    def predict_table(self, table: Any, keep: tuple[str, ...], options: FileOptions) -> Any:
        """The table is read and checked here, by the server's description of the features.

        Reading it in parts would not do: what `1.234` means can depend on the rest of a file.
        """
        version = {"version": self._query["version"]}
        described = self._connection.call(f"/models/{self._name}", version, _read_description)
        self._query["version"], matcher, checks = described

        def predict(block: Block) -> pl.DataFrame:
            frame = _features_of(block, matcher)
            return pl.concat(self._in_parts(frame.height, lambda start, stop: self._send_frame(frame[start:stop])))

        return predict_table(table, matcher, checks, predict, keep, options)

    def _send_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        body = io.BytesIO()
        # In the newer layout, a slice's texts would bring all the text of the whole frame with them.
        frame.write_ipc_stream(body, compat_level=pl.CompatLevel.oldest())
        return self._connection.call(f"/predict/{self._name}", self._query, pl.read_ipc_stream, body.getvalue(), ARROW)

    def _read_predictions(self, answer: bytes) -> Any:
        document = msgspec.json.decode(answer)
        self._query["version"] = document["version"]
        return from_json(document)

    def _in_parts[Part](self, count: int, send: Callable[[int, int], Part]) -> list[Part]:
        """The answers to `count` rows, in at least one part. Parts are halved until the server takes them."""
        parts: list[Part] = []
        start = 0
        while start < count or not parts:
            stop = min(start + self._part_rows, count)
            try:
                parts.append(send(start, stop))
            except TooLargeError:
                if stop - start <= 1:
                    raise
                self._part_rows = (stop - start) // 2
            else:
                start = stop
        return parts


@lru_cache(maxsize=16)
def _read_description(description: bytes) -> tuple[int, Matcher, Checks]:
    """A version's number, and what finds and checks its features."""
    document = msgspec.json.decode(description)
    features = [_as_feature(feature) for feature in document["features"]]
    return document["version"], Matcher(features), Checks(features)


def _as_feature(described: dict[str, Any]) -> Feature:
    """A feature that reads and checks values as the server's does. It cannot tell rare categories from unseen ones."""
    fields = {key: value for key, value in described.items() if key in Feature.model_fields}
    low, high = described["seen_range"] or (0, 0)
    if described["kind"] == "category":
        fields["minimum"] = None  # Only the server knows every category that an imported model takes.
    return Feature.model_validate(fields | {"low": low, "high": high, "typical": low})


def _features_of(block: Block, matcher: Matcher) -> pl.DataFrame:
    """Numbers and dates as they have been read, and categories and texts as they came."""
    columns = {}
    for index, (feature, cells) in enumerate(zip(matcher.columns, block.table.find(matcher), strict=True)):
        if feature.percent:
            columns[feature.name] = pl.Series(map(_as_percentage, block.x[:, index].tolist()), dtype=pl.String)
        elif feature.type.is_moment:
            milliseconds = pl.Series((block.x[:, index] * 1000).round(), nan_to_null=True)
            columns[feature.name] = milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))
        elif feature.type.is_measure:
            columns[feature.name] = pl.Series(np.ascontiguousarray(block.x[:, index]), nan_to_null=True)
        elif cells.dtype.is_numeric():
            columns[feature.name] = cells
        else:
            columns[feature.name] = cells.cast(pl.String)
    return pl.DataFrame(columns)


def _as_percentage(fraction: float) -> str | None:
    """Sent as a bare number, a large one would be refused as ambiguous."""
    return None if math.isnan(fraction) else f"{Decimal(repr(fraction)).scaleb(2):e}%"
