"""What a query string asks for."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs

from rowcast.models.columns.names import suggestion
from rowcast.models.columns.spellings import NUMBER, TRUTH
from rowcast.models.errors import InvalidInputError, Problem

_PARAMETERS = ("strategy", "version", "explain", "threshold", "keep")
_FLAGS = TRUTH | {"": 0.0, "0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class Query:
    strategy: str | None = None
    version: int | None = None
    explain: bool = False
    threshold: float | None = None
    keep: tuple[str, ...] = ()


def parse_query(query: bytes, known: tuple[str, ...] = _PARAMETERS) -> Query:
    """Any parameter that is not `known` is an error, since a misspelt one would otherwise be ignored in silence."""
    values = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
    for name, given in values.items():
        if name not in known:
            allowed = ", ".join(known) or "none"
            raise _refusal(name, f"Unknown parameter. Allowed: {allowed}.{suggestion(name, known)}")
        if name != "keep" and len(set(given)) > 1:
            raise _refusal(name, "Give it once.")
    first = {name: given[0] for name, given in values.items()}

    version = first.get("version")
    if version and not re.fullmatch(r"-?[0-9]{1,30}", version):
        raise _refusal("version", "Must be a version's number, such as 1.")
    explain = _FLAGS.get(first.get("explain", "").lower())
    if explain is None:
        raise _refusal("explain", "Must be true or false.")
    threshold = first.get("threshold")
    if threshold and not NUMBER.fullmatch(threshold):
        raise _refusal("threshold", "Must be a probability from 0 to 1, such as 0.2.")
    keep = dict.fromkeys(name for name in values.get("keep", ()) if name)
    return Query(
        strategy=first.get("strategy") or None,
        version=int(version) if version else None,
        explain=bool(explain),
        threshold=float(threshold) if threshold else None,
        keep=tuple(keep),
    )


def protocol_version(text: str | None) -> int | None:
    """The version that an Open Inference path names. Text that is no number becomes 0, which no version has."""
    if text is None:
        return None
    return int(text) if re.fullmatch("[0-9]{1,30}", text) else 0


def _refusal(name: str, message: str) -> InvalidInputError:
    return InvalidInputError([Problem(message, column=name[:80], part="query")])
