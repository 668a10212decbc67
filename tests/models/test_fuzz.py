"""The parsers that we wrote, on text made of the pieces that they look for."""

import contextlib
import random

import polars as pl
import pytest

import rowcast
from rowcast.app.http.negotiation import _favourite
from rowcast.models.arrays import MAX_MAGNITUDE
from rowcast.models.columns import dates
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.recording.selection import select
from rowcast.models.tables.header import read_header

PIECES = [*"0129 -+().,'/:%$€eTZ<=;\t\0٣²İ\ud800", "12", "31", "2024", "9999", "e999", "jan", "st", " at ", "pm", "kg"]
PIECES += ["23:59", "24:00", "1/1/2024", "USD", "q=", "text/csv", "*/*", "nan", "99999d", "W01"]
FORMS = ["", dates.DAY_FIRST, dates.MONTH_FIRST, dates.TIME_OF_DAY, *dates.COUNTED, "%Y%j"]
COLUMNS = [{}, {"unit": "kg"}, {"decimal": ","}, *({"kind": "date", "format": f} for f in FORMS)]


def texts():
    chance = random.Random(0)
    return ["".join(chance.choices(PIECES, k=chance.randint(1, 6))) for _ in range(3000)]


@pytest.mark.parametrize("settings", COLUMNS, ids=str)
def test_whatever_is_read_is_written_so_that_it_reads_the_same(settings):
    column_type = Column(name="x", **settings).type
    entries = [entry for entry in map(column_type.parse, texts()) if abs(entry) <= MAX_MAGNITUDE]
    assert entries
    assert [column_type.parse(column_type.value(entry)) for entry in entries] == pytest.approx(entries, abs=1e-3)


def test_headings_and_selections_are_taken_or_refused_in_words():
    expected = Matcher([Column(name="area")])
    for text in texts():
        assert read_header([text, "area"], expected, "header") == [text.strip(), "area"]
        with contextlib.suppress(rowcast.RowcastError):
            assert select(text, None).since.tzinfo


def test_any_accept_header_gives_a_format():
    assert {_favourite(text.encode(errors="replace"), "text/csv") for text in texts()} == {"text/csv"}


@pytest.mark.parametrize("cell", ["1/1/2024 1:00" + " " * 50_000 + "!", "-" * 90_000 + "1,5!"], ids=["date", "number"])
def test_a_long_cell_that_begins_like_a_value_does_not_hang_training(cell, workplace):
    table = pl.DataFrame({"note": [cell, "plain", "other"] * 10, "size": [1.5, 2.5, 4.5, 7.5, 8.5] * 6})
    model = rowcast.train("notes", table.with_columns(cost=pl.col("size") ** 2), target="cost")
    assert model.predict({"note": cell, "size": 4.5})["cost"] > 0
