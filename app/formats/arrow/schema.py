"""Reads from an Arrow stream's first message which arrays each of its batches will hold.

The numbers of fields and types are those of Schema.fbs and Message.fbs in the Arrow format. A message that
breaks the format raises ValueError.
"""

from typing import NamedTuple

from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.columnar.flatbuffers import FlatTable

MAX_FIELDS = 20_000
_MAX_DEPTH = 16

# The fields of the FlatBuffers tables that are read here.
MESSAGE_HEADER = 2
_SCHEMA_ENDIANNESS = 0
_SCHEMA_FIELDS = 1
_SCHEMA_METADATA = 2
_FIELD_NAME = 0
_FIELD_TYPE = 2
_FIELD_TYPE_DETAILS = 3
_FIELD_DICTIONARY = 4
_FIELD_CHILDREN = 5
_FIELD_METADATA = 6
_PAIR_KEY = 0
_PAIR_VALUE = 1
_DICTIONARY_ID = 0
_TIMESTAMP_ZONE = 1
_DECIMAL_BITS = 2
_FLOAT_PRECISION = 0

_DOUBLE_PRECISION = 2

# The types that polars reads, each with its number and the number of buffers that an array of it has.
_TYPES = {
    "Null": (1, 0),
    "Int": (2, 2),
    "FloatingPoint": (3, 2),
    "Binary": (4, 3),
    "Utf8": (5, 3),
    "Bool": (6, 2),
    "Decimal": (7, 2),
    "Date": (8, 2),
    "Time": (9, 2),
    "Timestamp": (10, 2),
    "List": (12, 2),
    "Struct": (13, 1),
    "FixedSizeBinary": (15, 2),
    "FixedSizeList": (16, 1),
    "Map": (17, 2),
    "Duration": (18, 2),
    "LargeBinary": (19, 3),
    "LargeUtf8": (20, 3),
    "LargeList": (21, 2),
    "BinaryView": (23, 2),
    "Utf8View": (24, 2),
}
_TYPE_BY_NUMBER = {number: name for name, (number, _) in _TYPES.items()}
_VIEWS = ("BinaryView", "Utf8View")
_NESTED = ("List", "Struct", "FixedSizeList", "Map", "LargeList")


class Array(NamedTuple):
    """One array of a batch. A column is one array, and one more for each that is nested in it."""

    buffers: int
    is_view: bool  # Its values point into further buffers, whose number each batch states.
    is_float64: bool
    dictionary: int | None  # The id of the dictionary that its values index.


class Schema:
    """`arrays` are those of a record batch, and `dictionaries` those of each dictionary's batch, by its id."""

    def __init__(self, message: bytes) -> None:
        # Parts of a message may refer to the same bytes, so without these budgets a short one could unfold to any size.
        self._bytes_left = 4 * len(message)
        self._fields_left = MAX_FIELDS

        schema = FlatTable(message).table(MESSAGE_HEADER)
        if schema.number(_SCHEMA_ENDIANNESS, "<H"):
            raise InvalidInputError("Send Arrow in little-endian byte order.")
        self._check_metadata(schema, _SCHEMA_METADATA)
        self.dictionaries: dict[int, list[Array]] = {}
        self.arrays: list[Array] = []
        for field in schema.tables(_SCHEMA_FIELDS):
            self.arrays += self._arrays_of(field, depth=0)

    def _arrays_of(self, field: FlatTable, depth: int) -> list[Array]:
        self._fields_left -= 1
        if self._fields_left < 0 or depth > _MAX_DEPTH:
            raise InvalidInputError("The table has too many columns, or nests them too deeply. Send flat columns.")
        type_name = _TYPE_BY_NUMBER.get(field.number(_FIELD_TYPE, "<B"))
        details = field.table(_FIELD_TYPE_DETAILS)
        self._spend(len(field.span(_FIELD_NAME)))
        if type_name == "Timestamp":
            self._spend(len(details.span(_TIMESTAMP_ZONE)))
        self._check_metadata(field, _FIELD_METADATA)
        nested: list[Array] = []
        for child in field.tables(_FIELD_CHILDREN):
            nested += self._arrays_of(child, depth + 1)

        is_coded = field.has(_FIELD_DICTIONARY)
        is_too_wide = type_name == "Decimal" and details.number(_DECIMAL_BITS, "<I") > 128
        # polars would give each row its own copy of such a dictionary's entry.
        is_copied = is_coded and type_name in (*_NESTED, "FixedSizeBinary")
        if type_name is None or is_too_wide or is_copied:
            name = _shown(field.raw(_FIELD_NAME))
            raise InvalidInputError(f"The column {name} has an Arrow type that cannot be read. Cast or drop it.")
        if nested and type_name not in _NESTED:
            raise ValueError

        is_float64 = type_name == "FloatingPoint" and details.number(_FLOAT_PRECISION, "<H") == _DOUBLE_PRECISION
        arrays = [_array(type_name, is_float64), *nested]
        if not is_coded:
            return arrays
        # The values come in the dictionary's batch, and a record batch holds only their indices.
        dictionary = field.table(_FIELD_DICTIONARY).number(_DICTIONARY_ID)
        if self.dictionaries.setdefault(dictionary, arrays) != arrays:
            raise ValueError
        return [_array("Int", dictionary=dictionary)]

    def _check_metadata(self, table: FlatTable, field: int) -> None:
        for pair in table.tables(field):
            self._spend(64 + len(pair.span(_PAIR_KEY)) + len(pair.span(_PAIR_VALUE)))
            # The values of polars' own extension type are pointers, which it would follow.
            if pair.raw(_PAIR_KEY) == b"ARROW:extension:name" and b"POLARS_" in pair.raw(_PAIR_VALUE):
                raise InvalidInputError("Leave out columns of Python objects.")

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise ValueError


def _array(type_name: str, is_float64: bool = False, dictionary: int | None = None) -> Array:
    _, buffers = _TYPES[type_name]
    return Array(buffers, type_name in _VIEWS, is_float64, dictionary)


def _shown(name: bytes) -> str:
    return repr(name[:80].decode(errors="replace"))
