"""Rows together with their known answers, for training and evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column, Floats, Integers, Mask, Target
from rowcast.models.columns.names import Matcher
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.tables.files import read_file
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import Table, concatenate


@dataclass(frozen=True)
class Labelled:
    x: Floats
    values: Floats | None  # The target, if it is a number.
    classes: Integers | None  # The target or its label, if there are classes.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Integers | Mask) -> "Labelled":
        values, classes = self.values, self.classes
        return Labelled(
            self.x[rows], None if values is None else values[rows], None if classes is None else classes[rows]
        )


def expected_columns(features: Sequence[Column], target: Target) -> Matcher:
    return Matcher([*features, target, *([target.label] if target.label else [])])


def has_column(table: Table, column: Column) -> bool:
    return bool(Matcher([column]).claims(table.header))


def read_whole(path: Path, expected: Matcher, encoding: str | None) -> Table:
    blocks = read_file(path, expected, encoding)
    first = next(blocks)
    if first.ragged and not expected.claims(first.header):
        names = ", ".join(column.name for column in expected.columns)
        raise InvalidInputError(
            f"{path} is not a table: its lines differ in their number of fields, and none is a header that "
            f"names {names}. Use CSV, TSV, Parquet, Arrow or xlsx."
        )
    table = concatenate(chain([first], blocks))
    # Parquet and Arrow files made from numpy mark a missing number with NaN.
    return replace(
        table, columns=[cells.fill_nan(None) if cells.dtype.is_float() else cells for cells in table.columns]
    )


def read_labelled(table: Table, features: Sequence[Column], target: Target) -> Labelled:
    """Drops and counts the rows that have no answer. Any other bad row is an error."""
    derive = None if has_column(table, target) else target.derive
    answers: list[Column] = [] if derive else [target]
    if target.label and (derive or has_column(table, target.label)):
        answers.append(target.label)
    columns = [*features, *(column.model_copy(update={"optional": True}) for column in answers)]
    decoded = MatrixReader(Matcher(columns), Checks(columns)).read(table)
    x, y = decoded.x[:, : len(features)], decoded.x[:, len(features) :]
    known = np.isnan(y).sum(axis=1) == 0
    if not decoded.good[known].all():
        raise InvalidInputError(problem for problem in decoded.problems if known[problem.row])
    if len(table) and known[-1] and _ends_in_total(decoded.x[:, [column.kind == "number" for column in columns]]):
        message = "This row holds the total of the rows above it. Remove it."
        raise InvalidInputError([Problem(message, place=table.place(len(table) - 1))])
    x, y = np.ascontiguousarray(x[known]), y[known]

    names = " or ".join(column.name for column in answers)
    dropped = np.count_nonzero(~known)
    notes = [f"Dropped {dropped:,} {'row that has' if dropped == 1 else 'rows that have'} no {names}."] * bool(dropped)
    classes = y[:, -1].astype(np.int64) if answers[-1].kind == "category" else None
    values = y[:, 0] if answers[0].kind == "number" else None
    if derive and classes is not None:
        bases = np.array([*(derive.bases.get(label, np.nan) for label in target.classes), np.nan])
        values = bases[classes] + sum(derive.terms.get(f.name, 0) * x[:, i] for i, f in enumerate(features))
        if np.isnan(values).any():
            raise InvalidInputError(
                f"The table has no {target.name} column, and it can be derived only for rows without blanks "
                f"whose {names} is one of: {', '.join(derive.bases)}."
            )
        terms = " + ".join(name if weight == 1 else f"{weight:g} * {name}" for name, weight in derive.terms.items())
        notes.append(f"The table has no {target.name} column, so it was derived: {terms} + a base per {names}.")
    return Labelled(x, values, classes, tuple(notes))


def _ends_in_total(numbers: Floats) -> bool:
    """Whether some column's last number is the sum of the others, and too large for that to be chance."""
    rest, last = np.nan_to_num(numbers[:-1], posinf=0, neginf=0), numbers[-1]
    towering = np.abs(last) > 4 * np.abs(rest).max(axis=0, initial=0)
    return bool((towering & np.isclose(rest.sum(axis=0), last, rtol=1e-3, atol=0)).any())
