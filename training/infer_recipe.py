"""Works out a recipe from a table and the name of its target."""

import re
from collections.abc import Sequence

import polars as pl

from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.names import name_columns, snake_case
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.tables.header import find_named
from rowcast.models.tables.table import Table
from rowcast.training.dataset import require_rows
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitters.network import NetworkFitter
from rowcast.training.profile import Profile, profile_of
from rowcast.training.recipe import Data, Recipe

_MAX_CATEGORIES = 1000
_DATE_NAME = re.compile(r"(.*_)?(date|datetime|timestamp)")
_ID_NAME = re.compile(r"(.*_)?(id|uuid|guid)|id_.*")
_COUNTER_NAME = re.compile(r"(.*_)?(index|idx|key|no|nr|num|number|code)|row(names)?|(unnamed|index_level)_\d+")
_NEGATIVE = r"^[\s$€£¥]*[-\u2212].*[1-9]"


def infer_recipe(
    name: str,
    table: Table,
    target: str,
    drop: Sequence[str],
    as_category: Sequence[str],
    task: str | None,
) -> Recipe:
    """The recipe, whose data notes say what was decided and why."""
    target_index = find_named(table.header, target, "--target")
    dropped = {find_named(table.header, heading, "--drop") for heading in drop}
    categorical = {find_named(table.header, heading, "--category") for heading in as_category}
    if target_index in dropped:
        raise RefusedError(f"{target!r} is the target, so it cannot be dropped.")
    require_rows(len(table), "rows")
    if task is None and target_index in categorical:
        task = "classification"

    columns = name_columns(table.header)
    inferred, task_note = _target(columns[target_index], table.columns[target_index], task)
    features = []
    left_out = []
    for index, (heading, column, cells) in enumerate(zip(table.header, columns, table.columns, strict=True)):
        if index == target_index:
            continue
        profile = profile_of(cells)
        if index in dropped:
            reason: str | None = "you dropped it"
        elif index in categorical:
            reason = None
        else:
            reason = _reason_to_leave_out(heading, profile)
        if reason:
            called = heading or f"column {index + 1}"
            left_out.append(f"Left out {called!r}: {reason}.")
            continue
        # An identifier that repeats, such as a shop's number, names a category and is no quantity.
        is_category = index in categorical or _ID_NAME.fullmatch(column.name)
        features.append(column.model_copy(update={"kind": "category" if is_category else profile.kind}))
    if not features:
        raise InvalidInputError("\n".join(["No column is left to learn from.", *left_out]))

    return Recipe(
        name=name,
        description=f"Predicts {inferred.name}.",
        data=Data(notes=(task_note, *left_out)),
        target=inferred,
        features=tuple(features),
        strategies={"linear": LinearFitter(kind="linear"), "nn": NetworkFitter(kind="network")},
    )


def _target(column: Column, cells: pl.Series, task: str | None) -> tuple[Target, str]:
    """The target, and a note on why it is a classification or a regression."""
    profile = profile_of(cells)
    if profile.kind in ("date", "other"):
        raise InvalidInputError(
            f"{column.name} cannot be the target: it must hold numbers or classes, not dates or lists."
        )
    if task:
        why = "as you asked"
    elif profile.kind == "number":
        why = f"it holds {profile.distinct:,} different numbers"
        task = "classification" if profile.distinct == 2 else "regression"
    else:
        why = "it holds text"
        task = "classification"

    declared = column.model_dump()
    if task == "classification":
        return Target.model_validate(declared | {"kind": "category"}), f"Classification of {column.name}: {why}."
    note = f"Regression of {column.name}: {why}."
    if cells.cast(pl.String).str.contains(_NEGATIVE).any():
        return Target.model_validate(declared), note
    return Target.model_validate(declared | {"minimum": 0}), f"{note} None is negative, so predictions stop at 0."


def _reason_to_leave_out(heading: str, profile: Profile) -> str | None:
    if not heading:
        return "it has no heading, as an index column"
    name = snake_case(heading)
    # A column of two values, such as `up_to_date`, holds no dates whatever its name.
    named_as_date = _DATE_NAME.fullmatch(name) and profile.distinct > 2
    if profile.kind == "date" or named_as_date:
        return "it holds dates or times"
    if profile.kind == "other":
        return "it holds neither numbers nor text"
    if profile.distinct <= 1:
        return "it is constant" if profile.filled else "it is empty"

    mostly_unique = profile.distinct > max(10, profile.filled / 2)
    too_many = mostly_unique or profile.distinct > _MAX_CATEGORIES
    seldom_repeats = 5 * profile.distinct > profile.filled
    if _ID_NAME.fullmatch(name) and (too_many or seldom_repeats):
        return "it is an identifier"
    if _numbers_the_rows(name, profile):
        return "it numbers the rows, as an index or identifier"
    if profile.kind == "category" and too_many:
        return f"it is free text or an identifier ({profile.distinct:,} different values)"
    return None


def _numbers_the_rows(name: str, profile: Profile) -> bool:
    """Whether the cells are whole numbers that never repeat, and either leave few gaps or are named as a counter."""
    if profile.whole_span is None or profile.distinct != profile.filled or profile.filled < 20:
        return False
    return profile.whole_span < 2 * profile.filled or _COUNTER_NAME.fullmatch(name) is not None
