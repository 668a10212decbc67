"""The manual's commands and examples, run as they are written."""

import json
import re
import shlex
import shutil
import warnings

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
from tests.manual import blocks, quickly, shell
from tests.processes import ROOT, ROWCAST, rowcast, serving
from tests.samples import IRIS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readmes_first_call_gets_the_answer_shown(server):
    command, shown = blocks("README.md", "console")[0].removeprefix("$ ").split("\n", 1)
    assert json.loads(shell(command, ROOT, server), parse_float=lambda x: round(float(x), 3)) == json.loads(shown)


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
