"""Predicting from Python, in process and through the client."""

import datetime
import decimal
import io
import math

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rowcast
from rowcast.models.tables import files
from tests.processes import rowcast as command
from tests.samples import FLAT, MODELS

ROWS = [FLAT, FLAT | {"area": 500.0, "age": None}, FLAT | {"2nd_floor": False, "district": "West"}]
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.Table.from_pylist}


def over_http(server, name, rows, query=""):
    """The server's table answer to these rows."""
    headers = {"accept": "application/vnd.apache.arrow.stream"}
    return pl.read_ipc_stream(server.http.post(f"/predict/{name}?{query}", json=rows, headers=headers).content)


@pytest.mark.parametrize("name", MODELS)
def test_a_dict_and_a_list_get_what_http_gives(predict, server, name):
    row, strategies = MODELS[name]
    row = row | {"id": 7}
    for strategy in strategies:
        path = f"/predict/{name}?strategy={strategy}&explain=true&keep=id"
        options = {"strategy": strategy, "explain": True, "keep": ["id"]}
        assert predict(name, row, **options) == server.http.post(path, json=row).json()["prediction"]
        assert predict(name, [row, row], **options) == server.http.post(path, json=[row, row]).json()["predictions"]
    assert predict(name, []) == []


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["rent", "grade"])
def test_a_frame_gets_the_table_answer_in_its_own_library(predict, server, library, name):
    frame = LIBRARIES[library](ROWS)
    answer = predict(name, frame, explain=True)
    assert type(answer) is type(frame)
    polars.testing.assert_frame_equal(
        pl.DataFrame(answer), over_http(server, name, ROWS, "explain=true"), rel_tol=1e-12
    )
    assert pl.DataFrame(answer).select("out_of_range", "imputed").rows() == [
        ("", ""),
        ("area", "age"),
        ("district", ""),
    ]

    empty = predict(name, frame[:0], explain=True)
    assert pl.DataFrame(empty).schema == pl.DataFrame(answer).schema and len(empty) == 0


def test_a_path_gets_what_the_command_writes(predict, store, tmp_path):
    path = tmp_path / "flats.csv"
    path.write_text("Flats\n\nId;Area;2nd floor;District;Age\n007;70,5;yes;Süd;\n008;1,250;no;Nord;3\n", "cp1252")
    written = command("predict", "rent", path, "--keep", "Id", "--store", store).stdout
    answer = predict("rent", str(path), keep="Id")
    assert answer.equals(pl.read_csv(io.StringIO(written), schema=answer.schema).fill_null(""))
    assert answer["rent"][1] == pytest.approx(
        predict("rent", FLAT | {"area": 1.25, "2nd_floor": 0, "district": "Nord", "age": 3})["rent"]
    )


@pytest.mark.parametrize("index", [pd.Index([5, 5, 2], name="id"), pd.MultiIndex.from_product([["a"], [3, 2, 1]])])
def test_pandas_keeps_its_index_and_its_kept_columns_and_is_not_changed(predict, index):
    frame = pd.DataFrame(ROWS, index=index).assign(
        when=pd.Timestamp("2024-01-05", tz="+05:30"),
        rent=pd.array([2**62 + 1, None, 3], dtype="Int64"),
        tags=[[1], [], [2, 3]],
    )
    before = frame.copy()
    answer = predict("rent", frame, keep=["when", "rent", "tags"])
    kept = frame[["when", "rent", "tags"]].rename(columns={"rent": "input_rent"})
    pd.testing.assert_frame_equal(answer.iloc[:, :3], kept)
    assert answer["rent"].tolist() == pytest.approx([row["rent"] for row in predict("rent", ROWS)])
    answer.iloc[0, 1] = answer.iloc[0, 3] = 0
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "dress",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype("string"),
        lambda frame: frame.astype({"area": "float32", "2nd_floor": "uint8", "age": "Float32"}),
        lambda frame: frame.assign(area=[70.5, "500", decimal.Decimal("70.5")], age=[np.int8(20), pd.NA, 20.0]),
        lambda frame: frame.assign(age=pd.arrays.SparseArray(frame["age"])),
        lambda frame: frame.rename(columns=str.upper).iloc[:, ::-1].join(pd.DataFrame({0: [{}, {}, {}]})),
    ],
)
def test_pandas_types_do_not_change_the_answer(predict, dress):
    frame = pd.DataFrame(ROWS)
    pd.testing.assert_frame_equal(predict("rent", dress(frame)), predict("rent", frame))


def test_a_long_pandas_frame_gets_the_same_texts_and_types(predict):
    frame = pd.DataFrame(ROWS)
    long = predict("grade", pd.concat([frame] * 1000))
    pd.testing.assert_frame_equal(long, pd.concat([predict("grade", frame)] * 1000))


def test_each_librarys_blank_is_a_blank(predict, tmp_path):
    expected = predict("rent", FLAT | {"age": None})
    assert expected["imputed"] == ["age"]
    for blank in (math.nan, np.float32("nan"), pd.NA):
        assert predict("rent", FLAT | {"age": blank, "area": np.float32(70.5), "2nd_floor": np.True_}) == expected
    rows = [FLAT | {"age": math.nan}]
    pl.DataFrame(rows).write_parquet(tmp_path / "nan.parquet")
    for table in (*(make(rows) for make in LIBRARIES.values()), tmp_path / "nan.parquet"):
        assert pl.DataFrame(predict("rent", table)).select("rent", "imputed").row(0) == (expected["rent"], "age")


def test_an_unused_column_is_not_even_converted(predict):
    when = pa.array([datetime.datetime(2024, 1, 5)] * 3, pa.timestamp("s", tz="+05:30"))
    answer = predict("rent", pa.Table.from_pylist(ROWS).append_column("when", when), keep="when")
    assert answer["when"].combine_chunks() == when


flats = st.fixed_dictionaries(
    {
        "area": st.floats(1, 300),
        "2nd_floor": st.booleans(),
        "district": st.sampled_from(["Nord", " Süd", "=Mitte", "West", "3"]),
        "age": st.none() | st.integers(0, 99),
    }
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(flats, min_size=1, max_size=70), st.sampled_from(list(LIBRARIES)))
def test_any_rows_get_the_servers_answer_however_they_are_cut_into_blocks(predict, server, monkeypatch, rows, library):
    monkeypatch.setattr(files, "BLOCK_CELLS", 12)
    answer = pl.DataFrame(predict("rent", LIBRARIES[library](rows), strategy="nn"))
    polars.testing.assert_frame_equal(answer, over_http(server, "rent", rows, "strategy=nn"), rel_tol=1e-12)


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (FLAT | {"area": "big"}, {}, "^column 'area': Must be a number"),
        ([FLAT, FLAT | {"age": math.inf}], {}, "^row 2, column 'age': Must be a number"),
        ([FLAT, [70.5]], {}, "^row 2: A row must be an object"),
        (pd.DataFrame(ROWS).assign(area=[1, 2, "big"]), {}, r"^row 3, column 'area': Must .*\(found 'big'\)$"),
        (pd.DataFrame(ROWS).assign(area=[1, math.nan, 2], district=None), {}, "^row 2, column 'area': Cannot be blank"),
        (pd.DataFrame(ROWS).assign(area=[[1], [2], [3]]), {}, "^row 1, column 'area'"),
        (pd.DataFrame(ROWS).assign(area=pd.Timestamp("2024-01-05")), {}, "^row 1, column 'area'"),
        (pl.DataFrame(ROWS).rename({"area": "aera"}), {}, "Is 'aera' meant to be 'area'"),
        (pl.DataFrame(ROWS), {"keep": "id"}, "'id' is not a column"),
        (pl.DataFrame(ROWS), {"strategy": "lniear"}, "Did you mean 'linear'"),
        (FLAT, {"version": 9}, "no such version. Its versions: 1"),
        (pd.DataFrame([[1, 2]], columns=["area", "area"]), {}, "same name"),
        (pl.LazyFrame(ROWS), {}, "not a polars LazyFrame"),
        (np.zeros((1, 4)), {}, "not a numpy ndarray"),
        ("missing.csv", {}, "^missing.csv: No such file"),
    ],
)
def test_bad_input_is_a_rowcast_error_that_names_the_cause(predict, table, options, said):
    with pytest.raises(rowcast.RowcastError, match=said):
        predict("rent", table, **options)


def test_a_version_can_be_pinned(predict, server):
    row, _ = MODELS["house-price"]
    pinned = predict("house-price", pl.DataFrame([row]), version=2)
    assert pinned.equals(over_http(server, "house-price", [row], "version=2"))
    assert pinned["price"][0] != predict("house-price", row)["price"]


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_a_dask_frame_is_scored_by_workers_that_have_no_store(own_store, flats, scheduler):
    model = rowcast.load("grade", store=own_store)
    own_store.rename(own_store.with_name("gone"))
    frame = pd.read_csv(flats)
    parts = dd.from_pandas(frame, npartitions=4)
    parts = parts[parts["Id"] > 40]  # The first part is now empty.
    scored = parts.map_partitions(model.predict, keep="Id", meta=model.predict(frame[:0], keep="Id"))
    expected = model.predict(frame[frame["Id"] > 40], keep="Id")
    pd.testing.assert_frame_equal(scored.compute(scheduler=scheduler), expected)
