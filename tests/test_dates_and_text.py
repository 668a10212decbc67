"""A table with dates and free text, from training to every road."""

import datetime
import json
import random
import subprocess
import sys

import joblib
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rowcast
from tests.app.formats.bodies import ARROW, CSV, JSON, PARQUET, as_arrow, as_csv, as_parquet, post, rows_of
from tests.processes import serving

THINGS = {"sofa": 600, "lamp": 30, "wardrobe": 350, "chair": 80}
LOOKS = ["oak", "red", "old"]
TRADES = {"Joinery": 0, "Antiques": 150}
FIRST_DAY = datetime.date(2023, 1, 1)


def price(row):
    weekend = 100 * (row["sold"].weekday() >= 5)
    return next(THINGS[word] for word in THINGS if word in row["title"]) + weekend + TRADES[row["shop"].split()[1]]


def made_up(seed, count, days=range(365), owners=30):
    chance = random.Random(seed)
    return [
        {
            "sold": FIRST_DAY + datetime.timedelta(chance.choice(days)),
            "title": f"{chance.choice(LOOKS)} {chance.choice(list(THINGS))} no. {chance.getrandbits(16)}",
            "shop": f"Owner{chance.randrange(owners)} {chance.choice(list(TRADES))}",
        }
        for _ in range(count)
    ]


def spelt(rows, form):
    return [row | {"sold": row["sold"].strftime(form)} for row in rows]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    store = tmp_path_factory.mktemp("sales") / "store"
    rows = made_up(0, 400)
    rows[0]["title"] = "Zebediah Quillfeather's old lamp"
    table = pl.DataFrame(spelt(rows, "%d/%m/%Y")).with_columns(price=pl.Series(map(price, rows)))
    with joblib.parallel_config(backend="sequential"):
        rowcast.train("sales", table, target="price", store=store)
    return store


@pytest.fixture(scope="module")
def live(trained):
    with serving(trained) as server:
        yield server


LATER = made_up(1, 90, days=range(380, 420), owners=60)


def test_weekdays_new_titles_and_unseen_shops_are_all_understood(trained):
    model = rowcast.load("sales", store=trained)
    assert set(model.strategies) == {"blend", "trees", "nn", "linear"}
    assert "Read sold as %d/%m/%Y." in " ".join(model.notes)
    errors = [abs(answer["price"] - price(row)) for answer, row in zip(model.predict(LATER), LATER, strict=True)]
    assert sum(errors) / len(errors) < 15 and max(errors) < 90  # Each of the three features is worth 100 or more.


@pytest.mark.parametrize("strategy", ["blend", "trees", "nn", "linear"])
@pytest.mark.parametrize("count", [1, 90])
def test_every_road_gives_the_same_answers(trained, live, tmp_path, strategy, count):
    rows = LATER[:count]
    iso = spelt(rows, "%Y-%m-%d")
    model = rowcast.load("sales", store=trained)
    expected = pytest.approx([answer["price"] for answer in model.predict(iso, strategy)], rel=1e-9)

    bodies = [(JSON, json.dumps(spelt(rows, form))) for form in ("%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%dT00:00+05:30")]
    bodies += [(CSV, as_csv(spelt(rows, "%d %b %Y"))), (ARROW, as_arrow(rows)), (PARQUET, as_parquet(rows))]
    for sent, body in bodies:
        assert [
            float(row["price"]) for row in rows_of(post(live, f"sales?strategy={strategy}", body, sent))
        ] == expected
    singles = [live.http.post(f"/predict/sales?strategy={strategy}", json=row).json() for row in iso]
    assert [answer["prediction"]["price"] for answer in singles] == expected

    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [count], "data": [row[name] for row in iso]} for name in iso[0]
    ]
    request = {"inputs": inputs, "parameters": {"strategy": strategy}}
    assert live.http.post("/v2/models/sales/infer", json=request).json()["outputs"][0]["data"] == expected

    naive = pd.DataFrame(rows).astype({"sold": "datetime64[ns]"})
    zoned = naive.assign(sold=naive["sold"].dt.tz_localize("Asia/Tokyo"))
    pl.DataFrame(rows).write_excel(book := tmp_path / "sales.xlsx")
    for table in (pd.DataFrame(rows), naive, zoned, pa.Table.from_pandas(zoned), pl.DataFrame(rows), book):
        assert pl.Series(model.predict(table, strategy)["price"]).to_list() == expected
        assert (
            pl.Series(rowcast.Client(live.url).predict("sales", table, strategy=strategy)["price"]).to_list()
            == expected
        )


@pytest.mark.parametrize("strategy", ["blend", "trees", "nn", "linear"])
def test_a_date_and_a_text_are_each_one_feature_in_an_explanation(trained, strategy):
    row = {"sold": "2023-06-10", "title": "red sofa no. 7", "shop": "Owner3 Joinery"}
    answer = rowcast.load("sales", store=trained).predict(row, strategy, explain=True)
    explanation = answer["explanation"]
    assert list(explanation["contributions"]) == list(row)
    assert explanation["base"] + sum(explanation["contributions"].values()) == pytest.approx(answer["price"])
    assert explanation["contributions"]["title"] > 200 and answer["out_of_range"] == []


def test_a_text_may_be_blank_or_long_but_not_longer_than_is_stated(live):
    row = spelt(LATER, "%F")[0]
    for title in (None, "oak " * 25_000, "\ud800", 7):
        assert post(live, "sales", json.dumps(row | {"title": title})).status_code == 200
    assert "at most 100,000 characters" in post(live, "sales", json.dumps(row | {"title": "x" * 100_001})).text


@pytest.mark.parametrize("strategy", ["blend", "trees", "nn", "linear"])
def test_a_text_of_a_length_that_training_never_saw_gets_no_wild_answer(trained, strategy):
    titles = ("x", "sofa", "a fine old sofa " * 100, "lamp " * 100, "zq" * 50_000)
    rows = [LATER[0] | {"title": title} for title in titles]
    for answer in rowcast.load("sales", store=trained).predict(rows, strategy):
        assert 0 < answer["price"] < 900  # Training's prices run from 30 to 850.


def test_the_docs_describe_both_kinds_with_an_example_that_works(live):
    spec = live.http.get("/openapi.json").json()
    properties = spec["components"]["schemas"]["SalesRow"]["properties"]
    assert "ISO 8601" in properties["sold"]["description"] and properties["title"]["maxLength"] == 100_000
    example = spec["paths"]["/predict/sales"]["post"]["requestBody"]["content"][JSON]["example"]
    assert live.http.post("/predict/sales", json=example).json()["prediction"]["out_of_range"] == []


def test_a_version_holds_no_readable_text(trained):
    stored = b"".join(path.read_bytes() for path in trained.rglob("*") if path.is_file()).lower()
    assert b"title" in stored and not any(word in stored for word in (b"zebediah", b"quillfeather", b"wardrobe"))


def test_the_report_shows_effects_and_the_blends_members(live):
    report = live.http.get("/models/sales/report").text
    assert "<h2>Effects</h2>" in report and "follows sold" in report and "<h4>Members</h4>" in report


def test_predicting_imports_no_learner(trained):
    script = f"""
import sys, rowcast
model = rowcast.load("sales", store={str(trained)!r})
for strategy in model.strategies:
    model.predict({spelt(LATER, "%F")[0]!r}, strategy, explain=True)
print(sorted({{"catboost", "torch", "sklearn", "scipy"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
