import csv
import io
import os
import zipfile

import polars as pl
import pytest
import python_calamine
from python_calamine import CalamineWorkbook

from rowcast.models.errors import RefusedError
from rowcast.models.tables.writing import table_file, write_csv

FRAME = pl.DataFrame({"code": ["007", "Süd, 中", "a\nb"], "price": [0.1, 2.5, -3.0]})


def read_xlsx(path):
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return pl.DataFrame(rows, schema=header, orient="row")


READERS = {
    "csv": lambda path: pl.read_csv(path),
    "TSV": lambda path: pl.read_csv(path, separator="\t"),
    "parquet": pl.read_parquet,
    "arrow": pl.read_ipc,
    "json": pl.read_json,
    "jsonl": pl.read_ndjson,
    "xlsx": read_xlsx,
}


def write(path, *frames):
    with table_file(path) as add:
        for frame in frames:
            add(frame)


@pytest.mark.parametrize("extension", READERS)
def test_blocks_become_one_file_in_their_order(extension, tmp_path):
    write(path := tmp_path / f"out.{extension}", FRAME.clear(), *[FRAME[:1], FRAME[1:]] * 6)
    assert READERS[extension](path).rows() == FRAME.rows() * 6
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_failure_leaves_the_old_file(extension, tmp_path):
    (path := tmp_path / f"out.{extension}").write_text("old")
    with pytest.raises(KeyboardInterrupt), table_file(path) as add:
        add(FRAME)
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    write(path, FRAME)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["out.docx", "out", "missing/out.csv", "folder.csv", "pipe.csv"])
def test_places_that_cannot_hold_a_table_are_refused(name, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(RefusedError, match=f"Cannot write .*{name}"):
        write(tmp_path / name, FRAME)


@pytest.mark.parametrize(
    ("cells", "written"),
    [
        (["=1+1", "+a", "-b", "@c", "\td", "\re", "safe"], ["'=1+1", "'+a", "'-b", "'@c", "'\td", "'\re", "safe"]),
        (["-1.5", "-1,5", "+2", "-1+2"], ["-1.5", "-1,5", "+2", "'-1+2"]),
        (["", None, "@a"], ["", "", "'@a"]),
        (["", None], ["", ""]),
        (["a=b", None], ["a=b", ""]),
    ],
)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text_in_csv(cells, written, dtype):
    write_csv(pl.DataFrame({"=name": pl.Series(cells, dtype=dtype), "n": 1}), stream := io.BytesIO())
    assert [row[0] for row in csv.reader(io.StringIO(stream.getvalue().decode()))] == ["'=name", *written]


def test_formulas_stay_text_in_xlsx(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "{=SUM(A1)}", "mailto:nobody"]})
    write(path := tmp_path / "out.xlsx", frame)
    assert read_xlsx(path).equals(frame)
    assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_a_text_too_long_for_xlsx_is_refused_rather_than_cut(tmp_path):
    with pytest.raises(RefusedError, match="too long"):
        write(tmp_path / "out.xlsx", pl.DataFrame({"note": ["x" * 40_000], "price": [1.0]}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Decimal(38, 0)])
def test_long_ids_keep_their_digits_in_xlsx(tmp_path, dtype):
    ids = [1234567890123456789, -1234567890123456, 999_999_999_999_999, 0]
    write(path := tmp_path / "out.xlsx", pl.DataFrame({"id": pl.Series(ids).cast(dtype)}))
    rows = python_calamine.CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [cell for (cell,) in rows[1:]] == [str(ids[0]), str(ids[1]), ids[2], 0]
