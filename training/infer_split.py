"""Works out whether a table's rows follow each other in time, or belong together in groups."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Column
from rowcast.models.columns.dates import DAY
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.table import Table
from rowcast.training import headings
from rowcast.training.profile import Profile
from rowcast.training.split_columns import read_times

_FEWEST_TIMES = 5
_FEWEST_GROUPS = 10
_ROWS_PER_GROUP = (1.1, 15)  # With more, as a shop has, the same ones will come again and are worth learning.


@dataclass(frozen=True)
class TimeAxis:
    heading: str
    why: str | None  # What shows that it is one. Without that, it only may be.


def find_time(table: Table, dated: Sequence[str], features: Sequence[Column]) -> TimeAxis | None:
    """`dated` has the headings of the columns of dates."""
    candidates = {}
    for heading in dated:
        with suppress(InvalidInputError):  # A feature's faults are reported later, and those of the others never.
            times = read_times(table, heading, features)
            known = times[~np.isnan(times)]
            if _may_be_axis(known, len(table)) and not headings.names_a_birth(heading):
                candidates[heading] = known

    for heading, known in candidates.items():
        steps = np.diff(known)
        if (steps >= 0).all() or (steps <= 0).all():
            return TimeAxis(heading, "the rows are in its order")
    own = [heading for heading in candidates if headings.names_own_moment(heading)]
    if own and len(candidates) == 1:
        return TimeAxis(own[0], "it is named like each row's own date")
    possible = own or [heading for heading in candidates if not headings.names_a_start_or_end(heading)]
    return TimeAxis(possible[0], None) if possible else None


def _may_be_axis(known: Floats, rows: int) -> bool:
    are_times_of_day = bool(((known >= 0) & (known < DAY)).all())
    return 2 * len(known) > rows and len(np.unique(known)) >= _FEWEST_TIMES and not are_times_of_day


def find_group(profiles: Mapping[str, Profile]) -> str | None:
    """The heading of an identifier with few rows to each value. Of several, the one with the largest groups."""
    fewest, most = _ROWS_PER_GROUP
    groups = {
        heading: profile.distinct
        for heading, profile in profiles.items()
        if headings.names_an_individual(heading)
        and (profile.is_whole or profile.kind == "category")
        and profile.distinct >= _FEWEST_GROUPS
        and fewest <= profile.filled / profile.distinct <= most
    }
    return min(groups, key=groups.__getitem__, default=None)
