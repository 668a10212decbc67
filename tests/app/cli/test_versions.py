import tomllib

import pytest

from rowcast.models.store.store import Store
from tests.processes import ROOT


@pytest.fixture
def on_store(run, own_store):
    return lambda *args, **options: run(*args, "--store", own_store, **options)


def test_list_shows_versions_scores_and_which_is_live(run, store):
    shown = run("list", "--store", store).stdout
    assert "house-price version 1 (live) trained" in shown and "house-price version 2 (baseline) trained" in shown
    assert f"{Store(store).manifest('rent').strategies['nn'].scores['rmse']:.3f}" in shown


def test_list_of_an_empty_store_says_what_to_do_and_makes_nothing(run, tmp_path):
    done = run("list", "--store", tmp_path / "none")
    assert not done.stdout and f"rowcast train --store {tmp_path / 'none'}" in done.stderr
    assert not list(tmp_path.iterdir())


def test_list_names_a_damaged_version_and_shows_the_rest(on_store, own_store):
    (own_store / "grade/1/manifest.json").write_text("{")
    done = on_store("list", ok=False)
    assert "grade/1/manifest.json" in done.stderr and "rent version 1" in done.stdout


def test_list_says_how_to_mend_a_model_that_has_no_live_version(on_store, own_store):
    (own_store / "iris-species/live").unlink()
    done = on_store("list", ok=False)
    assert done.stderr.count("rowcast promote iris-species VERSION") == 1 and "iris-species version 2" in done.stdout


def test_promotion_and_rollback(on_store, own_store):
    for version in (2, 1):
        assert f"version {version} is live" in on_store("promote", "iris-species", version).stderr
        assert (own_store / "iris-species/live").read_text() == f"{version}\n"


def test_a_promotion_that_would_break_callers_needs_force(on_store, own_store):
    refusal = on_store("promote", "house-price", 2, ok=False).stderr
    assert "new feature b" in refusal and "lacks the strategy nn" in refusal
    assert Store(own_store).live("house-price") == 1
    on_store("promote", "house-price", 2, "--force")
    assert Store(own_store).live("house-price") == 2


def test_a_damaged_version_is_never_promoted_but_can_be_left(on_store, own_store):
    damaged = next((own_store / "iris-species/2").glob("*.safetensors"))
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-1])
    assert damaged.name in on_store("promote", "iris-species", 2, "--force", ok=False).stderr
    assert Store(own_store).live("iris-species") == 1

    damaged.write_bytes(whole)
    (own_store / "iris-species/1/manifest.json").unlink()
    on_store("promote", "iris-species", 2)
    assert Store(own_store).live("iris-species") == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("promote iris-specie 1", "Did you mean 'iris-species'"),
        ("promote iris-species 7", "Its versions: 1, 2"),
        ("promote iris-species latest", "valid integer"),
        ("remove iris-species 1 --yes", "is live"),
        ("remove iris-species 0 --yes", "no such version"),
        ("remove .. --yes", "There is no model"),
    ],
)
def test_refusals(on_store, own_store, words, said):
    before = sorted(own_store.rglob("*"))
    assert said in on_store(*words.split(), ok=False).stderr
    assert sorted(own_store.rglob("*")) == before


@pytest.mark.parametrize(("answer", "left"), [("y\n", [1]), ("n\n", [1, 2]), ("\n", [1, 2]), ("", [1, 2])])
def test_remove_asks_first(on_store, own_store, answer, left):
    done = on_store("remove", "iris-price", 2, answer=answer, ok=left == [1])
    assert "Delete iris-price version 2 for good?" in done.stderr
    assert Store(own_store).versions("iris-price") == left


def test_a_whole_model_can_be_removed(on_store):
    on_store("remove", "iris-price", "--yes")
    assert "iris-price" not in on_store("list").stdout


def test_the_program_tells_its_own_version(run):
    assert (
        run("--version").stdout
        == f"rowcast {tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['version']}\n"
    )


def test_a_return_to_a_version_that_was_live_only_reports_a_lost_strategy(run, workplace, flats):
    run("train", "rent", "--data", flats, "--target", "Rent")
    recipe = workplace / "artifacts/rent/recipe-1.toml"
    both = recipe.read_text("utf-8")
    recipe.write_text(both.partition("[strategies.nn]")[0].replace("fill_blanks = true", ""), "utf-8")
    run("train", recipe)
    assert "it lacks the strategy nn" in run("promote", "rent", 2, ok=False).stderr
    run("promote", "rent", 2, "--force")
    run("promote", "rent", 1)
    assert "it lacks the strategy nn; it refuses blanks in area" in run("promote", "rent", 2).stderr
