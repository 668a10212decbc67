import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import from_frame

NUMBER = Column(name="a", optional=True)
BOOLEAN = Column(name="a", kind="boolean", optional=True)
CATEGORY = Column(name="a", kind="category", categories=("1", "007", "NA", "true"), optional=True)


def read(column, cells):
    """Each cell's entry, or "refused"."""
    matcher = Matcher([column])
    decoded = MatrixReader(matcher, Checks([column])).read(from_frame(pl.DataFrame({"a": cells}), matcher))
    entries = (None if np.isnan(entry) else entry for entry in decoded.x[:, 0])
    return [entry if good else "refused" for entry, good in zip(entries, decoded.good, strict=True)]


WORDS = ["", " ", "NA", "?", "none", "inf", "-Infinity", "true", "No", "007", "1.0", " 1 ", "0x10", "1f", "\u0663"]


@pytest.mark.parametrize("copies", [1, 100])
@given(st.sampled_from([NUMBER, BOOLEAN, CATEGORY]), st.sampled_from(WORDS) | st.text("019.eE+-_", max_size=6))
def test_a_cell_means_what_the_same_text_means_in_json(copies, column, cell):
    entry = column.type.parse(cell)
    allowed = Checks([column]).allowed(np.array([[entry]])).item()
    assert read(column, [cell] * copies) == ["refused" if not allowed else None if np.isnan(entry) else entry] * copies


@pytest.mark.parametrize(
    ("column", "cells", "entries"),
    [
        (NUMBER, pl.Series([3, None], dtype=pl.Int8), [3, None]),
        (NUMBER, pl.Series(["1.25"]).cast(pl.Decimal(5, 2)), [1.25]),
        (NUMBER, pl.Series([None]), [None]),
        (NUMBER, pl.Series([np.nan, np.inf, 1e16]), [None, "refused", "refused"]),
        (NUMBER, pl.Series([True]), ["refused"]),
        (NUMBER, pl.Series([1]).cast(pl.Date), ["refused"]),
        (NUMBER, pl.Series([[1.0]]), ["refused"]),
        (BOOLEAN, pl.Series([True, False, None]), [1, 0, None]),
        (BOOLEAN, pl.Series([1, 2]), [1, "refused"]),
        (CATEGORY, pl.Series(["NA", "new", None], dtype=pl.Categorical), [2, -1, None]),
        (CATEGORY, pl.Series([1.0, 7.0, 8.0]), [0, 1, -1]),
        (CATEGORY, pl.Series([True]), [3]),
    ],
)
def test_typed_columns(column, cells, entries):
    assert read(column, cells) == entries
