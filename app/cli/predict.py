"""`rowcast predict`: scores a file a block at a time, with the server's reading, checks and numbers."""

import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import polars as pl

from rowcast.app.cli.display import progress_bar, say
from rowcast.models.answer import flatten
from rowcast.models.columns.names import beside
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem, RefusedError
from rowcast.models.model import Model
from rowcast.models.tables.answers import is_writable, kept_columns, to_frame, with_kept
from rowcast.models.tables.files import read_blocks
from rowcast.models.tables.header import find_named
from rowcast.models.tables.matrix import Decoded, MatrixReader
from rowcast.models.tables.table import Table
from rowcast.models.tables.writing import table_file


def run(
    model: Model,
    file: Path,
    output: Path | None,
    *,
    strategy: str | None,
    explain: bool,
    keep: list[str],
    rejects: Path | None,
    encoding: str | None,
) -> None:
    try:
        strategy = model.strategy(strategy)
    except InvalidInputError as error:
        raise RefusedError(f"There is no strategy {strategy!r}. {error.problems[0].message}") from None
    output = None if str(output) == "-" else output
    _require_distinct([Path("/dev/stdin") if str(file) == "-" else file, output, rejects])
    reader = MatrixReader(model.matcher, model.checks)
    problems: list[Problem] = []
    scored = rejected = 0
    with ExitStack() as stack:
        write = stack.enter_context(table_file(output or stack.enter_context(_then_to_stdout())))
        reject = stack.enter_context(table_file(rejects)) if rejects else None
        progress = stack.enter_context(progress_bar("Scoring"))
        for table in read_blocks(file, model.matcher, encoding):
            kept = kept_columns(table, {name: find_named(table.header, name, "--keep") for name in keep})
            decoded = reader.read(table)
            x, good = decoded.x, decoded.good
            if reject:
                reject(_rejected(table, decoded))
                x, kept = x[good], {name: cells.filter(good) for name, cells in kept.items()}
            else:
                problems += islice(decoded.problems, MAX_PROBLEMS)
            if len(problems) >= MAX_PROBLEMS:
                break
            if not problems:
                write(with_kept(to_frame(flatten(model.predict(x, strategy, explain))), kept))
            scored, rejected = scored + len(x), rejected + len(table) - len(x)
            progress(table.done, 1)
        if problems:
            raise RefusedError(
                f"{'The input' if str(file) == '-' else file} has bad rows:\n{InvalidInputError(problems)}\n"
                "Nothing was written. Mend them, or add --rejects FILE to score the rest."
            )
    say(f"Scored {_rows(scored)} with {model.name} version {model.version}, strategy {strategy}.")
    if rejects:
        say(f"Rejected {_rows(rejected)}{f': see {rejects}' if rejected else ''}.")


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _require_distinct(paths: list[Path | None]) -> None:
    for one, other in combinations(filter(None, paths), 2):
        if os.path.realpath(one) == os.path.realpath(other) or (
            one.exists() and other.exists() and one.samefile(other)
        ):
            raise RefusedError(f"{other} would overwrite {one}. Input, output and rejects must be different files.")


@contextmanager
def _then_to_stdout() -> Iterator[Path]:
    """A file that is copied to stdout once it is whole, so that a pipe never gets half an answer."""
    with tempfile.TemporaryDirectory(prefix="rowcast-") as folder:
        yield (path := Path(folder, "answer.csv"))
        with path.open("rb") as stream:
            shutil.copyfileobj(stream, sys.stdout.buffer)
        sys.stdout.flush()


def _rejected(table: Table, decoded: Decoded) -> pl.DataFrame:
    """The bad rows as they came, then where each was and why."""
    reasons = defaultdict(list)
    for problem in decoded.problems:
        reasons[problem.row].append(f"{problem.column}: {problem.message}" if problem.column else problem.message)
    rows = np.flatnonzero(~decoded.good)
    why = {
        table.unit: table.lines[rows],
        "reason": pl.Series([" ".join(reasons[row]) for row in rows.tolist()], dtype=pl.String),
    }
    columns = zip(table.header, table.columns, strict=True)
    return pl.DataFrame(beside(((name, c.gather(rows)) for name, c in columns if is_writable(c)), why) | why)
