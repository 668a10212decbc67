import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowcast.app.formats.json import slices as json_slices
from rowcast.models.errors import InvalidInputError
from tests.app.formats.bodies import answer, plan_for
from tests.samples import FLAT, FLOWER

texts = st.text('ab,"\\[]{}: é\n', max_size=6)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
plain = st.floats(0.1, 1e15) | st.integers(0, 2**65) | st.sampled_from([0, 1, True, None, "Nord", "yes", "3.0", "NA"])


def bodies(row):
    changes = st.dictionaries(st.sampled_from([*row, *map(str.upper, row), "id"]), plain | plain | anything, max_size=2)
    rows = changes.map(lambda change: row | change)
    return st.builds(json.dumps, rows | st.lists(rows, max_size=3), ensure_ascii=st.booleans()).map(str.encode)


@pytest.mark.parametrize("keep", ["none", "id", "a feature"])
@pytest.mark.parametrize(
    ("model", "row"),
    [("iris-price", FLOWER), ("rent", FLAT), ("rent", {key.title(): value for key, value in FLAT.items()})],
)
def test_the_compiled_decoder_and_the_lenient_path_agree(store, model, row, keep):
    kept = {"none": (), "id": ("id",), "a feature": (next(iter(row)).upper(), "ID")}[keep]
    row = row | {"id": 10**25 + 1} if kept else row
    plan = plan_for(store, model, keep=kept)
    reader = plan.reader
    reader.read(json.dumps(row | {"id": 1}).encode())  # It learns another spelling from the first body.
    with patch.object(reader, "read_leniently", side_effect=AssertionError("a plain body took the slow path")):
        reader.read(json.dumps([row, row | {"id": 1}]).encode())

    def answered(read):
        try:
            return plan.answer([read()])[0].content
        except InvalidInputError as error:
            return error.problems

    @settings(max_examples=100)
    @given(bodies(row))
    def check(body):
        assert answered(lambda: reader.read(body)) == answered(lambda: reader.read_leniently(body))

    check()


def parsed(parse):
    try:
        return json.dumps(parse())
    except ValueError:
        return None


@settings(max_examples=300)
@given(st.lists(anything), st.integers(1, 30), st.integers(0, 200), st.sampled_from(["", "", *',"[]{\\']))
def test_slices_hold_the_same_elements_and_the_same_faults(values, size, place, damage):
    text = json.dumps(values, ensure_ascii=False)
    place = 1 + place % len(text)
    body = (text[:place] + damage + text[place:]).encode()
    with patch.object(json_slices, "SLICE_BYTES", size):
        pieces = [piece for _, piece in json_slices.slices(body)]
    assert parsed(lambda: [v for piece in pieces for v in json.loads(piece)]) == parsed(lambda: json.loads(body))


def test_a_long_body_is_cut_and_read_as_a_whole(store):
    plan = plan_for(store, "iris-price")
    rows = [FLOWER | {"sepal_length": 4 + i / 1e4, "note": '"},{[' * 20} for i in range(12_000)]
    rows[5000]["note"] = "x," * 2**20
    body = json.dumps(rows, indent=0).encode()
    assert len(list(json_slices.slices(body))) > 2
    assert answer(plan, body.replace(b"sepal_", b"Sepal")) == answer(plan, body)
    with pytest.raises(InvalidInputError, match=f"line {body.count(10) + 1}, column 2"):
        answer(plan, body + b"x")
    with pytest.raises(InvalidInputError) as refusal:
        answer(plan, body[:-1] + b",3]")
    assert [problem.row for problem in refusal.value.problems] == [12_000]


def test_brackets_in_text_count_against_no_limit(store):
    plan = plan_for(store, "iris-price")
    assert answer(plan, json.dumps(FLOWER | {"note": "{[" * 2**20}).encode()) == answer(
        plan, json.dumps(FLOWER).encode()
    )
