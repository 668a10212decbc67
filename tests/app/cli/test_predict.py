import csv
import io
import os
import signal
import subprocess

import polars as pl
import pytest

from rowcast.models.tables import text
from tests.processes import ROWCAST, environment, eventually, rowcast
from tests.samples import BOSTON, IRIS, MODELS

FLATS = "Ref,Area,2nd floor,District,Age\n007,70.5,yes,Süd,20\n=cmd(),900,no,Ost,\n"
BAD = FLATS + "c,big,maybe,Süd,1\nd,50,no\ne,60,no,Nord,5\n"


@pytest.fixture
def predict(run, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flats.csv").write_text(FLATS)
    (tmp_path / "bad.csv").write_text(BAD)
    return lambda *args, **options: run("predict", *args, "--store", store, **options)


def rows(answer):
    return list(csv.DictReader(io.StringIO(answer)))


@pytest.mark.parametrize(("model", "strategy"), [(model, s) for model, (_, some) in MODELS.items() for s in some])
def test_the_numbers_are_the_servers(predict, server, model, strategy):
    row = MODELS[model][0]
    pl.DataFrame([row]).write_csv("row.csv")
    predict(model, "row.csv", "--strategy", strategy, "-o", "out.parquet")
    scored = pl.read_parquet("out.parquet").row(0, named=True)
    served = server.http.post(f"/predict/{model}", params={"strategy": strategy}, json=row).json()["prediction"]
    served |= {f"probability_{label}": p for label, p in served.pop("probabilities", {}).items()}
    assert scored == pytest.approx({name: " ".join(v) if isinstance(v, list) else v for name, v in served.items()})


def test_a_version_can_be_pinned(predict):
    done = predict("house-price", BOSTON, "--version", 2)
    assert [round(float(row["price"]), 6) for row in rows(done.stdout)[:2]] == [30.595625, 24.982998]
    assert "Scored 506 rows with house-price version 2, strategy linear." in done.stderr


def test_kept_columns_and_labels_stay_text(predict):
    first, second = rows(predict("grade", "flats.csv", "--keep", "Ref").stdout)
    assert (first["Ref"], second["Ref"]) == ("007", "'=cmd()")
    assert (first["out_of_range"], second["out_of_range"], second["imputed"]) == ("", "area district", "age")
    assert {"probability_=low", "probability_中", "probability_<b>high</b>"} < first.keys()


def test_a_kept_column_that_clashes_is_renamed(predict):
    last = rows(predict("iris-species", IRIS, "--keep", "species", "--keep", "Id").stdout)[-1]
    assert list(last.items())[:3] == [("input_species", "Iris-virginica"), ("Id", "150"), ("species", "Iris-virginica")]


def test_explanations_add_up(predict):
    row = rows(predict("rent", "flats.csv", "--explain").stdout)[0]
    parts = [float(value) for name, value in row.items() if name.startswith(("contribution_", "explanation_base"))]
    assert len(parts) == 5 and sum(parts) == pytest.approx(float(row["rent"]))


@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow", "xlsx"])
def test_every_format_can_be_written_and_scored_again(predict, extension):
    keep = [word for name in ("Area", "2nd floor", "District", "Age") for word in ("--keep", name)]
    assert not predict("rent", "flats.csv", "-o", f"out.{extension}", *keep).stdout
    assert predict("rent", f"out.{extension}").stdout == predict("rent", "flats.csv").stdout


def test_a_file_without_rows_gives_a_header(predict, tmp_path):
    (tmp_path / "none.csv").write_text(FLATS.splitlines()[0])
    assert predict("rent", "none.csv").stdout == "rent,rent_low,rent_high,out_of_range,imputed\n"


def test_bad_rows_are_listed_and_nothing_is_written(predict, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    before = sorted(tmp_path.iterdir())
    said = predict("rent", "bad.csv", "-o", "out.csv", ok=False).stderr.splitlines()
    assert [line.split(":")[0] for line in said[1:-1]] == [
        "line 4, column 'area'",
        "line 4, column '2nd_floor'",
        "line 5",
    ]
    assert "(found 'big')" in said[1] and "--rejects" in said[-1]
    assert sorted(tmp_path.iterdir()) == before and (tmp_path / "out.csv").read_text() == "old"


def test_bad_rows_in_a_late_block_leave_stdout_empty_and_at_most_20_are_listed(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 300)
    (tmp_path / "late.csv").write_text(FLATS + "a,60,no,Nord,5\n" * 200 + "b,big,no,Nord,5\n" * 50)
    done = predict("rent", "late.csv", ok=False)
    assert not done.stdout and done.stderr.count("Must be") == 20 and "line 204," in done.stderr


def test_rejects_take_the_bad_rows_and_the_rest_are_scored(predict, tmp_path):
    done = predict("rent", "bad.csv", "--keep", "Ref", "--rejects", "rejects.csv")
    assert [row["Ref"] for row in rows(done.stdout)] == ["007", "'=cmd()", "e"]
    assert "Scored 3 rows" in done.stderr and "Rejected 2 rows: see rejects.csv" in done.stderr
    wrong, short = rows((tmp_path / "rejects.csv").read_text())
    assert (wrong["Ref"], wrong["Area"], wrong["line"], short["line"]) == ("c", "big", "4", "5")
    assert "area: Must be" in wrong["reason"] and "2nd_floor: Must be" in wrong["reason"]
    assert "has 3 fields" in short["reason"]


def test_columns_that_csv_cannot_hold_do_not_spoil_the_rejects(predict):
    pl.read_csv("flats.csv").with_columns(Area=pl.Series([1.0, 1e20]), tags=pl.lit([1, 2])).write_parquet("in.parquet")
    predict("rent", "in.parquet", "--rejects", "rejects.csv")
    assert pl.read_csv("rejects.csv")["row"].to_list() == [2]
    assert "cannot be kept" in predict("rent", "in.parquet", "--keep", "tags", ok=False).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("rent flats.csv -o ./flats.csv", "would overwrite"),
        ("rent flats.csv -o link.csv", "would overwrite"),
        ("rent flats.csv --rejects flats.csv", "would overwrite"),
        ("rent flats.csv -o out.csv --rejects out.csv", "would overwrite"),
        ("rent flats.csv -o out.pdf", ".csv"),
        ("rent missing.csv -o out.csv", "missing.csv: No such file"),
        ("rent .", "is a folder, and not a table"),
        ("rent flats.csv --keep Reff", "--keep 'Reff' is not a column. Did you mean 'Ref'"),
        ("rent flats.csv --strategy liner", "no strategy 'liner'. rent version 1 has the strategies"),
        ("rent flats.csv --version 9", "Its versions: 1"),
        ("rnt flats.csv", "Did you mean 'rent'"),
        ("iris-price flats.csv", "'sepal_length': Required, but missing"),
    ],
)
def test_refusals(predict, tmp_path, words, said):
    os.link("flats.csv", "link.csv")
    before = sorted(tmp_path.iterdir())
    assert said in predict(*words.split(), ok=False).stderr
    assert sorted(tmp_path.iterdir()) == before and (tmp_path / "flats.csv").read_text() == FLATS


def test_a_pipe_is_read_as_the_file_is(predict, store):
    piped = rowcast("predict", "rent", "-", input=FLATS, env=environment(store=store))
    assert piped.stdout == predict("rent", "flats.csv").stdout


@pytest.mark.parametrize("words", [["list"], ["predict", "iris-price", IRIS]])
def test_a_closed_pipe_ends_a_command_quietly(store, words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([ROWCAST, *words], stdout=writing, stderr=subprocess.PIPE, env=environment(store=store))
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file_and_no_traceback(store, tmp_path, number):
    command = [ROWCAST, "predict", "rent", "-", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment(store=store),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit it as ignored.
    ) as process:
        process.stdin.write(FLATS.encode() * 20_000)  # More than a pipe holds, so that it has begun to read.
        eventually(lambda: list(tmp_path.iterdir()))
        process.send_signal(number)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + number)
    assert not list(tmp_path.iterdir())
