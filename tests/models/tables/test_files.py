import datetime
import gzip
from unittest.mock import patch

import polars as pl
import pytest
import xlsxwriter

from models.columns import Column
from models.errors import InvalidInputError
from models.names import Matcher
from models.tables import files
from models.tables.files import read_file
from models.tables.labelled import read_whole

MATCHER = Matcher([Column(name="area"), Column(name="code")])
FRAME = pl.DataFrame({"Area": [70.5, 8.0, None], "Code": ["007", "é", "NA"]})
WRITERS = [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream]


@pytest.mark.parametrize("write", WRITERS)
def test_typed_files_are_known_by_their_content_and_read_in_blocks(write, tmp_path):
    write(FRAME, path := tmp_path / "data [1].csv")
    with patch.object(files, "BLOCK_CELLS", 4):
        table = read_whole(path, MATCHER, None)
    assert dict(zip(table.header, map(list, table.columns), strict=True)) == FRAME.to_dict(as_series=False)
    assert table.place(2) == "row 3"


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_without_rows_still_has_its_header(write, tmp_path):
    write(FRAME.clear(), path := tmp_path / "data")
    assert [(table.header, len(table)) for table in read_file(path, MATCHER)] == [(["Area", "Code"], 0)]


@pytest.mark.parametrize("write", [*WRITERS, pl.DataFrame.write_excel])
def test_a_cut_off_file_is_named(write, tmp_path):
    write(FRAME, path := tmp_path / "data.bin")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InvalidInputError, match=r"data\.bin cannot be read as a table"):
        read_whole(path, MATCHER, None)


def test_a_workbook_is_read_from_the_sheet_and_row_that_hold_the_names(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("About").write_row(0, 0, ["Made", "by", "the", "office", "today"])
        sheet = book.add_worksheet("Flats")
        sheet.write(0, 0, "Flats by area")
        sheet.write_row(2, 0, ["Area", "Code", "Seen"])
        sheet.write_row(3, 0, [70.5, "007", datetime.date(2024, 1, 31), None, "a remark in the margin"])
        sheet.write_row(5, 0, [8, 7])
    table = read_whole(path, MATCHER, None)
    assert table.header == ["Area", "Code", "Seen"]
    assert [list(cells) for cells in table.columns] == [["70.5", "8"], ["007", "7"], ["2024-01-31", ""]]
    assert table.place(1) == "row 6"


@pytest.mark.parametrize(
    "content",
    [
        b"Dear all,\nwell, as promised, here it is.\nGoodbye\n",
        b'[{"area": 1, "code": 2}]',
        b'[\n    {\n"area": 1}]',
        b'{"area": 1, "code": 2}\n{"area": 3, "code": 4}',
        gzip.compress(b"area,code\n1,2\n", mtime=0),
        b"%PDF-1.7\n",
    ],
)
def test_other_files_are_not_tables(content, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(InvalidInputError, match=r"data\.csv is not a table.*Use CSV"):
        read_whole(path, MATCHER, None)
