import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowcast.app.formats.json import spliced as splicing
from rowcast.app.formats.json.spliced import spliced
from rowcast.models.answer import Coded, Keyed
from tests.app.formats.bodies import answer, plan_for
from tests.samples import MODELS

texts = st.text('a%b,"\\é', max_size=4)
number = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def columns(draw, count):
    """A column of an answer, and what it holds for each row."""
    kind = draw(st.sampled_from(["numbers", "labels", "lists", "keyed"]))
    if kind == "numbers":
        numbers = draw(st.lists(number, min_size=count, max_size=count))
        return np.array(numbers), numbers
    if kind == "keyed":
        keys = draw(st.lists(texts, min_size=1, max_size=3, unique=True))
        rows = draw(st.lists(st.tuples(*[number] * len(keys)), min_size=count, max_size=count))
        return Keyed("share", tuple(keys), np.array(rows)), [dict(zip(keys, row, strict=True)) for row in rows]
    values = draw(st.lists(texts if kind == "labels" else st.lists(texts, max_size=2), min_size=1, max_size=3))
    codes = draw(st.lists(st.integers(0, len(values) - 1), min_size=count, max_size=count))
    return Coded(np.array(codes), tuple(values)), [values[code] for code in codes]


@settings(max_examples=50)
@given(st.data(), st.integers(1, 4))
def test_spliced_text_holds_each_rows_own_values_in_order(data, count):
    fields = data.draw(st.dictionaries(texts, columns(count), max_size=4))
    prices = [0.1 * row for row in range(count)]
    fields = dict(data.draw(st.permutations([*fields.items(), ("price", (np.array(prices), prices))])))
    start = data.draw(st.integers(0, count - 1))

    parts = spliced({name: column for name, (column, _) in fields.items()}, slice(start, count))
    expected = [{name: values[row] for name, (_, values) in fields.items()} for row in range(start, count)]
    assert repr(json.loads(b"".join([b"[", *parts, b"]"]))) == repr(expected)


def test_a_block_encodes_only_the_values_of_its_own_rows():
    columns = {"price": np.zeros(1000), "label": Coded(np.arange(1000), tuple(map(str, range(1000))))}
    with patch.object(splicing, "_encode", wraps=splicing._encode) as encode:
        parts = spliced(columns, slice(7, 9))
    assert b"".join(parts) == b'{"price":0.0,"label":"7"},{"price":0.0,"label":"8"}'
    assert encode.call_count == 4  # Two names and two labels.


@pytest.mark.parametrize(("model", "row"), [(model, row) for model, (row, _) in MODELS.items()])
def test_a_long_answer_is_the_same_with_and_without_a_kept_column(store, model, row):
    """Only the one without is spliced."""
    first = next(iter(row))
    rows = [row | {first: row[first] * (1 + index % 50 / 20), "id": index} for index in range(2049)]
    body = json.dumps(rows).encode()
    plain, kept = (json.loads(answer(plan_for(store, model, keep=keep), body)) for keep in [(), ("id",)])
    assert [prediction.pop("id") for prediction in kept["predictions"]] == list(range(2049))
    assert plain == kept
