"""Reads the columns that say when each row happened, and whose it is. Neither need be a feature."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rowcast.models.arrays import Floats, Integers
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import name_columns
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.census import take_census
from rowcast.models.tables.header import find_named
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import Table, holds_values
from rowcast.training.date_forms import date_form
from rowcast.training.profile import profile_of


def read_times(table: Table, heading: str, features: Sequence[Column]) -> Floats:
    """The column's dates or numbers, with NaN for a blank."""
    position = find_named(table.header, heading, "--time")
    alone = replace(table, header=[table.header[position]], columns=[table.columns[position]])
    declared = [features[index] for index in Matcher(features).claims(alone.header)]
    column = declared[0] if declared else _undeclared(alone)
    if not (column.type.is_moment or column.type.is_quantity):
        column = _undeclared(alone)
    columns = [column.as_optional()]
    decoded = MatrixReader(Matcher(columns), Checks(columns)).read(alone)
    if not decoded.good.all():
        raise InvalidInputError(decoded.problems)
    return decoded.x[:, 0]


def _undeclared(alone: Table) -> Column:
    (heading,) = alone.header
    (census,) = take_census(alone)
    profile = profile_of(heading, alone.columns[0], census, markers=None, is_number=False)
    if profile.kind not in ("date", "number"):
        raise InvalidInputError(f"--time {heading!r} must hold dates or numbers.")
    form = date_form(heading, census) if profile.kind == "date" else ""
    fields = {"kind": profile.kind, "format": form, "missing": profile.gaps}
    return name_columns(alone.header)[0].model_copy(update=fields)


def read_groups(table: Table, heading: str) -> Integers:
    """A number for each different value. A blank says nothing of whose the row is, so each is a group of its own."""
    cells = table.columns[find_named(table.header, heading, "--group")]
    if not (holds_values(cells) or cells.dtype.is_temporal()):
        raise InvalidInputError(f"--group {heading!r} must hold numbers, codes or dates.")
    keys = cells.cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
    is_blank = keys.fill_null("").is_in(["", "na", "n/a", "nan", "null"]).to_numpy()
    ranks = keys.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    groups: Integers = np.where(is_blank, ranks.max() + np.cumsum(is_blank), ranks)
    return groups
