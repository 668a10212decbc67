"""What a query string asks for."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs

from rowcast.models.columns.names import suggestion
from rowcast.models.columns.spellings import TRUTH
from rowcast.models.errors import InvalidInputError, Problem

_PARAMETERS = ("strategy", "version", "explain", "keep")


@dataclass(frozen=True)
class Query:
    strategy: str | None = None
    version: int | None = None
    explain: bool = False
    keep: tuple[str, ...] = ()


def parse_query(query: bytes, known: tuple[str, ...] = _PARAMETERS) -> Query:
    values = parse_qs(query.decode(errors="replace"), keep_blank_values=True)

    def refuse(name: str, message: str) -> InvalidInputError:
        return InvalidInputError([Problem(message, column=name[:80], part="query")])

    for name, given in values.items():
        if name not in known:
            raise refuse(name, f"Unknown parameter. Allowed: {', '.join(known) or 'none'}.{suggestion(name, known)}")
        if name != "keep" and len(set(given)) > 1:
            raise refuse(name, "Give it once.")
    strategy, version, explain = (values.get(name, [""])[0] for name in _PARAMETERS[:3])
    if version and not re.fullmatch(r"-?[0-9]{1,30}", version):
        raise refuse("version", "Must be a version's number, such as 1.")
    if (truth := {**TRUTH, "": 0, "0": 0, "1": 1}.get(explain.lower())) is None:
        raise refuse("explain", "Must be true or false.")
    keep = tuple(filter(None, values.get("keep", ())))
    return Query(strategy or None, int(version) if version else None, bool(truth), keep)


def protocol_version(text: str | None) -> int | None:
    """The inference protocol names a version in its path, as text. One that is no number becomes 0, which none has."""
    return None if text is None else int(text) if re.fullmatch("[0-9]{1,30}", text) else 0
