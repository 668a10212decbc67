"""What a heading suggests. It only ever breaks a tie that the cells have left."""

import re

from rowcast.models.columns.names import snake_case

_IDENTIFIER = re.compile(r"(.*_)?(id|uuid|guid)|id_.*")
_COUNTER = re.compile(r"(.*_)?(index|idx|key|no|nr|num|number|code)|row(names)?")
_CODE = re.compile(r"(.*_)?(zip|zipcode|postcode|postal|plz|code|type|class|category|group|key|no|nr|sku)(_.*)?")
_PANDAS_INDEX = re.compile(r"(unnamed|index_level)_\d+")
_MOMENT = re.compile(r"(.*_)?(date|datetime|timestamp|time|at|ts|epoch)|date_.*")
_INDIVIDUAL = re.compile(
    r"(customer|client|user|account|member|patient|subject|participant|person|student|employee)_(no|nr|num|number|key|code)"
)
_OWN_MOMENT = re.compile(
    r"(date_of_|date_)?"
    r"((order|ordered|sales?|sold|transaction|invoice|purchase|booking|event|record|recorded|report|reported|observation"
    r"|visit|created|trade|pickup)(_|$))?"
    r"(date|datetime|date_time|timestamp|time_stamp|time|day|week|month|at|on|ts|ds|datum|fecha|data)?"
)
_BIRTH = re.compile(r"(.*_)?(born|birth|birthday|birthdate|dob)(_.*)?")
_START_OR_END = re.compile(r"(.*_)?(hired?|joined|join|since|founded|built|expiry|expires|expiration)(_.*)?")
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


def names_an_individual(heading: str) -> bool:
    """`Customer id` and `Patient no` do, and `Shop code` and `Week no` do not."""
    return names_an_identifier(heading) or _INDIVIDUAL.fullmatch(snake_case(heading)) is not None


def names_own_moment(heading: str) -> bool:
    """Whether it says when the row itself happened, as `Date` and `Order date` do."""
    name = snake_case(heading)
    return bool(name) and _OWN_MOMENT.fullmatch(name) is not None


def names_a_birth(heading: str) -> bool:
    return _BIRTH.fullmatch(snake_case(heading)) is not None


def names_a_start_or_end(heading: str) -> bool:
    """Whether it is a fact about the row's subject, as `Hired` and `Expires` are."""
    return _START_OR_END.fullmatch(snake_case(heading)) is not None
