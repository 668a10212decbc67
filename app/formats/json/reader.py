"""Reads named JSON rows. The lenient path takes any body, and alone says what is wrong with one.

Two shorter ways give the same rows for a plainly valid body: `uniform` for many rows of numbers, and a compiled
decoder for the rest.
"""

import codecs
import contextlib
import json
import math
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, starmap
from typing import Any

import numpy as np

from rowcast.app.formats.base import Rows, too_many_rows
from rowcast.app.formats.json.compiled import CompiledDecoder
from rowcast.app.formats.json.slices import SLICE_BYTES, slices
from rowcast.app.formats.json.uniform import FEWEST_BYTES, find_uniform_rows
from rowcast.app.formats.kept import find_kept
from rowcast.models.arrays import BLANK
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from rowcast.models.model import Model

_MAX_OBJECTS = 1_000_000  # What a compiled decoder may be given at once.
_MAX_KEYS = 10_000
_RECORDS = 'From pandas, send to_json(orient="records") as the body.'

# How much is remembered of the ways in which callers spell their keys.
_MAX_SPELLINGS = 16
_MAX_SPELLING_CHARACTERS = 8192
_MAX_DECODERS = 5


class JsonReader:
    def __init__(self, model: Model, keep: tuple[str, ...], max_rows: int, as_sent: tuple[int, ...] = ()) -> None:
        self._model = model
        self._keep = keep
        self._with_words = model.with_words
        self._as_sent = as_sent
        self._takes_numbers = model.takes_numbers_as_sent and not as_sent
        self._max_rows = max_rows
        self._pack = struct.Struct(f"{len(model.features)}d").pack
        self._omissible = {index for index, feature in enumerate(model.features) if feature.may_be_omitted}
        self._spellings: dict[frozenset[str], list[str | None]] = {}
        self._decoders: list[CompiledDecoder] = []
        # An exact name wins, so a row that has them all needs no look at its other keys.
        if all(name in model.names or not model.matcher.claims([name]) for name in keep):
            self._compile(model.names, keep, others=None)
            # Nor does one that has no other keys, and must have at least one.
            if 0 < len(self._omissible) < len(model.names):
                self._compile(model.names, keep, others=(), may_omit=True)

    def read(self, body: bytes) -> Rows:
        if len(body) > FEWEST_BYTES and self._takes_numbers and (rows := self._read_uniform(body)):
            return rows
        if len(body) > SLICE_BYTES and body.count(b"{") > _MAX_OBJECTS:
            return self.read_leniently(body)
        for decoder in self._decoders:
            try:
                parsed = decoder.decode(body)
                if not body.isascii():
                    body.decode()  # msgspec does not check that the text which it skips is UTF-8.
            except ValueError, RecursionError:
                continue
            if type(parsed) is list:
                return self._from_compiled(decoder, parsed)
            if self._keep:
                return self._from_compiled(decoder, [parsed], single=True)
            entries = self._pack(*decoder.entries(parsed))
            if self._as_sent:
                return Rows(entries, 1, True, texts=decoder.texts(parsed), sent=decoder.sent(parsed))
            if self._with_words:
                return Rows(entries, 1, True, texts=decoder.texts(parsed))
            return Rows(entries, 1, True)
        return self.read_leniently(body)

    def _read_uniform(self, body: bytes) -> Rows | None:
        uniform = find_uniform_rows(body)
        if uniform is None:
            return None
        keys, problems = self._match(uniform.first_row)
        if problems:
            return None
        position_of: dict[str | None, int] = {key: position for position, key in enumerate(uniform.first_row)}
        positions = [position_of.get(key, 0) for key in keys]
        width = len(self._model.features)
        values = uniform.read(as_cells=positions[width:])
        if values is None:
            return None
        if len(values.matrix) > self._max_rows:
            raise too_many_rows(self._max_rows)
        x = values.matrix.T.take(positions[:width], axis=0).T  # The model wants each feature's entries side by side.
        for index in self._omissible:
            if keys[index] is None:
                x[:, index] = BLANK
        return Rows(x, len(x), kept=dict(zip(self._keep, values.cells, strict=True)))

    def _from_compiled(self, decoder: CompiledDecoder, rows: list[Any], single: bool = False) -> Rows:
        if len(rows) > self._max_rows:
            raise too_many_rows(self._max_rows)
        packed = starmap(self._pack, map(decoder.entries, rows))
        kept = {name: list(map(value_of, rows)) for name, value_of in zip(self._keep, decoder.kept, strict=True)}
        texts = [*chain.from_iterable(map(decoder.texts, rows))] if self._with_words else None
        sent = [*chain.from_iterable(map(decoder.sent, rows))] if self._as_sent else ()
        return Rows(b"".join(packed), len(rows), single, kept, texts=texts, sent=sent)

    def read_leniently(self, body: bytes) -> Rows:
        """Takes any spelling of names and numbers, and says what is wrong with the rest."""
        body = body.removeprefix(codecs.BOM_UTF8)
        single = not body.lstrip().startswith(b"[")
        is_long = len(body) > SLICE_BYTES
        kept: dict[str, list[object]] = {name: [] for name in self._keep}
        texts: list[object] = []
        sent: list[object] = []
        blocks: list[bytes] = []
        problems: list[Problem] = []
        count = 0
        for parsed in _parse(body):
            if single and _is_a_whole_frame(parsed):
                raise InvalidInputError([Problem(f"The body holds columns, and not rows. {_RECORDS}", "object_type")])
            rows = [parsed] if single else parsed
            if count + len(rows) > self._max_rows:
                raise too_many_rows(self._max_rows)
            block, faults = self._read_slice(rows, kept, texts, sent)
            # The model checks values later. They are checked now only to be listed with other faults, or to cut
            # a long body short.
            if faults or is_long:
                faults += self._bad_values(block)
            for fault in sorted(faults, key=lambda fault: fault.row or 0):
                problems.append(replace(fault, row=None if single else count + (fault.row or 0)))
            if len(problems) >= MAX_PROBLEMS:
                break
            blocks.append(block)
            count += len(rows)
        if problems:
            raise InvalidInputError(problems)
        return Rows(b"".join(blocks), count, single, kept, texts=texts, sent=sent)

    def _read_slice(
        self, rows: list[Any], kept: dict[str, list[object]], texts: list[object], sent: list[object]
    ) -> tuple[bytes, list[Problem]]:
        """The rows' entries, and what is wrong with their keys. It adds to `kept`, `texts` and `sent`."""
        parsers = [feature.type.parse for feature in self._model.features]
        packed: list[bytes] = []
        problems: list[Problem] = []
        for index, row in enumerate(rows):
            keys, faults = self._match(row)
            if faults:
                problems += (replace(fault, row=index) for fault in faults)
                packed.append(self._model.typical.tobytes())  # A valid stand-in keeps the later rows in place.
                if len(problems) >= MAX_PROBLEMS:
                    break
                continue
            entries = [parse(row.get(key)) for parse, key in zip(parsers, keys, strict=False)]
            packed.append(self._pack(*entries))
            texts += [row.get(keys[feature]) for feature in self._with_words]
            if self._as_sent:
                sent += [row.get(keys[feature]) for feature in self._as_sent]
            for cells, key in zip(kept.values(), keys[len(parsers) :], strict=True):
                cells.append(_as_cell(row[key]))
        return b"".join(packed), problems

    def _bad_values(self, block: bytes) -> Iterator[Problem]:
        x = np.frombuffer(block).reshape(-1, len(self._model.features))
        return islice(self._model.checks.problems(x), MAX_PROBLEMS)

    def _match(self, row: object) -> tuple[list[str | None], list[Problem]]:
        """A row's keys for the features and then for the kept columns, or else what is wrong with it.

        A feature that the row omits has None.
        """
        if not isinstance(row, dict):
            names = ", ".join(self._model.names)
            return [], [Problem(f"A row must be an object with the keys: {names}. {_RECORDS}", "object_type")]
        if len(row) > _MAX_KEYS:
            return [], [Problem(f"A row may have at most {_MAX_KEYS:,} keys. {_RECORDS}")]
        if known := self._spellings.get(frozenset(row)):
            return known, []

        keys = list(row)
        feature_positions, feature_problems = self._model.matcher.match(keys, self._omissible)
        kept_positions, kept_problems = find_kept(self._keep, keys)
        if not feature_problems and max(feature_positions) < 0:
            feature_problems = [Problem(f"The row names none of the features: {', '.join(self._model.names)}.")]
        if feature_problems or kept_problems:
            return [], feature_problems + kept_problems
        found = [keys[position] if position >= 0 else None for position in feature_positions + kept_positions]
        self._remember(keys, found)
        return found, []

    def _remember(self, keys: list[str], found: list[str | None]) -> None:
        """A caller spells its keys one way, row after row and request after request, so they are matched once."""
        if len(self._spellings) >= _MAX_SPELLINGS:
            self._spellings.clear()
        if sum(map(len, keys)) >= _MAX_SPELLING_CHARACTERS:
            return
        self._spellings[frozenset(keys)] = found

        is_exact = tuple(found) == (*self._model.names, *self._keep)
        if not (is_exact and self._decoders) and len(self._decoders) < _MAX_DECODERS:
            width = len(self._model.names)
            kept = [key for key in found[width:] if key is not None]
            self._compile(found[:width], kept, others=set(keys).difference(found))

    def _compile(
        self, keys: Sequence[str | None], kept: Sequence[str], others: Collection[str] | None, may_omit: bool = False
    ) -> None:
        with contextlib.suppress(ValueError):  # msgspec refuses keys that JSON must escape.
            self._decoders.append(CompiledDecoder(self._model.features, keys, others, self._as_sent, kept, may_omit))


def _is_a_whole_frame(body: object) -> bool:
    """In each of pandas' other shapes, all that the object holds is lists or objects."""
    return isinstance(body, dict) and bool(body) and all(isinstance(value, list | dict) for value in body.values())


def _parse(body: bytes) -> Iterator[Any]:
    """The body's value, or a long array's elements some at a time."""
    for start, text in slices(body):
        try:
            # Unlike msgspec, this takes NaN and 1e999, so that they can be refused by row and feature.
            parsed = json.loads(text.decode())
        except json.JSONDecodeError as error:
            position = start + len(error.doc[: error.pos].encode())
            line = body.count(b"\n", 0, position) + 1
            column = position - body.rfind(b"\n", 0, position)
            reason = f"{error.msg.removesuffix(' at')} at line {line}, column {column}"
            if error.msg == "Extra data":
                reason += '. From pandas, send orient="records" without lines=True'
            raise _not_json(reason) from None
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
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair, and UTF-8 cannot.
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list | dict):
        return json.dumps(value)
    return value
