"""Scores a file into another, in memory that does not grow with them."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path

import polars as pl

from rowcast.models.errors import RefusedError
from rowcast.models.model import Model
from rowcast.models.notes import counted
from rowcast.models.tables.answers import with_kept
from rowcast.models.tables.files import read_blocks
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.reading import FileOptions, Reading
from rowcast.models.tables.writing import table_file
from rowcast.workflows.prediction import (
    BadRowsError,
    checked_blocks,
    choose_strategy,
    predict_block,
    sift,
    sifted_blocks,
    unanswered,
)
from rowcast.workflows.unusual_values import UnusualValues


@dataclass
class Scoring:
    """What was done with a file's rows."""

    strategy: str
    scored: int = 0
    rejected: int = 0
    notes: list[str] = field(default_factory=list)  # How it was read, and its unseen and blank values.


def predict_file(
    model: Model,
    file: Path,
    output: Path,
    *,
    strategy: str | None,
    explain: bool,
    threshold: float | None,
    keep: Sequence[str],
    rejects: Path | None,
    options: FileOptions,
    progress: Callable[[float, float], None],
) -> Scoring:
    """Writes `output`, and `rejects` if it is given, whole or not at all. Without `rejects`, a bad row is an error."""
    scoring = Scoring(choose_strategy(model, strategy, threshold))
    is_piped = str(file) == "-"
    _require_distinct([Path("/dev/stdin") if is_piped else file, output, rejects])
    tables = read_blocks(file, model.matcher, options)
    reader = MatrixReader(model.matcher, model.checks)
    predict = partial(predict_block, model, strategy=scoring.strategy, explain=explain, threshold=threshold)
    unusual = UnusualValues(model.features)
    reading = Reading()
    with ExitStack() as files:
        write = files.enter_context(table_file(output))
        if rejects:
            write_rejects = files.enter_context(table_file(rejects))

            def reject(rows: pl.DataFrame) -> None:
                write_rejects(rows)
                scoring.rejected += rows.height

            blocks = sifted_blocks(tables, reader, keep, reject)
        else:
            blocks = checked_blocks(tables, reader, keep)

        try:
            for block in blocks:
                try:
                    answers = predict(block)
                except BadRowsError:
                    if not rejects:
                        raise
                    block = sift(block, unanswered(model, block, scoring.strategy, explain), reject)
                    answers = predict(block)
                write(with_kept(answers, block.kept))
                scoring.scored += answers.height
                unusual.add(block.x)
                reading = block.table.reading
                progress(block.table.done, 1)
        except BadRowsError as error:
            raise RefusedError(
                f"{'The input' if is_piped else file} has bad rows:\n{error}\n"
                "Nothing was written. Mend them, or add --rejects FILE to score the rest."
            ) from None
    scoring.notes += map(str, reading.notes())
    if reading.empty_rows:
        advice = "" if keep else " To match answers to rows, add --keep COL."
        scoring.notes.append(f"Skipped {counted(reading.empty_rows, 'empty row')}, so later answers move up.{advice}")
    scoring.notes += unusual.notes()
    return scoring


def _require_distinct(paths: list[Path | None]) -> None:
    given = [path for path in paths if path]
    for one, other in combinations(given, 2):
        same_name = os.path.realpath(one) == os.path.realpath(other)
        hard_linked = one.exists() and other.exists() and one.samefile(other)
        if same_name or hard_linked:
            raise RefusedError(f"{other} would overwrite {one}. Input, output and rejects must be different files.")
