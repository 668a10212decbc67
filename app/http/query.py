"""What a query string asks for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

from rowcast.models.columns.names import suggestion
from rowcast.models.columns.spellings import NUMBER, TRUTH
from rowcast.models.errors import InvalidInputError, Problem

_PARAMETERS = ("strategy", "version", "explain", "threshold", "keep", "keep_all", "head", "sheet")
_FLAGS = TRUTH | {"": 0.0, "0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class Query:
    strategy: str | None = None
    version: int | None = None
    explain: bool = False
    threshold: float | None = None
    keep: tuple[str, ...] = ()
    keep_all: bool = False
    head: int | None = None
    sheet: str | None = None


def parse_query(query: bytes, known: tuple[str, ...] = _PARAMETERS) -> Query:
    """Any parameter that is not `known` is an error, since a misspelt one would otherwise be ignored in silence."""
    values = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
    for name, given in values.items():
        if name not in known:
            allowed = ", ".join(known) or "none"
            raise bad_parameter(name, f"Unknown parameter. Allowed: {allowed}.{suggestion(name, known)}")
        if name != "keep" and len(set(given)) > 1:
            raise bad_parameter(name, "Give it once.")
    first = {name: given[0] for name, given in values.items()}

    version = _matching(first, "version", r"-?[0-9]{1,30}", "a version's number, such as 1")
    threshold = _matching(first, "threshold", NUMBER, "a probability from 0 to 1, such as 0.2")
    head = _matching(first, "head", r"[1-9][0-9]{0,8}", "a number of rows, such as 10")
    keep = tuple(dict.fromkeys(name for name in values.get("keep", ()) if name))
    keep_all = _flag(first, "keep_all")
    if keep and keep_all:
        raise bad_parameter("keep_all", "Give keep or keep_all, and not both.")
    return Query(
        strategy=first.get("strategy") or None,
        version=int(version) if version else None,
        explain=_flag(first, "explain"),
        threshold=float(threshold) if threshold else None,
        keep=keep,
        keep_all=keep_all,
        head=int(head) if head else None,
        sheet=first.get("sheet") or None,
    )


def protocol_version(text: str | None) -> int | None:
    """The version that an Open Inference path names. Text that is no number becomes 0, which no version has."""
    if text is None:
        return None
    return int(text) if re.fullmatch("[0-9]{1,30}", text) else 0


def bad_parameter(name: str, message: str) -> InvalidInputError:
    return InvalidInputError([Problem(message, column=name[:80], part="query")])


def _matching(values: Mapping[str, str], name: str, pattern: str | re.Pattern[str], what: str) -> str | None:
    text = values.get(name)
    if text and not re.fullmatch(pattern, text):
        raise bad_parameter(name, f"Must be {what}.")
    return text


def _flag(values: Mapping[str, str], name: str) -> bool:
    truth = _FLAGS.get(values.get(name, "").lower())
    if truth is None:
        raise bad_parameter(name, "Must be true or false.")
    return bool(truth)
