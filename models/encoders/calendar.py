"""The parts of a date that patterns follow."""

from datetime import date, timedelta
from functools import cache
from itertools import combinations

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.columns.dates import DAY
from rowcast.models.device import Array, Device

PARTS = ("weekday", "month", "day", "day of year", "hour")
_CYCLE_DAYS = 28 * 365 + 7  # From 1901 to 2099, the calendar repeats every 28 years.
_COMPARED_DATES = 4


class Calendar:
    """Gives the PARTS of each date, part by part, and then the days between each two of the first few dates."""

    def __init__(self, count: int, device: Device) -> None:
        self._xp = device.xp
        self._days = device.put(_days_of_cycle())
        earlier, later = date_pairs(count)
        self._earlier = device.put(earlier)
        self._later = device.put(later)

    def __call__(self, seconds: Array) -> list[Array]:
        """From (dates, rows) without blanks to some arrays of (numbers, rows)."""
        xp = self._xp
        days = seconds / DAY
        whole_days = xp.floor(days)
        of_day = self._days[:, xp.astype(whole_days, xp.int64) % _CYCLE_DAYS]  # (parts, dates, rows)
        hours = xp.floor((seconds - whole_days * DAY) / 3600)
        parts = [of_day.reshape(of_day.shape[0] * seconds.shape[0], seconds.shape[1]), hours]
        if self._later.shape[0]:
            parts.append(days[self._later] - days[self._earlier])
        return parts


def date_pairs(count: int) -> tuple[Integers, Integers]:
    pairs = np.array(list(combinations(range(min(count, _COMPARED_DATES)), 2)), np.int64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


@cache
def _days_of_cycle() -> Floats:
    days = [date(1970, 1, 1) + timedelta(number) for number in range(_CYCLE_DAYS)]
    return np.array(
        [(day.isoweekday(), day.month, day.day, day.timetuple().tm_yday) for day in days], np.float64
    ).T.copy()
