"""Turns the table in a body into rows, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from rowcast.app.formats.base import BodyLimits, Places, Rows, body_too_large, too_many_rows
from rowcast.app.formats.kept import kept_positions
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from rowcast.models.model import Model
from rowcast.models.tables.answers import is_writable, kept_columns
from rowcast.models.tables.columnar.mends import Mends
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import CODED_TYPES, Table, concatenate, from_frame


@dataclass(frozen=True)
class Intake:
    """What a request asks to have taken from its table.

    Attributes:
        keep: The input columns to carry into the answer.
        keep_all: Every input column is carried, under its own heading.
        head: Only so many of the first rows are answered.
        as_sent: The features whose cells the record needs.
    """

    model: Model
    limits: BodyLimits
    keep: tuple[str, ...] = ()
    keep_all: bool = False
    head: int | None = None
    as_sent: tuple[int, ...] = ()

    def from_text(self, blocks: Iterable[Table]) -> Rows:
        """For CSV and workbooks. Values are checked block by block, so that reading stops at the first few faults."""
        reader = MatrixReader(self.model.matcher, self.model.checks)
        tables = []
        matrices = []
        text_blocks = []
        problems: list[Problem] = []
        count = 0
        for table in self._up_to_head(blocks):
            if count + len(table) > self.limits.max_rows:
                raise too_many_rows(self.limits.max_rows)
            decoded = reader.read(table)
            for problem in islice(decoded.problems, MAX_PROBLEMS):
                problems.append(replace(problem, row=count + (problem.row or 0)))
            if len(problems) >= MAX_PROBLEMS:
                break
            tables.append(table)
            matrices.append(decoded.x)
            if decoded.texts is not None:
                text_blocks.append(decoded.texts)
            count += len(table)
        if problems:
            raise InvalidInputError(problems)

        whole = concatenate(tables) if len(tables) > 1 else tables[0]
        return Rows(
            np.concatenate(matrices) if len(matrices) > 1 else matrices[0],
            count,
            kept=self._kept(whole),
            keeps_all=self.keep_all,
            texts=np.concatenate(text_blocks) if text_blocks else None,
            skipped=whole.reading.skipped_rows,
            sent=self._sent(whole),
            places=Places(whole.unit, whole.lines),
        )

    def from_columns(self, read: Callable[[], pl.DataFrame], mends: Mends) -> Rows:
        """For Arrow and Parquet. `read` has polars read the body, to which the `mends` have been applied."""
        try:
            frame = read()
            frame = mends.with_wall_clocks(frame.head(self.head) if self.head else frame)
            text_bytes = _text_bytes(frame)
        except Exception, pl.exceptions.PanicException:  # polars meets damage with errors of many kinds.
            raise InvalidInputError("The body is not a readable table of its Content-Type. Is it damaged?") from None
        if text_bytes > self.limits.max_bytes:
            raise body_too_large(self.limits.max_bytes)
        if self.takes_as_it_is(mends.names) and set(map(type, frame.dtypes)) == {pl.Float64}:
            return Rows(frame.to_numpy(order="fortran"), frame.height)
        table = from_frame(frame, self.model.matcher, names=mends.names)
        reader = MatrixReader(self.model.matcher, self.model.checks)
        x = reader.unchecked(table)
        texts = reader.texts(table, x)
        return Rows(x, len(x), kept=self._kept(table), keeps_all=self.keep_all, texts=texts, sent=self._sent(table))

    def takes_as_it_is(self, names: tuple[str, ...]) -> bool:
        """Whether a table of floats under these names is the matrix of entries already. Our client sends such."""
        wants_more = self.keep or self.keep_all or self.head or self.as_sent
        return self.model.takes_numbers_as_sent and names == self.model.names and not wants_more

    def _up_to_head(self, blocks: Iterable[Table]) -> Iterator[Table]:
        wanted = self.head
        for table in blocks:
            if wanted is not None:
                if len(table) >= wanted:
                    yield table.where(np.arange(len(table)) < wanted)
                    return
                wanted -= len(table)
            yield table

    def _kept(self, table: Table) -> dict[str, pl.Series]:
        positions = _all_positions(table) if self.keep_all else kept_positions(self.keep, table)
        if not positions:
            return {}
        return table.reading.with_types(kept_columns(table, positions), positions)

    def _sent(self, table: Table) -> list[pl.Series]:
        if not self.as_sent:
            return []
        columns = table.find(self.model.matcher)
        return [columns[index] for index in self.as_sent]


def _all_positions(table: Table) -> dict[str, int]:
    """A heading that is empty or repeated gets its column's number."""
    uses = Counter(table.header)
    positions = {}
    for position, (heading, cells) in enumerate(zip(table.header, table.columns, strict=True)):
        name = heading
        while not name or uses[name] > (name == heading):
            name = f"{name or 'column'}_{position + 1}"
        if is_writable(cells):
            positions[name] = position
    return positions


def _text_bytes(frame: pl.DataFrame) -> int:
    """A dictionary can repeat one long text in every row, so its size is known only once it has been read."""
    lengths = []
    for index, dtype in enumerate(frame.dtypes):
        if type(dtype) in CODED_TYPES:
            lengths.append(pl.nth(index).cat.len_bytes())
        elif type(dtype) is pl.String:
            lengths.append(pl.nth(index).str.len_bytes())
    if not lengths:
        return 0
    return int(frame.select(pl.sum_horizontal(each.cast(pl.Int64).sum() for each in lengths)).item())
