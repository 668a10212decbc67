import datetime
import subprocess

import pytest
import xlsxwriter

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.files import read_whole
from rowcast.models.tables.matrix import MatrixReader
from tests.processes import ROWCAST

COLUMNS = [Column(name="area", optional=True), Column(name="code", optional=True)]
MATCHER = Matcher(COLUMNS)


def add_table(book, name, *rows):
    sheet = book.add_worksheet(name)
    for number, row in enumerate([["Area", "Code"], *rows]):
        sheet.write_row(number, 0, row)
    return sheet


def test_a_workbook_is_read_from_the_sheet_and_row_that_hold_the_names(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("About").write_row(0, 0, ["Made", "by", "the", "office", "today"])
        sheet = book.add_worksheet("Flats")
        sheet.write(0, 0, "Flats by area")
        sheet.write_row(2, 0, ["Area", "Code", "Seen"])
        sheet.write_row(3, 0, [70.5, "007", datetime.date(2024, 1, 31), None, "a remark in the margin"])
        sheet.write_row(5, 0, [8, 7])
    table = read_whole(path, MATCHER)
    assert table.header == ["Area", "Code", "Seen"]
    assert [list(cells) for cells in table.columns] == [["70.5", "8"], ["007", "7"], ["2024-01-31", ""]]
    assert table.place(1) == "row 6"


def test_a_table_away_from_the_corner_keeps_its_row_numbers(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("C4", ["Area", "Code"])
        sheet.write_row("C5", [1, 2])
    table = read_whole(path, MATCHER)
    assert ([list(cells) for cells in table.find(MATCHER)], table.place(0)) == ([["1"], ["2"]], "row 5")


def test_a_hidden_sheet_is_never_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Last year", [1, 1]).hide()
        add_table(book, "This year", [2, 2]).activate()
    assert list(read_whole(path, MATCHER).columns[0]) == ["2"]


def test_two_sheets_that_match_alike_are_refused_by_name(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Jan", [1, 1])
        add_table(book, "Feb", [2, 2])
    with pytest.raises(InvalidInputError, match="'Jan' and 'Feb' both hold"):
        read_whole(path, MATCHER)


def test_a_failed_formula_is_refused_as_in_csv_and_only_not_available_is_a_blank(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = add_table(book, "Flats", [1, 1], [2, 2], [3, 3])
        for row, error in enumerate(["#DIV/0!", "#N/A", "#REF!"], 1):
            sheet.write_formula(row, 0, "=X1", None, error)
    problems = MatrixReader(MATCHER, Checks(COLUMNS)).read(read_whole(path, MATCHER)).problems
    assert [(problem.place, problem.cell) for problem in problems] == [("row 2", "#DIV/0!"), ("row 4", "#REF!")]


def test_a_stray_cell_that_makes_a_sheet_vast_is_named_as_the_cause(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Flats", [1, 1]).write("XFD1048576", "x")
    with pytest.raises(InvalidInputError, match=r"'Flats' cannot be read.*stray cell"):
        read_whole(path, MATCHER)


def test_a_cell_that_calamine_panics_on_is_no_traceback(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Flats", [1, 1]).write("A2", -1e20, book.add_format({"num_format": "[h]:mm:ss"}))
    with pytest.raises(InvalidInputError, match=r"book\.xlsx cannot be read as a table"):
        read_whole(path, MATCHER)


def test_a_stray_cell_is_found_before_it_costs_memory(store, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Flats", [1, 1]).write("ZZ100000", "x")
    capped = ("sh", "-c", 'ulimit -d 1000000 && exec "$@"', "sh", ROWCAST, "predict", "rent", path, "--store", store)
    done = subprocess.run(capped, capture_output=True, text=True)
    assert done.returncode == 1 and "reaches as far as ZZ100000. Delete any stray cell" in done.stderr


def test_far_cells_that_are_only_formatted_or_hidden_do_no_harm(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Flats", [1, 1]).write_blank("ZZ100000", None, book.add_format({"bold": True}))
        hidden = add_table(book, "Old", [2, 2])
        hidden.write("ZZ100000", "x")
        hidden.hide()
    assert list(read_whole(path, MATCHER).columns[0]) == ["1"]


def cells_of(table):
    return [list(row) for row in zip(*table.columns, strict=True)]


def test_a_merged_value_covers_its_rows_and_no_others(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C1:D2", "A title")
        sheet.write_row("C3", ["Code", "Area"])
        sheet.merge_range("C4:C7", "North")
        sheet.write_column("D4", [1, 2, None, 3, 4])
    assert cells_of(read_whole(path, MATCHER)) == [["North", "1"], ["North", "2"], ["North", "3"], ["", "4"]]


def test_the_data_is_read_and_named_beside_a_summary_with_more_headings(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        add_table(book, "Summary", [9, 9]).write_row("C1", ["Mean", "Count"])
        add_table(book, "Listings", *[[1, 2]] * 10)
    table = read_whole(path, MATCHER)
    assert len(table) == 10 and "'Listings'" in table.reading.notes()[0].text


@pytest.mark.parametrize(("stored", "refused"), [((0, 0), 2), (("", 5), 1), ((0, 5), 0)])
def test_a_formula_with_no_stored_value_is_named(tmp_path, stored, refused):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = add_table(book, "Flats", [1, 1], [2, 2])
        for row, value in enumerate(stored, 1):
            sheet.write_formula(row, 1, "=A2*5", None, value)
    problems = list(MatrixReader(MATCHER, Checks(COLUMNS)).read(read_whole(path, MATCHER)).problems)
    assert [problem.place for problem in problems] == ["row 2", "row 3"][:refused]
    assert all("formula with no stored value" in problem.message for problem in problems)
