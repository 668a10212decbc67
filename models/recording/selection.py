"""Which of a record's rows are meant: `--since`, `--until` and `--where`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from rowcast.models.columns.names import fold, suggestion
from rowcast.models.errors import RefusedError
from rowcast.models.recording.columns import REQUEST_ID, TIME
from rowcast.models.tables.cells import as_keys

Moment = str | date

_AGO = re.compile(r"([0-9]{1,5})([mhd])")
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1)}
_PAGE_IDS = "page-"


@dataclass(frozen=True)
class Selection:
    """Rows from `since` and before `until` that have all the values of `where`, by column.

    Attributes:
        traffic_only: Rows that someone tried on the home page are left out.
    """

    since: datetime | None = None
    until: datetime | None = None
    where: tuple[tuple[str, str], ...] = ()
    traffic_only: bool = False

    @property
    def has_period(self) -> bool:
        return bool(self.since or self.until)

    def may_have(self, day: date) -> bool:
        is_too_early = self.since is not None and day < self.since.date()
        is_too_late = self.until is not None and day > self.until.date()
        return not (is_too_early or is_too_late)

    def chosen(self, frame: pl.DataFrame) -> pl.Series:
        times = frame[TIME]
        chosen = times.is_not_null()
        if self.since:
            chosen &= times >= self.since
        if self.until:
            chosen &= times < self.until
        if self.traffic_only:
            chosen &= ~frame[REQUEST_ID].str.starts_with(_PAGE_IDS)
        for name, value in self.where:
            has_value = times.is_null()
            for column in spellings_of(name, frame.columns):
                has_value |= _equals(frame[column], value).fill_null(False)
            chosen &= has_value
        return chosen


def select(since: Moment | None, until: Moment | None, where: Iterable[str] = ()) -> Selection:
    """From the options as a user gives them. A day that is given as `until` is included."""
    selection = Selection(_moment(since, "--since"), _moment(until, "--until"), tuple(map(_condition, where)))
    if selection.since and selection.until and selection.since >= selection.until:
        raise RefusedError("--since must be before --until.")
    return selection


def spellings_of(name: str, columns: Sequence[str]) -> list[str]:
    """Callers choose how a kept column is spelt, so one column may be in the record under several names."""
    return [column for column in columns if column == name or (fold(name) and fold(column) == fold(name))]


def require_column(name: str, columns: Sequence[str], option: str) -> None:
    if not spellings_of(name, columns):
        raise RefusedError(
            f"{option}: the record has no column {name!r}.{suggestion(name, columns)} "
            f"Besides the features, it holds only the inputs that callers name with keep=."
        )


def _equals(cells: pl.Series, value: str) -> pl.Series:
    wanted = pl.Series([value])
    if cells.dtype.is_numeric():
        return cells == wanted.str.strip_chars().cast(pl.Float64, strict=False)
    return as_keys(cells).eq_missing(as_keys(wanted))


def _condition(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        # An empty value is likely to be a shell's variable that was never set, and must not choose rows to erase.
        raise RefusedError(f"--where {text!r} must be a column and a value, as in --where id=17.")
    return name.strip(), value


def _moment(given: Moment | None, option: str) -> datetime | None:
    if given is None:
        return None
    text = given.isoformat() if isinstance(given, date) else given.strip()
    if ago := _AGO.fullmatch(text):
        return datetime.now(UTC) - int(ago[1]) * _UNITS[ago[2]]
    try:
        moment = datetime.fromisoformat(text)
        is_whole_day = len(text) <= len("2024-01-31")
        if is_whole_day and option == "--until":
            moment += timedelta(days=1)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise RefusedError(
            f"{option} {text!r} must be a day or a time in ISO 8601, such as 2024-01-31 or 2024-01-31T14:30+01:00, "
            "or a time ago, such as 30m, 12h or 7d."
        ) from None
