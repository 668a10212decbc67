"""What every format's reader gives, and every writer takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import msgspec
import numpy as np

from rowcast.app.http.replies import Headers, Reply
from rowcast.models.answer import Answer, FlatAnswer, flatten
from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, Problem, TooLargeError

JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"
BLOCK_ROWS = 2048  # A longer answer is written in parts: one call would hold the GIL, and all its objects at once.


class Rows(msgspec.Struct, frozen=True, gc=False):
    """One request's rows."""

    data: Floats | bytes  # The matrix, or its entries row after row: joining bytes is the cheapest way to batch.
    count: int
    single: bool = False  # A lone JSON object, not an array of one.
    kept: Mapping[str, Any] | None = None
    options: tuple[str | None, bool] | None = None  # The strategy and `explain`, where the body names them.
    request: Any = None  # Whatever else the writer needs from the reader.


class Reader(Protocol):
    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows: ...


class Writer(Protocol):
    def write(self, answer: Answer, requests: list[Rows], strategy: str, headers: Headers) -> list[Reply]:
        """Shares a batch's answer out among its requests."""


def find_kept(keep: Sequence[str], keys: Sequence[str]) -> tuple[list[int], list[Problem]]:
    """Where the columns to keep are among a row's keys or a table's headings."""
    positions: list[int] = []
    for name in keep:
        (position,), problems = Matcher([Column(name=name)]).match(keys)
        if problems:
            return [], problems
        if position in positions:  # Spelt a thousand ways, one column would make an answer of any size.
            message = f"The column {keys[position][:80]!r} is named twice; keep it once."
            raise InvalidInputError([Problem(message, column="keep", part="query")])
        positions.append(position)
    return positions, []


def kept_positions(keep: Sequence[str], header: Sequence[str]) -> dict[str, int]:
    """`find_kept` for a table, which is refused whole if it lacks one."""
    positions, problems = find_kept(keep, header)
    if problems:
        raise InvalidInputError(replace(problem, place="header") for problem in problems)
    return dict(zip(keep, positions, strict=True))


def stack(requests: list[Rows], width: int) -> Floats:
    """One matrix of all the requests' rows."""
    if len(requests) == 1:
        data = requests[0].data
    else:
        data = b"".join([own if isinstance(own := rows.data, bytes) else own.tobytes() for rows in requests])
    return np.ndarray((len(data) // (8 * width), width), float, data) if isinstance(data, bytes) else data


def shares(answer: Answer, requests: list[Rows]) -> Iterator[tuple[Rows, FlatAnswer]]:
    """Each request with its own rows of the answer, as a table's columns."""
    flat, start = flatten(answer), 0
    for rows in requests:
        yield rows, {name: column[start : start + rows.count] for name, column in flat.items()}
        start += rows.count


def too_many_rows(limit: int) -> TooLargeError:
    return TooLargeError(
        f"A request to this model may hold at most {limit:,} rows (ROWCAST_MAX_ROWS). Send it in parts."
    )


def body_too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        f"A body may hold at most {limit:,} bytes ({limit / 2**20:.3g} MiB), also once decompressed "
        "(ROWCAST_MAX_BODY_BYTES). Send it in parts."
    )
