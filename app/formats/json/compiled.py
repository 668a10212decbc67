"""A decoder that msgspec compiles for one spelling of a model's features."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple

from rowcast.models.columns.column import Feature

_SCALAR = str | float | int | bool | None


class CompiledDecoder:
    """Decodes rows that spell the features as `keys`. Given `others`, a row may hold no keys besides those.

    `decode` takes a body to a row or a list of rows, or raises ValueError. `entries` takes a row to its entries.
    """

    def __init__(self, features: Sequence[Feature], keys: Sequence[str], others: Collection[str] | None) -> None:
        self._width = len(features)
        self._parsers = []
        # A key need not be a Python name, so the fields are numbered and then renamed.
        fields: list[Any] = []
        for index, feature in enumerate(features):
            if feature.type.is_quantity and not feature.optional:
                fields.append((f"f{index}", float))  # What msgspec reads is the entry already.
            else:
                fields.append((f"f{index}", _SCALAR))
                self._parsers.append((index, feature.type.parse))
        all_keys = [*keys, *(others or ())]
        fields += [(f"f{index}", _SCALAR, None) for index in range(len(features), len(all_keys))]
        rename = {f"f{index}": key for index, key in enumerate(all_keys)}

        row: Any = msgspec.defstruct("Row", fields, rename=rename, forbid_unknown_fields=others is not None, gc=False)
        self.decode = msgspec.json.Decoder(row | list[row]).decode
        self.entries = self._parsed if self._parsers or others else astuple

    def _parsed(self, row: msgspec.Struct) -> Any:
        values = list(astuple(row)[: self._width])
        for index, parse in self._parsers:
            values[index] = parse(values[index])
        return values
