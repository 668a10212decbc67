"""Rows that are no data are found by what they hold, and look-alikes are left alone."""

import random

import pytest

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import read_whole

HEADER = ["Region", "Area", "Rent"]


def flats(count=60, seed=0, regions=("North", "South", "West")):
    chance = random.Random(seed)
    return [
        [chance.choice(regions), chance.randint(25, 140), round(chance.uniform(400, 1600), 1)] for _ in range(count)
    ]


def total(rows, label="Summe"):
    return [label, sum(row[1] for row in rows), round(sum(row[2] for row in rows), 1)]


def mean(rows, label="Moyenne"):
    return [label, *(round(number / len(rows), 1) for number in total(rows)[1:])]


def groups(rows, sizes=(7, 1, 22, 3, 12, 15)):
    start = 0
    for size in sizes:
        yield rows[start : start + size]
        start += size


@pytest.fixture
def read(tmp_path):
    def read(rows, header=HEADER, keep_rows=False):
        (path := tmp_path / "table.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
        table, notes = data_rows(read_whole(path, Matcher([Column(name=header[-1])])), keep_rows)
        return [list(row) for row in zip(*table.columns, strict=True)], notes

    return read


def texts(rows):
    return [list(map(str, row)) for row in rows]


def nested(rows):
    first, second = rows[:30], rows[30:]
    halves = [[row for part in groups(half, (10, 20)) for row in (*part, total(part, ""))] for half in (first, second)]
    return [*halves[0], total(first, "East"), *halves[1], total(second, "Rest"), total(rows, "All")]


FORMS = {
    "total": lambda rows: [*rows, total(rows)],
    "total without a label": lambda rows: [*rows, total(rows, "")],
    "total under a usual label": lambda rows: [*rows, total(rows, "North")],
    "total of one column": lambda rows: [*rows, ["", "", total(rows)[2]]],
    "total beside a rate": lambda rows: [*rows, ["All", 77.7, total(rows)[2]]],
    "rounded total": lambda rows: [*rows, [*total(rows)[:2], round(total(rows)[2])]],
    "total on top": lambda rows: [total(rows), *rows],
    "average": lambda rows: [*rows, mean(rows)],
    "average and total": lambda rows: [*rows, mean(rows), total(rows)],
    "total, average and footnotes": lambda rows: [*rows, total(rows), mean(rows), [], ["Source: us", " 2020"], ["* a"]],
    "subtotals": lambda rows: [row for n, part in enumerate(groups(rows)) for row in (*part, total(part, f"Sum {n}"))],
    "subtotals of one label": lambda rows: [row for part in groups(rows) for row in (*part, total(part, "Razem"))],
    "subtotals above their rows": lambda rows: [row for part in groups(rows) for row in (total(part, ""), *part)],
    "averages of groups": lambda rows: [row for part in groups(rows, (20, 25, 15)) for row in (*part, mean(part, ""))],
    "nested subtotals": nested,
    "two exports": lambda rows: [*rows[:35], total(rows[:35]), HEADER, *rows[35:], total(rows[35:])],
    "units under the header": lambda rows: [["", "m²", "EUR"], *rows],
    "a second header": lambda rows: [["Response", "Open-Ended Response", "Open-Ended Response"], *rows],
    "a section's title": lambda rows: [*rows[:20], ["Flats with a garden"], *rows[20:]],
    "a padded footnote": lambda rows: [*rows, ["Rents are monthly", "", ""]],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_only_the_data_is_left_and_the_rest_is_counted(read, form, seed):
    rows = flats(seed=seed)
    found, notes = read(FORMS[form](rows))
    assert found == texts(rows)
    assert notes and all(note.text.startswith("Skipped") for note in notes)


LOOK_ALIKES = {
    "a brand named Total": lambda rows: [*rows, ["Total", 80, 910.5]],
    "one large row": lambda rows: [*rows, ["Palace", 9000, 250000.0]],
    "a row that is the sum of the two before it": lambda rows: [*rows[:2], total(rows[:2], "North"), *rows[2:]],
    "copies": lambda rows: [row for row in rows for _ in range(2)],
    "a rare region without numbers": lambda rows: [*rows[:30], ["Isles", "", ""], *rows[30:]],
    "doubling": lambda rows: [["North", 2 ** max(0, n - 1), row[2]] for n, row in enumerate(rows[:30])],
}


@pytest.mark.parametrize("form", LOOK_ALIKES)
def test_look_alikes_are_data(read, form):
    rows = LOOK_ALIKES[form](flats())
    assert read(rows) == (texts(rows), [])


@pytest.mark.parametrize("seed", range(40))
def test_small_whole_numbers_that_often_add_up_are_data(read, seed):
    chance = random.Random(seed)
    low, high = chance.choice([(0, 1), (0, 3), (1, 9), (-5, 5), (-500, 500)])
    rows = [
        [f"r{int(chance.expovariate(0.3))}", chance.randint(low, high), chance.randint(low, high)] for _ in range(80)
    ]
    assert read(rows) == (texts(rows), [])


def test_the_note_gives_the_place_and_the_option_and_keeps_its_sample_apart(read):
    rows = flats()
    _, (note,) = read([*rows, total(rows, "Anna's sum")])
    assert note.text == "Skipped 1 row of totals or averages, at line 62. If that is data, use --keep-rows."
    assert "Anna" in note.sample


def test_with_keep_rows_only_a_repeated_header_is_skipped(read):
    rows = flats()
    assert read([*rows, HEADER, total(rows)], keep_rows=True)[0] == texts([*rows, total(rows)])


def test_a_row_that_is_cut_short_is_no_footnote(read):
    with pytest.raises(InvalidInputError, match="line 62: The row has 2 fields"):
        read([*flats(), ["North", 70]])
