import numpy as np
import polars as pl
import pytest

import rowcast
from rowcast.models.columns.column import Column, Target
from rowcast.models.manifest import Manifest, Strategy
from rowcast.models.store.compatibility import breaking_changes, lost_offers
from rowcast.models.store.store import Store
from rowcast.training.summary import describe
from tests.processes import rowcast as command


def test_what_breaks_callers(store):
    default, baseline = (Store(store).manifest("house-price", version) for version in (1, 2))
    assert breaking_changes(baseline, default) == []
    assert breaking_changes(default, baseline) == ["it requires the new feature b"]
    assert lost_offers(default, baseline) == ["it lacks the strategy nn"]

    def changed(**first_feature):
        features = (default.features[0].model_copy(update=first_feature), *default.features[1:])
        return default.model_copy(update={"features": features})

    assert breaking_changes(default, changed(optional=True, minimum=None, high=1)) == []
    assert breaking_changes(changed(optional=True), default) == ["crim can no longer be blank"]
    assert breaking_changes(default, changed(maximum=5)) == ["crim must now be a number of at least 0 and at most 5"]
    assert breaking_changes(default, changed(kind="category")) == ["crim is a category, not a number"]
    assert "order" in breaking_changes(default, default.model_copy(update={"features": default.features[::-1]}))[0]


def version(rows, classes=("no", "yes"), scores=("accuracy", "log_loss"), **declared):
    """A manifest with one feature, whose categories have so many `rows`."""
    column = Column(name="town", kind="category", categories=list(rows), **declared)
    x = np.repeat(np.arange(len(rows), dtype=float), list(rows.values()))[:, None]
    strategies = {"s": Strategy(kind="linear", scores=dict.fromkeys(scores, 1))}
    target = Target(name="y", kind="category", categories=classes)
    return Manifest(features=describe([column], x), target=target, strategies=strategies, background=[])


def in_format_1(manifest):
    return manifest.model_copy(update={"features": [manifest.features[0].model_copy(update={"counts": ()})]})


TOWNS = {"Nord": 90, "Süd": 60, "West": 47, "Hamlet": 3}
MANY = {f"t{number}": 4 for number in range(100)}


@pytest.mark.parametrize("stored", [lambda manifest: manifest, in_format_1], ids=["format 2", "format 1"])
@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        (TOWNS, {"Nord": 70, "Süd": 80, "West": 48, "Croft": 2}, None),
        (TOWNS, TOWNS | {"Ost": 100}, None),
        (MANY, {f"t{number}": 4 for number in range(20, 120)} | {"t0": 4}, None),
        ({"1": 50, "2": 50}, {"1.0": 50, "2.0": 50}, None),
        (TOWNS, {"N": 90, "S": 60, "W": 47, "H": 3}, "'Nord', 'Süd', 'West', 'Hamlet'"),
        (TOWNS, {"Nord": 90, "Süd": 60, "W": 47, "Hamlet": 3}, "'West'"),
        (TOWNS, {"Nord": 90, "Süd": 60, "West": 47, "HAMLET": 3}, "'Hamlet'"),
        (TOWNS, {"Süd": 60, "West": 47, "Hamlet": 3}, "'Nord'"),
        (MANY, {f"x{number}": 4 for number in range(100)}, "'t0', 't1', 't2', 't3', 't4' and 95 more"),
    ],
)
def test_rare_categories_may_come_and_go_but_recoding_breaks_callers(stored, old, new, lost):
    expected = [f"town has lost the categories {lost}"] if lost else []
    assert breaking_changes(stored(version(old)), version(new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ({}, {"classes": ["yes", "no"]}, []),
        (
            {},
            {"classes": ["no", "high"]},
            ["it has lost the classes 'yes'", "it can answer with the new classes 'high'"],
        ),
        ({}, {"scores": ["accuracy"]}, ["its strategy s no longer gives probabilities"]),
        ({"aliases": ["City Name"]}, {"aliases": ["city_name", "place"]}, []),
        ({"aliases": ["TOWN"]}, {}, []),
        ({"aliases": ["city"]}, {}, ["town has lost the alias 'city'"]),
        ({}, {"exact": True}, ["town must now be spelt exactly"]),
        ({"unit": "cm"}, {"unit": "mm"}, ["town is in mm, not cm"]),
        ({}, {"unit": "mm"}, []),
    ],
)
def test_what_changes_the_meaning_of_a_call(old, new, changes):
    assert breaking_changes(version(TOWNS, **old), version(TOWNS, **new)) == changes


def test_the_command_refuses_a_version_trained_on_renamed_labels(workplace, own_store, flats):
    frame = pl.read_csv(flats).with_columns(pl.col("Grade").replace("=low", "low"), pl.col("District").str.head(1))
    rowcast.train("grade", frame, target="Grade", drop="Rent", store=own_store)
    refusal = command("promote", "grade", 2, "--store", own_store, ok=False).stderr
    assert "lost the categories '=Mitte', 'Nord', 'Süd'" in refusal and "lost the classes '=low'" in refusal
