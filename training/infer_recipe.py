"""Works out a recipe from a table and the name of its target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from rowcast.models.columns.column import BLANK_MARKS, BLANK_WORDS, NUMBER, TRUTH, Column, Target
from rowcast.models.columns.names import name_columns, snake_case
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.tables.numerals import plain
from rowcast.models.tables.table import Table
from rowcast.training.dataset import require_rows
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitters.network import NetworkFitter
from rowcast.training.recipe import Data, Recipe

_MAX_CATEGORIES = 1000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d\d?:\d\d|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH}[-. ]+(?:\d\d?,? )?\d{{2,4}})(?:$|[ t:])"
)
_DATE_NAME = re.compile(r"(.*_)?(date|datetime|timestamp)")
_ID_NAME = re.compile(r"(.*_)?(id|uuid|guid)|id_.*")
_COUNTER_NAME = re.compile(r"(.*_)?(index|idx|key|no|nr|num|number|code)|row(names)?|(unnamed|index_level)_\d+")

Kind = Literal["number", "boolean", "category", "date", "other"]


@dataclass(frozen=True)
class _Profile:
    kind: Kind
    filled: int
    distinct: int
    whole: pl.Series | None = None  # Its values, if all are whole numbers.


def infer_recipe(
    name: str, table: Table, target: str, drop: Sequence[str], as_category: Sequence[str], task: str | None
) -> Recipe:
    """The recipe, whose data notes say what was decided and why."""
    target_index = table.position(target, "--target")
    dropped = {table.position(heading, "--drop") for heading in drop}
    categorical = {table.position(heading, "--category") for heading in as_category}
    if target_index in dropped:
        raise RefusedError(f"{target!r} is the target, so it cannot be dropped.")
    require_rows(len(table), "rows")
    task = task or ("classification" if target_index in categorical else None)
    columns = name_columns(table.header)
    inferred, note = _target(columns[target_index], table.columns[target_index], task)
    features, notes = [], [note]
    for index, (heading, column, cells) in enumerate(zip(table.header, columns, table.columns, strict=True)):
        if index == target_index:
            continue
        profile = _profile(cells)
        reason = None if index in categorical else _reason_to_leave_out(heading, profile)
        if reason := "you dropped it" if index in dropped else reason:
            notes.append(f"Left out {heading or f'column {index + 1}'!r}: {reason}.")
        elif index in categorical or _ID_NAME.fullmatch(column.name):  # A store's number is no quantity.
            features.append(column.model_copy(update={"kind": "category"}))
        else:
            features.append(column.model_copy(update={"kind": profile.kind}))
    if not features:
        raise InvalidInputError("\n".join(["No column is left to learn from.", *notes[1:]]))
    return Recipe(
        name=name,
        description=f"Predicts {inferred.name}.",
        data=Data(notes=tuple(notes)),
        target=inferred,
        features=tuple(features),
        strategies={"linear": LinearFitter(kind="linear"), "nn": NetworkFitter(kind="network")},
    )


def _target(column: Column, cells: pl.Series, task: str | None) -> tuple[Target, str]:
    profile = _profile(cells)
    if profile.kind in ("date", "other"):
        raise InvalidInputError(
            f"{column.name} cannot be the target: it must hold numbers or classes, not dates or lists."
        )
    numeric = profile.kind == "number"
    held = f"it holds {profile.distinct:,} different numbers" if numeric else "it holds text"
    why = "as you asked" if task else held
    if task == "classification" or (not task and (not numeric or profile.distinct == 2)):
        target = Target.model_validate(column.model_dump() | {"kind": "category"})
        return target, f"Classification of {column.name}: {why}."
    negative = cells.cast(pl.String).str.contains(r"^[\s$€£¥]*[-\u2212].*[1-9]").any()
    floor = "" if negative else " None is negative, so predictions stop at 0."
    target = Target.model_validate(column.model_dump() | {"minimum": None if negative else 0})
    return target, f"Regression of {column.name}: {why}.{floor}"


def _profile(cells: pl.Series) -> _Profile:
    if cells.dtype.is_temporal():
        return _Profile("date", len(cells), len(cells))
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        return _Profile("other", len(cells), len(cells))
    texts = cells.cast(pl.String).str.strip_chars().str.to_lowercase().drop_nulls()
    texts = texts.filter(~texts.is_in([*BLANK_MARKS, "nan"]))
    spelt = texts.n_unique()  # Among words, the likes of "none" are values.
    texts = texts.filter(~texts.is_in(list(BLANK_WORDS)))
    numbers = texts.cast(pl.Float64, strict=False)
    rest = texts.filter(numbers.is_null())
    words = rest.filter(rest.is_in([text for text in rest.unique() if not _looks_numeric(text)]))
    filled, distinct = len(texts), numbers.drop_nulls().n_unique() + rest.n_unique()

    if 2 * words.str.contains(_DATE).sum() > filled:
        return _Profile("date", filled, distinct)
    truths = {{**TRUTH, "0": 0, "1": 1}.get(text) for text in texts.unique().head(20)}
    if len(words) and truths == {0, 1}:
        return _Profile("boolean", filled, 2)
    # A few words among numbers are mistakes for the reader to name, never a reason for categories.
    numeric = 2 * len(words) <= filled or (words.n_unique() <= 3 and distinct >= 13)
    if not numeric or (not len(words) and texts.str.contains(r"^0\d+$").any()):  # 007 is a code.
        return _Profile("category", filled, spelt)
    whole = not len(rest) and (numbers % 1 == 0).all()
    return _Profile("number", filled, distinct, numbers if whole else None)


def _looks_numeric(text: str) -> bool:
    """Also for 12%, (12) and 12-, so that the reader names them rather than the column being left out as text."""
    number = plain(re.sub(r"^\((.*)\)$|(.*)[%-]$", r"\1\2", text), None)
    return number == "ambiguous" or NUMBER.fullmatch(number) is not None


def _reason_to_leave_out(heading: str, profile: _Profile) -> str | None:
    name = snake_case(heading)
    mostly_unique = profile.distinct > max(10, profile.filled / 2)
    too_many = mostly_unique or profile.distinct > _MAX_CATEGORIES
    if not heading:
        return "it has no heading, as an index column"
    if profile.kind == "date" or (_DATE_NAME.fullmatch(name) and profile.distinct > 2):  # Not `up_to_date`.
        return "it holds dates or times"
    if profile.kind == "other":
        return "it holds neither numbers nor text"
    if profile.distinct <= 1:
        return "it is constant" if profile.filled else "it is empty"
    if _ID_NAME.fullmatch(name) and (too_many or 5 * profile.distinct > profile.filled):
        return "it is an identifier"
    if profile.whole is not None and profile.distinct == profile.filled >= 20:
        span = profile.whole.to_numpy().max() - profile.whole.to_numpy().min()
        if span < 2 * profile.filled or _COUNTER_NAME.fullmatch(name):
            return "it numbers the rows, as an index or identifier"
    if profile.kind == "category" and too_many:
        return f"it is free text or an identifier ({profile.distinct:,} different values)"
    return None
