import csv
import datetime
import decimal
import io
import json
import subprocess

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from tests.app.formats.bodies import ARROW, CSV, ENCODERS, JSON, as_arrow, as_csv, close_to, post, problems_of, rows_of
from tests.processes import rowcast
from tests.samples import FLAT, FLOWER, HOUSE, IRIS

FLATS = [FLAT | {"area": 70}, {"area": 100, "2nd_floor": False, "district": "Nord", "age": None}] * 2


def flats_with(**columns):
    return pa.table(pa.Table.from_pylist(FLATS).to_pydict() | columns)


def flattened(prediction):
    explanation = prediction.pop("explanation", None)
    flat = {f"probability_{label}": p for label, p in prediction.pop("probabilities", {}).items()}
    flat |= {name: " ".join(value) if isinstance(value, list) else value for name, value in prediction.items()}
    if explanation:
        flat["explanation_base"] = explanation["base"]
        flat |= {f"contribution_{name}": share for name, share in explanation["contributions"].items()}
    return flat


def typed(row, like):
    return {name: float(cell) if isinstance(like[name], float) else cell for name, cell in row.items()}


@pytest.mark.parametrize(
    ("model", "strategy", "row", "varied"),
    [("house-price", "nn", HOUSE, "rm"), ("iris-price", "hybrid", FLOWER, "petal_length"), ("rent", "nn", FLAT, "age")],
)
def test_every_way_in_gives_the_same_numbers(server, store, tmp_path, model, strategy, row, varied):
    rows = [row | {varied: value} for value in np.random.default_rng(0).uniform(1, 9, 100).tolist()]
    path = f"{model}?strategy={strategy}"
    expected = [flattened(one) for one in rows_of(server.http.post(f"/predict/{path}", json=rows))]
    like, expected = expected[0], [close_to(one, rel=1e-12) for one in expected]
    for sent, encode in ENCODERS.items():
        for accept in ENCODERS:
            answered = rows_of(post(server, path, encode(rows), sent, accept))
            assert [typed(flattened(one), like) for one in answered] == expected, (sent, accept)

    datatypes = {str: "BYTES", bool: "BOOL"}
    inputs = [
        {"name": name, "shape": [100], "datatype": datatypes.get(type(v), "FP64"), "data": [r[name] for r in rows]}
        for name, v in row.items()
    ]
    request = {"inputs": inputs, "parameters": {"strategy": strategy}}
    outputs = server.http.post(f"/v2/models/{model}/infer", json=request).json()["outputs"]
    assert [{output["name"]: output["data"][i] for output in outputs} for i in range(100)] == expected

    (tmp_path / "rows.csv").write_bytes(as_csv(rows))
    printed = rowcast("predict", model, tmp_path / "rows.csv", "--strategy", strategy, "--store", store).stdout
    assert [typed(one, like) for one in csv.DictReader(io.StringIO(printed))] == expected


@pytest.mark.parametrize("sent", [CSV, ARROW])
def test_explanations_and_lists_are_flat_columns(server, sent):
    rows = [FLOWER | {"sepal_length": 30.0, "petal_width": 9.0}]
    expected = flattened(rows_of(server.http.post("/predict/iris-species?explain=true", json=rows))[0])
    (row,) = rows_of(post(server, "iris-species?explain=true", ENCODERS[sent](rows), sent))
    assert typed(row, expected) == expected and row["out_of_range"] == "sepal_length petal_width"


@pytest.mark.parametrize(
    ("sent", "accept", "answered"),
    [
        (CSV, "*/*", CSV),
        (ARROW, "text/html", ARROW),
        (JSON, "TEXT/CSV; charset=utf-8", CSV),
        (CSV, "application/json, text/csv", CSV),
        (CSV, f"text/csv;q=0.2, {ARROW};q=0.9, application/json;q=0.5", ARROW),
        (JSON, "text/csv;q=0", JSON),
        (JSON, "text/*", CSV),
        (JSON, "text/csv;q=0.1, */*", JSON),
        (CSV, "text/csv;q=0.1, */*", JSON),
        (CSV, "text/*;q=0, */*;q=0.5", JSON),
        (CSV, "application/*", JSON),
        (ARROW, "application/*", ARROW),
        (JSON, "application/json;q=0, application/*", ARROW),
        (CSV, "application/json, text/plain, */*", JSON),
        (JSON, "text/csv;q=high", JSON),
        (JSON, "text/csv;q*0=1;q*", CSV),
    ],
)
def test_a_body_is_answered_in_kind_unless_accept_prefers_another(server, sent, accept, answered):
    response = post(server, "iris-price?version=2", ENCODERS[sent]([FLOWER]), sent, accept)
    assert response.headers["content-type"].split(";")[0] == answered and len(rows_of(response)) == 1
    assert (response.headers["x-model-version"], response.headers["x-model-strategy"]) == ("2", "hybrid")


@pytest.mark.parametrize("accept", ENCODERS)
def test_a_table_without_rows_gets_an_answer_without_rows(server, accept):
    schema = pa.Table.from_pylist(FLATS).schema
    for sent, body in [(CSV, ",".join(FLAT)), (ARROW, as_arrow(schema.empty_table())), (JSON, "[]")]:
        assert rows_of(post(server, "grade?keep=age&explain=true", body, sent, accept)) == []


def test_a_spreadsheets_csv_is_read_in_its_charset(server):
    text = "Flats\r\nAge;District;2nd floor;Area;\r\n20;Süd;yes;70,5;\r\n"
    expected = rows_of(server.http.post("/predict/rent", json=[FLAT]))
    for charset, encoding in [("", "utf-8-sig"), ("", "utf-16"), ("", "cp1252"), ('; charset="cp850"', "cp850")]:
        assert rows_of(post(server, "rent", text.encode(encoding), CSV + charset, JSON)) == expected


@pytest.mark.parametrize("sent", [CSV, ARROW])
def test_a_bad_cell_or_header_is_located_and_not_echoed(server, sent):
    rows = [FLAT | {"area": area} for area in ("70", "secret", "80")]
    response = post(server, "rent", ENCODERS[sent](rows), sent)
    assert [problem["loc"] for problem in problems_of(response)] == [["body", 1, "area"]]
    assert "secret" not in response.text
    (problem,) = problems_of(post(server, "rent?keep=idd", ENCODERS[sent]([FLAT | {"id": 1}]), sent))
    assert problem["loc"] == ["body", "idd"] and "'id'" in problem["msg"]
    (problem,) = problems_of(post(server, "rent?keep=area&keep=AREA", ENCODERS[sent]([FLAT]), sent))
    assert "named twice" in problem["msg"]


@pytest.mark.parametrize("sent", ENCODERS)
def test_kept_text_stays_text_and_never_a_formula(server, sent):
    notes = ["007", "=1+1", "@cmd", "-2+3", "-5", 'a,"b"\nc', "NA"]
    body = ENCODERS[sent]([FLAT | {"area": 25, "=note": note, "grade": "mine"} for note in notes])
    rows = rows_of(post(server, "grade?keep=%3Dnote&keep=grade", body, sent, CSV))
    assert [row["'=note"] for row in rows] == ["007", "'=1+1", "'@cmd", "'-2+3", "-5", 'a,"b"\nc', "NA"]
    assert (rows[0]["input_grade"], rows[0]["grade"]) == ("mine", "'=low")
    for accept in (JSON, ARROW):
        rows = rows_of(post(server, "grade?keep=%3Dnote", body, sent, accept))
        assert [row["=note"] for row in rows] == notes and rows[0]["grade"] == "=low"


def test_a_kept_json_column_of_mixed_types_fits_a_table(server):
    body = json.dumps([FLAT | {"id": one} for one in (1, "a", None, True, [1], float("nan"), "\ud800")])
    rows = rows_of(post(server, "rent?keep=id", body, JSON, ARROW))
    assert [row["id"] for row in rows] == ["1", "a", None, "true", "[1]", None, "?"]


NUMBERS = [pa.int8(), pa.uint64(), pa.float16(), pa.float32(), pa.decimal128(22, 2), pa.string(), pa.large_string()]
AREAS, DISTRICTS = pa.array([70, 100] * 2), pa.array(["Süd", "Nord"] * 2)


@pytest.mark.parametrize(
    "columns",
    [
        *({"area": AREAS.cast(kind)} for kind in NUMBERS),
        {"area": AREAS.dictionary_encode()},
        {"district": DISTRICTS.cast(pa.string_view())},
        {"district": DISTRICTS.dictionary_encode()},
        {"district": DISTRICTS.cast(pa.dictionary(pa.int8(), pa.large_string(), ordered=True))},
        {"district": pa.chunked_array([DISTRICTS[:1].dictionary_encode(), DISTRICTS[1:].dictionary_encode()])},
        {"2nd_floor": [1, 0, 1, 0]},
        {"tags": [["a"], [], None, ["b"]], "point": [{"x": 1}] * 4, "none": pa.nulls(4), "raw": [b"\xff"] * 4},
        {"when": [datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)] * 4, "id": pa.array([bytes(16)] * 4, pa.uuid())},
    ],
    ids=lambda columns: " ".join(f"{name} {getattr(cells, 'type', '')}" for name, cells in columns.items()),
)
@pytest.mark.parametrize("batch_rows", [None, 1])
def test_arrow_types_and_batches_change_nothing(server, columns, batch_rows):
    body = as_arrow(flats_with(**columns), batch_rows)
    assert rows_of(post(server, "rent", body, ARROW, JSON)) == rows_of(server.http.post("/predict/rent", json=FLATS))


def test_a_stream_from_polars_is_read(server):
    frame = pl.DataFrame(FLATS).with_columns(
        kind=pl.col("district").cast(pl.Enum(["Nord", "Süd"])), note=pl.lit("x" * 99)
    )
    body = frame.cast({"district": pl.Categorical}).write_ipc_stream(None).getvalue()
    assert rows_of(post(server, "rent", body, ARROW, JSON)) == rows_of(server.http.post("/predict/rent", json=FLATS))


@pytest.mark.parametrize(
    "cells",
    [
        [True] * 4,
        [float("inf")] * 4,
        [[1.0]] * 4,
        [b"1"] * 4,
        pa.array([2**31 - 1] * 4, pa.date32()),
    ],
    ids=["boolean", "infinite", "list", "bytes", "date"],
)
def test_an_arrow_column_that_holds_no_numbers_is_named(server, cells):
    problem = problems_of(post(server, "rent", as_arrow(flats_with(area=cells)), ARROW))[0]
    assert problem["loc"][-1] == "area" and "Must be a number" in problem["msg"]


@pytest.mark.parametrize(
    "value",
    [2**62, 0.5, True, None, datetime.date(2020, 2, 29), datetime.datetime(2020, 1, 2, 3), decimal.Decimal("1.50")],
)
def test_a_kept_arrow_column_keeps_its_values(server, value):
    body = as_arrow(flats_with(id=[value] * 4))
    assert rows_of(post(server, "rent?keep=id", body, ARROW))[0]["id"] == value
    for accept in (JSON, CSV):
        assert len(rows_of(post(server, "rent?keep=id", body, ARROW, accept))) == 4


@pytest.mark.parametrize("cells", [[[1]] * 4, pa.array([2**62] * 4, pa.timestamp("ms"))], ids=["list", "far future"])
@pytest.mark.parametrize("accept", ENCODERS)
def test_a_column_that_an_answer_cannot_hold_is_not_kept(server, cells, accept):
    response = post(server, "rent?keep=id", as_arrow(flats_with(id=cells)), ARROW, accept)
    assert "'id' cannot be kept" in problems_of(response)[0]["msg"]


@pytest.mark.parametrize("rows", [1, 150])
def test_csv_that_curl_has_stripped_of_line_breaks_is_refused_with_the_remedy(server, tmp_path, rows):
    (path := tmp_path / "iris.csv").write_text("".join(IRIS.read_text().splitlines(keepends=True)[: rows + 1]))
    command = ["curl", "-s", "--noproxy", "*", f"{server.url}/predict/iris-price", "-H", f"Content-Type: {CSV}"]
    answer = subprocess.run([*command, "-d", f"@{path}"], capture_output=True, check=True).stdout
    assert "--data-binary" in json.loads(answer)["detail"][0]["msg"]


def test_a_header_alone_needs_no_line_break(server):
    assert rows_of(post(server, "iris-price", ",".join(FLOWER), CSV)) == []
