"""Works out a recipe from a table and the name of its target."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.dates import COUNTED, DAY_FIRST, TIME_OF_DAY
from rowcast.models.columns.matcher import rivals
from rowcast.models.columns.names import name_columns
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.notes import listed
from rowcast.models.tables.census import take_census
from rowcast.models.tables.header import find_all_named, find_named
from rowcast.models.tables.table import Table
from rowcast.training.dataset import require_rows
from rowcast.training.date_forms import date_form
from rowcast.training.fitters import AnyFitter
from rowcast.training.fitters.bent_network import BentNetworkFitter
from rowcast.training.fitters.blend import BlendFitter
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitters.trees import TreesFitter
from rowcast.training.infer_features import declared, reason_to_leave_out, unit_fields
from rowcast.training.infer_split import find_group, find_time
from rowcast.training.profile import Profile, profile_of
from rowcast.training.recipe import Data, Recipe
from rowcast.training.spellings import categories_of

_MOST_NUMBERED_CLASSES = 20
_NAMED_IN_NOTES = 20
NONE = "none"  # For --time and --group.


@dataclass(frozen=True)
class Choices:
    """What the user has said of the table. Each is the option of `rowcast train` that has its name."""

    target: str
    drop: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    text: Sequence[str] = ()
    date: Sequence[str] = ()
    missing: Sequence[str] = ()
    task: str | None = None
    time: str | None = None
    group: str | None = None


def infer_recipe(name: str, table: Table, choices: Choices) -> Recipe:
    """The recipe, whose data notes say what was decided, and how to reverse what is doubtful."""
    header = table.header
    target_index = find_named(header, choices.target, "--target")
    dropped = {index for heading in choices.drop for index in find_all_named(header, heading, "--drop")}
    if target_index in dropped:
        raise RefusedError(f"{choices.target!r} is the target, so it cannot be dropped.")
    date_forms = _chosen_date_forms(header, choices.date)
    kinds = _chosen_kinds(header, choices, date_forms)
    if kinds.get(target_index) in ("text", "date"):
        raise RefusedError(f"{choices.target!r} is the target, so it must hold numbers or classes.")
    markers = _chosen_markers(header, choices.missing)
    require_rows(len(table), "rows")

    columns = name_columns(header)
    censuses = take_census(table)
    profiles = [
        profile_of(header[index], cells, census, markers.get(index), is_number=kinds.get(index) == "number")
        for index, (cells, census) in enumerate(zip(table.columns, censuses, strict=True))
    ]
    task = choices.task or {"category": "classification", "number": "regression"}.get(kinds.get(target_index, ""))
    target, task_note = infer_target(columns[target_index], profiles[target_index], table, task)

    classes = _class_words(target, table)
    features = {}
    left_out = defaultdict(list)
    for index, (heading, column, profile) in enumerate(zip(header, columns, profiles, strict=True)):
        reason = "you dropped it" if index in dropped else None
        if index not in {target_index, *dropped, *kinds}:
            reason = reason_to_leave_out(heading, profile)
        if reason:
            left_out[reason].append(repr(heading or f"column {index + 1}"))
        elif index != target_index:
            _require_own_heading(header, index)
            # `2013FAIL` looks like a number with a unit, but is a code.
            is_code = profile.unit.casefold() in classes
            feature = declared(column, heading, profile, kinds.get(index, "category" if is_code else None))
            if feature.kind == "date":
                is_time = table.columns[index].dtype == pl.Time
                form = date_forms.get(index) or (
                    TIME_OF_DAY if is_time else date_form(heading, censuses[index], index in kinds)
                )
                feature = feature.model_copy(update={"format": form})
            features[index] = feature

    for option, named in (("--time", choices.time), ("--group", choices.group)):
        if named and named != NONE and find_named(header, named, option) == target_index:
            raise RefusedError(f"{named!r} is the target, so it cannot be {option} too.")
    unspoken = [index for index in range(len(header)) if index not in {target_index, *kinds}]
    dated = [index for index, profile in enumerate(profiles) if profile.kind == "date" or index in date_forms]
    split, split_notes = _split(
        table,
        choices,
        dated=[header[index] for index in dated if kinds.get(index, "date") == "date"],
        identifiers={header[index]: profiles[index] for index in unspoken},
        features=list(features.values()),
    )
    group_index = find_named(header, split["group"], "--group") if "group" in split else None
    if group_index in features and group_index not in kinds and len(features) > 1:
        del features[group_index]
        left_out["it names groups of rows, and new rows will be of other groups"].append(repr(header[group_index]))

    notes = [f"Left out {listed(names, _NAMED_IN_NOTES)}: {reason}." for reason, names in left_out.items()]
    if left_out.keys() - {"you dropped it"}:
        notes.append("To bring a column back, use --number, --category, --text or --date COL.")
    if not features:
        raise InvalidInputError("\n".join(["No column is left to learn from.", *notes]))
    return Recipe(
        name=name,
        description=f"Predicts {target.name}.",
        fill_blanks=True,
        merge_spellings=True,
        data=Data(notes=(task_note, *notes, *_assumptions([target, *features.values()]), *split_notes)),
        target=target,
        features=tuple(features.values()),
        strategies=default_strategies(),
        time=split.get("time"),
        possible_time=split.get("possible_time"),
        group=split.get("group"),
    )


def _split(
    table: Table, choices: Choices, dated: list[str], identifiers: dict[str, Profile], features: list[Column]
) -> tuple[dict[str, str], list[str]]:
    """The recipe's fields that say how to hold rows out, and notes on those that were inferred."""
    asked = {"time": choices.time, "group": choices.group}
    split = {key: heading for key, heading in asked.items() if heading and heading != NONE}
    if split:
        return split, []
    axis = None if choices.time else find_time(table, dated, features)
    if axis and axis.why:
        note = f"Scoring forward in time by {axis.heading!r}: {axis.why}. For random folds, use --time none."
        return {"time": axis.heading}, [note]
    if axis:
        split["possible_time"] = axis.heading
    if group := None if choices.group else find_group(identifiers):
        note = f"Keeping the rows of each {group!r} in one fold. If the same ones will come again, use --group none."
        return split | {"group": group}, [note]
    return split, []


def default_strategies() -> dict[str, AnyFitter]:
    return {
        "blend": BlendFitter(kind="blend"),
        "trees": TreesFitter(kind="trees"),
        "nn": BentNetworkFitter(kind="bent-network"),
        "linear": LinearFitter(kind="linear"),
    }


def _chosen_date_forms(header: list[str], assignments: Sequence[str]) -> dict[int, str]:
    """For each column that --date names, its format, or "" to have that found."""
    forms = {}
    for assignment in assignments:
        heading, _, form = assignment.rpartition("=")
        if not heading or assignment in header:
            heading = assignment
            form = ""
        if form and "%" not in form and form not in COUNTED:
            raise RefusedError(f"--date {assignment!r} needs a format such as {DAY_FIRST}, or {', '.join(COUNTED)}.")
        forms[find_named(header, heading, "--date")] = form
    return forms


def _chosen_kinds(header: list[str], choices: Choices, dates: Iterable[int]) -> dict[int, str]:
    kinds = dict.fromkeys(dates, "date")
    for kind, chosen in (("category", choices.category), ("number", choices.number), ("text", choices.text)):
        for heading in chosen:
            earlier = kinds.setdefault(find_named(header, heading, f"--{kind}"), kind)
            if earlier != kind:
                raise RefusedError(f"{heading!r} cannot be both --{earlier} and --{kind}.")
    return kinds


def _chosen_markers(header: list[str], assignments: Sequence[str]) -> dict[int, tuple[str, ...]]:
    markers: dict[int, tuple[str, ...]] = {}
    for assignment in assignments:
        heading, _, marker = assignment.rpartition("=")
        if not heading or not marker.strip():
            raise RefusedError(f"--missing {assignment!r} must be COL=VALUE, as in temp=-999, or COL=none.")
        index = find_named(header, heading, "--missing")
        markers.setdefault(index, ())
        if marker != "none":
            markers[index] += (marker.strip(),)
    return markers


def _require_own_heading(header: list[str], index: int) -> None:
    if header.count(header[index]) > 1:
        positions = [position for position, heading in enumerate(header) if heading == header[index]]
        raise InvalidInputError(f"{rivals(header, positions)} Or leave them out with --drop.")


def infer_target(column: Column, profile: Profile, table: Table, task: str | None) -> tuple[Target, str]:
    """The target, and a note on why it is a classification or a regression."""
    if profile.kind in ("date", "other"):
        raise InvalidInputError(
            f"{column.name} cannot be the target: it must hold numbers or classes, not dates or lists."
        )
    hint = ""
    if task:
        why = "as you asked"
    elif profile.kind != "number":
        why = "it holds text"
        task = "classification"
    elif profile.distinct == 2:
        why = "it holds two different numbers"
        task = "classification"
        hint = " For a number between them, use --task regression."
    else:
        why = f"it holds {profile.distinct:,} different numbers"
        if profile.is_whole and profile.distinct <= _MOST_NUMBERED_CLASSES:
            hint = " If they name classes, use --task classification."

    fields = column.model_dump() | {"missing": profile.gaps}
    if task == "classification":
        target = Target.model_validate(fields | {"kind": "category"})
        classes = categories_of(target, table, merge=True).labels
        return target, f"Classification of {column.name} into {len(classes):,} classes: {why}.{hint}"
    note = f"Regression of {column.name}: {why}.{hint}"
    fields |= unit_fields(profile)
    if (profile.numbers < 0).any():
        return Target.model_validate(fields), note
    return Target.model_validate(fields | {"minimum": 0}), f"{note} None is negative, so predictions stop at 0."


def _class_words(target: Target, table: Table) -> set[str]:
    labels = categories_of(target, table, merge=True).labels if target.type.is_coded else ()
    return {label.casefold() for label in labels}


def _assumptions(columns: Sequence[Column]) -> Iterator[str]:
    def names(chosen: list[str]) -> str:
        return listed(chosen, _NAMED_IN_NOTES)

    if units := [f"{column.name} in {column.unit}" for column in columns if column.unit and not column.percent]:
        yield f"Units: {names(units)}. If those are no measures, use --category COL."
    if percentages := [column.name for column in columns if column.percent]:
        yield f"Percentages, held as fractions so that 12% is 0.12: {names(percentages)}."
    if markers := [f"{' and '.join(column.missing)} in {column.name}" for column in columns if column.missing]:
        yield f"Taken for a blank: {names(markers)}. If that is a true value, use --missing COL=none."
    if forms := [f"{column.name} as {column.format}" for column in columns if column.format]:
        yield f"Read {names(forms)}. For another format, use --date COL=FORMAT; for a plain number, --number COL."
    if both := [column.name for column in columns if column.also_category]:
        yield f"Both a number and a category: {names(both)}. For one alone, use --number COL or --category COL."
