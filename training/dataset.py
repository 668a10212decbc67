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

from rowcast.models.columns.column import BLANK_MARKS, BLANK_WORDS, NUMBER, TRUTH, Column, Target, category_key
from rowcast.models.columns.names import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.labelled import Labelled, expected_columns, has_column, read_labelled, read_whole
from rowcast.models.tables.table import Table
from rowcast.training.recipe import Recipe

MIN_ROWS = 20
MAX_CLASSES = 100

AnyColumn = TypeVar("AnyColumn", bound=Column)


@dataclass(frozen=True)
class Dataset:
    features: tuple[Column, ...]  # With their categories, and optional where the table has blanks.
    target: Target
    rows: Labelled

    def sha256(self) -> str:
        """Of what was read, so that another way of saving the same table does not count as new data."""
        digest = hashlib.sha256(repr([[c.categories for c in self.features], self.target.classes]).encode())
        for array in (self.rows.x, self.rows.values, self.rows.classes):
            digest.update(b"" if array is None else np.nan_to_num(array, nan=np.inf).tobytes())
        return digest.hexdigest()


def read_table(recipe: Recipe, encoding: str | None = None) -> Table:
    return read_whole(Path(recipe.data.file), expected_columns(recipe.features, recipe.target), encoding)


def to_dataset(recipe: Recipe, table: Table) -> Dataset:
    table.find(Matcher(recipe.features))  # Names all that are missing, at once.
    target = _with_categories(recipe.target, table)
    if target.label:
        target = target.model_copy(update={"label": _with_categories(target.label, table)})
    features = [_with_categories(column, table) for column in recipe.features]
    rows = read_labelled(table, [column.model_copy(update={"optional": True}) for column in features], target)
    require_rows(len(rows), f"rows that have a {target.name}")
    _check_answers(rows, target)

    blanks = dict(zip((column.name for column in features), np.isnan(rows.x).sum(axis=0).tolist(), strict=True))
    if empty := [name for name, count in blanks.items() if count == len(rows)]:
        raise InvalidInputError(f"Every cell of {empty[0]} is blank. Fill it, or take it out of the recipe.")
    notes = [
        f"{name}: blank in {n:,} of the rows, and imputed with its typical value." for name, n in blanks.items() if n
    ]
    notes += (note for column in (*features, target.label or target) for note in _look_alikes(column))
    features = [c.model_copy(update={"optional": True}) if blanks[c.name] else c for c in features]
    return Dataset(tuple(features), target, replace(rows, notes=(*rows.notes, *notes)))


def _look_alikes(column: Column) -> Iterator[str]:
    """Labels are never folded, since they may differ on purpose; but more often it is a slip."""
    groups = defaultdict(list)
    for label in column.categories:
        groups[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(repr(label))
    for labels in groups.values():
        if labels[1:]:
            yield f"{column.name}: {' and '.join(labels)} count as different. If they are one, spell them alike."


def require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise InvalidInputError(f"Too few rows: the table has {count} {what}, and training needs {MIN_ROWS} or more.")


def _check_answers(rows: Labelled, target: Target) -> None:
    if rows.values is not None and np.ptp(rows.values) == 0:
        raise InvalidInputError(f"{target.name} has only one value, so there is nothing to learn.")
    if rows.classes is None or not (column := target.class_column):
        return
    if (rows.classes < 0).any():
        raise InvalidInputError(f"{column.name} holds a class that the recipe's `categories` do not list.")
    if (count := len(np.unique(rows.classes))) < 2:
        raise InvalidInputError(f"{column.name} has only one class, and training needs two or more.")
    if count > min(MAX_CLASSES, len(rows) // 2):
        raise InvalidInputError(
            f"{column.name} has {count:,} different values in {len(rows):,} rows: too many for classes (the limit "
            f"is {MAX_CLASSES}, and half the rows). Is it the right target? For a number, use --task regression."
        )


def _with_categories(column: AnyColumn, table: Table) -> AnyColumn:
    if column.kind != "category" or column.categories or not has_column(table, column):
        return column
    found = _categories(table.find(Matcher([column]))[0], table)
    real = tuple(label for label in found if label.lower() not in BLANK_WORDS)
    if isinstance(column, Target) and real[1:] and all(NUMBER.fullmatch(s) or s.lower() in TRUTH for s in real):
        found = real  # Beside 0 and 1, or yes and no, a dash is no third class.
    return column.model_copy(update={"categories": found})


def _categories(cells: pl.Series, table: Table) -> tuple[str, ...]:
    """A column's distinct values, in order, without its blanks."""
    values = cells.unique(maintain_order=True).drop_nulls().to_list()
    texts = (str(value).lower() if isinstance(value, bool) else str(value) for value in values)
    spellings: dict[str, str] = {}
    for text in map(category_key if cells.dtype.is_numeric() else str.strip, texts):
        if text.lower() not in BLANK_MARKS and text not in ("nan", "NaN"):
            spellings.setdefault(category_key(text), text)
    if "NA" in spellings and _na_is_blank([text for text in spellings if text != "NA"], table):
        del spellings["NA"]
    return tuple(sorted(spellings.values(), key=lambda text: (float(text) if NUMBER.fullmatch(text) else np.inf, text)))


def _na_is_blank(others: list[str], table: Table) -> bool:
    """NA is a category, such as Namibia, unless it stands among words in a file that uses it for missing numbers."""
    if all(text.isupper() and 2 <= len(text) <= 4 for text in others):
        return False
    texts = (cells.str.strip_chars() for cells in table.columns if cells.dtype == pl.String)
    return any((cells == "NA").any() and cells.str.contains(r"^-?[0-9.,]+$").any() for cells in texts)
