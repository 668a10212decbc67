"""What a heading suggests. It only ever breaks a tie that the cells have left."""

import re

from rowcast.models.columns.names import snake_case

_IDENTIFIER = re.compile(r"(.*_)?(id|uuid|guid)|id_.*")
_COUNTER = re.compile(r"(.*_)?(index|idx|key|no|nr|num|number|code)|row(names)?")
_CODE = re.compile(r"(.*_)?(zip|zipcode|postcode|postal|plz|code|type|class|category|group|key|no|nr|sku)(_.*)?")
_PANDAS_INDEX = re.compile(r"(unnamed|index_level)_\d+")
_MOMENT = re.compile(r"(.*_)?(date|datetime|timestamp|time|at|ts|epoch)|date_.*")
_DAY = re.compile(r"(.*_)?(?<!to_)date|date_.*")


def names_an_identifier(heading: str) -> bool:
    return _IDENTIFIER.fullmatch(snake_case(heading)) is not None


def names_a_counter(heading: str) -> bool:
    return _COUNTER.fullmatch(snake_case(heading)) is not None


def names_a_code(heading: str) -> bool:
    return names_an_identifier(heading) or _CODE.fullmatch(snake_case(heading)) is not None


def names_pandas_index(heading: str) -> bool:
    return _PANDAS_INDEX.fullmatch(snake_case(heading)) is not None


def names_a_moment(heading: str) -> bool:
    return _MOMENT.fullmatch(snake_case(heading)) is not None


def names_a_day(heading: str) -> bool:
    """`Order date` does, and `Spend to date` does not."""
    return _DAY.fullmatch(snake_case(heading)) is not None
