from pathlib import Path

import polars as pl
import pytest

from rowcast.models.store.store import Store
from rowcast.training import recipe
from tests.samples import BOSTON, write_flats

pytestmark = pytest.mark.usefixtures("workplace")

STORE = Store(Path("artifacts"))
NEW = ("train", "rent", "--data", "flats.csv", "--target", "rent", "--drop", "grade")


@pytest.fixture
def first(run, workplace):
    write_flats(workplace / "flats.csv")
    return run(*NEW)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_a_new_model_goes_live_and_says_what_was_decided(first):
    for said in (
        "Regression of rent",
        "Left out 'Id': it is an identifier",
        "Numbers: area, age.",
        "Yes or no: 2nd_floor.",
        "Categories: district.",
        "Blanks, which count as a value of their own: age (7).",
        "artifacts/rent/recipe-1.toml",
        "To serve: rowcast serve\n",
    ):
        assert said in first.stderr
    assert first.stdout.startswith("rent version 1 (live)") and "linear (default)" in first.stdout
    assert STORE.manifest("rent").strategies["linear"].scores["r2"] > 0.98


def test_the_same_recipe_and_rows_train_nothing_unless_forced(run, first):
    pl.read_csv("flats.csv", null_values="NA").write_parquet("same.parquet")
    before = snapshot()
    for again in (NEW, ("train", "rent", "--data", "same.parquet"), ("train", "artifacts/rent/recipe-1.toml")):
        assert "rent version 1 already has this recipe and data" in run(*again).stderr
    assert snapshot() == before
    run(*NEW, "--force")
    assert (STORE.versions("rent"), STORE.live("rent")) == ([1, 2], 1)


def test_retraining_keeps_what_callers_rely_on_and_waits_for_promotion(run, first):
    newer = pl.read_csv(write_flats(Path("newer.csv"), seed=1), null_values="NA").drop_nulls()
    newer.select(reversed(newer.columns)).with_columns(extra=pl.col("Area")).write_csv("newer.csv")
    assert "To switch: rowcast promote rent 2\n" in run("train", "rent", "--data", "newer.csv").stderr
    old, new = ([(f.name, f.kind, f.optional) for f in STORE.manifest("rent", v).features] for v in (1, 2))
    assert new == old and STORE.manifest("rent", 2).rows == 113 and STORE.live("rent") == 1

    run("train", "rent", "--data", "newer.csv", "--promote")
    assert (STORE.versions("rent"), STORE.live("rent")) == ([1, 2], 2)


def test_the_saved_recipe_can_be_edited_and_trained_from_anywhere(run, first, workplace, monkeypatch):
    path = workplace / "artifacts/rent/recipe-1.toml"
    path.write_text(path.read_text().replace('name = "age"', 'name = "age", kind = "category"'))
    monkeypatch.chdir(workplace / "artifacts")
    done = run("train", path, "--store", ".", "--promote", ok=False)
    assert "Categories: district, age." in done.stderr
    assert "age is a category, not a number" in done.stderr and "rent 2 --force --store ." in done.stderr
    assert (Store(Path()).versions("rent"), Store(Path()).live("rent")) == ([1, 2], 1)


def test_a_workbook_with_awkward_names_trains_and_scores(run):
    names = {"Area": "Größe", "District": "model", "Age": "=年龄", "Grade": "class"}
    frame = pl.read_csv(write_flats(Path("flats.csv")), null_values="NA").rename(names)
    frame.write_csv("flats.csv")
    run("train", "grade", "--data", "flats.csv", "--target", "class")
    keep = [word for name in frame.columns for word in ("--keep", name)]
    run("predict", "grade", "flats.csv", "-o", "scored.xlsx", *keep)
    run("train", "again", "--data", "scored.xlsx", "--target", "input_class", "--drop", "class")
    assert STORE.load("grade").names == STORE.load("again").names[:5] == ("größe", "2nd_floor", "model", "年龄", "rent")
    assert STORE.load("again").target.classes == ("<b>high</b>", "=low", "中")


@pytest.fixture
def quick_built_in(workplace, monkeypatch):
    """house-price with its linear strategy alone."""
    for folder in ("", "baseline"):
        whole = recipe.built_in("house-price", bool(folder))
        linear = whole.model_copy(update={"strategies": {"linear": whole.strategies["linear"]}})
        (path := workplace / "recipes" / folder / "house-price.toml").parent.mkdir()
        path.write_text(linear.to_toml())
    monkeypatch.setattr(recipe, "RECIPES", workplace / "recipes")


@pytest.mark.parametrize(("chosen", "live"), [((), 2), (("--promote",), 1)])
def test_a_baseline_gives_way_unless_it_was_chosen(run, quick_built_in, chosen, live):
    assert "(live) (baseline)" in run("train", "house-price", "--baseline", *chosen).stdout
    run("train", "house-price")
    assert STORE.live("house-price") == live


def test_a_built_in_trains_on_a_users_file_alone(run, quick_built_in):
    pl.read_csv(BOSTON, infer_schema=False)[100:400].write_csv("mine.tsv", separator="\t")
    run("train", "house-price", "--data", "mine.tsv")
    manifest = STORE.manifest("house-price")
    assert (manifest.rows, manifest.recipe["data"]["source"], len(manifest.features)) == (300, "", 12)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("new --data few.csv --target rent", "Too few rows: the table has 5 rows"),
        ("new --data flats.csv --target rnt", "Did you mean 'Rent'"),
        ("new --data flats.csv --target kind", "'kind' is not a column"),
        ("new --data one.csv --target grade", "only one class"),
        ("new --data flats.csv", "--target COL"),
        ("new --data photo.png --target rent", "not a table"),
        ("new --data missing.csv --target rent", "missing.csv: No such file"),
        ("new --data artifacts --target rent", "artifacts holds no records of 'new'"),
        ("new --data stray.csv --target rent", "line 4, column 'area': Must be a number"),
        ("New_Model --data flats.csv --target rent", "lower-case letters, digits and hyphens"),
        ("new --data flats.csv --target rent --store flats.csv/store", "flats.csv is a file"),
        ("new --data flats.csv --target rent --device tpu", "cuda"),
        ("rent --data stray.csv", "(found 'big')"),
        ("iris-price --data flats.csv", "sepal_length"),
        ("rent", "rowcast train rent --data FILE"),
        ("rnet", "Did you mean 'rent'"),
        ("rent --baseline", "--baseline is for the built-ins"),
        ("--data flats.csv", "needs one model's name"),
        ("rent --target rent", "--target needs --data"),
        ("rent --data flats.csv --drop age", "--drop"),
        ("missing.toml", "missing.toml: No such file"),
        ("iris-price broken.toml", "broken.toml is not TOML"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(run, first, words, said):
    frame = pl.read_csv("flats.csv", infer_schema=False)
    frame[:5].write_csv("few.csv")
    frame.with_columns(Grade=pl.lit("good")).write_csv("one.csv")
    frame.with_columns(frame["Area"].scatter(2, "big")).write_csv("stray.csv")
    Path("photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    Path("broken.toml").write_text("name = ")
    before = snapshot()
    assert said in run("train", *words.split(), ok=False).stderr
    assert snapshot() == before
