import io
import random
import struct
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from rowcast.app.formats.arrow.sizes import check_arrow
from rowcast.app.formats.base import BodyLimits
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, TooLargeError
from rowcast.models.tables.columnar.flatbuffers import FlatTable
from tests.app.formats.bodies import ARROW, as_arrow, plan_for, post, problems_of
from tests.samples import FLAT, FLOWER

LIMITS = BodyLimits(Settings().max_rows, Settings().max_body_bytes)
FLATS = pa.Table.from_pylist([FLAT] * 3)
WHOLE = as_arrow(FLATS)


def as_file(table):
    sink = io.BytesIO()
    with pa.ipc.new_file(sink, table.schema) as file:
        file.write_table(table)
    return sink.getvalue()


def nested(depth):
    return pa.list_(nested(depth - 1)) if depth else pa.int8()


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (b"", "not a whole"),
        (WHOLE[:-20], "not a whole"),
        (WHOLE + WHOLE, "not a whole"),
        (as_file(FLATS), "not the file"),
        (as_arrow(FLATS, compression="zstd"), "Content-Encoding: gzip"),
        (as_arrow(FLATS, compression="lz4"), "Content-Encoding: gzip"),
        (as_arrow(FLATS.append_column("x", pa.nulls(3, nested(40)))), "too deeply"),
        (as_arrow(FLATS.append_column("x", pa.nulls(3, pa.decimal256(50, 1)))), "'x' has an Arrow type"),
        (as_arrow(FLATS.append_column("x", pa.nulls(3, pa.list_view(pa.int8())))), "'x' has an Arrow type"),
        (as_arrow(FLATS.append_column("x", pa.array([b"ab"] * 3, pa.binary(2)).dictionary_encode())), "'x' has an"),
        (as_arrow(FLATS.append_column("area", pa.nulls(3))), "same name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stream_that_cannot_be_read_says_what_to_send(server, body, advice):
    assert advice in problems_of(post(server, "rent", body, ARROW))[0]["msg"]


def test_python_objects_never_reach_polars():
    field = pa.field("x", pa.binary(8), metadata={"ARROW:extension:name": "_POLARS_PYTHON_OBJECT"})
    with pytest.raises(InvalidInputError, match="Python objects"):
        check_arrow(as_arrow(pa.schema([field]).empty_table()), LIMITS)


def overlapping_views(count, length):
    views = np.zeros((count, 4), np.int32)
    views[:, 0] = length
    return pa.Array.from_buffers(pa.string_view(), count, [None, pa.py_buffer(views), pa.py_buffer(bytes(length))])


@pytest.mark.parametrize(
    "cells",
    [
        overlapping_views(1000, 2**16),
        pa.DictionaryArray.from_arrays(np.zeros(1000, np.int8), ["x" * 2**16]),
        pa.LargeListArray.from_arrays([0, 2**30], pa.Array.from_buffers(pa.null(), 2**30, [None])),
        pa.nulls(250_001),
    ],
    ids=["views", "dictionary", "nulls in a list", "rows of nulls"],
)
def test_a_short_stream_that_unpacks_past_the_limits_is_refused(server, cells):
    body = as_arrow(pa.table({"x": cells}))
    assert len(body) < 100_000 and post(server, "rent", body, ARROW).status_code == 413


def test_batches_are_limited_by_their_columns_and_dictionaries():
    wide = pa.table({str(i): pa.nulls(310) for i in range(1000)})
    coded = pa.table({"x": pa.DictionaryArray.from_arrays(np.zeros(310, np.int8), ["x" * 2**22])})
    for table in (wide, coded):
        check_arrow(as_arrow(table), LIMITS)
        with pytest.raises(TooLargeError, match="too many batches"):
            check_arrow(as_arrow(table, 1), LIMITS)


def test_a_schema_cannot_unfold_by_repeating_one_field():
    names = [*map(str, range(100)), "x" * 100_000]
    body = bytearray(as_arrow(pa.schema([(name, pa.int8()) for name in names]).empty_table()))
    check_arrow(bytes(body), LIMITS)
    *others, last = (8 + place for place in FlatTable(bytes(body[8:])).table(2).span(1, 4))
    for place in others:
        struct.pack_into("<I", body, place, last - place + struct.unpack_from("<I", body, last)[0])
    with pytest.raises(InvalidInputError):
        check_arrow(bytes(body), LIMITS)


def test_damage_anywhere_gets_an_answer_or_a_refusal(server):
    extra = {
        "view": pa.array(["x" * 20] * 3, pa.string_view()),
        "list": [[1], [], None],
        "date": pa.array([1] * 3, pa.date32()),
    }
    whole = as_arrow(pa.table(FLATS.to_pydict() | extra | {"district": FLATS["district"].dictionary_encode()}), 2)
    chance, statuses = random.Random(0), set()
    for _ in range(400):
        body = bytearray(whole)
        lie = chance.choice([0, 1, 200_000, 2**31 - 1, 2**32 - 1])
        struct.pack_into("<I", body, chance.randrange(0, len(body), 4), lie)
        statuses.add(post(server, "rent?keep=date", bytes(body), ARROW).status_code)
    assert statuses == {200, 413, 422}


FLOATS = pa.table({name: [value, value + 0.5, value + 1] for name, value in FLOWER.items()})


@pytest.mark.parametrize(
    "body",
    [
        as_arrow(FLOATS),
        as_arrow(FLOATS, 2),
        as_arrow(pa.concat_tables([FLOATS, FLOATS]).combine_chunks().slice(3)),
        as_arrow(FLOATS.select([3, 2, 1, 0])),
        as_arrow(FLOATS.set_column(1, "sepal_width", FLOATS["sepal_width"].cast(pa.float32()))),
        as_arrow(FLOATS.set_column(1, "sepal_width", FLOATS["sepal_width"].dictionary_encode())),
    ],
    ids=["one batch", "two batches", "a slice", "another order", "float32", "a dictionary"],
)
def test_floats_are_read_alike_however_they_are_laid_out(store, body):
    x = plan_for(store, "iris-price", ARROW).reader.read(body).data
    np.testing.assert_array_equal(x, np.column_stack(FLOATS.columns))


def test_a_null_among_floats_is_a_blank_whatever_lies_under_it(store):
    widths = pa.array(np.array([3.0, 3.1, 3.2]), mask=np.array([False, True, False]))
    x = plan_for(store, "iris-price", ARROW).reader.read(as_arrow(FLOATS.set_column(1, "sepal_width", widths))).data
    np.testing.assert_array_equal(x[:, 1], [3.0, np.nan, 3.2])


def test_damage_to_a_batch_of_floats_gets_rows_or_a_refusal(store):
    reader = plan_for(store, "iris-price", ARROW).reader
    whole = as_arrow(FLOATS)
    refused = 0
    for place, lie in product(range(0, len(whole), 4), [0, 1, 16, 2**32 - 1]):
        body = bytearray(whole)
        struct.pack_into("<I", body, place, lie)
        try:
            rows = reader.read(bytes(body))
        except InvalidInputError, TooLargeError:
            refused += 1
        else:
            assert rows.data.shape == (rows.count, 4)
    assert refused > 100
