import json
from unittest.mock import Mock, patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rowcast
from rowcast.app.formats.json import reader, uniform
from rowcast.app.formats.json.uniform import find_uniform_rows
from rowcast.models.errors import InvalidInputError, TooLargeError
from tests.app.formats.bodies import answer, plan_for
from tests.samples import FLOWER

STYLES = [{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t", "separators": (" , ", " : ")}]

keys = st.lists(st.text('ab12-.+eEnul ,"é{', max_size=4), min_size=1, max_size=4, unique=True)
short_numbers = st.integers(-99, 99) | st.integers(-999, 999).map(lambda number: number / 8)
numbers = short_numbers | st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**63)
damages = st.tuples(
    st.integers(0, 300),
    st.integers(0, 2),
    st.sampled_from(["", "null", "1,", '"a":', "\0", *'1-.e"{}[]:, a/\n']),
)


@st.composite
def bodies(draw):
    values = draw(st.sampled_from([short_numbers, numbers]))
    names = draw(keys)
    rows = st.tuples(*[values] * len(names)).map(lambda row: dict(zip(names, row, strict=True)))
    style = draw(st.sampled_from(STYLES))
    return json.dumps(draw(st.lists(rows, min_size=2, max_size=6)), **style, ensure_ascii=draw(st.booleans())).encode()


def read_in_small_blocks(body):
    """The rows as the uniform reader has them, once from its cells and once from its matrix, or None."""
    found = find_uniform_rows(body)
    with patch.object(uniform, "_BLOCK_BYTES", 300):
        values = found and found.read(as_cells=range(len(found.first_row)))
    if not values:
        return None
    rows = [dict(zip(found.first_row, row, strict=True)) for row in zip(*values.cells, strict=True)]
    return rows, values.matrix


def assert_read_as_json_does(body, rows, matrix):
    expected = json.loads(body)
    assert repr(rows) == repr(expected)  # 1 and 1.0 are equal, but are not written alike.
    np.testing.assert_array_equal(matrix, np.array([[*row.values()] for row in expected], float))


@settings(max_examples=100)
@given(bodies())
def test_uniform_rows_are_read_in_any_style_and_with_any_keys(body):
    assert_read_as_json_does(body, *read_in_small_blocks(body))


@settings(max_examples=300)
@given(bodies(), st.lists(damages, min_size=1, max_size=2))
def test_a_damaged_body_is_turned_down_unless_it_is_still_read_right(body, changes):
    for place, removed, added in changes:
        place %= len(body)
        body = body[:place] + added.encode() + body[place + removed :]
    if read := read_in_small_blocks(body):
        assert_read_as_json_does(body, *read)


@pytest.mark.parametrize(
    "row",
    [
        '{"x2":1,"x1":2,"age":3}',
        '{"x1":1,"2x":2,"age":3}',
        '{"x1":1,"x2":2,"aeg":3}',
        '{"x1":1,"x2":2,"a\0ge":3}',
        '{"x1":1,"x2":,2"age":3}',
        '{"x1":1,"x2":2,"age":}3',
        '{"x1":1,"x2":2,"age":3,4}',
        '{"x1":1,"x2":2,"age":[3]}',
        '{"x1":1,"x2":2,"age":"3"}',
        '{"x1":1,"x2":2,"age":true}',
        '{"x1":1,"x2":2,"age":3null}',
        '{"x1":1,"x2":2,"age":1e999}',
        '{"x1":1,"x2":2,"age":123456789012345678901}',
    ],
)
def test_one_row_that_differs_sends_the_body_elsewhere(row):
    usual = '{"x1":1,"x2":2,"age":3}'
    assert read_in_small_blocks(f"[{usual},{usual},{usual}]".encode())
    assert read_in_small_blocks(f"[{usual},{row},{usual}]".encode()) is None


def read_as_uniform(plan, body):
    slow = Mock(side_effect=AssertionError("uniform rows took a slower path"))
    with patch.multiple(plan.reader, _from_compiled=slow, read_leniently=slow):
        return plan.reader.read(body)


def flowers(count):
    lengths = np.random.default_rng(0).uniform(3, 9, count).round(3).tolist()
    return [{"ID": 2**60 + index} | FLOWER | {"sepal_length": length} for index, length in enumerate(lengths)]


@pytest.mark.parametrize("keep", [(), ("id", "petal_width")])
@pytest.mark.parametrize("style", STYLES)
def test_a_long_body_of_numbers_gets_the_lenient_paths_answer_without_taking_it(store, style, keep):
    plan = plan_for(store, "iris-price", keep=keep)
    rows = [dict(reversed(row.items())) for row in flowers(4000)]
    rows[7]["petal_width"] = 1
    body = json.dumps(rows, **style).replace("sepal_", "Sepal ").encode()
    expected = plan.answer([plan.reader.read_leniently(body)])[0].content
    assert plan.answer([read_as_uniform(plan, body)])[0].content == expected


@pytest.mark.parametrize("bad", [None, -1, 1e16, 10**16, "wide", True])
def test_a_bad_value_in_a_long_body_is_refused_by_its_row(store, bad):
    rows = flowers(1000)
    rows[700]["sepal_width"] = bad
    body = json.dumps(rows).encode()
    assert len(body) > reader.FEWEST_BYTES
    with pytest.raises(InvalidInputError) as refusal:
        answer(plan_for(store, "iris-price"), body)
    assert [(problem.row, problem.column) for problem in refusal.value.problems] == [(700, "sepal_width")]


def test_a_long_body_is_held_to_the_limit_on_rows(store):
    limited = reader.JsonReader(plan_for(store, "iris-price").model, keep=(), max_rows=999)
    with pytest.raises(TooLargeError, match="999 rows"):
        limited.read(json.dumps(flowers(1000)).encode())


def test_a_feature_that_every_row_omits_is_blank(workplace):
    table = [
        {"area": index % 41 + 0.5, "age": None if index % 3 else index / 7, "rent": index % 41 + index % 13}
        for index in range(90)
    ]
    rowcast.train("rent", pl.DataFrame(table), target="rent", store=workplace)
    rows = [{"area": index % 60} for index in range(5000)]
    x = read_as_uniform(plan_for(workplace, "rent"), json.dumps(rows).encode()).data
    np.testing.assert_array_equal(x, [[row["area"], np.nan] for row in rows])
