"""The three walk-throughs, each followed from its first command to its last."""

import datetime
import json
import random
import shlex
from contextlib import ExitStack

import duckdb
import numpy as np
import polars as pl
import pytest

from rowcast.models.store.store import Store
from tests import onnx_models
from tests.app.wire import metric
from tests.manual import blocks, quickly, shell
from tests.processes import ROWCAST, eventually, serving


def follow(page, folder):
    """What each command printed. At the end, the server has switched to version 2."""
    printed = []
    with ExitStack() as running:
        for command in "".join(blocks(page, "sh")).splitlines():
            if command.startswith("rowcast serve"):
                words = [folder / word if word == "record" else word for word in shlex.split(command)[1:]]
                server = running.enter_context(serving(folder / "artifacts", [ROWCAST, *words]))
            elif command.startswith("curl"):
                printed.append(shell(command, folder, server))
                eventually(lambda s=server: metric(s, "rowcast_recorded_rows_total") == metric(s, "rowcast_rows_total"))
            else:
                done = quickly(command)
                printed.append(done.stdout + done.stderr)
        eventually(lambda: metric(server, "rowcast_live_version") == 2)
    return printed


def shown_table(page):
    return pl.read_csv(blocks(page, "csv")[0].encode())


def sales(first_id, first_day, count, premium):
    chance = random.Random(first_id)
    things = {"sofa": 600, "lamp": 30, "wardrobe": 350, "chair": 80}
    for day in range(count):
        listed = first_day + datetime.timedelta(day)
        thing = chance.choice(list(things))
        shop = chance.choice(["Joinery", "Antiques"])
        title = f"{chance.choice(['oak', 'red', 'old'])} {thing} no. {chance.getrandbits(16)}"
        price = things[thing] + 150 * (shop == "Antiques") + day % 9 + premium
        yield first_id + day, f"{listed:%d/%m/%Y}", title, shop, f"€{price}"


def test_a_dated_table_with_text(workplace):
    page = "docs/dated-table.md"
    shown = shown_table(page)
    first = pl.DataFrame(sales(1003, datetime.date(2024, 1, 15), 300, 0), shown.schema, orient="row")
    later = pl.DataFrame(sales(2001, datetime.date(2024, 11, 15), 120, 100), shown.schema, orient="row")
    pl.concat([shown, first]).write_csv("sales.csv")
    later.drop("Price").write_csv("listings.csv")
    later[:80].select("Id", "Price").write_csv("sold.csv")
    later.select("Id", "Price").write_csv("sold-by-june.csv")

    _, one, many, looked_up, drift, scored, _, replayed, compared, _ = follow(page, workplace)
    manifest = Store(workplace / "artifacts").manifest("price")
    assert [feature.kind for feature in manifest.features] == ["date", "text", "category"]
    assert (manifest.recipe["time"], manifest.features[0].format, manifest.rows) == ("Listed", "%d/%m/%Y", 382)
    answer = json.loads(one)["prediction"]
    assert answer["price"] == pytest.approx(600, abs=60)
    assert "listed" in answer["out_of_range"] and "explanation" in answer
    prices = pl.read_csv(many.encode())["price"]
    assert f",{prices[16]}," in looked_up
    assert "Nothing has drifted" in drift and "Joined 80 rows" in scored
    assert "Version 2 answers 100.0% of 121 rows differently from version 1." in replayed
    assert "Version 2 is better than version 1" in compared and "Left out 80 rows" in compared
    mean = pytest.approx((prices.sum() + answer["price"]) / 121)
    assert duckdb.sql(*blocks("docs/monitoring.md", "sql")).fetchall() == [(1, 121, mean)]


def test_a_rare_class(workplace):
    page = "docs/rare-class.md"
    chance = random.Random(0)
    rows = []
    for number in range(1003, 3500):
        amount = round(chance.uniform(1, 900), 2)
        status = "fraud" if chance.random() < 0.2 * (amount / 900) ** 3 else "sound"
        rows.append((number, amount, chance.randrange(24), status))
    shown = shown_table(page)
    payments = pl.concat([shown, pl.DataFrame(rows, shown.schema, orient="row")])
    payments[:1500].write_csv("payments.csv")
    payments[1500:].drop("Status").write_csv("new-payments.csv")
    payments[1500:2000].select("Payment id", "Status").write_csv("settled.csv")
    payments[2000:].select("Payment id", "Status").write_csv("settled-later.csv")

    trained, _, served, _, compared, _ = follow(page, workplace)
    assert "average_precision" in trained and "A threshold of" in trained
    assert "Version 2 is level with version 1" in compared
    flagged = pl.read_csv("flagged.csv")
    assert flagged["status"].equals(pl.read_csv(served.encode())["status"])
    by_default = pl.read_csv(quickly("rowcast predict fraud new-payments.csv").stdout.encode())
    for answers in (flagged, by_default):
        assert (answers["status"] == "fraud").equals(answers["probability_fraud"] >= 0.1)
        assert set(answers["status"]) == {"fraud", "sound"}


def test_a_model_of_ones_own(workplace):
    """The owner's model undervalues area, so the rival wins."""
    page = "docs/own-model.md"
    random = np.random.default_rng(0)
    area, age, noise = random.uniform([25, 0, -20], [140, 80, 20], (600, 3)).round(1).T
    flats = pl.DataFrame({"Id": range(600), "Area": area, "Age": age, "Rent": 12 * area - 2 * age + noise})
    onnx_models.linear(workplace / "model.onnx", [[11], [-2]])
    flats[:300].write_csv("flats.csv")
    flats[300:500].with_columns(Predicted=11 * pl.col("Area") - 2 * pl.col("Age")).write_csv("held-out.csv")
    assert pl.read_csv("held-out.csv").columns == shown_table(page).columns
    flats[500:].drop("Rent").write_csv("new-flats.csv")
    flats[500:].select("Id", "Rent").write_csv("let.csv")

    imported, served, _, compared, _ = follow(page, workplace)
    assert "It agrees with 'Predicted' on 200 rows." in imported
    assert pl.read_csv(served.encode())["rent"].to_list() == pytest.approx(11 * area[500:] - 2 * age[500:], rel=1e-5)
    assert "Version 2 is better than version 1" in compared
