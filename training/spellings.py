"""Learns how a table spells its values, so that what training has accepted is accepted later."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rowcast.models.columns.category import category_key, near_key
from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.number import Number
from rowcast.models.columns.numerals import Marks
from rowcast.models.columns.spellings import (
    BLANK_MARKS,
    BLANK_WORDS,
    NUMBER,
    TRUTH,
    TRUTH_OR_DIGIT,
    UNCALCULATED,
    is_yes_or_no,
)
from rowcast.models.notes import Note, listed, sample_of
from rowcast.models.tables.marks import AMBIGUOUS, MarkFinder
from rowcast.models.tables.table import Table, holds_values

_MARK_NAMES = {".": "point", ",": "comma"}


class Categories(NamedTuple):
    labels: tuple[str, ...]
    merged: list[str]  # The spellings that count as another.


def categories_of(column: Column, table: Table, merge: bool) -> Categories:
    """A column's distinct values, without its blanks. Numbers come first, by size."""
    (cells,) = table.find(Matcher([column]))
    counts = _spellings(cells, column)
    if "NA" in counts and _na_is_blank([text for text in counts if text != "NA"], table):
        del counts["NA"]
    if isinstance(column, Target):
        counts = _without_blank_words(counts)
    labels = set(counts)
    if merge:
        labels = {max(group, key=counts.__getitem__) for group in _one_value_groups(list(counts))}
    return Categories(tuple(sorted(labels, key=_category_order)), [text for text in counts if text not in labels])


def look_alikes(labels: Sequence[str]) -> list[str]:
    """Labels that differ only by case or a full stop. That may be on purpose, but is often a slip."""
    groups = defaultdict(list)
    for label in labels:
        groups[label.casefold().rstrip(".")].append(label)
    return [label for group in groups.values() if len(group) > 1 for label in group]


def _spellings(cells: pl.Series, column: Column) -> Counter[str]:
    """The rows of each value, under its first spelling."""
    if not holds_values(cells):
        return Counter()
    tidy = category_key if cells.dtype.is_numeric() else str.strip
    no_values = {*BLANK_MARKS, *(marker.lower() for marker in column.missing), UNCALCULATED.lower()}
    first_spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    values = cells.drop_nulls()
    for value, count in zip(values.unique(maintain_order=True), values.unique_counts(), strict=True):
        text = str(value).lower() if isinstance(value, bool) else tidy(str(value))
        key = category_key(text)
        if key.lower() not in no_values and text not in ("nan", "NaN"):
            counts[first_spellings.setdefault(key, text)] += count
    return counts


def _one_value_groups(labels: list[str]) -> Iterator[list[str]]:
    if is_yes_or_no(labels):
        for truth in (0, 1):
            yield [label for label in labels if TRUTH_OR_DIGIT[label.lower()] == truth]
        return
    groups = defaultdict(list)
    for label in labels:
        groups[near_key(category_key(label))].append(label)
    for group in groups.values():
        if all(map(_is_plain_word, group)):
            yield group
        else:
            yield from ([label] for label in group)


def _is_plain_word(label: str) -> bool:
    """Whether its case is only a matter of habit, as in `NORD`, and carries no meaning, as in `Aa` or `mW`."""
    is_word = len(set(filter(str.isalpha, label.lower()))) > 2 or label.lower() == "no"
    return is_word and label in (label.lower(), label.upper(), label.title(), label.capitalize())


def _without_blank_words(classes: Counter[str]) -> Counter[str]:
    """Beside 0 and 1, or yes and no, a dash or NA is a missing answer and no third class."""
    others = Counter({label: count for label, count in classes.items() if label.lower() not in BLANK_WORDS})
    if len(others) > 1 and all(NUMBER.fullmatch(label) or label.lower() in TRUTH for label in others):
        return others
    return classes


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


def marks_of(columns: Sequence[Column], table: Table) -> tuple[dict[str, dict[str, Any]], list[Note]]:
    """By name, the `decimal` and `thousands` that each column of numbers is written with; and notes on them."""
    written = {}
    for index, (column, cells) in enumerate(zip(columns, table.find(Matcher(columns)), strict=True)):
        if isinstance(column.type, Number) and cells.dtype == pl.String and not (column.decimal or column.thousands):
            written[index] = (column.type, cells)
    finder = MarkFinder()
    finder.look_at({index: cells for index, (_, cells) in written.items()})

    found = {}
    doubtful: dict[str, dict[str, str]] = defaultdict(dict)  # By mark and column, a cell that could be read otherwise.
    for index, (number, cells) in written.items():
        marks = finder.marks(index, number, table)
        if table.separator == "," and marks == Marks("."):
            marks = Marks(".", ",")  # Where commas part the fields, they are seldom decimal marks.
        fields = {}
        if marks.thousands and cells.str.contains(f"[0-9]{re.escape(marks.thousands)}[0-9]{{3}}").any():
            fields["thousands"] = marks.thousands
            if not cells.str.contains(f"{re.escape(marks.decimal)}[0-9]").any():
                for cell in cells.filter(cells.str.contains(AMBIGUOUS)).head(1):
                    doubtful[marks.thousands][number.column.name] = cell
        # A decimal point needs no mention, except in the files in which it would not be assumed.
        is_unusual = marks.decimal == "," or (marks.decimal == "." and table.separator in (";", "\t", "|"))
        if is_unusual and cells.str.contains(marks.decimal, literal=True).any():
            fields["decimal"] = marks.decimal
        found[number.column.name] = fields
    return found, [_thousands_note(mark, samples) for mark, samples in doubtful.items()]


def _thousands_note(mark: str, samples: dict[str, str]) -> Note:
    text = f"A {_MARK_NAMES[mark]} separates thousands in {listed(list(samples))}."
    return Note(f"{text} If it is the decimal mark, use --decimal '{mark}'.", sample_of(list(samples.values())))
