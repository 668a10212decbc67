"""From a table as people have it to the right answer, with no option but --target; and the options that overrule."""

import csv
import io
import random
from pathlib import Path

import pytest
import xlsxwriter

from rowcast.training.recipe import read_recipe

pytestmark = pytest.mark.usefixtures("workplace")


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])


def table(effects, count=150):
    """Rents that are 10 for each unit of area, plus the effect of the cell in the column `x`."""
    chance = random.Random(0)
    rows = []
    for number in range(count):
        cell = list(effects)[number % len(effects)]
        area = round(chance.uniform(30, 120), 1)
        rows.append({"area": area, "x": cell, "rent": round(10 * area + effects[cell] + chance.gauss(0, 2), 1)})
    chance.shuffle(rows)
    return rows


@pytest.fixture
def train(run):
    def train(rows, *options):
        write("flats.csv", rows)
        return run("train", "m", "--data", "flats.csv", "--target", "rent", *options).stderr

    return train


@pytest.fixture
def effects_of(run):
    def effects_of(*cells):
        write("ask.csv", [{"area": 50, "x": cell} for cell in cells])
        answers = csv.DictReader(io.StringIO(run("predict", "m", "ask.csv").stdout))
        return [float(answer["rent"]) - 500 for answer in answers]

    return effects_of


STEPS = [number + 0.5 for number in range(20)]
FORMS = {
    "a mark or a blank": {"x": 300, "": 0},
    "a blank among categories": {"small": 200, "large": 400, "": 0},
    "None among numbers": {"None": 500, **{step: 10 * step for step in STEPS}},
    "a word that is meant among numbers": {"Ground": -200, **{step: 10 * step for step in STEPS}},
    "a marker": {-999: 400, **{step: 10 * step for step in STEPS}},
    "a high marker": {9999: 400, **{step: 10 * step for step in STEPS}},
    "a floor that is true": {-100: -100, **{-5 * step: -5 * step for step in STEPS}},
    "a cap that others run up to": {999: 999, **{50 * step: 50 * step for step in STEPS}},
    "prices that end in 9": {99: 99, 199: 199, 299: 299, 349: 349, 999: 999},
    "codes in digits": {1: 300, 2: -100, 3: 500, 4: 0, 7: 250},
    "postcodes": {"02134": 300, "10001": -100, "94110": 500},
    "three letters": {"F": 300, "T": 100, "N": -200},
    "genotypes": {"AA": 300, "Aa": 100, "aa": -200},
    "signs": {"+": 300, "-": 0},
    "ordinals": {"1st": 500, "2nd": 100, "3rd": 0, "4th": 300},
    "bands": {"<=50K": 0, ">50K": 400},
    "a unit": {f"{step} kg": 10 * step for step in STEPS},
    "percent": {f"{step}%": 10 * step for step in STEPS},
    "brackets": {"(300)": -300, "(120)": -120, "0": 0, "75": 75, "410": 410},
    "thousands": {f"${number:,}": number / 10 for number in range(400, 4000, 171)},
    "points for thousands": {f"{number:,}".replace(",", "."): number / 10 for number in range(400, 4000, 171)},
    "the end of a scale": {"0": 0, "1": 50, "2": 100, "3+": 250},
    "names like a date's": {f"Market {number}": 40 * (number % 3) for number in range(10, 16)},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_value_gets_its_true_effect(train, effects_of, form):
    train(table(FORMS[form]))
    assert effects_of(*FORMS[form]) == pytest.approx(list(FORMS[form].values()), abs=5)


def test_every_one_of_many_categories_counts(train, effects_of):
    chance = random.Random(1)
    effects = {f"P{number}": chance.uniform(0, 900) for number in range(1200)}
    train(table(effects, count=6000))
    assert effects_of(*effects) == pytest.approx(list(effects.values()), abs=5)


def test_a_whole_number_that_is_a_quantity_is_still_one_between_its_values(train, effects_of):
    said = train(table({2: 100, 4: 200, 8: 400, 16: 800}))
    assert "Both a number and a category: x. For one alone, use --number COL or --category COL." in said
    assert effects_of(6, 12) == pytest.approx([300, 600], abs=5)


def test_predict_and_evaluate_end_with_what_was_unseen_and_blank(train, run):
    train(table({"Nord": 0, "Süd": 100}))
    cells = [(50, "nord"), (50, "Ost"), ("", ""), ("", "Süd"), (50, "West")]
    write("ask.csv", [{"area": area, "x": x, "rent": 500 if area or x else ""} for area, x in cells])
    counts = ["Categories unseen in training: x (2).", "Blanks imputed: area (1)."]
    moved = "Skipped 1 empty row, so later answers move up. To match answers to rows, add --keep COL."
    assert run("predict", "m", "ask.csv").stderr.splitlines()[-3:] == [moved, *counts]
    assert run("evaluate", "m", "ask.csv").stderr.splitlines()[-2:] == counts


def test_spellings_of_yes_are_one_class_also_in_evaluate(train, run):
    def rows(yes, no):
        return [{"x": n / 7, "rent": yes[n % len(yes)] if n > 50 else no[n % len(no)]} for n in range(100)]

    assert "into 2 classes" in train(rows(["Yes", "Yes", "yes", "Y", "1", "True"], ["no", "No", "no", "0"]))
    write("later.csv", rows(["TRUE", "y"], ["N", "false"]))
    assert "missed" not in run("evaluate", "m", "later.csv").stderr
    answers = csv.DictReader(io.StringIO(run("predict", "m", "later.csv").stdout))
    assert {answer["rent"] for answer in answers} == {"Yes", "no"}


def test_a_marker_is_named_and_can_be_overruled(train, effects_of, workplace):
    rows = table({-999: -999, **{step: step for step in STEPS}})
    assert "-999 in x. If that is a true value, use --missing COL=none." in train(rows)
    assert "Taken for a blank" not in train(rows, "--missing", "x=none", "--promote", "--force")
    assert effects_of(-999, -500) == pytest.approx([-999, -500], abs=5)

    rows[3]["rent"] = "tbc"
    assert "Dropped 1 row with no rent" in train(rows, "--missing", "rent=tbc", "--missing", "x=0.5")
    recipe = read_recipe(workplace / "artifacts/m/recipe-3.toml")
    assert (recipe.target.missing, recipe.features[1].missing) == (("tbc",), ("0.5",))


def test_keep_rows_has_its_place_in_the_recipe(train, run):
    rows = table({"a": 0, "b": 100})
    rows.append({"area": sum(row["area"] for row in rows), "x": "All", "rent": sum(row["rent"] for row in rows)})
    assert "on 150 rows" in train(rows)
    assert " 150 " in run("evaluate", "m", "flats.csv").stdout
    assert "on 151 rows" in train(rows, "--keep-rows")
    assert "on 151 rows" in run("train", "artifacts/m/recipe-2.toml", "--force").stderr


def test_a_sheet_can_be_named_wherever_a_file_is_read(run):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, count in (("Jan", 40), ("Feb", 30)):
            sheet = book.add_worksheet(name)
            rows = table({"a": 0, "b": 100}, count)
            for number, row in enumerate([list(rows[0]), *(list(row.values()) for row in rows)]):
                sheet.write_row(number, 0, row)
    words = ("train", "m", "--data", "book.xlsx", "--target", "rent")
    assert "Name one with --sheet" in run(*words, ok=False).stderr
    assert "Did you mean 'Feb'? The sheets are: 'Jan', 'Feb'." in run(*words, "--sheet", "Febr", ok=False).stderr
    assert "on 30 rows" in run(*words, "--sheet", "feb").stderr
    assert "on 30 rows" in run("train", "artifacts/m/recipe-1.toml", "--force").stderr
    assert "Scored 40 rows" in run("predict", "m", "book.xlsx", "--sheet", "Jan").stderr
    assert " 40 " in run("evaluate", "m", "book.xlsx", "--sheet", "Jan").stdout


def test_an_ambiguous_mark_is_refused_until_it_is_named(run, workplace):
    lines = [f"{1 + number % 7},{number:03};{number * 3 % 17}" for number in range(100, 140)]
    (workplace / "flats.csv").write_text("\n".join(["x;rent", *lines]))
    words = ("train", "m", "--data", "flats.csv", "--target", "rent")
    assert "--decimal" in run(*words, ok=False).stderr
    run(*words, "--decimal", ",")
    assert "Scored 40 rows" in run("predict", "m", "flats.csv").stderr


def test_a_guessed_code_page_is_shown_in_the_terminal_alone(run, workplace):
    write("flats.csv", table({"Омск": 0, "Тверь": 100}))
    path = workplace / "flats.csv"
    path.write_bytes(path.read_text("utf-8").encode("cp1251"))
    said = run("train", "m", "--data", path, "--target", "rent").stderr
    assert "Windows-1252" in said and "--encoding" in said and "Îìñê" in said
    manifest = (workplace / "artifacts/m/1/manifest.json").read_text("utf-8")
    assert "Windows-1252" in manifest and "Such as" not in manifest


def test_a_table_past_the_limit_is_refused_at_once(run, monkeypatch):
    write("flats.csv", table({"a": 0, "b": 100}, count=3000))
    monkeypatch.setattr("rowcast.models.tables.text.BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr("rowcast.models.tables.files.MAX_CELLS", 2000)
    assert "the limit is 2,000 cells" in run("train", "m", "--data", "flats.csv", "--target", "rent", ok=False).stderr
