"""Answers a path or a frame, block by block. A loaded model and the client differ only in who predicts a block."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from rowcast.api.arguments import as_path
from rowcast.api.frames import Frame
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.matcher import Matcher
from rowcast.models.tables.answers import with_kept
from rowcast.models.tables.files import Source, read_blocks
from rowcast.models.tables.header import find_columns
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.prediction import Block, checked_blocks, find_keep


def predict_table(
    table: Any,
    matcher: Matcher,
    checks: Checks,
    predict: Callable[[Block], pl.DataFrame],
    keep: Sequence[str],
    options: FileOptions,
) -> Any:
    """A frame of the table's own library, or a polars frame for a path."""

    def answer(source: Source, keep: Sequence[str]) -> pl.DataFrame:
        tables = read_blocks(source, matcher, options)
        blocks = checked_blocks(tables, MatrixReader(matcher, checks), keep)
        return pl.concat([with_kept(predict(block), block.kept) for block in blocks])

    if isinstance(table, str | os.PathLike):
        return answer(as_path(table), keep)

    frame = Frame(table)
    names = [feature.name for feature in matcher.columns]
    features = dict(zip(names, find_columns(frame.header, matcher), strict=True))
    # A frame's kept columns never leave their own library, so they keep their types.
    kept = find_keep(frame.header, keep)
    return frame.with_answers(answer(frame.to_polars(features), keep=()), kept)
