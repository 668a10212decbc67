"""Scores a table a block at a time, with the server's reading, checks and numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from rowcast.models.answer import flatten
from rowcast.models.arrays import Floats, Texts
from rowcast.models.columns.names import beside
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem, RefusedError
from rowcast.models.model import Model
from rowcast.models.tables.answers import is_writable, kept_columns, to_frame
from rowcast.models.tables.header import find_named
from rowcast.models.tables.matrix import Decoded, MatrixReader
from rowcast.models.tables.table import Table


class BadRowsError(InvalidInputError):
    """Some rows cannot be scored, although the table as a whole could be read."""


@dataclass(frozen=True)
class Block:
    """Some rows that can be scored: as they came, and as entries."""

    table: Table
    x: Floats
    texts: Texts | None
    kept: dict[str, pl.Series]  # The columns to carry into the answer.


def choose_strategy(model: Model, name: str | None, threshold: float | None) -> str:
    """The strategy that is meant, once it is known to take the threshold."""
    try:
        strategy = model.strategy(name)
    except InvalidInputError as error:
        raise RefusedError(f"There is no strategy {name!r}. {error.problems[0].message}") from None
    try:
        model.check_threshold(strategy, threshold)
    except InvalidInputError as error:
        raise RefusedError(f"Cannot use the threshold {threshold!r}. {error.problems[0].message}") from None
    return strategy


def checked_blocks(tables: Iterable[Table], reader: MatrixReader, keep: Sequence[str]) -> Iterator[Block]:
    """The blocks before the first bad row. Later ones are read only to find more problems for the BadRowsError."""
    problems: list[Problem] = []
    for table in tables:
        kept = kept_columns(table, find_keep(table.header, keep))
        decoded = reader.read(table)
        problems += islice(decoded.problems, MAX_PROBLEMS)
        if len(problems) >= MAX_PROBLEMS:
            break
        if not problems:
            yield Block(table, decoded.x, decoded.texts, kept)
    if problems:
        raise BadRowsError(problems)


def sifted_blocks(
    tables: Iterable[Table],
    reader: MatrixReader,
    keep: Sequence[str],
    reject: Callable[[pl.DataFrame], None],
) -> Iterator[Block]:
    """The good rows of each block. `reject` gets the bad ones, with their reasons."""
    for table in tables:
        decoded = reader.read(table)
        reject(_rejected(table, decoded))
        good = table.where(decoded.good)
        texts = None if decoded.texts is None else decoded.texts[decoded.good]
        yield Block(good, decoded.x[decoded.good], texts, kept_columns(good, find_keep(good.header, keep)))


def predict_block(model: Model, block: Block, strategy: str, explain: bool, threshold: float | None) -> pl.DataFrame:
    return to_frame(flatten(model.predict(block.x, strategy, explain, block.texts, threshold)))


def find_keep(header: Sequence[str], keep: Sequence[str]) -> dict[str, int]:
    """The position of each column that is to be kept, under the name that the user gave."""
    return {name: find_named(header, name, "--keep") for name in keep}


def _rejected(table: Table, decoded: Decoded) -> pl.DataFrame:
    """The bad rows as they came, and then where each was and why it is bad."""
    reasons = defaultdict(list)
    for problem in decoded.problems:
        reason = f"{problem.column}: {problem.message}" if problem.column else problem.message
        reasons[problem.row].append(reason)
    rows = np.flatnonzero(~decoded.good)
    added = {
        table.unit: table.lines[rows],
        "reason": pl.Series([" ".join(reasons[row]) for row in rows.tolist()], dtype=pl.String),
    }
    columns = zip(table.header, table.columns, strict=True)
    inputs = [(heading, cells.gather(rows)) for heading, cells in columns if is_writable(cells)]
    return pl.DataFrame(beside(inputs, taken=added) | added)
