"""Tells from a column's cells alone what it holds."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS, NUMBER, TRUTH
from rowcast.models.tables.numerals import AMBIGUOUS, plain

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-05
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",  # 5.1.2024
    r"\d\d?:\d\d",  # 9:30
    r"(?:19|20)\d\d-[01]\d",  # 2024-01
    rf"\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}",  # 5 jan 2024
    rf"{_MONTH}[-. ]+(?:\d\d?,? )?\d{{2,4}}",  # jan 5, 2024
)
_DATE = f"^(?:{'|'.join(_DATE_FORMS)})(?:$|[ t:])"
_TRUTH_OR_DIGIT = TRUTH | {"0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class Profile:
    kind: Literal["number", "boolean", "category", "date", "other"]
    filled: int  # The cells that are not blank.
    distinct: int
    whole_span: float | None = None  # The largest number less the smallest, if all cells are whole numbers.


def profile_of(cells: pl.Series) -> Profile:
    if cells.dtype.is_temporal():
        return Profile("date", len(cells), len(cells))
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        return Profile("other", len(cells), len(cells))

    texts = cells.cast(pl.String).str.strip_chars().str.to_lowercase().drop_nulls()
    texts = texts.filter(~texts.is_in([*BLANK_MARKS, "nan"]))
    # If the column holds categories, the likes of "none" are among them. Otherwise they are blanks.
    categories = texts.n_unique()
    texts = texts.filter(~texts.is_in(list(BLANK_WORDS)))

    numbers = texts.cast(pl.Float64, strict=False)
    rest = texts.filter(numbers.is_null())
    words = rest.filter(rest.is_in([text for text in rest.unique() if not _looks_numeric(text)]))
    filled = len(texts)
    distinct = numbers.drop_nulls().n_unique() + rest.n_unique()

    if 2 * words.str.contains(_DATE).sum() > filled:
        return Profile("date", filled, distinct)
    truths = {_TRUTH_OR_DIGIT.get(text) for text in texts.unique().head(20)}
    if len(words) and truths == {0, 1}:
        return Profile("boolean", filled, 2)

    # A few words among numbers are mistakes for the reader to name, and never a reason for categories.
    mostly_numbers = 2 * len(words) <= filled
    few_words_among_many_numbers = words.n_unique() <= 3 and distinct >= 13
    if not (mostly_numbers or few_words_among_many_numbers):
        return Profile("category", filled, categories)
    # Leading zeros, as in 007, mark a code.
    if not len(words) and texts.str.contains(r"^0\d+$").any():
        return Profile("category", filled, categories)

    if filled and not len(rest) and (numbers % 1 == 0).all():
        whole = numbers.to_numpy()
        return Profile("number", filled, distinct, whole_span=whole.max() - whole.min())
    return Profile("number", filled, distinct)


def _looks_numeric(text: str) -> bool:
    """True also for 12%, (12) and 12-, so that the reader names them and their column is not left out as text."""
    undressed = re.sub(r"^\((.*)\)$|(.*)[%-]$", r"\1\2", text)
    number = plain(undressed, mark=None)
    return number == AMBIGUOUS or NUMBER.fullmatch(number) is not None
