"""Reads a table as a recipe's training rows, and finds its categories and blanks."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from rowcast.models.columns.category import category_key
from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS, NUMBER, TRUTH
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.files import Source, read_whole
from rowcast.models.tables.labelled import Labelled, expected_columns, has_column, read_labelled
from rowcast.models.tables.table import Table
from rowcast.training.recipe import Recipe

MIN_ROWS = 20
MAX_CLASSES = 100

AnyColumn = TypeVar("AnyColumn", bound=Column)


@dataclass(frozen=True)
class Dataset:
    features: tuple[Column, ...]  # They have their categories, and are optional where the table has blanks.
    target: Target
    rows: Labelled

    def sha256(self) -> str:
        """A digest of what was read, so that another way of saving the same table does not count as new data."""
        labels = [[feature.categories for feature in self.features], self.target.classes]
        digest = hashlib.sha256(repr(labels).encode())
        for array in (self.rows.x, self.rows.values, self.rows.classes):
            if array is not None:
                # NaN has many bit patterns, and infinity has one.
                digest.update(np.nan_to_num(array, nan=np.inf).tobytes())
        return digest.hexdigest()


def read_table(recipe: Recipe, source: Source | None = None, encoding: str | None = None) -> Table:
    """The source, or by default the recipe's own file."""
    if source is None:
        source = Path(recipe.data.file)
    return read_whole(source, expected_columns(recipe.features, recipe.target), encoding)


def to_dataset(recipe: Recipe, table: Table) -> Dataset:
    """Raises InvalidInputError if the table cannot be learnt from by this recipe."""
    table.find(Matcher(recipe.features))  # This names all the missing features at once.
    target = _with_categories(recipe.target, table)
    if target.label:
        target = target.model_copy(update={"label": _with_categories(target.label, table)})
    declared = [_with_categories(column, table) for column in recipe.features]
    rows = read_labelled(table, [column.as_optional() for column in declared], target)
    require_rows(len(rows), f"rows that have a {target.name}")
    _check_answers(rows, target)

    features = []
    notes = list(rows.notes)
    for column, blanks in zip(declared, np.isnan(rows.x).sum(axis=0).tolist(), strict=True):
        if blanks == len(rows):
            raise InvalidInputError(f"Every cell of {column.name} is blank. Fill it, or take it out of the recipe.")
        if blanks:
            notes.append(f"{column.name}: blank in {blanks:,} of the rows, and imputed with its typical value.")
        features.append(column.as_optional() if blanks else column)
    for column in (*features, target.label or target):
        notes += _look_alikes(column)
    return Dataset(tuple(features), target, replace(rows, notes=tuple(notes)))


def require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise InvalidInputError(f"Too few rows: the table has {count} {what}, and training needs {MIN_ROWS} or more.")


def _look_alikes(column: Column) -> Iterator[str]:
    """Notes on labels that differ only by case or a full stop. That may be on purpose, but is often a slip."""
    groups = defaultdict(list)
    for label in column.categories:
        folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        groups[folded].append(repr(label))
    for labels in groups.values():
        if len(labels) > 1:
            yield f"{column.name}: {' and '.join(labels)} count as different. If they are one, spell them alike."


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


def _with_categories(column: AnyColumn, table: Table) -> AnyColumn:
    """The column with the categories that the table holds, unless the recipe lists them."""
    if not column.type.is_coded or column.categories or not has_column(table, column):
        return column
    (cells,) = table.find(Matcher([column]))
    categories = _categories(cells, table)
    if isinstance(column, Target):
        categories = _without_blank_words(categories)
    return column.model_copy(update={"categories": categories})


def _without_blank_words(classes: tuple[str, ...]) -> tuple[str, ...]:
    """Beside 0 and 1, or yes and no, a dash or NA is a missing answer and no third class."""
    others = tuple(label for label in classes if label.lower() not in BLANK_WORDS)
    if len(others) > 1 and all(NUMBER.fullmatch(label) or label.lower() in TRUTH for label in others):
        return others
    return classes


def _categories(cells: pl.Series, table: Table) -> tuple[str, ...]:
    """A column's distinct values in their first spelling, without its blanks. Numbers come first, by size."""
    tidy = category_key if cells.dtype.is_numeric() else str.strip
    spellings: dict[str, str] = {}
    for value in cells.unique(maintain_order=True).drop_nulls().to_list():
        text = str(value).lower() if isinstance(value, bool) else tidy(str(value))
        if text.lower() not in BLANK_MARKS and text not in ("nan", "NaN"):
            spellings.setdefault(category_key(text), text)
    if "NA" in spellings:
        others = [key for key in spellings if key != "NA"]
        if _na_is_blank(others, table):
            del spellings["NA"]
    return tuple(sorted(spellings.values(), key=_category_order))


def _category_order(text: str) -> tuple[float, str]:
    size = float(text) if NUMBER.fullmatch(text) else np.inf
    return size, text


def _na_is_blank(others: list[str], table: Table) -> bool:
    """NA is a category, such as Namibia, unless it stands among words in a file that uses it for missing numbers."""
    are_codes = all(text.isupper() and 2 <= len(text) <= 4 for text in others)
    if are_codes:
        return False
    for cells in table.columns:
        if cells.dtype == pl.String:
            texts = cells.str.strip_chars()
            if (texts == "NA").any() and texts.str.contains(r"^-?[0-9.,]+$").any():
                return True
    return False
