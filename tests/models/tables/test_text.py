"""Delimited text: messy files read as clean ones do, and ambiguous ones say where."""

import csv
import io
import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables import text
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.text import read_text

COLUMNS = [
    Column(name="floor_area"),
    Column(name="town", kind="category", categories=("Köln", "Aix, Provence")),
    Column(name="age", optional=True),
]
MATCHER = Matcher(COLUMNS)
HEADER = ["floor_area", "town", "age"]
ROWS = [["70.5", "Köln", "3"], ["-1234.25", "Aix, Provence", ""], ["8", "Köln", "0.125"]]
MATRIX = [[70.5, 0, 3], [-1234.25, 1, np.nan], [8, 0, 0.125]]

short_and_long = pytest.mark.parametrize("copies", [1, 40], ids=["csv module", "polars"])


def read(data, encoding=None):
    reader, blocks = MatrixReader(MATCHER, Checks(COLUMNS)), []
    for table in read_text(
        io.BytesIO(data.encode() if isinstance(data, str) else data), MATCHER, FileOptions(encoding)
    ):
        decoded = reader.read(table)
        if not decoded.good.all():
            raise InvalidInputError(decoded.problems)
        blocks.append(decoded.x)
    return np.concatenate(blocks)


def save(rows, header=HEADER, lineterminator="\n", **dialect):
    stream = io.StringIO()
    csv.writer(stream, lineterminator=lineterminator, **dialect).writerows([header, *rows])
    return stream.getvalue()


def respelt(rows, spell):
    return [[spell(float(area)), town, age and spell(float(age))] for area, town, age in rows]


def with_commas(rows):
    return respelt(rows, lambda number: str(number).replace(".", ","))


FORMS = {
    "clean": save,
    "semicolons": lambda rows: save(rows, delimiter=";"),
    "tabs": lambda rows: save(rows, delimiter="\t"),
    "bars": lambda rows: save(rows, delimiter="|"),
    "decimal commas": lambda rows: save(with_commas(rows), delimiter=";"),
    "decimal commas and tabs": lambda rows: save(with_commas(rows), delimiter="\t"),
    "quoted decimal commas": lambda rows: save(with_commas(rows)),
    "grouped thousands": lambda rows: save(respelt(rows, "{:,}".format)),
    "thousands points": lambda rows: save(
        respelt(rows, lambda number: f"{number:_}".replace(".", ",").replace("_", ".")), delimiter=";"
    ),
    "currency": lambda rows: save(respelt(rows, "{} €".format)),
    "exponents": lambda rows: save(respelt(rows, "{:E}".format)),
    "typographic minus": lambda rows: save(rows).replace("-", "\u2212"),
    "byte-order mark": lambda rows: save(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: save(rows, delimiter="\t").encode("utf-16"),
    "utf-16 big-endian": lambda rows: ("\ufeff" + save(rows)).encode("utf-16-be"),
    "windows-1252": lambda rows: save(rows).encode("cp1252"),
    "crlf": lambda rows: save(rows, lineterminator="\r\n"),
    "cr": lambda rows: save(rows, lineterminator="\r"),
    "no last line end": lambda rows: save(rows).rstrip("\n"),
    "empty rows": lambda rows: save([[], *rows[:1], ["  "], ["", "", ""], *rows[1:], [], []]),
    "every other row empty": lambda rows: save(rows, lineterminator="\r\r\n"),
    "title": lambda rows: 'Flats; by "town, age\n\nExported,2024-01-31,by,the,office\n' + save(rows),
    "sep line": lambda rows: "sep=;\n" + save(rows, delimiter=";"),
    "header case and spaces": lambda rows: save(rows, [" Floor Area ", "TOWN ", " Age"]),
    "wrapped heading": lambda rows: save(rows, ["Floor\narea", "town", "age"]),
    "column order": lambda rows: save([row[::-1] for row in rows], HEADER[::-1]),
    "unnamed index column": lambda rows: save([[i, *row] for i, row in enumerate(rows)], ["", *HEADER]),
    "notes over two lines": lambda rows: save([[*row, 'a "b"\nc'] for row in rows], [*HEADER, "notes"]),
    "a long note": lambda rows: save([[*r, "x\n" * 70_000 * (not i)] for i, r in enumerate(rows)], [*HEADER, "notes"]),
    "quoted numbers": lambda rows: save(rows, quoting=csv.QUOTE_ALL),
    "spaces after separators": lambda rows: save(rows, delimiter=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "spaces around values": lambda rows: save([[f" {cell} " for cell in row] for row in rows], delimiter=";"),
    "trailing separator": lambda rows: save([[*row, ""] for row in rows], [*HEADER, ""]),
    "trailing separator in rows only": lambda rows: save([[*row, ""] for row in rows]),
    "trailing separator in header only": lambda rows: save(rows, [*HEADER, ""]),
}


@short_and_long
@pytest.mark.parametrize("form", FORMS)
def test_a_messy_file_reads_as_a_clean_one(form, copies):
    np.testing.assert_array_equal(read(FORMS[form](ROWS * copies)), MATRIX * copies)


@pytest.mark.parametrize(
    "form", ["clean", "quoted numbers", "trailing separator", "every other row empty", "decimal commas"]
)
def test_common_forms_do_not_fall_back_to_the_slow_reader(form):
    with patch.object(text, "from_rows", side_effect=AssertionError):
        assert len(read(FORMS[form](ROWS * 40))) == 120


def test_utf8_full_of_symbols_is_not_taken_for_windows_1252():
    rows = [[f"\u2212122.{i}", "Nord", "880.0"] for i in range(10, 99)]
    assert read(save(rows))[:, 0].tolist() == [float(f"-122.{i}") for i in range(10, 99)]


def test_another_encoding_is_read_when_named():
    data = "floor_area,town,age\n1,Москва,2\n".encode("cp1251")
    assert next(read_text(io.BytesIO(data), MATCHER, FileOptions("cp1251"))).columns[1].to_list() == ["Москва"]
    with pytest.raises(InvalidInputError, match="not a table of text in utf-8"):
        read(data, "utf-8")
    with pytest.raises(InvalidInputError, match="encoding is unknown"):
        read(data, "klingon")


@short_and_long
@pytest.mark.parametrize(
    ("row", "said"),
    [
        ('"1,23,4",Köln,3', ", column 'floor_area': .* its commas or points"),
        ("about 70,Köln,3", ", column 'floor_area': Must be a number"),
        ("70,Köln,#DIV/0!", ", column 'age': Must be a number"),
        (",Köln,3", ", column 'floor_area': Must be a number, and cannot be blank"),
        *((f"{cell},Köln,3", ", column 'floor_area': Must be") for cell in ("nan", "inf", "1e16", "true", "1_0", "5%")),
        ("70,Köln", ": The row has 2 fields, but the header has 3"),
        ("70,5,Köln,3", ": The row has 4 fields, but the header has 3"),
        ('70,"Köln,3', ": Cannot be read .* quote"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, said, copies):
    clean = save([["70.5", "Köln", "3"]] * 3 * copies)
    with pytest.raises(InvalidInputError) as caught:
        read(f"A title\n{clean}\n{row}\n1,Köln,2\n")
    assert len(caught.value.problems) == 1
    assert re.match(f"line {3 * copies + 4}{said}", str(caught.value))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("", "empty"),
        ("\n , \n", "empty"),
        ("70.5,Köln,3\n", "line 1: There is no header row that names floor_area, town, age"),
        ("70,5;1;3\n", "line 1: There is no header row"),
        ("Title\nfloor_area,town,age,town\n", "column 'town': Columns 2 and 4 have the same name, 'town'"),
        ("Floor Area,FLOOR-AREA,town,age\n", "Both 'Floor Area' and 'FLOOR-AREA' match"),
        ("flor_area,town,age\n", "header, column 'floor_area': Required, but missing. Is 'flor_area' meant"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table of text"),
    ],
)
def test_a_bad_header_is_explained(data, said):
    with pytest.raises(InvalidInputError, match=said):
        read(data)


@pytest.mark.parametrize(
    ("separator", "cell", "others", "value"),
    [
        (",", "1.234", ["5"], 1.234),
        (";", "1.234", ["5.5"], 1.234),
        (";", "1,234", ["5,5"], 1.234),
        ("\t", "1,234", ["5,5"], 1.234),
        (";", "1.234", ["5"], None),
        (";", "1,234", ["5"], None),
        (";", "1.234", ["5,5"], 1234),
        ("\t", "1.234", ["5,5"], 1234),
        (",", "1,234", ["5.5"], 1234),
        ("\t", "5.000", ["900", "2.330"], 5000),
        ("\t", "1.018", ["900", "345"], 1018),
        ("\t", "5.000", ["12", "2.330"], 5),
        (",", "1,234", ["5"], None),
        (";", "1.234", ["5,5", "5.5"], None),
    ],
)
def test_three_digits_after_a_mark_mean_what_the_file_shows(separator, cell, others, value):
    data = save([[number, "Köln", ""] for number in (cell, *others)], delimiter=separator)
    if value:
        assert read(data)[0, 0] == value
    else:
        with pytest.raises(InvalidInputError, match=r"line 2, column 'floor_area': .* ambiguous"):
            read(data)


def test_the_decimal_mark_is_remembered_from_block_to_block():
    data = save([["5,5", "Köln", ""]] + [["1,234", "Köln", ""]] * 200, delimiter=";")
    with patch.object(text, "BLOCK_CHARACTERS", 50):
        assert read(data)[:, 0].tolist() == [5.5] + [1.234] * 200


def rows_of(data, few_rows, block=10**6):
    """Each row's line, cells and raggedness; or the error."""
    with patch.multiple(text, FEW_ROWS=few_rows, BLOCK_CHARACTERS=block, HEADER_SEARCH_LINES=1):
        try:
            return [
                (table.place(row), [cells[row] for cells in table.columns], table.ragged.get(row))
                for table in read_text(io.BytesIO(data.encode()), MATCHER, FileOptions("utf-8"))
                for row in range(len(table))
            ]
        except InvalidInputError as error:
            return str(error)


PLAIN = ["", "", "1", "2.5", "é", " ", " a", "b ", "#", "\ufeff", '"q"', '""', '"a,b"', '"a""b"', '" "']
ODD = ['"', 'a"b', '"a"b', ' "a,b"', '"a" ', '"a\nb"', ",", "\r", "\0", "\\"]
LINES = st.one_of(
    *[st.lists(st.sampled_from(PLAIN), min_size=3, max_size=3)] * 4, st.lists(st.sampled_from(PLAIN + ODD), max_size=5)
).map(",".join)


@settings(max_examples=200)
@given(st.lists(LINES, max_size=6).map("\n".join), st.sampled_from(",;\t|"), st.integers(1, 30))
@example('1,"a,b"\n1,2,', ",", 30)
@example("1,2,3,\n1,2\n1,2,3,4", ",", 30)
def test_neither_the_reader_nor_block_boundaries_change_what_is_read(body, separator, block):
    data = f"floor_area,town,age\n{body}".replace(",", separator)
    by_csv_module = rows_of(data, few_rows=10**6)
    assert rows_of(data, few_rows=0) == by_csv_module
    assert rows_of(data, few_rows=0, block=block) == by_csv_module


def test_a_line_of_millions_of_fields_is_refused_before_it_is_split():
    body = io.BytesIO(b"a,b\n1,2\n" + b"ab," * 3_000_000)
    with pytest.raises(InvalidInputError, match="line 3: A row may have at most"):
        list(read_text(body, Matcher([Column(name="a"), Column(name="b")])))


def test_one_cell_beside_whole_numbers_does_not_outweigh_another_columns_decimals():
    assert read("floor_area\ttown\tage\n1.125\tKöln\t0.5\n900\tKöln\t2\n")[0, 0] == 1.125
