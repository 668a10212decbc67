import polars as pl
import pytest

from tests.samples import BOSTON, IRIS


@pytest.fixture
def evaluate(run, store):
    return lambda *args, **options: run("evaluate", *args, "--store", store, **options)


def scores(done):
    header, *rows = (line.split() for line in done.stdout.replace(" (live)", "*").splitlines())
    return {(row[0], row[1]): dict(zip(header[2:], row[2:], strict=True)) for row in rows}


def test_the_live_and_the_newest_are_compared_by_default(evaluate):
    found = scores(evaluate("house-price", BOSTON))
    assert list(found) == [("1*", "linear"), ("1*", "nn"), ("2", "linear")]
    assert found["2", "linear"]["rows"] == "506"
    assert list(scores(evaluate("house-price", BOSTON, "--version", 2))) == [("2", "linear")]


def test_scores_are_those_of_the_predictions_even_for_answers_beyond_the_bounds(run, evaluate, store, flats, tmp_path):
    frame = pl.read_csv(flats)
    frame.with_columns(frame["Rent"].scatter(0, -500).scatter(1, None)).write_csv(path := tmp_path / "new.csv")
    predicted = run("predict", "rent", path, "--keep", "Rent", "--strategy", "nn", "--store", store).stdout
    mae = pl.read_csv(predicted.encode()).select((pl.col("rent") - pl.col("Rent")).abs().mean()).item()
    done = evaluate("rent", path)
    assert float(scores(done)["1*", "nn"]["mae"]) == pytest.approx(mae, abs=1e-3)
    assert scores(done)["1*", "nn"]["rows"] == "119" and "Dropped 1 " in done.stderr


def test_an_unknown_class_counts_as_missed_and_is_pointed_out(evaluate, tmp_path):
    setosas = pl.read_csv(IRIS)[:4]
    setosas.with_columns(setosas["Species"].scatter(0, "setosa")).write_csv(path := tmp_path / "new.csv")
    done = evaluate("iris-species", path)
    assert scores(done)["1*", "rule"]["accuracy"] == "0.750" and "count as missed: 1." in done.stderr


def test_a_file_without_answers_is_refused(evaluate, tmp_path):
    pl.read_csv(IRIS).drop("Species").write_csv(path := tmp_path / "new.csv")
    assert "'species': Required, but missing" in evaluate("iris-species", path, ok=False).stderr
    pl.read_csv(IRIS).clear().write_csv(path)
    assert "no rows" in evaluate("iris-species", path, ok=False).stderr
