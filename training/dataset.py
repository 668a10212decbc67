"""Reads a table as a recipe's training rows, and finds its categories and blanks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask
from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.spellings import TRUTH_OR_DIGIT
from rowcast.models.errors import InvalidInputError
from rowcast.models.manifest import USUAL_THRESHOLD
from rowcast.models.notes import Note, listed, sample_of
from rowcast.models.tables.files import Source, read_whole
from rowcast.models.tables.labelled import Labelled, expected_columns, has_column, read_labelled
from rowcast.models.tables.table import Table
from rowcast.training.recipe import Recipe
from rowcast.training.spellings import categories_of, look_alikes, marks_of
from rowcast.training.split_columns import read_groups, read_times
from rowcast.training.splits import FOLDS, Splitter

MIN_ROWS = 20
MAX_CLASSES = 100


@dataclass(frozen=True)
class Dataset:
    features: tuple[Column, ...]  # They have their categories, and are optional where the table has blanks.
    target: Target
    rows: Labelled
    positive: int | None = None  # Of two classes.
    # For each row, what the recipe's `time`, `possible_time` and `group` name.
    times: Floats | None = None
    possible_times: Floats | None = None
    groups: Integers | None = None
    recorded: Integers | None = None  # The fingerprints of the rows that came from a record, if any did.

    def splitter(self, seed: int) -> Splitter:
        return Splitter(seed, self.times, self.groups)

    def sha256(self) -> str:
        return self.rows.sha256(self.features, self.target)

    def still_accepting(self, others: Sequence[Column]) -> Dataset:
        """Callers may go on with the blanks and marks that these columns take, even if the table has none."""
        other_by_name = {column.name: column for column in others}
        features = []
        for column in self.features:
            other = other_by_name.get(column.name, column)
            kept: dict[str, object] = {"optional": column.optional or other.optional}
            if not (column.decimal or column.thousands):
                kept |= {"decimal": other.decimal, "thousands": other.thousands}
            features.append(column.model_copy(update=kept))
        return replace(self, features=tuple(features))


def read_table(recipe: Recipe, source: Source | None = None) -> Table:
    """The source, or by default the recipe's own file."""
    if source is None:
        source = Path(recipe.data.file)
    return read_whole(source, expected_columns(recipe.features, recipe.target), recipe.data.options)


def to_dataset(recipe: Recipe, table: Table, notes: Sequence[Note] = ()) -> Dataset:
    """`table` holds nothing but data, and `notes` say how. Raises InvalidInputError if it cannot be learnt from."""
    table.find(Matcher(recipe.features))  # This names all the missing features at once.
    present = [*recipe.features, *(column for column in recipe.target.columns if has_column(table, column))]
    learnt, spelling_notes = _spellings(present, table, recipe.merge_spellings)

    def as_spelt[AnyColumn: Column](column: AnyColumn) -> AnyColumn:
        return column.model_copy(update=learnt.get(column.name))

    target = as_spelt(recipe.target)
    if target.label:
        target = target.model_copy(update={"label": as_spelt(target.label)})
    declared = [as_spelt(column) for column in recipe.features]
    rows = read_labelled(table, [column.as_optional() for column in declared], target)
    require_rows(len(rows), f"rows that have a {target.name}")
    _check_answers(rows, target)

    features = []
    with_blanks = []
    for column, blanks in zip(declared, np.isnan(rows.x).sum(axis=0).tolist(), strict=True):
        if blanks == len(rows):
            raise InvalidInputError(
                f"{column.name} is blank in every row that has a {target.name}. Fill it, or leave it out."
            )
        if blanks:
            with_blanks.append(f"{column.name} ({blanks:,})")
        features.append(column.as_optional() if blanks else column)
    notes = [*notes, *rows.notes, *spelling_notes]
    if with_blanks:
        notes.append(Note(f"Blanks, which count as a value of their own: {listed(with_blanks, most=20)}."))

    answered = np.asarray(rows.answered)
    possible_times = None
    if recipe.possible_time:
        with suppress(InvalidInputError):  # It serves only a second opinion, which is no reason to refuse a table.
            possible_times = _times(table, recipe.possible_time, features, answered)
    return Dataset(
        features=tuple(features),
        target=target,
        rows=replace(rows, notes=tuple(notes), answered=None),
        positive=_positive(recipe, target, rows),
        times=_times(table, recipe.time, features, answered) if recipe.time else None,
        possible_times=possible_times,
        groups=_groups(table, recipe.group, answered) if recipe.group else None,
    )


def _times(table: Table, heading: str, features: Sequence[Column], answered: Mask) -> Floats:
    times = read_times(table.where(answered), heading, features)
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise InvalidInputError(f"{heading!r} has no two different times to score forward by. Use --time none.")
    return np.nan_to_num(times, nan=-np.inf)


def _groups(table: Table, heading: str, answered: Mask) -> Integers:
    groups = read_groups(table, heading)[answered]
    if len(np.unique(groups)) < FOLDS:
        raise InvalidInputError(f"{heading!r} has under {FOLDS} groups, which is too few for folds. Use --group none.")
    return groups


def _positive(recipe: Recipe, target: Target, rows: Labelled) -> int | None:
    """The class that the recipe names; or else yes, true or 1; or else the rarer."""
    labels = target.classes
    if not target.type.is_coded or len(labels) != 2:
        if recipe.positive is not None or recipe.threshold != USUAL_THRESHOLD:
            raise InvalidInputError(f"--positive and --threshold are for two classes, which {target.name} has not.")
        return None
    if recipe.positive is not None:
        code = target.type.parse_text(recipe.positive)
        if code not in (0, 1):
            raise InvalidInputError(f"--positive {recipe.positive!r} must be {labels[0]!r} or {labels[1]!r}.")
        return int(code)
    affirmative = [code for code, label in enumerate(labels) if TRUTH_OR_DIGIT.get(label.lower()) == 1]
    if len(affirmative) == 1:
        return affirmative[0]
    return int(np.mean(np.asarray(rows.classes)) <= 0.5)


def _spellings(columns: Sequence[Column], table: Table, merge: bool) -> tuple[dict[str, dict[str, Any]], list[Note]]:
    """By name, the fields that each column gets from the table: its marks, or categories that no recipe lists."""
    learnt, notes = marks_of(columns, table)
    for column in columns:
        if column.type.is_coded and not column.categories:
            labels, merged = categories_of(column, table, merge)
            learnt[column.name] = {"categories": labels}
            if merged:
                text = f"{column.name}: the spellings of one value count as one, unless the recipe lists `categories`."
                notes.append(Note(text, sample_of(merged)))
            if alike := look_alikes(labels):
                text = f"{column.name}: some values that look alike count as different. If they are one, mend them."
                notes.append(Note(text, sample_of(alike)))
    return learnt, notes


def require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise InvalidInputError(f"Too few rows: the table has {count} {what}, and training needs {MIN_ROWS} or more.")


def _check_answers(rows: Labelled, target: Target) -> None:
    if rows.values is not None and np.ptp(rows.values) == 0:
        raise InvalidInputError(f"{target.name} has only one value, so there is nothing to learn.")
    column = target.class_column
    if rows.classes is None or column is None:
        return
    if (rows.classes < 0).any():
        raise InvalidInputError(f"{column.name} holds a class that the recipe's `categories` do not list.")
    count = len(np.unique(rows.classes))
    if count < 2:
        raise InvalidInputError(f"{column.name} has only one class, and training needs two or more.")
    if count > min(MAX_CLASSES, len(rows) // 2):
        raise InvalidInputError(
            f"{column.name} has {count:,} different values in {len(rows):,} rows: too many for classes (the limit "
            f"is {MAX_CLASSES}, and half the rows). Is it the right target? For a number, use --task regression."
        )
