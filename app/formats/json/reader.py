"""Reads named JSON rows. Plainly valid bodies take a compiled decoder; all else takes the lenient path."""

import codecs
import contextlib
import json
import math
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, starmap
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from rowcast.app.formats.base import Rows, find_kept, too_many_rows
from rowcast.app.formats.json.slices import SLICE_BYTES, slices
from rowcast.app.settings import Settings
from rowcast.models.columns.column import Feature
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from rowcast.models.model import Model

_MAX_OBJECTS = 1_000_000  # What the compiled decoder may be given at once.
_MAX_KEYS = 10_000
_MAX_SPELLINGS = 16
_MAX_COMPILED = 4


def _is_plain(feature: Feature) -> bool:
    return feature.kind == "number" and not feature.optional


class _Compiled:
    """Decodes rows that spell the features as `keys`. Given `others`, a row may hold no keys besides those."""

    def __init__(self, features: Sequence[Feature], keys: Sequence[str], others: Collection[str] | None) -> None:
        scalar = str | float | int | bool | None
        fields: list[Any] = [(f"f{i}", float if _is_plain(f) else scalar) for i, f in enumerate(features)]
        fields += [(f"f{i}", scalar, None) for i, _ in enumerate(others or (), len(features))]
        rename = {f"f{i}": key for i, key in enumerate([*keys, *(others or ())])}
        row: Any = msgspec.defstruct("Row", fields, rename=rename, forbid_unknown_fields=others is not None, gc=False)
        self.decode = msgspec.json.Decoder(row | list[row]).decode
        self._width = len(features)
        self._encoders = [(i, f.type.parse) for i, f in enumerate(features) if not _is_plain(f)]
        self.entries = self._encoded if self._encoders or others else astuple

    def _encoded(self, row: msgspec.Struct) -> Any:
        values = list(astuple(row)[: self._width])
        for index, encode in self._encoders:
            values[index] = encode(values[index])
        return values


class JsonReader:
    def __init__(self, model: Model, keep: tuple[str, ...], settings: Settings) -> None:
        self._model, self._keep, self._max_rows = model, keep, settings.max_rows
        self._spellings: dict[frozenset[str], list[str]] = {}
        self._pack = struct.Struct(f"{len(model.features)}d").pack
        # An exact name wins, so a row that has them all needs no look at its other keys.
        self._compiled = [] if keep else [_Compiled(model.features, model.names, None)]

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        if len(body) > SLICE_BYTES and body.count(b"{") > _MAX_OBJECTS:
            return self.read_leniently(body)
        for compiled in self._compiled:
            try:
                parsed = compiled.decode(body)
                if not body.isascii():
                    body.decode()  # msgspec does not look at the text that it skips.
            except (ValueError, RecursionError):
                continue
            if type(parsed) is not list:
                return Rows(self._pack(*compiled.entries(parsed)), 1, True)
            if len(parsed) > self._max_rows:
                raise too_many_rows(self._max_rows)
            return Rows(b"".join(starmap(self._pack, map(compiled.entries, parsed))), len(parsed))
        return self.read_leniently(body)

    def read_leniently(self, body: bytes) -> Rows:
        """Takes any spelling of names and numbers, and says what is wrong with the rest."""
        body = body.removeprefix(codecs.BOM_UTF8)
        single = not body.lstrip().startswith(b"[")
        kept: dict[str, list[object]] = {name: [] for name in self._keep}
        blocks: list[bytes] = []
        problems: list[Problem] = []
        count = 0
        for parsed in _parse(body):
            rows = [parsed] if single else parsed
            if count + len(rows) > self._max_rows:
                raise too_many_rows(self._max_rows)
            block, faults = self._read_slice(rows, kept, check=len(body) > SLICE_BYTES)
            problems += (replace(fault, row=None if single else count + (fault.row or 0)) for fault in faults)
            if len(problems) >= MAX_PROBLEMS:
                break
            blocks.append(block)
            count += len(rows)
        if problems:
            raise InvalidInputError(problems)
        return Rows(b"".join(blocks), count, single, kept)

    def _read_slice(self, rows: list[Any], kept: dict[str, list[object]], check: bool) -> tuple[bytes, list[Problem]]:
        """The batch checks values, unless there is a fault to list them with, or a long body to cut short."""
        encoders = [feature.type.parse for feature in self._model.features]
        packed: list[bytes] = []
        problems: list[Problem] = []
        for index, row in enumerate(rows):
            keys, faults = self._match(row)
            if faults:
                problems += (replace(fault, row=index) for fault in faults)
                packed.append(self._model.typical.tobytes())
                if len(problems) >= MAX_PROBLEMS:
                    break
                continue
            packed.append(self._pack(*[encode(row[key]) for encode, key in zip(encoders, keys, strict=False)]))
            for cells, key in zip(kept.values(), keys[len(encoders) :], strict=True):
                cells.append(_as_cell(row[key]))
        block = b"".join(packed)
        if problems or check:
            x, checks = np.frombuffer(block).reshape(-1, len(encoders)), self._model.checks
            problems += islice(checks.problems(x), MAX_PROBLEMS)
        return block, sorted(problems, key=lambda problem: problem.row or 0)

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
            self._learn(found, set(keys).difference(found))
        return found, []

    def _learn(self, keys: list[str], others: set[str]) -> None:
        """Compiles the first few spellings that callers use, so that their next requests are as quick as any."""
        if 0 < len(self._compiled) < _MAX_COMPILED and tuple(keys) != self._model.names:
            with contextlib.suppress(ValueError):  # msgspec refuses keys that JSON must escape.
                self._compiled.append(_Compiled(self._model.features, keys, others))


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
