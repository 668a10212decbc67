"""What holds for every registered kind of column."""

import json
import math

import jsonschema_rs
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.app.formats.arrow.reader import ArrowReader
from rowcast.app.formats.base import BodyLimits, stack
from rowcast.app.formats.csv import CsvReader
from rowcast.app.formats.intake import Intake
from rowcast.app.formats.json.reader import JsonReader
from rowcast.app.formats.tensor.reader import TensorReader
from rowcast.app.http.schemas import feature_schema
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import KINDS
from tests.models.kinds import VALUES, table, trained

pytestmark = pytest.mark.parametrize("kind", KINDS)


def feature_named(name):
    model = trained("linear", "number")
    return model.features[model.names.index(name)]


def accepts(feature, value):
    return Checks([feature]).allowed(np.array([[feature.type.parse(value)]])).item()


def test_a_value_and_its_entry_lead_to_each_other(kind):
    column_type = feature_named(kind).type
    values = [column_type.value(column_type.parse(value)) for value in VALUES[kind]]
    # A text's entry must not give its words away.
    assert set(values).isdisjoint(VALUES[kind]) if kind == "text" else values == VALUES[kind]


def test_a_value_means_the_same_as_padded_text(kind):
    parse = feature_named(kind).type.parse
    assert [parse(f" {value} ") for value in VALUES[kind]] == [parse(value) for value in VALUES[kind]]


@pytest.mark.parametrize("blank", [None, "", " ", "N/A", "null"])
def test_a_blank_needs_an_optional_feature(kind, blank):
    assert math.isnan(feature_named(kind).type.parse(blank))
    assert (accepts(feature_named(kind), blank), accepts(feature_named(f"blank_{kind}"), blank)) == (False, True)


@pytest.mark.parametrize("value", [math.inf, math.nan, 10**400, [1], {"a": 1}, b"1"], ids=lambda value: str(value)[:9])
def test_what_is_no_value_is_refused_in_words(kind, value):
    feature = feature_named(f"blank_{kind}")
    (problem,) = Checks([feature]).problems(np.array([[feature.type.parse(value)]]))
    assert problem.message.startswith("Must be ") and "blank or null" not in problem.message


@given(st.text() | st.floats() | st.integers() | st.booleans())
def test_parsing_never_raises(kind, value):
    assert type(feature_named(kind).type.parse(value)) is float


def test_what_training_saw_is_in_range_and_fits_the_schema(kind):
    for feature in (feature_named(kind), feature_named(f"blank_{kind}")):
        schema = jsonschema_rs.validator_for(feature_schema(feature))
        for value in (*VALUES[kind], feature.example):
            assert accepts(feature, value) and schema.is_valid(value)
            assert feature.low <= feature.type.parse(value) <= feature.high
        assert schema.is_valid(None) == feature.optional


def test_a_copy_reads_by_its_own_declaration(kind):
    original = feature_named(kind)
    assert original.type.column is original and original.as_optional().type.column.optional


@pytest.mark.parametrize("rows", [10, 90], ids=["few", "many"])
def test_every_format_gives_the_same_entries(kind, rows):
    model = trained("linear", "number")
    frame = table().head(rows).select(model.names)
    tensors = [
        {"name": f.name, "datatype": f.type.tensor_datatype, "shape": [rows], "data": frame[f.name].to_list()}
        for f in model.features
    ]
    bodies = [
        (JsonReader(model, (), rows), frame.write_json().encode()),
        (CsvReader(Intake(model, BodyLimits(rows, 10**6))), frame.write_csv().encode()),
        (ArrowReader(Intake(model, BodyLimits(rows, 10**6))), frame.write_ipc_stream(None).getvalue()),
        (TensorReader(model, rows), json.dumps({"inputs": tensors}).encode()),
    ]
    for name in (kind, f"blank_{kind}"):
        expected = pl.Series([feature_named(name).type.parse(value) for value in frame[name]]).to_numpy()
        for reader, body in bodies:
            x = stack([reader.read(body)], len(model.names))
            assert np.array_equal(x[:, model.names.index(name)], expected, equal_nan=True), reader
