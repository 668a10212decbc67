"""What a record's columns are called. A column's name alone tells whether it is an input."""

import re

from rowcast.models.columns.column import Feature
from rowcast.models.model import Model

TIME = "time"
REQUEST_ID = "request_id"
ROW = "row"
VERSION = "version"
STRATEGY = "strategy"

_INPUT = "input_"
# Case is ignored, as it is by SQL. An input that already looks renamed is renamed again, so that this can be undone.
_OWN_NAME = re.compile(
    rf"({_INPUT})*("
    rf"{TIME}|{REQUEST_ID}|{ROW}|{VERSION}|{STRATEGY}"
    r"|out_of_range|imputed|rule|explanation_(base|class)|(predicted|probability|contribution)_.*"
    r")",
    re.IGNORECASE | re.DOTALL,
)


def input_column(name: str) -> str:
    """The column that holds a feature or a kept input."""
    return _INPUT + name if _OWN_NAME.fullmatch(name) else name


def input_name(column: str) -> str | None:
    """The input that a column holds, or None if it is bookkeeping or part of the answer."""
    if not _OWN_NAME.fullmatch(column):
        return column
    return column.removeprefix(_INPUT) if column.startswith(_INPUT) else None


def answer_columns(model: Model) -> dict[str, str]:
    """The columns of the answer's fields that are named after the target. The other fields keep their names."""
    target = model.target
    columns = {model.class_field: f"predicted_{(target.label or target).name}"}
    for ending in ("", "_low", "_high"):
        columns[model.target_field + ending] = f"predicted_{target.name}{ending}"
    return columns


def is_recorded_as_text(feature: Feature) -> bool:
    """A percentage is, because a bare 1.5 would not show later whether it had been sent as 150%."""
    return not feature.type.is_measure or feature.percent


def lost_in_entries(model: Model) -> tuple[int, ...]:
    """The features whose entries do not tell what was sent, so that a reader must pass their values on."""
    features = enumerate(model.features)
    return tuple(index for index, feature in features if is_recorded_as_text(feature) or feature.missing)
