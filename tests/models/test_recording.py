"""Reading, merging and erasing a record."""

import os
import random
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rowcast
from rowcast.models.recording import folder as folder_module
from rowcast.models.recording.columns import input_column, input_name
from rowcast.models.recording.upkeep import tidy
from rowcast.models.store.store import Store
from tests.recorded import record
from tests.samples import FLAT


@pytest.fixture(scope="module")
def rent(store):
    return Store(store).load("rent")


@pytest.fixture
def days(tmp_path, rent, monkeypatch):
    """Ids 1 to 6, two a day."""
    monkeypatch.setattr("rowcast.workflows.records._SETTLE_SECONDS", 0)
    for index in range(6):
        time = f"2024-05-0{1 + index // 2}T{10 + index}:00"
        folder = record(tmp_path, rent, [FLAT | {"id": index + 1, "area": 50 + index}], time, keep=["id"])
    return folder


def ids(folder, **options):
    return "".join(rowcast.records("rent", folder.root, **options)["id"])


@given(st.lists(st.sampled_from(["input_", "time", "Row", "predicted_", "x", "_"]), min_size=1).map("".join))
def test_an_inputs_column_tells_its_name(name):
    assert input_name(input_column(name)) == name


def test_only_names_like_the_records_own_change():
    names = ["time", "Strategy", "input_voltage", "time_of_day", "predicted_rent"]
    expected = ["input_time", "input_Strategy", "input_voltage", "time_of_day", "input_predicted_rent"]
    assert list(map(input_column, names)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"since": "2024-05-02"}, "3456"),
        ({"until": date(2024, 5, 2)}, "1234"),
        ({"since": "2024-05-02T14:00+01:00", "until": datetime(2024, 5, 3, 15)}, "45"),
        ({"since": "7d"}, ""),
        ({"where": {"ID": 2.0}}, "2"),
        ({"where": ["area=52", "2nd floor=true"]}, "3"),
        ({"where": "area=many"}, ""),
    ],
)
def test_rows_are_chosen_by_time_and_value(days, options, expected):
    assert ids(days, **options) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"since": "01/02/2024"}, "ISO 8601"),
        ({"since": "2024-05-03", "until": "2024-05-01"}, "before --until"),
        ({"where": "id=", "delete": True}, "a column and a value"),
        ({"where": "idd=1"}, "Did you mean 'id'"),
        ({"delete": True}, "needs --where"),
    ],
)
def test_a_bad_choice_names_its_cause_and_erases_nothing(days, options, cause):
    with pytest.raises(rowcast.RowcastError, match=cause):
        ids(days, **options)
    assert ids(days) == "123456"


def test_a_wrong_name_or_a_damaged_file_is_named(days):
    with pytest.raises(rowcast.RowcastError, match="holds those of: rent"):
        rowcast.records("rnet", days.root)
    (file, _) = days.files(date(2024, 5, 2))
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(rowcast.RowcastError, match=f"{file.name} is damaged"):
        ids(days)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.drop("time"),
        lambda rows: rows.drop("row"),
        lambda rows: rows.with_columns(pl.col("time").dt.replace_time_zone(None)),
        lambda rows: rows.with_columns(pl.col("time").dt.cast_time_unit("ns")),
        lambda rows: rows.with_columns(id=pl.concat_list("id")),
    ],
)
def test_a_file_that_another_tool_has_changed_is_named_and_merged_with_none(days, change):
    file, other = days.files(date(2024, 5, 2))
    change(pl.read_parquet(file)).write_parquet(file)
    for work in (lambda: ids(days), lambda: tidy(days, None, date.min)):
        with pytest.raises(rowcast.RowcastError, match=f"{file.name} lacks the columns"):
            work()
    assert days.files(date(2024, 5, 2)) == [file, other]


@pytest.mark.parametrize("plan", [b"", b"[]", b"5", b"[1]", b"\xff", b'["FILE", "../../outside"]'])
def test_a_damaged_plan_of_a_merge_is_named_and_deletes_nothing(days, plan):
    file, _ = days.files(date(2024, 5, 2))
    (days.root / "outside").touch()
    file.with_name(".merge").write_bytes(plan.replace(b"FILE", file.name.encode()))
    with pytest.raises(rowcast.RowcastError, match="merge is damaged"):
        ids(days, where={"id": 3}, delete=True)
    assert (days.root / "outside").exists()


def test_names_that_only_look_like_days_and_times_are_passed_over(days):
    (days.path / "2024-02-31").mkdir()
    (days.path / "2024-05-01/999999999999-ab.parquet").touch()
    assert ids(days) == "123456"


def test_overlapping_files_are_read_in_the_order_of_time(tmp_path, rent, monkeypatch):
    monkeypatch.setattr("rowcast.models.recording.reading.BLOCK_CELLS", 40)
    chance = random.Random(0)
    seconds = chance.sample(range(200_000), 40)
    for index, second in enumerate(seconds):
        time = (datetime(2024, 5, 1) + timedelta(seconds=second)).isoformat()
        folder = record(tmp_path, rent, [FLAT] * 2, time, request_id=str(second))
        if index % 8 == 7:  # Each merged file then spans the day, and is too large to be merged again.
            tidy(folder, None, date.min)
            monkeypatch.setattr("rowcast.models.recording.upkeep._MERGED_BYTES", 600)
    found = rowcast.records("rent", tmp_path).select("request_id", "row").rows()
    assert found == [(str(second), row) for second in sorted(seconds) for row in (0, 1)]


def test_small_files_are_merged_unless_someone_is_reading(days):
    with days.reading(), pytest.raises(BlockingIOError):
        tidy(days, None, date.min)
    before = rowcast.records("rent", days.root)
    tidy(days, None, date(2024, 5, 2))
    assert [len(days.files(day)) for day in days.days()] == [2, 1, 1]
    assert rowcast.records("rent", days.root).equals(before)


@pytest.mark.parametrize("step", ["put", "_finish_merge"])
def test_a_killed_merge_neither_loses_nor_repeats_a_row(days, step, monkeypatch):
    real = getattr(folder_module, step)

    def dying(path, *content):
        if path.suffix == ".parquet" or (path / ".merge").exists():
            raise KeyboardInterrupt
        real(path, *content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder_module, step, dying)
        tidy(days, None, date.min)
    assert ids(days) == "123456"
    tidy(days, None, date.min)
    assert sorted(pl.read_parquet(days.path / "*/*.parquet")["id"]) == list("123456")


def test_an_erasure_leaves_no_trace_even_in_an_abandoned_draft(days):
    tidy(days, None, date.min)
    draft = days.path / "2024-05-01/.draft-0"
    draft.write_text("1")
    os.utime(draft, (0, 0))
    assert ids(days, where="id=1", delete=True) == "1"
    assert ids(days) == "23456" and not draft.exists()
