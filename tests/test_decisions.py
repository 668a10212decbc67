"""Two classes: the positive one, thresholds, scores and comparisons, by every road."""

import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import rowcast
from rowcast.models.ranking import Ranking
from rowcast.models.scores import Outcomes
from tests import processes
from tests.brief_fits import brief_fits


def payments(seed, rows):
    random = np.random.default_rng(seed)
    amount, hour = random.normal(size=(2, rows)).round(3)
    is_fraud = random.random(rows) < 1 / (1 + np.exp(3.5 - 1.5 * amount))
    return pl.DataFrame({"amount": amount, "hour": hour, "status": np.where(is_fraud, "fraud", "sound")})


NEW = payments(1, 4000)
ROWS = NEW.drop("status")[:300]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Version 1 has a threshold of 0.3 and is live. Version 2 lacks the feature that matters."""
    folder = tmp_path_factory.mktemp("fraud")
    payments(0, 3000).write_csv(folder / "old.csv")
    NEW.write_csv(folder / "new.csv")
    command = ["train", "fraud", "--data", "old.csv", "--target", "status"]
    with brief_fits():
        done = processes.in_this_process(*command, "--threshold", 0.3, cwd=folder)
        processes.in_this_process(*command, "--drop", "amount", cwd=folder)
    (folder / "said").write_text(done.stdout + done.stderr)
    return folder


@pytest.fixture(scope="module")
def model(place):
    return rowcast.load("fraud", store=place / "artifacts")


@pytest.fixture(scope="module")
def fraud_server(place):
    with processes.serving(place / "artifacts") as running:
        yield running


def test_training_names_the_positive_class_and_points_to_the_threshold(place):
    said = (place / "said").read_text()
    assert "The positive class is 'fraud'" in said
    assert "A threshold of 0.3 finds" in said
    assert "auc ±" in said
    report = (place / "artifacts/fraud/1/report.html").read_text()
    assert all(text in report for text in ("fraud version 1", "Precision", "Recall", "Where not to trust it"))
    assert "Not clearly better" in (place / "artifacts/fraud/2/report.html").read_text()


@pytest.mark.parametrize("which", ["own", "none", "all", "a row's"])
def test_a_threshold_gives_the_same_classes_by_every_road(place, model, fraud_server, which):
    probabilities = model.predict(ROWS, "linear")["probability_fraud"].to_numpy()
    # The last digit of a probability may depend on the size of its batch.
    threshold = {"own": None, "none": 1, "all": 0, "a row's": float(probabilities[7]) - 1e-9}[which]
    expected = np.where(probabilities >= (0.3 if threshold is None else threshold), "fraud", "sound").tolist()
    options = {"strategy": "linear"} | ({} if threshold is None else {"threshold": threshold})

    def post(**body):
        return fraud_server.http.post("/predict/fraud", params=options, **body)

    tensor = {"name": "features", "datatype": "FP64", "shape": ROWS.shape, "data": ROWS.to_numpy().ravel().tolist()}
    inferred = fraud_server.http.post("/v2/models/fraud/infer", json={"inputs": [tensor], "parameters": options})
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed = processes.rowcast("predict", "fraud", "-", *flags, input=ROWS.write_csv(), cwd=place).stdout
    roads = [
        model.predict(ROWS, **options)["status"],
        [each["status"] for each in model.predict(ROWS.to_dicts(), **options)],
        rowcast.predict("fraud", ROWS, store=place / "artifacts", **options)["status"],
        rowcast.Client(fraud_server.url).predict("fraud", ROWS, **options)["status"],
        [post(json=row).json()["prediction"]["status"] for row in ROWS.to_dicts()],
        pl.read_csv(post(content=ROWS.write_csv(), headers={"content-type": "text/csv"}).content)["status"],
        next(output["data"] for output in inferred.json()["outputs"] if output["name"] == "status"),
        pl.read_csv(io.StringIO(printed))["status"],
    ]
    assert [list(road) for road in roads] == [expected] * len(roads)


def test_the_positive_class_is_answered_at_the_threshold_itself(model):
    row = ROWS.row(0, named=True)
    probability = model.predict(row)["probabilities"]["fraud"]
    assert model.predict(row, threshold=probability)["status"] == "fraud"
    assert model.predict(row, threshold=np.nextafter(probability, 1))["status"] == "sound"


@pytest.mark.parametrize("threshold", ["1.5", "-0.1", "high", "nan", "30%"])
def test_a_threshold_must_be_a_probability(fraud_server, threshold):
    answer = fraud_server.http.post("/predict/fraud", params={"threshold": threshold}, json=ROWS.row(0, named=True))
    assert answer.status_code == 422
    assert "from 0 to 1" in answer.text


def test_a_threshold_is_refused_for_other_targets(server, workplace):
    answer = server.http.post("/predict/iris-species?threshold=0.2", json={})
    assert (answer.status_code, "two classes" in answer.text) == (422, True)
    with pytest.raises(rowcast.RowcastError, match="for two classes"):
        rowcast.train("m", NEW, target="amount", threshold=0.2)
    with pytest.raises(rowcast.RowcastError, match="must be 'fraud' or 'sound'"):
        rowcast.train("m", NEW, target="status", positive="bad")


@pytest.mark.parametrize(
    ("common", "rare", "asked", "positive"),
    [("yes", "no", None, "yes"), (1, 0, None, "1"), ("a", "b", None, "b"), ("b", "a", None, "a"), (1, 0, 0, "0")],
)
def test_which_class_is_positive(workplace, common, rare, asked, positive):
    table = NEW[:500].with_columns(pl.col("status").replace_strict({"sound": common, "fraud": rare}))
    model = rowcast.train("m", table, target="status", positive=asked)
    assert model.predict(ROWS.row(0, named=True), explain=True)["explanation"]["class"] == positive


def test_another_positive_class_would_break_callers(workplace):
    rowcast.train("m", NEW[:500], target="status")
    with pytest.raises(rowcast.RowcastError, match="its positive class is 'sound'"):
        rowcast.train("m", NEW[:500], positive="sound", promote=True)


def test_an_explanation_is_of_the_positive_class_whichever_wins(model):
    answers = model.predict(ROWS, explain=True)
    assert set(answers["status"]) == {"fraud", "sound"}
    assert set(answers["explanation_class"]) == {"fraud"}
    total = answers["explanation_base"] + answers["contribution_amount"] + answers["contribution_hour"]
    assert total.to_list() == pytest.approx(answers["probability_fraud"].to_list(), abs=1e-5)


def test_probabilities_are_calibrated(model):
    table = payments(2, 100_000)
    said = model.predict(table)["probability_fraud"].to_numpy()
    happened = (table["status"] == "fraud").to_numpy()
    for fifth in np.array_split(np.argsort(said), 5):
        # Training had 600 such rows, and can know their share no better than three standard errors of that.
        margin = 3 * np.sqrt(said[fifth].mean() * (1 - said[fifth].mean()) / 600)
        assert happened[fifth].mean() == pytest.approx(said[fifth].mean(), abs=margin)


def test_evaluate_agrees_with_scikit_learn_and_compares_the_versions(place, model):
    done = processes.rowcast("evaluate", "fraud", "new.csv", "--json", cwd=place)
    document = json.loads(done.stdout)
    assert document["rows"] == len(NEW)
    assert list(document["results"][0]) == ["version", "strategy", "scores"]
    answers = model.predict(NEW)
    is_fraud = NEW["status"] == "fraud"
    expected = {
        "accuracy": metrics.accuracy_score(NEW["status"], answers["status"]),
        "log_loss": metrics.log_loss(is_fraud, answers["probability_fraud"]),
        "auc": metrics.roc_auc_score(is_fraud, answers["probability_fraud"]),
        "average_precision": metrics.average_precision_score(is_fraud, answers["probability_fraud"]),
    }
    assert document["results"][0]["scores"] == pytest.approx(expected, rel=1e-5)
    assert "Version 2 is worse than version 1" in done.stderr
    assert "these very rows" not in done.stderr


def test_evaluate_gives_no_verdict_on_the_training_rows_however_they_are_saved(place):
    found = rowcast.evaluate("fraud", payments(0, 3000), store=place / "artifacts")
    assert "Version 1 was trained on these very rows" in found.notes[0] and found.comparisons == []


def test_versions_that_differ_by_chance_are_level_and_a_truly_better_one_is_better(workplace):
    rowcast.train("m", payments(0, 3000), target="status")
    rowcast.train("m", payments(0, 3000)[:2950])
    rowcast.train("m", payments(0, 3000), target="status", drop="amount")
    assert [each.verdict for each in rowcast.evaluate("m", NEW, version=[1, 2]).comparisons] == ["level"]
    rowcast.promote("m", 3, force=True)
    (comparison,) = rowcast.evaluate("m", NEW, version=[1, 3]).comparisons
    assert (comparison.version, comparison.against, comparison.verdict) == (1, 3, "better")


def test_margins_hold_the_true_score_nineteen_times_in_twenty():
    random = np.random.default_rng(0)
    held = []
    for _ in range(300):
        outcomes = Outcomes(random.normal(size=200), None)
        outputs = {"value": np.zeros(200)}
        held.append(abs(outcomes.scores(outputs)["rmse"] - 1) <= outcomes.margins(outputs)["rmse"])
    assert 0.92 <= np.mean(held) <= 0.98


@given(st.lists(st.tuples(st.integers(0, 10), st.booleans()), max_size=60))
def test_a_ranking_with_ties_agrees_with_scikit_learn(pairs):
    tenths, is_positive = map(np.array, zip((3, True), (5, False), *pairs, strict=True))
    ranking = Ranking(tenths / 10, is_positive)
    assert ranking.auc() == pytest.approx(metrics.roc_auc_score(is_positive, tenths))
    assert ranking.average_precision() == pytest.approx(metrics.average_precision_score(is_positive, tenths))
    expected = [score(is_positive, tenths >= 5) for score in (metrics.precision_score, metrics.recall_score)]
    assert ranking.at(0.5)[1:] == pytest.approx(expected)
