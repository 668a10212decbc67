import io
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.app.formats.bodies import sheet_rows
from tests.app.page.shop import MARKUP, SIZE, opened, sales

ROWS = sales(30).drop("<b>price</b>", "sold").with_row_index("Id")


def as_xlsx(*sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, frame in sheets:
            frame.write_excel(book, name)
    return stream.getvalue()


def as_parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


def read_xlsx(content):
    header, *rows = sheet_rows(content)
    return pl.DataFrame(rows, header, orient="row")


FORMATS = {
    "csv": (lambda frame: frame.write_csv().encode(), pl.read_csv),
    "parquet": (as_parquet, pl.read_parquet),
    "xlsx": (lambda frame: as_xlsx(("Sales", frame)), read_xlsx),
}


def choose(page, name, content):
    panel = page.get_by_role("region", name="File")
    panel.get_by_label("choose one").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    return panel


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the result").click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_comes_back_in_kind_with_its_columns_and_the_answers(page, shop_server, suffix):
    write, read = FORMATS[suffix]
    answers = shop_server.http.post("/predict/price", content=ROWS.write_json()).json()["predictions"]
    expected = [answer["<b>price</b>"] for answer in answers]
    opened(page, shop_server, "price")
    panel = choose(page, f"may.{suffix}", write(ROWS))
    name, content = downloaded(page)
    scored = read(content)
    assert (name, scored.columns[:9]) == (f"may-scored.{suffix}", ROWS.columns)
    assert scored["<b>price</b>"].to_list() == pytest.approx(expected)
    assert scored[SIZE].equals(ROWS[SIZE]) and scored["town"].equals(ROWS["town"])
    expect(panel.locator("tbody td:first-child")).to_have_text([f"${price:,.0f}" for price in expected[:8]])
    expect(panel).to_contain_text(MARKUP)
    assert panel.locator("img").count() == 0


def test_a_dropped_file_shows_its_progress(page, shop_server):
    opened(page, shop_server, "price")
    held = []
    page.route(lambda url: "keep_all" in url and "head" not in url, lambda route: held.append(route))
    drop = "text => { const drop = new DataTransfer(); drop.items.add(new File([text], 'many.csv')); return drop }"
    dropped = page.evaluate_handle(drop, pl.concat([ROWS] * 500).write_csv())
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("status").filter(has=page.get_by_role("progressbar"))).to_contain_text("Scoring many.csv")
    expect(page.locator(".scored tbody tr")).to_have_count(8)
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    assert pl.read_csv(downloaded(page)[1]).height == 15_000


@pytest.mark.parametrize(("suffix", "place"), [("csv", "Line 22"), ("xlsx", "Row 22"), ("parquet", "Row 21")])
def test_a_fault_names_its_line_and_column(page, shop_server, suffix, place):
    write, _ = FORMATS[suffix]
    opened(page, shop_server, "price")
    panel = choose(page, "bad", write(ROWS.with_columns(ROWS["floor"].clone().scatter(20, 9))))
    expect(panel.get_by_role("listitem")).to_have_text([f"{place}, column floor: Must be 1 or 2 or 3."])
    assert panel.get_by_role("link").count() == 0
    choose(page, "short", write(ROWS.drop("town")))
    expect(panel.get_by_role("listitem")).to_contain_text(["olumn town: Required, but missing."])


def test_a_file_past_the_limit_is_refused_in_words(page, shop_server):
    opened(page, shop_server, "price")
    expect(choose(page, "huge.csv", b"1,2\n" * 2_000_000)).to_contain_text("at most 2,000,000 bytes")


def test_a_sheet_is_asked_for_where_two_would_do(page, shop_server):
    opened(page, shop_server, "price")
    panel = choose(page, "months.xlsx", as_xlsx(("May", ROWS[:20]), ("June", ROWS[20:])))
    expect(panel).to_contain_text("'May' and 'June'")
    panel.get_by_label("Sheet").fill("June")
    page.keyboard.press("Enter")
    assert read_xlsx(downloaded(page)[1])["Id"].to_list() == list(range(20, 30))
