"""A decoder that msgspec compiles for one spelling of a model's features."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from rowcast.models.columns.column import Feature, with_words

_SCALAR = str | float | int | bool | None


class CompiledDecoder:
    """Decodes rows that spell the features as `keys`. Given `others`, a row may hold no keys besides those.

    `decode` takes a body to a row or a list of rows, or raises ValueError. `entries` takes a row to its entries,
    `texts` to its values that have words, and `sent` to those of the `as_sent` features. `kept` has a function
    from a row to its value for each of the `kept` keys, which every row must have.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        keys: Sequence[str | None],
        others: Collection[str] | None,
        as_sent: Sequence[int],
        kept: Sequence[str],
        may_omit: bool = False,
    ) -> None:
        """A feature whose key is None is blank. With `may_omit`, so is an optional one that a row lacks."""
        self._width = len(features)
        self._parsers = []
        # A key need not be a Python name, so the fields are numbered and then renamed.
        fields: list[Any] = []
        rename = {}
        for index, (feature, key) in enumerate(zip(features, keys, strict=True)):
            name = f"f{index}"
            rename[name] = feature.name if key is None else key
            if _is_plain_number(feature) and key not in kept:
                fields.append((name, float))  # What msgspec reads is the entry already.
                continue
            is_omissible = key is None or (may_omit and feature.may_be_omitted and key not in kept)
            fields.append((name, _SCALAR, None) if is_omissible else (name, _SCALAR))
            self._parsers.append((index, feature.type.known_texts.get, feature.type.parse))
        for key in (*kept, *(others or ())):
            if key not in keys:
                name = f"f{len(fields)}"
                rename[name] = key
                fields.append((name, _SCALAR) if key in kept else (name, _SCALAR, None))

        is_closed = others is not None
        row: Any = msgspec.defstruct(
            "Row", fields, rename=rename, kw_only=True, forbid_unknown_fields=is_closed, gc=False
        )
        self.decode = msgspec.json.Decoder(row | list[row]).decode
        self.entries: Callable[[Any], Sequence[float]] = astuple
        if self._parsers:
            self.entries = self._parsed
        elif len(fields) > self._width:
            self.entries = _getter(range(self._width))

        field_of_key = {key: name for name, key in rename.items()}
        self.kept = [attrgetter(field_of_key[key]) for key in kept]

        self.texts = _getter(with_words(features))
        self.sent = _getter(as_sent)

    def _parsed(self, row: msgspec.Struct) -> Any:
        values = list(astuple(row)[: self._width])
        for index, look_up, parse in self._parsers:
            value = values[index]
            entry = look_up(value)
            values[index] = parse(value) if entry is None else entry
        return values


def _getter(indices: Sequence[int]) -> Callable[[Any], Sequence[Any]]:
    names = [f"f{index}" for index in indices]
    if len(names) > 1:
        return attrgetter(*names)  # It is quicker, but for one name it gives no tuple.
    return lambda row: [getattr(row, name) for name in names]


def _is_plain_number(feature: Feature) -> bool:
    """Not if training saw anything else in it, which callers are then likely to send too."""
    is_often_text = feature.optional or feature.decimal or feature.thousands or (feature.unit and feature.fillable)
    return feature.type.is_plain_number and not is_often_text
