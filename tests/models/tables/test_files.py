import gzip
from unittest.mock import patch

import polars as pl
import pytest

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables import files
from rowcast.models.tables.files import read_blocks, read_whole

MATCHER = Matcher([Column(name="area"), Column(name="code")])
FRAME = pl.DataFrame({"Area": [70.5, 8.0, None], "Code": ["007", "é", "NA"]})
WRITERS = [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream]


@pytest.mark.parametrize("write", WRITERS)
def test_typed_files_are_known_by_their_content_and_read_in_blocks(write, tmp_path):
    write(FRAME, path := tmp_path / "data [1].csv")
    with patch.object(files, "BLOCK_CELLS", 4):
        table = read_whole(path, MATCHER)
        assert list(map(len, read_blocks(path, MATCHER))) == [2, 1]
    assert dict(zip(table.header, map(list, table.columns), strict=True)) == FRAME.to_dict(as_series=False)
    assert table.place(2) == "row 3"


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_without_rows_still_has_its_header(write, tmp_path):
    write(FRAME.clear(), path := tmp_path / "data")
    assert [(table.header, len(table)) for table in read_blocks(path, MATCHER)] == [(["Area", "Code"], 0)]


@pytest.mark.parametrize("write", [*WRITERS, pl.DataFrame.write_excel])
def test_a_cut_off_file_is_named(write, tmp_path):
    write(FRAME, path := tmp_path / "data.bin")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InvalidInputError, match=r"data\.bin cannot be read as a table"):
        read_whole(path, MATCHER)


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
        read_whole(path, MATCHER)
