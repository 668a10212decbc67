"""Arrow and Parquet tables that polars cannot read as they are."""

import datetime

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.files import read_whole
from tests.app.formats.bodies import as_arrow

MATCHER = Matcher([Column(name="area")])
NOON = datetime.datetime(2024, 1, 5, 12, tzinfo=datetime.UTC)


@pytest.fixture(
    params=[
        pyarrow.parquet.write_table,
        pyarrow.feather.write_feather,
        lambda table, path: path.write_bytes(as_arrow(table)),
    ],
    ids=["parquet", "file", "stream"],
)
def read(request, tmp_path):
    def read(*columns):
        names, arrays = zip(*columns, strict=True)
        request.param(pa.Table.from_arrays(list(map(pa.array, arrays)), list(names)), path := tmp_path / "table")
        before = path.read_bytes()
        table = read_whole(path, MATCHER)
        assert path.read_bytes() == before
        return table

    return read


def test_a_heading_may_repeat_among_unused_columns(read):
    table = read(("n", [1]), ("pair", [{"n": 1}]), ("area", [70.5]), ("n", ["x"]), ("0", [2]), ("n", [True]))
    assert table.header == ["n", "pair", "area", "n", "0", "n"]
    assert [cells[0] for cells in table.columns] == [1, {"n": 1}, 70.5, "x", 2, True]
    assert table.find(MATCHER)[0].to_list() == [70.5]


def test_a_used_heading_may_not(read):
    with pytest.raises(InvalidInputError, match="Columns 1 and 2 have the same name, 'area'"):
        read(("area", [1]), ("area", [2])).find(MATCHER)


@pytest.mark.parametrize(
    ("zone", "clock"), [("+05:30", "17:30"), ("-03:30", "08:30"), ("Z", "12:00"), ("+01:00", "13:00")]
)
def test_any_time_zone_is_read_as_its_wall_clock(read, zone, clock, capfd):
    in_paris = pa.array([NOON], pa.timestamp("ms", "Europe/Paris"))
    table = read(("area", [70.5]), ("seen", pa.array([NOON], pa.timestamp("us", zone))), ("paris", in_paris))
    assert [f"{cells[0]:%H:%M}" for cells in table.columns[1:]] == [clock, "13:00"]
    assert capfd.readouterr().err == ""
