"""Scores a table a block at a time, with the server's reading, checks and numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from rowcast.models.answer import flatten
from rowcast.models.arrays import Floats, Mask, Texts
from rowcast.models.columns.names import beside
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem, RefusedError
from rowcast.models.model import Model
from rowcast.models.tables.answers import is_writable, kept_columns, to_frame
from rowcast.models.tables.header import find_named
from rowcast.models.tables.matrix import MatrixReader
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

    def where(self, chosen: Mask) -> Block:
        texts = None if self.texts is None else self.texts[chosen]
        kept = {name: cells.filter(chosen) for name, cells in self.kept.items()}
        return Block(self.table.where(chosen), self.x[chosen], texts, kept)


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
        kept = kept_columns(table, find_keep(table.header, keep))
        yield sift(Block(table, decoded.x, decoded.texts, kept), decoded.problems, reject)


def sift(block: Block, problems: Iterable[Problem], reject: Callable[[pl.DataFrame], None]) -> Block:
    """The rows that have no problem. `reject` gets the others, with their reasons."""
    reasons = defaultdict(list)
    for problem in problems:
        reason = f"{problem.column}: {problem.message}" if problem.column else problem.message
        reasons[problem.row or 0].append(reason)
    reject(_rejected(block.table, reasons))
    good = np.ones(len(block.x), np.bool_)
    good[list(reasons)] = False
    return block.where(good)


def predict_block(model: Model, block: Block, strategy: str, explain: bool, threshold: float | None) -> pl.DataFrame:
    """Raises BadRowsError if an imported model fails on rows that have passed the checks."""
    try:
        answer = model.predict(block.x, strategy, explain, block.texts, threshold)
    except InvalidInputError:
        raise BadRowsError(unanswered(model, block, strategy, explain)) from None
    return to_frame(flatten(answer))


def unanswered(model: Model, block: Block, strategy: str, explain: bool) -> Iterator[Problem]:
    """A problem for each row that the model fails on."""

    def answer(rows: slice) -> None:
        texts = None if block.texts is None else block.texts[rows]
        model.predict(block.x[rows], strategy, explain, texts)

    return (block.table.placed(problem, row) for row, problem in failures(answer, 0, len(block.x)))


def failures(answer: Callable[[slice], None], start: int, stop: int) -> Iterator[tuple[int, Problem]]:
    """Each of these rows that `answer` fails on, and why. They are halved until each one at fault stands alone."""
    try:
        answer(slice(start, stop))
    except InvalidInputError as error:
        if stop - start <= 1:
            yield start, error.problems[0]
        else:
            middle = (start + stop) // 2
            yield from failures(answer, start, middle)
            yield from failures(answer, middle, stop)


def find_keep(header: Sequence[str], keep: Sequence[str]) -> dict[str, int]:
    """The position of each column that is to be kept, under the name that the user gave."""
    return {name: find_named(header, name, "--keep") for name in keep}


def _rejected(table: Table, reasons: dict[int, list[str]]) -> pl.DataFrame:
    """The bad rows as they came, and then where each was and why it is bad."""
    rows = np.array(list(reasons), np.int64)
    added = {
        table.unit: table.lines[rows],
        "reason": pl.Series([" ".join(reasons[row]) for row in rows.tolist()], dtype=pl.String),
    }
    columns = zip(table.header, table.columns, strict=True)
    inputs = [(heading, cells.gather(rows)) for heading, cells in columns if is_writable(cells)]
    return pl.DataFrame(beside(inputs, taken=added) | added)
