import base64
import re
import warnings
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.column import Column, Target
from rowcast.models.parts import Part
from rowcast.models.predictors import KINDS
from rowcast.models.predictors.base import Predictor
from rowcast.models.tables.labelled import Labelled
from rowcast.training.dataset import Dataset, read_table, to_dataset
from rowcast.training.fitters.base import Fitted, Fitter
from rowcast.training.recipe import Recipe, built_in
from rowcast.training.report import charts, comparison, draft
from rowcast.training.report.pages import duration, number
from rowcast.training.train import train
from tests.programs import chromium

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LINEAR = {"linear": {"kind": "linear"}}
NETWORK = {"nn": {"kind": "network", "hidden": [4], "members": 1, "steps": 10, "teachers": []}}
AWKWARD = ("<script>alert(1)</script>", '"><img src=x>', r"$\frac{$", "_hidden", "=1+1", "中文", "עברית", "{{ 7*7 }}")


def render(training):
    return draft(training)(1)


class Page(HTMLParser):
    """A report's words, tags, and tables as rows of text by their class."""

    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.tags, self.tables, self._rows = html, "", [], {}, None
        self.feed(html)
        self.text = " ".join(self.text.split())
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "table":
            self._rows = []
            self.tables.setdefault(dict(attrs).get("class"), []).append(self._rows)
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")

    def handle_endtag(self, tag):
        if tag == "table":
            self._rows[:] = [[" ".join(cell.split()) for cell in row] for row in self._rows]
            self._rows = None

    def handle_data(self, data):
        self.text += data
        if self._rows and self._rows[-1]:
            self._rows[-1][-1] += data


def trained(x, y, labels=(), features=None, strategies=LINEAR, **settings):
    features = tuple(features or (Column(name=f"x{index}") for index in range(x.shape[1])))
    target = Target(name="y", kind="category" if labels else "number", categories=labels)
    recipe = Recipe(name="trial", target=target, features=features, strategies=LINEAR, **settings)
    fitters = Recipe.model_validate(recipe.model_dump() | {"strategies": strategies}).strategies
    rows = Labelled(x, None, y) if labels else Labelled(x, y, None)
    return train(recipe.model_copy(update={"strategies": fitters}), Dataset(features, target, rows), jobs=1)


def built_in_page(name, strategy, baseline=False):
    recipe = built_in(name, baseline)
    recipe = recipe.model_copy(
        update={"strategies": {strategy: recipe.strategies[strategy]}, "default_strategy": strategy}
    )
    return recipe, Page(render(train(recipe, to_dataset(recipe, read_table(recipe)), jobs=1)))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.fixture(scope="module")
def awkward():
    """Markup, mathtext and other scripts wherever a user's text goes; with blanks, a yes/no and a constant."""
    y = np.arange(160) % len(AWKWARD)
    x = np.column_stack([y + normal(160) / 9, y, y % 2, np.full(160, 7)])
    x[:5, 0] = np.nan
    features = [
        Column(name="面积", optional=True, description=AWKWARD[0], unit=AWKWARD[1]),
        Column(name="kind", kind="category", categories=AWKWARD),
        Column(name="very_long_" * 12 + "name", kind="boolean"),
        Column(name="same"),
    ]
    data = {"file": "/private/folder/<b>.csv", "source": AWKWARD[0], "notes": AWKWARD}
    texts = {"description": AWKWARD[0], "intended_use": AWKWARD[1], "limits": AWKWARD, "data": data}
    return Page(render(trained(x, y, AWKWARD, features, LINEAR | NETWORK, **texts)))


def test_baseline_iris_shows_the_known_scores_rules_and_formula():
    recipe, page = built_in_page("iris-price", "rule", baseline=True)
    scores = dict(zip(*page.tables["scores"][0][:2], strict=True))
    assert (scores["MSE"], scores["Accuracy"]) == ("0.4 ±0.47", "90.0% ±11.7%")
    assert re.fullmatch(r"[\d.]+ [mµ]?s", scores["Training"]) and re.fullmatch(r"[\d.]+ [mµ]?s", scores["1 row"])
    rules = page.tables["rules"][0][1:]
    assert rules[0] == ["petal_length <= 1.9", "Iris-setosa", rules[0][2], "100.0%"]
    assert rules[-1][0] == "nearest centroid" and sum(int(rule[2]) for rule in rules) == 30
    confusion = np.array([row[1:-1] for row in page.tables["confusion"][0][1:]], int)
    assert (confusion.sum(), confusion.trace(), confusion[0, 0]) == (30, 27, int(rules[0][2]))
    for text in ("price = sepal_length + petal_width + base", "it was derived", "Only 30 rows", *recipe.limits):
        assert text in page.text


def test_house_price_tells_its_source_limits_and_ranges():
    recipe, page = built_in_page("house-price", "linear")
    for text in (recipe.description, recipe.intended_use, recipe.data.source, *recipe.limits, *recipe.data.notes):
        assert text in page.text
    assert "cross-validation" in page.text and "boston.csv" in page.text and recipe.data.file not in page.html
    assert "3.561 to 8.78 rooms" in [row[2] for row in page.tables["features"][0]]


def test_weights_influence_and_interval_match_a_known_truth():
    x = normal(2000, 3) * [1, 100, 1]
    page = Page(render(trained(x, x @ [2, -0.06, 0] + normal(2000) / 100)))
    assert [row[:2] for row in page.tables["weights"][0][1:3]] == [["x1", "-0.06"], ["x0", "2"]]
    influence = {row[0]: float(row[1].rstrip("%")) for row in page.tables["features"][0][1:]}
    assert list(influence) == ["x1", "x0", "x2"]
    assert influence == pytest.approx({"x1": 75, "x0": 25, "x2": 0}, abs=2)
    widths = [float(width) for width in re.findall(r"</small> ±([\d.]+)", page.html)]
    assert np.mean(widths) == pytest.approx(0.01645, rel=0.1)
    assert "99.8% less error than always predicting the mean" in page.text


def test_the_yardstick_never_sees_the_rows_that_it_is_scored_on():
    y = normal(40)
    training = trained(normal(40, 1), y)
    errors = np.concatenate([y[scored] - y[kept].mean() for kept, scored in training.splits])
    assert comparison.yardstick(training).scores["mse"] == pytest.approx(np.mean(errors**2))
    assert np.mean(errors**2) > y.var()


def test_a_model_of_noise_is_not_praised():
    page = Page(render(trained(normal(100, 2), (np.arange(100) < 20).astype(int), ("no", "yes"))))
    assert "Not clearly better than always predicting the commonest class" in page.text
    assert page.tables["scores"][0][-1][1:3] == ["80.0%", "0.5"]  # The entropy of 80:20 is 0.500.


def test_users_text_stays_text(awkward):
    assert awkward.tables["confusion"][0][0][1:-1] == list(AWKWARD)
    assert not {"script", "link", "a"} & {tag for tag, _ in awkward.tags}
    assert all(image["src"].startswith("data:image/") and image["alt"] for image in awkward.images)
    assert "<b>.csv" in awkward.text and "/private" not in awkward.html


def test_features_of_every_kind_are_described(awkward):
    rows = {row[0][:2]: row[1:] for row in awkward.tables["features"][0][1:]}
    assert rows["面积"][-1] == "5" and rows["ve"][1] == "no, yes" and rows["sa"] == ["0.0%", "always 7", "7", "0"]
    assert rows["ki"][1] == f"{', '.join(AWKWARD[:4])} and 4 more"


def test_a_phone_shows_it_whole_under_a_strict_policy(awkward):
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    with chromium() as browser:
        page = browser.new_page()
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.set_viewport_size({"width": 360, "height": 700})
        headers = {"content-type": "text/html", "content-security-policy": policy}
        page.route("**", lambda route: route.fulfill(body=awkward.html, headers=headers))
        page.goto("http://127.0.0.1/report")
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == len(awkward.images)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("document.compatMode") == "CSS1Compat"
        assert complaints == []


def test_pictures_hold_bins_and_not_rows():
    predicted, actual = np.arange(41.0), np.arange(41.0)[::-1]
    nudged = np.where(predicted == 17, 17.3, predicted)
    moved = np.where(predicted == 17, 25, predicted)
    with charts.style():
        first, second, third = (charts.predicted_against_actual(x, actual) for x in (predicted, nudged, moved))
    assert first == second != third


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e14, 0), (1, 1e14), (0, 5)])
def test_any_magnitude_in_twenty_rows_of_one_feature(scale, offset):
    x = normal(20, 1) * scale + offset
    page = Page(render(trained(x, x[:, 0] + normal(20) * (scale or 1) / 10)))
    assert not re.search(r"\b(nan|inf)\b", page.text)
    assert ("Pair plot" in page.text) == ("less error" in page.text) == bool(scale)


def test_a_single_held_out_row_proves_nothing():
    page = Page(render(trained(normal(20, 1), normal(20, 1)[:, 0], holdout=0.01)))
    assert "Not clearly better" in page.text


def test_many_features_and_classes_keep_it_small():
    y = np.arange(400) % 100
    page = Page(render(trained(normal(400, 500), y, tuple(f"c{i}" for i in range(100)), holdout=0.5)))
    assert len(page.html.encode()) < 500_000
    assert sum(len(table) - 1 for table in page.tables["features"]) == 500
    confusion = page.tables["confusion"][0]
    assert confusion[-1][0] == "all others" and sum(int(cell) for row in confusion[1:] for cell in row[1:-1]) == 200


def test_a_new_kind_of_predictor_needs_no_change(monkeypatch):
    class Doubler(Predictor):
        def __init__(self, part, context):
            self.cost = 1

        def predict(self, x):
            return {"value": 2 * x[:, 1]}

    class DoublerFitter(Fitter):
        def fit(self, task):
            return Fitted(Part("doubler"), [(1, 5.0), (2, 0.0)])

    monkeypatch.setitem(KINDS, "doubler", Doubler)
    x = normal(50, 2)
    known = trained(x, 2 * x[:, 1])
    recipe = known.recipe.model_copy(update={"strategies": {"twice": DoublerFitter(kind="doubler")}})
    with warnings.catch_warnings(action="ignore"):  # Pydantic's, since recipes do not list the made-up kind.
        training = train(recipe, Dataset(recipe.features, recipe.target, known.rows), jobs=1)
    page = Page(render(training))
    assert page.tables["scores"][0][1][:2] == ["twice doubler, default", "0 ±0"]
    assert page.tables["features"][0][1][:2] == ["x1", "100.0%"]
    assert all(title in page.text for title in ("Predicted against actual", "Residuals", "Loss curve"))


def test_the_users_matplotlib_settings_change_nothing():
    with matplotlib.rc_context({"text.usetex": True, "svg.image_inline": False}):
        page = Page(render(trained(normal(20, 1), normal(20))))
    picture = base64.b64decode(page.images[0]["src"].partition(",")[2]).decode()
    assert ">predicted</text>" in picture and "data:image/png" in picture


@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_numbers_keep_three_figures(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=0.0051, abs=0)


def test_numbers_and_durations_read_well():
    assert [number(value) for value in (-0.0, 999.6, 2008, 48726.4, 1e15)] == ["0", "1000", "2008", "48,726", "1e+15"]
    assert [duration(seconds) for seconds in (1.54e-5, 0.0024, 0.4, 125)] == ["15 µs", "2.4 ms", "400 ms", "125 s"]
