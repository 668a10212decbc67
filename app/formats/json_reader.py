"""Reads named JSON rows. Plainly valid bodies take a compiled decoder; all else takes the lenient path."""

import codecs
import json
import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice, starmap
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from app.formats.base import Rows, find_kept, too_many_rows
from app.formats.json_slices import SLICE_BYTES, slices
from app.settings import Settings
from models.columns import Feature
from models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from models.model import Model

_MAX_OBJECTS = 1_000_000  # What the compiled decoder may be given at once.
_MAX_KEYS = 10_000
_MAX_SPELLINGS = 16


def _is_plain(feature: Feature) -> bool:
    return feature.kind == "number" and not feature.optional


class JsonReader:
    def __init__(self, model: Model, keep: tuple[str, ...], settings: Settings) -> None:
        self._model, self._keep, self._max_rows = model, keep, settings.max_rows
        self._spellings: dict[frozenset[str], list[str]] = {}
        self._pack = struct.Struct(f"{len(model.features)}d").pack
        self._encoders = [(i, f.encode) for i, f in enumerate(model.features) if not _is_plain(f)]
        # An exact name wins, so a row that has them all needs no look at its other keys.
        scalar = str | float | int | bool | None
        fields = [(f"f{i}", float if _is_plain(f) else scalar) for i, f in enumerate(model.features)]
        rename = {f"f{i}": name for i, name in enumerate(model.names)}
        row: Any = msgspec.defstruct("Row", fields, rename=rename, gc=False)
        self._decode = msgspec.json.Decoder(row | list[row]).decode

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        if self._keep or (len(body) > SLICE_BYTES and body.count(b"{") > _MAX_OBJECTS):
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

    def _values(self, row: msgspec.Struct) -> Any:
        values = list(astuple(row))
        for index, encode in self._encoders:
            values[index] = encode(values[index])
        return values

    def read_leniently(self, body: bytes) -> Rows:
        """Takes any spelling of names and numbers, and says what is wrong with the rest."""
        body = body.removeprefix(codecs.BOM_UTF8)
        single = not body.lstrip().startswith(b"[")
        encoders = [feature.encode for feature in self._model.features]
        typical = self._pack(*self._model.typical[0])
        packed: list[bytes] = []
        kept: dict[str, list[object]] = {name: [] for name in self._keep}
        problems: list[Problem] = []
        for index, row in enumerate([*_parse(body)] if single else chain.from_iterable(_parse(body))):
            if index == self._max_rows:
                raise too_many_rows(self._max_rows)
            keys, faults = self._match(row)
            if faults:
                problems += (replace(fault, row=index) for fault in faults)
                packed.append(typical)
                if len(problems) >= MAX_PROBLEMS:
                    break
                continue
            packed.append(self._pack(*[encode(row[key]) for encode, key in zip(encoders, keys, strict=False)]))
            for cells, key in zip(kept.values(), keys[len(encoders) :], strict=True):
                cells.append(_as_cell(row[key]))
        if problems:
            x, checks = np.frombuffer(b"".join(packed)).reshape(len(packed), -1), self._model.checks
            in_values = islice((problem for _, _, problem in checks.problems(x, checks.allowed(x))), MAX_PROBLEMS)
            problems = sorted(chain(problems, in_values), key=lambda problem: problem.row or 0)
            raise InvalidInputError(replace(problem, row=None) if single else problem for problem in problems)
        return Rows(b"".join(packed), len(packed), single, kept)

    def _match(self, row: object) -> tuple[list[str], list[Problem]]:
        """A row's keys for the features and then the kept columns, or what is wrong with it."""
        if not isinstance(row, dict):
            names = ", ".join(self._model.names)
            return [], [Problem(f"A row must be an object with the keys: {names}.", "object_type")]
        if len(row) > _MAX_KEYS:
            return [], [Problem(f"A row may have at most {_MAX_KEYS:,} keys.")]
        if found := self._spellings.get(frozenset(row)):  # A caller spells its keys one way, row after row.
            return found, []
        keys = list(row)
        (features, problems), (kept, unkept) = self._model.matcher.match(keys), find_kept(self._keep, keys)
        if problems or unkept:
            return [], problems + unkept
        found = [keys[position] for position in features + kept]
        if len(self._spellings) >= _MAX_SPELLINGS:
            self._spellings.clear()
        if sum(map(len, keys)) < 8192:
            self._spellings[frozenset(keys)] = found
        return found, []


def _parse(body: bytes) -> Iterator[Any]:
    """The body's value, or a long array's elements some at a time."""
    for start, text in slices(body):
        try:
            # Unlike msgspec, this takes NaN and 1e999, so that they can be refused by row and feature.
            parsed = json.loads(text.decode())
        except json.JSONDecodeError as error:
            position = start + len(error.doc[: error.pos].encode())
            line, column = body.count(b"\n", 0, position) + 1, position - body.rfind(b"\n", 0, position)
            raise _not_json(f"{error.msg.removesuffix(' at')} at line {line}, column {column}") from None
        except UnicodeDecodeError as error:
            raise _not_json(f"byte {start + error.start} is not UTF-8") from None
        except RecursionError:
            raise _not_json("it is nested too deeply") from None
        except ValueError:
            raise _not_json("a number has too many digits") from None
        yield parsed


def _not_json(reason: str) -> InvalidInputError:
    advice = "Send an object of features or an array of them; for CSV, set Content-Type: text/csv."
    return InvalidInputError([Problem(f"The body is not valid JSON: {reason}. {advice}", "json_invalid")])


def _as_cell(value: object) -> object:
    """A kept value as it came, or as text where a table's cell could not hold it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return json.dumps(value) if isinstance(value, list | dict) else value
