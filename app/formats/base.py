"""What every format's reader gives, and every writer takes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from rowcast.models.answer import Answer, FlatAnswer, flatten
from rowcast.models.arrays import FEW_ROWS, Floats, Integers, Texts
from rowcast.models.errors import Problem, TooLargeError
from rowcast.models.model import Model

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

OK = 200

# A longer answer is written in parts, because one call would hold the GIL, and all its objects, for too long.
BLOCK_ROWS = 2048


@dataclass(frozen=True)
class BodyLimits:
    max_rows: int
    max_bytes: int  # It holds for what a body unpacks to, as well.


class Options(NamedTuple):
    """How to predict, where a body says so itself."""

    strategy: str | None
    explain: bool
    threshold: float | None


class Places(msgspec.Struct, frozen=True, gc=False):
    """Where each row is in a body of text, or in a worksheet."""

    unit: str
    lines: Integers | range

    def placed(self, problem: Problem) -> Problem:
        if problem.row is None:
            return problem
        line = int(self.lines[problem.row])
        return replace(problem, place=f"{self.unit} {line}", line=line)


class Rows(msgspec.Struct, frozen=True, gc=False):
    """One request's rows."""

    data: Floats | bytes  # The matrix, or its entries row after row: joining bytes is the cheapest way to batch.
    count: int
    single: bool = False  # The body is a lone JSON object, and not an array of one.
    kept: Mapping[str, Any] | None = None  # The input columns to carry into the answer.
    keeps_all: bool = False  # Nobody has named those columns, so the record does not take them.
    places: Places | None = None
    options: Options | None = None
    request: Any = None  # Whatever else the format's writer needs from its reader.
    skipped: int = 0  # The rows of the body that were no data.
    texts: Texts | Sequence[object] | None = None  # The values that have words, or the same row after row.
    # For the record, what was sent for the reader's `as_sent` features: values row after row, or a table's columns.
    sent: Sequence[Any] = ()


class Answered(msgspec.Struct, frozen=True):
    """A batch that has been answered, as the record takes it."""

    shape: Hashable  # Batches that share it have the same version, strategy, format and columns.
    model: Model
    strategy: str
    microseconds: int  # From 1970.
    requests: list[Rows]
    request_ids: list[bytes]
    x: Floats
    answer: Answer
    size: int  # About the bytes that it holds.


class Output(msgspec.Struct, gc=False):
    """One request's answer as bytes, or the reason why it has none."""

    content: bytes
    media_type: str = JSON
    json_length: int | None = None  # Where the JSON ends, if binary tensors follow it.
    status: int = OK  # If the content describes an error, this is the error's status.
    skipped_rows: int = 0


class Reader(Protocol):
    def read(self, body: bytes) -> Rows:
        """Raises InvalidInputError or TooLargeError. It need not check values, since the model does."""


class Writer(Protocol):
    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        """Shares a batch's answer out among its requests."""


class Formats(NamedTuple):
    """How one kind of request is read and answered."""

    reader: Reader
    writer: Writer
    is_solitary: bool = False  # However short a body is, it is answered by itself and off the event loop.


def stack(requests: list[Rows], width: int) -> Floats:
    """One matrix of all the requests' rows."""
    if len(requests) == 1:
        data = requests[0].data
    elif requests[0].count > FEW_ROWS:
        # Going through bytes would turn each matrix from Fortran order and back again.
        return np.concatenate([stack([rows], width) for rows in requests])
    else:
        data = b"".join([rows.data if isinstance(rows.data, bytes) else rows.data.tobytes() for rows in requests])
    if not isinstance(data, bytes):
        return data
    count = len(data) // (8 * width)
    return np.ndarray((count, width), float, data)


def stack_texts(requests: list[Rows], width: int) -> Texts | None:
    """The texts of all the requests' rows. `width` is the number of features that have words."""
    if not width:
        return None
    cells: list[object] = []
    for rows in requests:
        cells += rows.texts.ravel().tolist() if isinstance(rows.texts, np.ndarray) else rows.texts or ()
    return np.fromiter(cells, object, len(cells)).reshape(-1, width)


def kept_in_batch(requests: list[Rows]) -> Iterator[tuple[str, list[object]]]:
    """Each kept column's cells. The requests share one plan, so all keep the same columns."""
    for name in requests[0].kept or ():
        yield name, list(chain.from_iterable(rows.kept[name] for rows in requests if rows.kept))


def shares(answer: Answer, requests: list[Rows]) -> Iterator[tuple[Rows, FlatAnswer]]:
    """Each request with its own rows of the answer, as a table's columns."""
    flat = flatten(answer)
    start = 0
    for rows in requests:
        own = slice(start, start + rows.count)
        yield rows, {name: column[own] for name, column in flat.items()}
        start += rows.count


def too_many_rows(limit: int) -> TooLargeError:
    return TooLargeError(
        f"A request to this model may hold at most {limit:,} rows (ROWCAST_MAX_ROWS). Send it in parts."
    )


def body_too_large(limit: int, advice: str = "Send it in parts.") -> TooLargeError:
    return TooLargeError(
        f"A body may hold at most {limit:,} bytes ({limit / 2**20:.3g} MiB), also once decompressed "
        f"(ROWCAST_MAX_BODY_BYTES). {advice}"
    )
