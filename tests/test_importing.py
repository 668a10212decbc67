"""Models from other libraries answer as their originals do, and a wrong import is refused."""

import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import psutil
import pytest

import rowcast
from rowcast.models.store.store import Store
from rowcast.training import report
from tests import onnx_models
from tests.exported import LIBRARIES
from tests.manual import blocks, shell
from tests.onnx_models import constant, linear
from tests.processes import ROOT, eventually, in_this_process, serving
from tests.recorded import record

EXPORTED = [f"{library}-{task}" for library in LIBRARIES for task in ("number", "class")]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    pythons = {ROOT / ".venv/exporters/bin/python": LIBRARIES[:3], sys.executable: LIBRARIES[3:]}

    def export(python):
        return subprocess.run([python, "-P", ROOT / "tests/exported.py", folder, *pythons[python]], capture_output=True)

    with ThreadPoolExecutor() as pool:
        for done in pool.map(export, pythons):
            assert done.returncode == 0, done.stderr.decode()[-3000:]
    return folder


@pytest.fixture(scope="module")
def served(exported):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "draft", lambda training: "")
        for name in EXPORTED:
            files = exported / name / "model.onnx", exported / name / "held-out.csv"
            rowcast.import_model(name, *files, target="Rent", drop="Id", expect="Predicted", store=exported / "store")
    with serving(exported / "store", record=exported / "record") as server:
        yield server


@pytest.mark.parametrize("name", EXPORTED)
def test_a_served_import_matches_its_original(name, exported, served):
    rows = pl.read_csv(exported / name / "held-out.csv")
    answers = rowcast.Client(served.url).predict(name, rows)
    single = served.http.post(f"/predict/{name}?explain=true", json=rows.row(0, named=True)).json()
    assert single["strategy"] == "imported" and "explanation" in single["prediction"]
    if name.endswith("number"):
        assert answers["rent"].to_list() == pytest.approx(rows["Predicted"].to_list(), rel=1e-4)
        assert single["prediction"]["rent"] == pytest.approx(rows["Predicted"][0], rel=1e-4)
        assert 0.85 < rows["Rent"].is_between(answers["rent_low"], answers["rent_high"]).mean() < 0.97
        return
    probabilities = pl.read_csv(exported / name / "probabilities.csv")
    for expected in probabilities:
        assert answers[f"probability_{expected.name}"].to_list() == pytest.approx(expected.to_list(), abs=1e-4)
    assert answers["rent"].to_list() == np.array(probabilities.columns)[probabilities.to_numpy().argmax(1)].tolist()


def test_a_pipeline_gets_its_categories_as_they_were_sent(exported, served):
    rows = pl.read_csv(exported / "scikit-learn-number/other-district.csv")
    client = rowcast.Client(served.url)
    for answers in (
        client.predict("scikit-learn-number", rows),
        pl.DataFrame(client.predict("scikit-learn-number", rows.to_dicts())),
    ):
        assert answers["rent"].to_list() == pytest.approx(rows["Predicted"].to_list(), rel=1e-4)

    row = rows.row(1, named=True)
    spelt, misspelt, as_truth = client.predict(
        "scikit-learn-number",
        [
            row | {"District": " Süd", "2nd floor": "yes"},
            row | {"District": "süd", "2nd floor": "yes"},
            row | {"District": " Süd", "2nd floor": True},
        ],
    )
    assert spelt == as_truth and "district" in misspelt["out_of_range"] and misspelt["rent"] != spelt["rent"]
    reply = served.http.post("/predict/scikit-learn-class", json=[row] * 300 + [row | {"District": "Atlantis"}])
    assert reply.status_code == 422 and reply.json()["detail"][0]["loc"] == ["body", 300, "district"]


def test_a_strict_encoder_takes_the_categories_that_it_knows_and_others_show_as_drift(exported, served):
    rows = pl.read_csv(exported / "scikit-learn-class/other-district.csv")
    assert rowcast.Client(served.url).predict("scikit-learn-class", rows)["rent"].equals(rows["Predicted"])
    unknown = rows.with_columns(District=pl.lit("Atlantis"))
    found = rowcast.drift("scikit-learn-class", unknown, store=exported / "store")
    assert found.drifted == ["district"] and "a category that the imported model knows" in found.notes[0]


def test_a_value_that_gets_no_finite_answer_is_named(workplace):
    """The model is y = 5a - b, by way of a logarithm that fails below a = -100."""
    steps = f"shift = {constant([100.0, 100.0])} weights = {constant([[5.0], [-1.0]])} up = Add (x, shift)"
    steps += " log = Log (up) back = Exp (log) down = Sub (back, shift) y = MatMul (down, weights)"
    path = onnx_models.write(workplace / "m.onnx", f"g (float[N, 2] x) => (float[N, 1] y) {{ {steps} }}")
    model = import_numbers(path)
    with pytest.raises(rowcast.RowcastError, match="column 'b': The imported model gives no answer") as refusal:
        model.predict([{"a": 1, "b": 1}] * 300 + [{"a": 1, "b": -200}])
    assert refusal.value.problems[0].row == 300

    failing = range(5, 300, 10)
    table = pl.DataFrame({"id": range(300), "a": 1, "b": [-200 if row in failing else row for row in range(300)]})
    table.with_columns(a=pl.when(pl.col("id") == 0).then(pl.lit("much")).otherwise(pl.lit("1"))).write_csv("in.csv")
    with pytest.raises(rowcast.RowcastError, match=r"row 6, column 'b'.*\nrow 16, column 'b'"):
        model.predict(table)
    in_this_process("predict", model.name, "in.csv", "--keep", "id", "-o", "out.csv", "--rejects", "bad.csv")
    assert pl.read_csv("bad.csv")["line"].to_list() == [row + 2 for row in (0, *failing)]
    scored = pl.read_csv("out.csv")
    assert scored.height == 269 and scored["y"].to_list() == pytest.approx((5 - scored["id"]).to_list(), abs=0.01)

    import_numbers(linear(workplace / "sound.onnx", [[5], [-1]]))
    record(workplace / "record", Store(workplace / "artifacts").load(model.name, 2), table.to_dicts())
    replayed = rowcast.evaluate(model.name, "record")
    assert [result.rows for result in replayed.results] == [270, 300]
    assert abs(replayed.differences[0].numbers.largest) < 0.01


@pytest.mark.parametrize(
    ("name", "column", "status"),
    [
        ("scikit-learn-number", "Age (years)", 200),
        ("scikit-learn-number", "District", 200),
        ("scikit-learn-number", "Area", 422),  # The forest would answer, but not as the original does.
        ("scikit-learn-class", "Area", 422),
        ("scikit-learn-class", "District", 422),
        ("lightgbm-number", "Area", 200),
        ("torch-class", "Area", 422),
    ],
)
def test_a_blank_reaches_a_model_that_can_take_it(exported, served, name, column, status):
    row = pl.read_csv(exported / name / "held-out.csv").row(1, named=True)
    reply = served.http.post(f"/predict/{name}", json=row | {column: None})
    assert reply.status_code == status and column.split()[0].lower() in reply.text


def test_the_manuals_command_imports_with_a_report_and_drift(exported):
    folder = exported / "scikit-learn-number"
    printed = shell(blocks("docs/importing.md", "sh")[0].splitlines()[0] + " 2>&1", folder)
    assert "by name: area, 2nd_floor, district, age_years, noise." in printed and "agrees with 'Predicted'" in printed
    assert "less error than always predicting the mean" in (folder / "artifacts/rent/1/report.html").read_text()
    assert rowcast.drift("rent", folder / "other-district.csv", store=folder / "artifacts").drifted == ["district"]


def rows(count=200):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, count))
    y = 5 * a - b + random.normal(0, 0.3, count)
    return pl.DataFrame({"a": a, "b": b, "y": y, "size": np.where(y > 0, "big", "small")})


def import_numbers(path, table=None, **options):
    return rowcast.import_model("m", path, rows() if table is None else table, target="y", drop="size", **options)


@pytest.mark.parametrize("batch", ["N", 1])
def test_a_bare_matrix_takes_the_columns_in_order_and_predictions_have_no_floor(workplace, batch):
    model = import_numbers(linear(workplace / "m.onnx", [[5], [-1]], batch))
    assert "columns in this order: a, b." in model.notes[0] and list(model.strategies) == ["imported"]
    assert [answer["y"] for answer in model.predict([{"b": 1, "a": -999}, {"a": 1, "b": 2}])] == [-4996, 3]


@pytest.mark.parametrize(
    ("weights", "then", "options", "says"),
    [
        ([[-5], [1]], "Identity (product)", {}, "0 is 'big', 1 is 'small', by sorted order"),
        ([[5], [-1]], "Sigmoid (product)", {"classes": ["small", "big"]}, "0 is 'small', 1 is 'big', as you asked"),
        ([[5, 0], [-1, 0]], "Softmax (product)", {}, "0 is 'big'"),
    ],
)
def test_numbered_labels_stand_for_the_sorted_classes_or_those_asked_for(workplace, weights, then, options, says):
    path = linear(workplace / "m.onnx", weights, then=then)
    model = rowcast.import_model("m", path, rows(), target="size", drop="y", **options)
    answer = model.predict({"a": 0.2, "b": 0})
    assert says in model.notes[1] and answer["size"] == "big"
    assert answer["probabilities"]["big"] == pytest.approx(1 / (1 + np.exp(-1)))
    assert model.predict({"a": 0.2, "b": 0}, threshold=0.99) != model.predict({"a": 0.2, "b": 0}, threshold=0.01)


def test_a_wrong_wiring_is_refused_with_its_likely_causes(workplace):
    path = linear(workplace / "m.onnx", [[5], [-1]])
    for wrong in (rows().select("b", "a", "y", "size"), rows().with_columns(pl.col("a", "b") * 30)):
        with pytest.raises(
            rowcast.RowcastError, match=r"no better than the yardstick.*column order.*scaling.*class order"
        ):
            import_numbers(path, wrong)
    with pytest.raises(rowcast.RowcastError, match="always answering the commonest class"):
        rowcast.import_model("m", path, rows(), target="size", drop="y")
    assert not (workplace / "artifacts").exists()


def test_expected_predictions_may_be_rounded_but_not_wrong(workplace):
    path = linear(workplace / "m.onnx", [[5], [-1]])
    table = rows().with_columns(own=5 * pl.col("a") - pl.col("b"))
    for wrong in (table["own"] + 0.1, table["own"].clone().scatter(6, 99)):
        with pytest.raises(rowcast.RowcastError, match="disagrees with 'own'") as refusal:
            import_numbers(path, table.with_columns(own=wrong), expect="own")
    assert "row 7: expected 99, got " in str(refusal.value)
    model = import_numbers(path, table.with_columns(pl.col("own").round(2)), expect="own")
    assert "It agrees with 'own' on 200 rows." in model.notes


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("loaded"),)


def with_outside_weights(path):
    model = onnx.load(linear(path, [[5], [-1]]))
    model.graph.node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(np.float32([[5], [-1]]), "w"))
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True)


def graph(text, domains=""):
    return lambda path: onnx_models.write(path, text, domains)


BAD_FILES = {
    "looks like a pickle": lambda path: path.write_bytes(pickle.dumps(Trap())),
    "truncated": lambda path: path.write_bytes(linear(path, [[5], [-1]]).read_bytes()[:-30]),
    "outside files": with_outside_weights,
    "limit for a model is 256 MiB": lambda path: subprocess.run(["truncate", "-s", "257M", path], check=True),
    "operator that ONNX Runtime does not know (Fatal error: my:Magic": graph(
        "g (float[N, 2] x) => (float[N, 1] y) { y = my.Magic (x) }", ', "my": 1'
    ),
    "which is no table": graph("g (float[N, 3, 8, 8] x) => (float[N, 3, 8, 8] y) { y = Relu (x) }"),
    "exactly 8 rows": lambda path: linear(path, [[5], [-1]], rows=8),
    "takes 3 columns, and the table has 2": lambda path: linear(path, [[5], [-1], [0]]),
    "input 'c' is not a column": graph("g (float[N, 1] a, float[N, 1] c) => (float[N, 1] y) { y = Add (a, c) }"),
    "alone and among others": lambda path: linear(path, [[5], [-1]], then="Softmax <axis = 0> (product)"),
    "must be a whole number": graph(
        "g (int64[N] a, float[N] b) => (float[N] y) { c = Cast <to = 1> (a) y = Add (c, b) }"
    ),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_by_its_cause_and_nothing_is_stored(workplace, cause):
    BAD_FILES[cause](workplace / "m.onnx")
    with pytest.raises(rowcast.RowcastError, match=f"(?i){re.escape(cause)}"):
        import_numbers("m.onnx")
    assert not (workplace / "artifacts").exists() and not (workplace / "loaded").exists()


def test_a_blank_among_the_held_out_rows_is_named_if_the_model_cannot_take_it(workplace):
    table = rows().with_columns(rows()["b"].scatter(4, None))
    with pytest.raises(rowcast.RowcastError, match="cannot take these blanks:\nrow 5, column 'b'"):
        import_numbers(linear(workplace / "m.onnx", [[5], [-1]]), table)


def test_trained_and_imported_versions_take_each_others_place(workplace):
    table = rows().drop("size")
    rowcast.train("m", table, target="y")
    import_numbers(linear(workplace / "m.onnx", [[5], [-1]]), promote=True)
    assert [result.strategy for result in rowcast.evaluate("m", table, version=[1, 2]).results][-1] == "imported"
    with pytest.raises(rowcast.RowcastError, match="was imported, so it has no recipe"):
        rowcast.train("m", table)
    assert rowcast.train("m", table[:150], target="y", promote=True).version == rowcast.load("m").version == 3
    for version in (2, 1):
        rowcast.promote("m", version)
        assert rowcast.load("m").version == version

    (file,) = Path("artifacts/m/2").glob("*.onnx.safetensors")
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    with pytest.raises(rowcast.RowcastError, match="checksum"):
        rowcast.load("m", 2)


def test_onnxruntime_comes_with_the_first_import_and_a_slow_one_holds_up_nobody(workplace):
    """The slow model goes round a loop for as long as its first input is beyond the held-out rows'."""
    rowcast.train("quick", rows().drop("size"), target="y")
    slow = f"""g (float[N, 2] x) => (float[N, 1] y) {{
        weights = {constant([[5.0], [-1.0]])}
        product = MatMul (x, weights)
        largest = ReduceMax <keepdims = 0> (x)
        turns = Cast <to = 7> (largest)
        yes = Constant <value = bool {{1}}> ()
        y = Loop (turns, yes, product) <body = g (int64 i, bool go, float[N, 1] same) => (bool on, float[N, 1] out) {{
            on = Identity (go)
            out = Identity (same)
        }}>
    }}"""
    with serving(workplace / "artifacts") as server, ThreadPoolExecutor() as pool:
        process = psutil.Process(server.process.pid)
        assert not any("onnxruntime" in each.path for each in process.memory_maps())
        import_numbers(onnx_models.write(workplace / "m.onnx", slow))
        eventually(lambda: server.http.post("/predict/m", json={"a": 1, "b": 1}).status_code == 200)
        assert any("onnxruntime" in each.path for each in process.memory_maps())

        before = process.cpu_times().user
        stuck = pool.submit(server.http.post, "/predict/m", json={"a": 1e12, "b": 1})
        eventually(lambda: process.cpu_times().user > before + 0.3)
        for body in ([{"a": 1, "b": 1}], [{"a": 1, "b": 1}] * 100_000):
            assert server.http.post("/predict/quick", json=body).status_code == 200
        assert not stuck.done()
        server.process.kill()
