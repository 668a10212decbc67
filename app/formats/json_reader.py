"""Reads named JSON rows. Plainly valid bodies take a compiled decoder; all else takes the lenient path."""

import json
import struct
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, islice, starmap
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from app.formats.base import Rows, too_many_rows
from app.settings import Settings
from models.columns import Column, Feature
from models.errors import MAX_PROBLEMS, InvalidInputError, Problem, TooLargeError
from models.model import Model
from models.names import Matcher

_CONTAINERS_PER_ROW = 4  # Lists and objects cost up to 80 times their text, so their number is bounded too.
_MAX_KEYS = 10_000
_MAX_SPELLINGS = 16


def _is_plain(feature: Feature) -> bool:
    return feature.kind == "number" and not feature.optional


class JsonReader:
    def __init__(self, model: Model, keep: tuple[str, ...], settings: Settings) -> None:
        self._model, self._max_rows = model, settings.max_rows
        self._max_containers = _CONTAINERS_PER_ROW * max(settings.max_rows, 1000)
        self._keep = {name: Matcher([Column(name=name)]) for name in keep}
        self._spellings: dict[tuple[str, ...], list[str]] = {}
        self._pack = struct.Struct(f"{len(model.features)}d").pack
        self._encoders = [(i, f.encode) for i, f in enumerate(model.features) if not _is_plain(f)]
        # An exact name wins, so a row that has them all needs no look at its other keys.
        scalar = str | float | int | bool | None
        fields = [(f"f{i}", float if _is_plain(f) else scalar) for i, f in enumerate(model.features)]
        rename = {f"f{i}": name for i, name in enumerate(model.names)}
        row: Any = msgspec.defstruct("Row", fields, rename=rename, gc=False)
        self._decode = msgspec.json.Decoder(row | list[row]).decode

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        if len(body) > self._max_containers:
            self._count_containers(body)
        if self._keep:
            return self.read_leniently(body)
        try:
            if not body.isascii():
                body.decode()  # msgspec does not look at the text that it skips.
            parsed = self._decode(body)
        except (ValueError, RecursionError):
            return self.read_leniently(body)
        values = self._values if self._encoders else astuple
        if type(parsed) is not list:
            return Rows(self._pack(*values(parsed)), 1, True)
        if len(parsed) > self._max_rows:
            raise too_many_rows(self._max_rows)
        return Rows(b"".join(starmap(self._pack, map(values, parsed))), len(parsed))

    def _count_containers(self, body: bytes) -> None:
        objects = body.count(b"{")
        if objects + body.count(b"[") > self._max_containers:
            if objects > self._max_rows:
                raise too_many_rows(self._max_rows)
            raise TooLargeError(
                f"A body may hold at most {self._max_containers:,} lists and objects "
                f"({_CONTAINERS_PER_ROW} times ROWCAST_MAX_ROWS). Send flat rows."
            )

    def _values(self, row: msgspec.Struct) -> Any:
        values = list(astuple(row))
        for index, encode in self._encoders:
            values[index] = encode(values[index])
        return values

    def read_leniently(self, body: bytes) -> Rows:
        """Takes any spelling of names and numbers, and says what is wrong with the rest."""
        parsed = _parse(body)
        single = not isinstance(parsed, list)
        rows = [parsed] if single else parsed
        if len(rows) > self._max_rows:
            raise too_many_rows(self._max_rows)
        encoders = [feature.encode for feature in self._model.features]
        typical = self._pack(*self._model.typical[0])
        packed: list[bytes] = []
        kept: dict[str, list[str | None]] = {name: [] for name in self._keep}
        problems: list[Problem] = []
        for index, row in enumerate(rows):
            keys, faults = self._match(tuple(islice(row, _MAX_KEYS + 1)) if isinstance(row, dict) else None)
            if faults:
                problems += (replace(fault, row=index) for fault in faults)
                packed.append(typical)
                if len(problems) >= MAX_PROBLEMS:
                    break
                continue
            packed.append(self._pack(*[encode(row[key]) for encode, key in zip(encoders, keys, strict=False)]))
            for cells, key in zip(kept.values(), keys[len(encoders) :], strict=True):
                cells.append(_as_text(row[key]))
        if problems:
            x, checks = np.frombuffer(b"".join(packed)).reshape(len(packed), -1), self._model.checks
            in_values = islice((problem for _, _, problem in checks.problems(x, checks.allowed(x))), MAX_PROBLEMS)
            problems = sorted(chain(problems, in_values), key=lambda problem: problem.row or 0)
            raise InvalidInputError(replace(problem, row=None) if single else problem for problem in problems)
        return Rows(b"".join(packed), len(rows), single, kept)

    def _match(self, keys: tuple[str, ...] | None) -> tuple[list[str], list[Problem]]:
        """A row's keys for the features and then the kept columns, or what is wrong with it."""
        if keys is None:
            names = ", ".join(self._model.names)
            return [], [Problem(f"A row must be an object with the keys: {names}.", "object_type")]
        if len(keys) > _MAX_KEYS:
            return [], [Problem(f"A row may have at most {_MAX_KEYS:,} keys.")]
        if found := self._spellings.get(keys):  # A caller spells its keys one way, row after row.
            return found, []
        matches = [matcher.match(keys) for matcher in (self._model.matcher, *self._keep.values())]
        if problems := [problem for _, problems in matches for problem in problems]:
            return [], problems
        found = [keys[position] for positions, _ in matches for position in positions]
        if len(self._spellings) >= _MAX_SPELLINGS:
            self._spellings.clear()
        if sum(map(len, keys)) < 8192:
            self._spellings[keys] = found
        return found, []


def _parse(body: bytes) -> Any:
    try:
        # Unlike msgspec, this takes NaN and 1e999, so that they can be refused by row and feature.
        # The hook is Python code, which lets the event loop's thread run during a large body.
        return json.loads(body, object_hook=lambda row: row)
    except json.JSONDecodeError as error:
        reason = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError as error:
        reason = f"byte {error.start} is not UTF-8"
    except RecursionError:
        reason = "it is nested too deeply"
    except ValueError:
        reason = "a number has too many digits"
    advice = "Send an object of features or an array of them; for CSV, set Content-Type: text/csv."
    raise InvalidInputError([Problem(f"The body is not valid JSON: {reason}. {advice}", "json_invalid")])


def _as_text(value: object) -> str | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="replace").decode()
