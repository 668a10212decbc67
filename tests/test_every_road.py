"""One made-up table, written in every format and sent by every road, gets the same answers."""

import csv
import io
import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import rowcast as api
from tests.app.formats.bodies import ARROW, CSV, JSON, PARQUET, as_arrow, as_parquet, post, problems_of, rows_of
from tests.brief_fits import brief_fits
from tests.processes import rowcast, serving

TOWNS = {"Nord": 0, "Süd": 150, "New Town": 400}
ZIPS = {"02134": 0, "10001": 90, "07030": -60}
CARDS = {4111111111111111123: 0, 4111111111111111456: 70}


def made_up(seed, count):
    """Rows of plain values, with None for a blank."""
    chance = random.Random(seed)

    def or_blank(value):
        return None if chance.random() < 0.15 else value

    return [
        {
            "weight": round(chance.uniform(0.5, 9), 2),
            "price": chance.randrange(300, 90_000),
            "rate": chance.randrange(10, 250) / 1000,
            "temp": or_blank(round(chance.uniform(-5, 30), 1)),
            "floor": chance.randint(1, 5),
            "lift": chance.randint(0, 1),
            "balcony": or_blank("x"),
            "town": or_blank(chance.choice(list(TOWNS))),
            "zip": chance.choice(list(ZIPS)),
            "card_id": chance.choice(list(CARDS)),
        }
        for _ in range(count)
    ]


def rent(row):
    places = TOWNS.get(row["town"], -200) + ZIPS[row["zip"]] + CARDS[row["card_id"]] + 80 * (row["floor"] == 3)
    temp = 60 if row["temp"] is None else row["temp"]
    numbers = 20 * row["weight"] + row["price"] / 500 + 900 * row["rate"] + 5 * temp + 30 * row["lift"]
    return round(1000 + places + numbers + 50 * bool(row["balcony"]), 2)


def dressed(row, german=False):
    """The row as a person's file has it."""
    marks = str.maketrans(",.", ".,") if german else {}
    texts = {name: "" if value is None else str(value) for name, value in row.items()}
    numbers = {
        "weight": f"{row['weight']} kg",
        "price": f"${row['price']:,}",
        "rate": f"{row['rate'] * 100:.1f}%",
        "temp": str(-999 if row["temp"] is None else row["temp"]),
    }
    return texts | {name: text.translate(marks) for name, text in numbers.items()}


def carelessly(row):
    return row | {"town": (row["town"] or "NA").upper(), "zip": int(row["zip"]), "lift": bool(row["lift"])}


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([{name: name for name in rows[0]}, *rows], 2):
            sheet.write_row(number, 1, list((row | {"card_id": str(row["card_id"])}).values()))


FILES = {
    "plain.csv": lambda path, rows: path.write_text(as_text(rows), "utf-8"),
    "dressed.csv": lambda path, rows: path.write_text(as_text(list(map(dressed, rows))), "utf-8"),
    "careless.tsv": lambda path, rows: path.write_text(as_text(list(map(carelessly, rows)), delimiter="\t"), "utf-16"),
    "german.csv": lambda path, rows: path.write_text(
        "Titel\n\n" + as_text([dressed(row, german=True) for row in rows], delimiter=";"), "cp1252"
    ),
    "book.xlsx": write_workbook,
    "pandas.parquet": lambda path, rows: pd.DataFrame(rows, index=[7] * len(rows)).to_parquet(path),
    "dressed.parquet": lambda path, rows: pl.DataFrame(list(map(dressed, rows))).write_parquet(path),
    "polars.arrow": lambda path, rows: pl.DataFrame(rows).write_ipc(path),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roads")
    rows = [dressed(row) | {"rent": rent(row)} for row in made_up(0, 200)]
    (folder / "flats.csv").write_text(as_text(rows), "utf-8")
    with brief_fits():
        api.train("flats", folder / "flats.csv", target="rent", store=folder / "store")
    return folder / "store"


@pytest.fixture(scope="module")
def live(trained):
    with serving(trained) as server:
        yield server


def tensors(rows):
    datatypes = {
        "floor": "INT32",
        "lift": "INT8",
        "card_id": "INT64",
        "balcony": "BYTES",
        "town": "BYTES",
        "zip": "BYTES",
    }
    return [
        {
            "name": name,
            "datatype": datatypes.get(name, "FP64"),
            "shape": [len(rows)],
            "data": [row[name] for row in rows],
        }
        for name in rows[0]
    ]


@pytest.mark.parametrize(("seed", "count"), [(1, 1), (2, 7), (3, 150)])
def test_every_road_gives_the_same_answers(trained, live, tmp_path, seed, count):
    rows = made_up(seed, count)
    model = api.load("flats", store=trained)
    client = api.Client(live.url)
    answers = {}

    def over_http(body, sent):
        return [float(row["rent"]) for row in rows_of(post(live, "flats", body, sent))]

    for name, write in FILES.items():
        write(path := tmp_path / name, rows)
        answers[name] = model.predict(path)["rent"]
        answers[f"{name} by the client"] = client.predict("flats", path)["rent"]
        if path.suffix in (".csv", ".tsv", ".parquet"):
            answers[f"{name} over HTTP"] = over_http(path.read_bytes(), PARQUET if path.suffix == ".parquet" else CSV)

    without_blanks = [{name: value for name, value in row.items() if value is not None} for row in rows]
    spellings = {"plain": rows, "dressed": list(map(dressed, rows)), "careless": list(map(carelessly, rows))}
    for name, spelt in spellings.items():
        answers[f"{name} JSON"] = over_http(json.dumps(spelt), JSON)
        answers[f"{name} Arrow"] = over_http(as_arrow(spelt), ARROW)
        answers[f"{name} Parquet"] = over_http(as_parquet(spelt), PARQUET)
        answers[f"{name} dicts"] = [row["rent"] for row in model.predict(spelt)]
        for frame in (pd.DataFrame(spelt), pl.DataFrame(spelt), pa.Table.from_pylist(spelt)):
            answers[f"{name} {type(frame)}"] = np.asarray(model.predict(frame)["rent"])
    singles = (live.http.post("/predict/flats", json=row).json() for row in without_blanks)
    answers["single rows that omit their blanks"] = [answer["prediction"]["rent"] for answer in singles]
    outputs = live.http.post("/v2/models/flats/infer", json={"inputs": tensors(rows)}).json()["outputs"]
    answers["tensors"] = outputs[0]["data"]
    written = rowcast("predict", "flats", tmp_path / "german.csv", "--store", trained).stdout
    answers["the command line"] = pl.read_csv(written.encode())["rent"]

    assert list(answers["plain.csv"]) == pytest.approx(list(map(rent, rows)), abs=3)
    for road, found in answers.items():
        assert list(found) == pytest.approx(list(answers["plain.csv"]), rel=1e-12), road


@pytest.mark.parametrize("name", FILES)
def test_every_format_is_evaluated_alike(trained, tmp_path, name):
    FILES[name](path := tmp_path / name, [row | {"rent": round(rent(row))} for row in made_up(4, 40)])
    found = api.evaluate("flats", path, store=trained)
    assert found.rows == 40 and found.results[0].scores["rmse"] < 1
    assert found.notes[-1].startswith("Blanks imputed: ")


ROW = made_up(1, 1)[0] | {"temp": 20.5, "town": "Nord", "balcony": "x"}


def answer_to(live, row):
    return live.http.post("/predict/flats", json=row)


def without(*names):
    return {name: value for name, value in ROW.items() if name not in names}


def test_a_blank_in_any_feature_is_answered_and_listed(live):
    assert answer_to(live, ROW).json()["prediction"]["imputed"] == []
    answer = answer_to(live, ROW | {"weight": None, "temp": -999}).json()["prediction"]
    assert (answer["imputed"], answer["out_of_range"]) == (["weight", "temp"], [])


def test_a_row_that_is_mostly_blank_is_refused(live):
    three = dict.fromkeys(["weight", "price", "rate", "temp", "town", "balcony"])
    assert answer_to(live, ROW | three).status_code == 200
    problems = problems_of(answer_to(live, ROW | three | {"zip": ""}))
    assert [problem["loc"][1] for problem in problems] == ["weight", "price", "rate", "zip"]
    assert "more than half" in problems[0]["msg"]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (without("weight"), "Required, but missing."),
        (without("temp") | {"temps": 20}, "Is 'temps' meant to be 'temp'?"),
        (ROW | {"rate": 11.2}, "ambiguous"),
        (ROW | {"weight": "3 lb"}, "a number in kg"),
        (ROW | {"floor": True}, "not true or false"),
    ],
)
def test_refusals_hold_however_often_other_rows_were_taken(live, row, said):
    for _ in range(2):
        assert answer_to(live, without("temp") | {"note": "a"}).status_code == 200
        assert said in problems_of(answer_to(live, row))[0]["msg"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values"])
def test_pandas_other_shapes_are_told_the_right_one(live, orient):
    body = pd.DataFrame([ROW, ROW]).to_json(orient=orient)
    assert 'orient="records"' in problems_of(post(live, "flats", body))[0]["msg"]


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("accept", [CSV, JSON])
def test_skipped_rows_are_counted_in_a_header_and_a_fault_gives_its_line(live, copies, accept):
    header, line = as_text([ROW]).splitlines()
    for extra, skipped in (([",,,,,,,,,", header], "2"), ([], None), ([""], "1")):
        response = post(live, "flats", "\n".join([header, line, *extra, *[line] * copies, "", ""]), CSV, accept)
        assert (len(rows_of(response)), response.headers.get("x-skipped-rows")) == (copies + 1, skipped)
    (problem,) = problems_of(post(live, "flats", "\n".join([header, *[line] * copies, "", f"heavy{line}"]), CSV))
    assert (problem["loc"], problem["line"]) == (["body", copies, "weight"], copies + 3)


def test_an_identifiers_values_are_on_no_route(live):
    pages = [live.http.get(path).text for path in ("/models", "/openapi.json", "/models/flats/report")]
    pages.append(answer_to(live, ROW | {"card_id": [1]}).text)
    assert all("card_id" in page and "41111111" not in page for page in pages)
