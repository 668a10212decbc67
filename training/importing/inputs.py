"""Matches a model's inputs to a table's columns, and works out what kind of column each is."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rowcast.models.columns.column import Column
from rowcast.models.columns.names import name_columns
from rowcast.models.columns.spellings import TRUTH
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.notes import counted, listed
from rowcast.models.predictors.imported import Input
from rowcast.models.predictors.onnx_session import INPUT_TYPES
from rowcast.models.tables.cells import as_texts
from rowcast.models.tables.census import take_census
from rowcast.models.tables.header import find_named
from rowcast.models.tables.table import Table
from rowcast.training.importing.onnx_file import OnnxFile
from rowcast.training.infer_features import declared
from rowcast.training.profile import Profile, profile_of


@dataclass
class Inputs:
    """The features are in the table's order."""

    features: list[Column] = field(default_factory=list)
    wiring: list[Input] = field(default_factory=list)
    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_row_by_row: bool = False
    is_by_order: bool = False


def match_inputs(file: OnnxFile, table: Table, taken: Collection[int]) -> Inputs:
    """`taken` has the positions of the columns that can be no features."""
    declared_inputs = file.session.inputs
    for each in declared_inputs:
        _require_table(file, each)
    if not declared_inputs:
        raise RefusedError(f"{file.path} has no inputs, so it is no model of a table.")
    free = [position for position in range(len(table.header)) if position not in taken]
    inputs = Inputs(is_row_by_row=declared_inputs[0].shape[0] == 1)

    first = declared_inputs[0]
    if len(declared_inputs) == 1 and (_width(first) != 1 or len(free) == 1):
        inputs.is_by_order = True
        positions = {first.name: _by_order(first, table, free)}
    else:
        used = file.used_names()
        positions = {each.name: [_by_name(each, table, free)] for each in declared_inputs if each.name in used}

    in_order = sorted(position for own in positions.values() for position in own)
    if len(set(in_order)) < len(in_order):
        raise RefusedError(f"Two of the model's inputs match one column: {listed(list(positions), most=30)}.")
    dtypes = {position: INPUT_TYPES[each.type] for each in declared_inputs for position in positions.get(each.name, ())}
    columns = name_columns(table.header)
    censuses = take_census(table)
    for position in in_order:
        heading = table.header[position]
        profile = profile_of(heading, table.columns[position], censuses[position], markers=(), is_number=False)
        if dtypes[position] is np.object_:
            inputs.features.append(_as_text(columns[position], position, profile, table, inputs.spellings))
        else:
            inputs.features.append(_as_number(columns[position], heading, profile, dtypes[position]))
    for each in declared_inputs:
        features = tuple(map(in_order.index, positions.get(each.name, ())))
        inputs.wiring.append(Input(name=each.name, type=each.type, is_flat=len(each.shape) == 1, features=features))
    return inputs


def _width(declared_input: Any) -> int | None:
    """None if the model leaves it open."""
    _, *rest = declared_input.shape
    if not rest:
        return 1
    return rest[0] if isinstance(rest[0], int) else None


def _require_table(file: OnnxFile, each: Any) -> None:
    described = f"The model's input {each.name!r} is a {each.type} of the shape {each.shape}"
    is_several_matrices = len(file.session.inputs) > 1 and len(each.shape) == 2 and _width(each) not in (1, None)
    if each.type not in INPUT_TYPES or len(each.shape) not in (1, 2) or is_several_matrices:
        raise RefusedError(
            f"{described}, which is no table. rowcast takes models with one matrix of rows and columns, or with one "
            "input for each column."
        )
    rows = each.shape[0]
    if isinstance(rows, int) and rows != 1:
        raise RefusedError(
            f"{described}, so it takes exactly {rows} rows. Export it with any number of rows: with None as the "
            "first size, or in torch with dynamic_shapes."
        )


def _by_order(matrix: Any, table: Table, free: list[int]) -> list[int]:
    width = _width(matrix) or len(free)
    if width != len(free):
        names = listed([repr(table.header[position]) for position in free], most=50)
        advice = " Leave the others out with --drop COL." if len(free) > width else ""
        raise RefusedError(
            f"The model takes {counted(width, 'column')}, and the table has {len(free):,} for it: {names}.{advice}"
        )
    return free


def _by_name(each: Any, table: Table, free: list[int]) -> int:
    """Exporters replace a name's spaces and punctuation, which names are matched without."""
    position = find_named(table.header, each.name, "The model's input")
    if position not in free:
        raise RefusedError(f"The model needs {table.header[position]!r}, which you have named for something else.")
    return position


def _as_number(column: Column, heading: str, profile: Profile, dtype: type) -> Column:
    if profile.kind not in ("number", "boolean") and profile.filled:
        raise InvalidInputError(
            f"The model takes numbers, and {heading!r} holds none. If the model was given codes for it, export it "
            "together with the step that makes them. If it does not use the column, add --drop."
        )
    is_truth = profile.kind == "boolean" or dtype is np.bool_
    feature = declared(column, heading, profile, "boolean" if is_truth else "number")
    return feature.model_copy(update={"verbatim": True, "whole": not is_truth and np.issubdtype(dtype, np.integer)})


def _as_text(
    column: Column, position: int, profile: Profile, table: Table, spellings: dict[str, tuple[str, ...]]
) -> Column:
    heading = table.header[position]
    texts = sorted(set(as_texts(table.columns[position]).drop_nulls().unique()) - {""})
    by_truth = {TRUTH.get(text.strip().lower()): text for text in texts}
    if len(texts) == 2 and by_truth.keys() == {0, 1}:
        # It is yes or no, as in a trained version, and the model gets the table's spellings of those.
        spellings[column.name] = (by_truth[0], by_truth[1])
        return column.model_copy(update={"kind": "boolean", "verbatim": True})
    is_text = profile.kind == "date" or declared(column, heading, profile, None).kind == "text"
    feature = declared(column, heading, profile, "text" if is_text else "category")
    categories = () if is_text else tuple(texts)
    return feature.model_copy(update={"verbatim": True, "also_text": False, "categories": categories})
