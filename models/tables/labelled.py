"""Rows together with their known answers, for training and evaluation."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask, Texts
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import ClassFormula, Column, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.text import as_text
from rowcast.models.errors import InvalidInputError
from rowcast.models.notes import Note, counted
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import Table


@dataclass(frozen=True)
class Labelled:
    x: Floats
    values: Floats | None  # The target, if it is a number.
    classes: Integers | None  # The target or its label, if there are classes.
    notes: tuple[Note, ...] = ()  # What a person should know about how the rows were read.
    texts: Texts | None = None
    answered: Mask | None = None  # Which of the table's rows these are, if they come straight from one.

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Integers | Mask | slice) -> Labelled:
        values = None if self.values is None else self.values[rows]
        classes = None if self.classes is None else self.classes[rows]
        texts = None if self.texts is None else self.texts[rows]
        return Labelled(self.x[rows], values, classes, texts=texts)

    def sha256(self, features: Sequence[Column], target: Target) -> str:
        """A digest of what was read, so that another way of saving the same table does not count as new data."""
        labels = [[feature.categories for feature in features], target.classes]
        digest = hashlib.sha256(repr(labels).encode())
        for array in (self.x, self.values, self.classes):
            if array is not None:
                # NaN has many bit patterns, and infinity has one.
                digest.update(np.nan_to_num(array, nan=np.inf).tobytes())
        if self.texts is not None:
            for cells in self.texts.T:
                digest.update("\0".join(as_text(cell).strip() for cell in cells).encode())
        return digest.hexdigest()


def expected_columns(features: Sequence[Column], target: Target) -> Matcher:
    return Matcher([*features, *target.columns])


def has_column(table: Table, column: Column) -> bool:
    return bool(Matcher([column]).claims(table.header))


def read_labelled(table: Table, features: Sequence[Column], target: Target) -> Labelled:
    """Drops and counts the rows that have no answer. Any other bad row is an error."""
    formula = None if has_column(table, target) else target.derive
    answers: list[Column] = [] if formula else [target]
    if target.label and (formula or has_column(table, target.label)):
        answers.append(target.label)

    x, texts, y, answered = _read_answered(table, features, answers)
    values = y[:, 0] if answers[0].type.is_quantity else None
    classes = y[:, -1].astype(np.int64) if answers[-1].type.is_coded else None

    notes = []
    names = " or ".join(column.name for column in answers)
    if dropped := len(table) - len(x):
        notes.append(Note(f"Dropped {counted(dropped, 'row')} with no {names}."))
    if formula and classes is not None:
        values = _derive(formula, x, features, classes, target.classes)
        if np.isnan(values).any():
            raise InvalidInputError(
                f"The table has no {target.name} column, and it can be derived only for rows without blanks "
                f"whose {names} is one of: {', '.join(formula.bases)}."
            )
        terms = " + ".join(name if weight == 1 else f"{weight:g} * {name}" for name, weight in formula.terms.items())
        how = f"{terms} + a base per {names}"
        notes.append(Note(f"The table has no {target.name} column, so it was derived: {how}."))
    return Labelled(x, values, classes, tuple(notes), texts, answered)


def _read_answered(
    table: Table, features: Sequence[Column], answers: list[Column]
) -> tuple[Floats, Texts | None, Floats, Mask]:
    """The features, their texts and the answers of the rows that have all their answers, and which those are."""
    columns = [*features, *(column.as_optional() for column in answers)]
    decoded = MatrixReader(Matcher(columns), Checks(columns)).read(table)
    x = decoded.x[:, : len(features)]
    y = decoded.x[:, len(features) :]
    answered = np.isnan(y).sum(axis=1) == 0
    if not decoded.good[answered].all():
        raise InvalidInputError(problem for problem in decoded.problems if answered[problem.row])
    texts = None if decoded.texts is None else decoded.texts[answered]
    return np.ascontiguousarray(x[answered]), texts, y[answered], answered


def _derive(
    formula: ClassFormula,
    x: Floats,
    features: Sequence[Column],
    classes: Integers,
    labels: tuple[str, ...],
) -> Floats:
    """The formula's number for each row. It is NaN where the row has a blank, or its class has no base."""
    bases = [formula.bases.get(label, np.nan) for label in labels]
    bases.append(np.nan)  # An unseen class is -1, and so finds this last entry.
    terms = (formula.terms.get(feature.name, 0) * x[:, index] for index, feature in enumerate(features))
    values: Floats = np.array(bases)[classes] + sum(terms)
    return values
