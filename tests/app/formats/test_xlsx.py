import io
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from rowcast.models.errors import InvalidInputError, TooLargeError
from tests.app.formats.bodies import (
    CSV,
    JSON,
    PARQUET,
    as_csv,
    as_parquet,
    plan_for,
    post,
    problems_of,
    rows_of,
    sheet_rows,
)
from tests.samples import FLAT

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET = "xl/worksheets/sheet1.xml"
HEADER = list(FLAT)
ROW = list(FLAT.values())


def workbook(*rows, change=lambda sheet: None):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        change(sheet)
    return stream.getvalue()


def with_member(body, name, change):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(body)) as source, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as copy:
        for member in source.namelist():
            copy.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return stream.getvalue()


def cells_of(response):
    assert (response.status_code, response.headers["content-type"]) == (200, XLSX), response.text
    return sheet_rows(response.content)


def test_a_workbook_is_answered_in_kind_and_its_kept_cells_keep_their_types(server):
    kept = {"id": 7, "code": "007", "sum": "=1+1", "day": date(2024, 2, 29), "at": datetime(2024, 1, 5, 14, 30)}
    row = [*ROW, *kept.values()]
    response = post(server, "rent?keep_all=true", workbook(["Flats"], [*HEADER, *kept], row, [], row), XLSX)
    header, first, second = cells_of(response)
    (expected,) = rows_of(post(server, "rent", as_csv([FLAT]), CSV, JSON))
    assert header == [*HEADER, *kept, *expected]
    assert first == second == [*row, *(pytest.approx(expected[name]) for name in header[9:12]), "", ""]
    assert response.headers["x-skipped-rows"] == "1"


def test_any_body_may_be_answered_as_a_workbook(server):
    assert len(cells_of(post(server, "grade", as_csv([FLAT] * 3), CSV, XLSX))) == 4
    (problem,) = problems_of(post(server, "rent?keep=a", as_csv([FLAT | {"a": "x" * 40_000}]), CSV, XLSX))
    assert "too long for a worksheet" in problem["msg"]


def test_a_fault_gives_the_row_of_the_sheet(server):
    (problem,) = problems_of(post(server, "rent", workbook(["Flats"], HEADER, ROW, ["big", *ROW[1:]]), XLSX))
    assert (problem["loc"], problem["line"]) == (["body", 1, "area"], 4)


@pytest.mark.parametrize(
    ("query", "sent", "advice"),
    [
        ("sheet=May", XLSX, "There is no sheet 'May'"),
        ("sheet=May", CSV, "for a workbook"),
        ("head=3", JSON, "for a table"),
        ("keep_all=true", JSON, "for a table"),
        ("head=0", XLSX, "number of rows"),
        ("keep_all=true&keep=age", XLSX, "not both"),
    ],
)
def test_a_parameter_that_does_not_fit_is_named(server, query, sent, advice):
    assert advice in problems_of(post(server, f"rent?{query}", workbook(HEADER, ROW), sent))[0]["msg"]


@pytest.mark.parametrize("sent", [CSV, PARQUET, XLSX])
def test_head_answers_the_first_rows_whatever_follows(server, sent):
    rows = [FLAT | {"area": area} for area in (30, 40, 1e20)]
    bodies = {CSV: as_csv(rows), PARQUET: as_parquet(rows), XLSX: workbook(HEADER, *(row.values() for row in rows))}
    answers = rows_of(post(server, "rent?head=2&keep=area", bodies[sent], sent, JSON))
    assert [float(answer["area"]) for answer in answers] == [30, 40]


def test_keep_all_loses_no_column_to_an_empty_or_repeated_heading(server):
    body = b",a,a,a_3,rent,area,2nd floor,district,age\n1,2,3,4,5,70,yes,Nord,20"
    (answer,) = rows_of(post(server, "rent?keep_all=true", body, CSV, JSON))
    assert list(answer.items())[:5] == list(
        zip(["column_1", "a_2", "a_3_3", "a_3", "input_rent"], "12345", strict=True)
    )


def long_text_in_every_row(sheet):
    sheet.write_column(1, 5, ["x" * 30_000] * 2000)


def long_text_over_every_row(sheet):
    sheet.merge_range(1, 5, 2000, 5, "x" * 30_000)


UNFOLDING = {
    "compressed": with_member(workbook(HEADER, ROW), SHEET, lambda xml: xml + b" " * 2**25),
    "a far cell": workbook(HEADER, ROW, change=lambda sheet: sheet.write(10**6, 16_000, 1)),
    "a far cell without an address": with_member(
        workbook(HEADER, ROW),
        SHEET,
        lambda xml: xml.replace(
            b"</sheetData>", b'<row r="900000">' + b"<c><v>1</v></c>" * 999 + b"</row></sheetData>"
        ),
    ),
    "a shared text": workbook(HEADER, ROW, change=long_text_in_every_row),
    "a merged text": workbook(HEADER, ROW, change=long_text_over_every_row),
}


@pytest.mark.parametrize("way", UNFOLDING)
def test_a_short_workbook_that_unfolds_past_the_limit_is_refused(server, way):
    response = post(server, "rent", UNFOLDING[way], XLSX)
    assert response.status_code == 413 and "ROWCAST_MAX_BODY_BYTES" in response.text


@pytest.mark.parametrize(
    "body", [b"", b"a,b\n1,2", b"\xd0\xcf\x11\xe0" * 200, workbook(HEADER, ROW)[:-40]], ids=range(4)
)
def test_what_is_no_workbook_is_named(server, body):
    assert "not a whole xlsx workbook" in problems_of(post(server, "rent", body, XLSX))[0]["msg"]


def test_damage_is_refused_or_read_but_never_a_crash(store):
    read = plan_for(store, "rent", XLSX).reader.read
    whole = workbook(HEADER, ROW, ROW, change=lambda sheet: sheet.merge_range(1, 5, 2, 5, "x"))
    members = st.sampled_from([SHEET, SHEET, "xl/workbook.xml", "xl/sharedStrings.xml", "xl/_rels/workbook.xml.rels"])

    @settings(max_examples=150)
    @given(members, st.floats(0, 1), st.sampled_from([b"", b"9", b"-", b"99999999999", b"Z", b" "]), st.integers(0, 3))
    def check(member, where, put, lost):
        def damaged(xml):
            at = int(where * len(xml))
            return xml[:at] + put + xml[at + lost :]

        try:
            assert read(with_member(whole, member, damaged)).count <= 3
        except (InvalidInputError, TooLargeError) as error:
            assert str(error)

    check()
