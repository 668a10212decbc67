"""Parquet bodies: answered in kind, and held to the limits before they are unpacked."""

import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rowcast.app.formats.base import BodyLimits
from rowcast.app.formats.intake import Intake
from rowcast.app.formats.parquet import ParquetReader
from rowcast.models.errors import InvalidInputError, TooLargeError
from rowcast.models.store.store import Store
from tests.app.formats.bodies import JSON, PARQUET, as_parquet, close_to, post, problems_of, rows_of
from tests.samples import FLAT


@pytest.fixture
def read(store):
    return ParquetReader(Intake(Store(store).load("rent"), BodyLimits(max_rows=1000, max_bytes=100_000))).read


def flats(count, **others):
    return pa.table({name: [value] * count for name, value in FLAT.items()} | others)


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "zstd", "row_group_size": 2}, {"data_page_version": "2.0", "use_dictionary": False}],
    ids=str,
)
def test_it_is_answered_in_kind_and_as_json_is(server, options):
    rows = [FLAT | {"id": 4111111111111111123 + number, "age": age} for number, age in enumerate([3, float("nan"), 50])]
    response = post(server, "rent?keep=id", as_parquet(rows, **options), PARQUET)
    assert response.headers["content-type"] == PARQUET
    rows[1]["age"] = None
    expected = server.http.post("/predict/rent?keep=id", json=rows).json()["predictions"]
    flat = [row | {"out_of_range": "", "imputed": " ".join(row["imputed"])} for row in expected]
    assert rows_of(response) == list(map(close_to, flat))
    assert rows_of(post(server, "rent?keep=id", as_parquet(rows), PARQUET, JSON)) == list(map(close_to, expected))


def test_a_bad_value_is_named_by_its_row(server):
    (problem,) = problems_of(post(server, "rent", as_parquet([FLAT, FLAT | {"area": 1e20}]), PARQUET))
    assert problem["loc"] == ["body", 1, "area"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (flats(1001), {}),
        (flats(2, note=["x" * 200_000] * 2), {}),
        (flats(1000, note=["x" * 1000] * 1000), {}),
        (flats(1, tags=[[0] * 1_000_000]), {}),
        (flats(1000, wide=pa.nulls(1000, pa.binary(10_000))), {}),
        (
            flats(1000, note=["x" * 1000] * 1000),
            {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}},
        ),
    ],
    ids=["rows", "a long text", "a dictionary", "a list", "wide nulls", "shared prefixes"],
)
def test_what_unpacks_past_a_limit_is_refused(read, table, options):
    body = as_parquet(table, compression="zstd", **options)
    assert len(body) < 10_000
    with pytest.raises(TooLargeError):
        read(body)


def test_a_body_without_rows_has_none(read):
    assert read(as_parquet(flats(3).slice(0, 0))).count == 0


def test_damage_anywhere_is_refused_or_harmless(read):
    sink = io.BytesIO()
    pq.write_table(flats(5), sink, store_schema=False)
    body = sink.getvalue()
    chance = random.Random(0)
    refused = 0
    for _ in range(300):
        damaged = bytearray(body)
        damaged[chance.randrange(len(body))] = chance.randrange(256)
        try:
            assert read(bytes(damaged)).count == 5
        except InvalidInputError, TooLargeError:
            refused += 1
    assert refused > 20
