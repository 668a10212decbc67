"""Reads delimited text with polars, where that gives just what the slower csv module would."""

import csv
from dataclasses import replace

import numpy as np
import polars as pl

from rowcast.models.tables.table import Table


def read_regular(block: str, line_count: int, lines_before: int, empty: Table) -> Table | None:
    """The block as a table shaped like `empty`, if each of its lines is one full row or is empty."""
    width = len(empty.header)
    frame = _read_fields(block, line_count, empty.separator, width)
    if frame is None:
        return None
    lines = np.arange(lines_before + 1, lines_before + 1 + line_count)

    # polars pads a short row without a word, so an empty last cell may be a short row or an empty line.
    if (frame.to_series(width - 1).str.strip_chars() == "").any():
        filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        unquoted_lines = pl.Series([block]).str.replace_all('"[^"]*"', "").str.split("\n")[0].head(line_count)
        short = unquoted_lines.str.count_matches(empty.separator, literal=True) < width - 1
        if (filled & short).any():
            return None
        frame = frame.filter(filled)
        lines = lines[filled.to_numpy()]

    empty_at_end = lines_before + line_count - int(lines[-1]) if len(lines) else line_count
    if len(lines):
        empty.reading.pass_empty_rows(line_count - len(lines) - empty_at_end)
        empty.reading.pass_data()
    empty.reading.pass_empty_rows(empty_at_end)
    return replace(empty, columns=frame.get_columns()[:width], lines=lines)


def _read_fields(block: str, line_count: int, separator: str, width: int) -> pl.DataFrame | None:
    """A row of text for each line, unless a line has too many fields or its quotes need the csv module."""
    first_line = block.lstrip("\n").partition("\n")[0]
    first_row = next(csv.reader([first_line], delimiter=separator))
    has_trailing_separator = len(first_row) == width + 1
    fields = width + 1 if has_trailing_separator else width
    if len(block) < line_count * fields:
        # These lines are too short to be full rows, and padding them all could take gigabytes.
        return None
    quoted = '"' in block
    if quoted and not _plainly_quoted(block, separator):
        return None

    # With a header of ours in front, polars takes the first bytes for neither a byte-order mark nor a signature.
    header = separator.join(map(str, range(fields)))
    data = f"{header}\n{block}".encode()
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False, empty_string_is_null=False)
    except pl.exceptions.PolarsError:
        return None
    if not quoted and " " in block:
        frame = frame.select(pl.all().str.strip_chars_start(" "))
    if frame.height != line_count:
        return None
    if has_trailing_separator and (frame.to_series(width) != "").any():
        return None
    return frame


def _plainly_quoted(block: str, separator: str) -> bool:
    """Whether quotes only enclose whole fields, within one line, and no field starts with a space."""
    quoted_field = '"(?:[^"\n]|"")*"'
    bare_field = f'[^ "\n{separator}][^"\n{separator}]*'
    field = f"(?:{quoted_field}|{bare_field})?"
    return bool(pl.Series([block]).str.contains(f"^(?:{field}[\n{separator}])*{field}$").item())
