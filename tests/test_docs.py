"""The manual's commands and examples, run as they are written."""

import datetime
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import warnings
from pathlib import Path

import duckdb
import polars as pl
import pytest

from rowcast.app.settings import Settings
from rowcast.models.device import torch_device
from rowcast.models.predictors import KINDS
from rowcast.models.store.store import Store
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.recipe import built_in
from rowcast.training.train import train
from tests.app.wire import metric
from tests.processes import ROOT, ROWCAST, environment, eventually, in_this_process, rowcast, serving
from tests.samples import IRIS, write_flats

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def shell(command, folder, server=None):
    command = command.replace("localhost:8000", server.url) if server else command
    env = environment() | {"PATH": f"{Path(ROWCAST).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readmes_first_call_gets_the_answer_shown(server):
    command, shown = blocks("README.md", "console")[0].removeprefix("$ ").split("\n", 1)
    assert json.loads(shell(command, ROOT, server), parse_float=lambda x: round(float(x), 3)) == json.loads(shown)


def quickly(command):
    """A line that begins with `rowcast`. In a `workplace`, a training takes a second in place of ten."""
    return in_this_process(*shlex.split(command, comments=True)[1:])


@pytest.fixture
def tables(tmp_path):
    for seed, name in enumerate(["flats.csv", "more-flats.csv", "checked-flats.csv"]):
        lines = write_flats(tmp_path / name, seed=seed).read_text("utf-8").splitlines()
        (tmp_path / name).write_text("\n".join(line.rpartition(",")[0] for line in lines), "utf-8")  # Less `Grade`.


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, tables, workplace, own_store, monkeypatch):
    shutil.rmtree(own_store / "rent")
    monkeypatch.setenv("ROWCAST_STORE", str(own_store))
    names = {}
    for block in blocks(page, "python"):
        before, client, after = block.partition("client = " if "client = " in block else "rowcast.Client")
        exec(before, names)
        if client:
            with serving(own_store) as server:
                exec((client + after).replace("http://localhost:8000", server.url), names)
                assert metric(server, "rowcast_rows_total", model="rent", version="1") == 120
    if "scored" in names:
        assert names["served"].equals(names["answers"]) and names["model"].version == 2
        assert pl.read_parquet("scored/*.parquet").shape == (360, 6)


def test_the_readme_leads_from_a_table_to_a_promoted_model(tables, workplace, tmp_path):
    _, first, later = blocks("README.md", "sh")
    train, serve, call = first.splitlines()
    shell(train, tmp_path)
    with serving(tmp_path / "artifacts", [ROWCAST, *shlex.split(serve, comments=True)[1:]]) as server:
        assert json.loads(shell(call, tmp_path, server))["prediction"]["rent"] == pytest.approx(930, abs=40)
    for command in later.splitlines():
        quickly(command)
    assert (tmp_path / "artifacts/rent/live").read_text() == "2\n"
    assert (tmp_path / "scored.csv").read_text().startswith("Id,rent,rent_low,rent_high,")


def test_the_walk_through_leads_from_launch_to_a_second_version(tables, workplace, tmp_path):
    flats = pl.read_csv(tmp_path / "more-flats.csv").with_columns(pl.col("Id") + 1000, pl.col("Rent") + 100)
    flats.drop("Rent").write_csv(tmp_path / "new-flats.csv")
    flats[:80].select("Id", "Rent").write_csv(tmp_path / "april.csv")
    flats[80:].select("Id", "Rent").write_csv(tmp_path / "may.csv")
    launch, call, *later = blocks("docs/monitoring.md", "sh")
    train, serve = launch.splitlines()
    quickly(train)
    words = [tmp_path / word if word == "record" else word for word in shlex.split(serve)[1:]]
    with serving(tmp_path / "artifacts", [ROWCAST, *words]) as server:
        answers = pl.read_csv(shell(call, tmp_path, server).encode())
        eventually(lambda: metric(server, "rowcast_recorded_rows_total"))
        looked_up, _, _, _, replayed, *_ = (quickly(command).stdout for command in "".join(later).splitlines())
        eventually(lambda: metric(server, "rowcast_live_version") == 2)
    assert pl.read_csv(looked_up.encode())["predicted_rent"].to_list() == [answers["rent"][16]]
    assert "Version 2 answers 100.0% of 120 rows differently from version 1." in replayed
    assert json.loads((tmp_path / "artifacts/rent/2/manifest.json").read_text())["rows"] == 200
    assert duckdb.sql(*blocks("docs/monitoring.md", "sql")).fetchall() == [
        (1, 120, pytest.approx(answers["rent"].mean()))
    ]


def test_the_walk_through_of_a_dated_table_with_text(workplace):
    chance = random.Random(0)
    things = {"sofa": 600, "lamp": 30, "wardrobe": 350, "chair": 80}
    lines = blocks("docs/walk-throughs.md", "csv")[0].splitlines()
    for day in range(300):
        sold = datetime.date(2024, 1, 15) + datetime.timedelta(day)
        thing, shop = chance.choice(list(things)), chance.choice(["Joinery", "Antiques"])
        title = f"{chance.choice(['oak', 'red', 'old'])} {thing} no. {chance.getrandbits(16)}"
        lines.append(f"{sold:%d/%m/%Y},{title},{shop},€{things[thing] + 150 * (shop == 'Antiques') + day % 9}")
    (workplace / "sales.csv").write_text("\n".join(lines), "utf-8")
    train, serve_and_call, *_ = blocks("docs/walk-throughs.md", "sh")
    quickly(train)
    recipe = Store(workplace / "artifacts").manifest("price").recipe
    assert [feature["kind"] for feature in recipe["features"]] == ["date", "text", "category"]
    assert (recipe["time"], recipe["features"][0]["format"]) == ("Sold", "%d/%m/%Y")
    with serving(workplace / "artifacts") as server:
        answer = json.loads(shell(serve_and_call.splitlines()[1], workplace, server))["prediction"]
    assert answer["price"] == pytest.approx(600, abs=60)
    assert "sold" in answer["out_of_range"] and "explanation" in answer


def test_the_walk_through_of_a_rare_class(workplace):
    chance = random.Random(0)
    lines = blocks("docs/walk-throughs.md", "csv")[1].splitlines()
    for number in range(1003, 2500):
        amount = chance.uniform(1, 900)
        status = "fraud" if chance.random() < 0.2 * (amount / 900) ** 3 else "sound"
        lines.append(f"{number},{amount:.2f},{chance.randrange(24)},{status}")
    for name in ("payments.csv", "new-payments.csv"):
        (workplace / name).write_text("\n".join(lines))
    train, predict, train_again = blocks("docs/walk-throughs.md", "sh")[2:]
    done = quickly(train)
    assert all(words in done.stdout + done.stderr for words in ("average_precision", "A threshold of"))
    quickly(predict)
    flagged = pl.read_csv("flagged.csv")
    assert (flagged["status"] == "fraud").equals(flagged["probability_fraud"] >= 0.1)
    assert set(flagged["status"]) == {"fraud", "sound"}
    quickly(train_again)
    again = pl.read_csv(quickly("rowcast predict fraud new-payments.csv --keep 'Payment id'").stdout.encode())
    assert again.equals(flagged)


def test_the_api_pages_calls_find_a_setosa(server):
    table, tensor = (shell(command, ROOT, server) for command in blocks("docs/api.md", "sh"))
    assert table.splitlines()[1].startswith("1,Iris-setosa,")
    assert json.loads(tensor)["outputs"][0]["data"] == ["Iris-setosa"]


def test_the_example_recipe_trains(tmp_path):
    (tmp_path / "recipe.toml").write_text(blocks("docs/training.md", "toml")[0])
    shutil.copy(IRIS, tmp_path)
    assert re.search(r"rule \(default\) +0\.9", rowcast("train", "recipe.toml", cwd=tmp_path).stdout)


def test_the_example_predictor_is_trained_stored_and_run(tmp_path, monkeypatch):
    example = {}
    for block in blocks("docs/architecture.md", "python"):
        exec(block, example)
    monkeypatch.setitem(KINDS, "quantile", example["Quantile"])
    strategies = {"cheapest": example["QuantileFitter"](kind="quantile", share=0)}
    recipe = built_in("house-price").model_copy(update={"strategies": strategies, "default_strategy": None})
    with warnings.catch_warnings(action="ignore"):  # Pydantic's, since AnyFitter does not list the kind.
        Store(tmp_path).publish(train(recipe, to_dataset(recipe, read_table(recipe)), jobs=1).model, "")
    for gpu in (None, torch_device("cpu")):
        model = Store(tmp_path).load("house-price", gpu=gpu)
        answer = model.predict(model.typical, "cheapest", explain=True)
        assert answer["price"] == answer["explanation"].base == 5 < answer["price_high"]


def test_every_setting_is_listed_with_its_default():
    listed = dict(
        re.findall(r"^\| `ROWCAST_(\w+)` \| `?([^`|]*?)`? ?\|", (ROOT / "docs/operating.md").read_text(), re.M)
    )
    fields = Settings.model_fields.items()
    assert listed == {name.upper(): "" if f.default is None else str(f.default).lower() for name, f in fields}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
