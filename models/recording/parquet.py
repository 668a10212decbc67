"""The content of a record's files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from rowcast.models.errors import RefusedError


def to_bytes(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_parquet(stream, compression="snappy")
    return stream.getvalue()


def read_file(file: Path) -> pl.DataFrame:
    with _naming(file):
        return pl.read_parquet(file.read_bytes())


def read_schema(file: Path) -> pl.Schema:
    with _naming(file):
        return pl.scan_parquet(file, glob=False).collect_schema()


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame of all their rows, in their common schema."""
    schema = common_schema([frame.schema for frame in frames])
    return pl.concat([conformed(frame, schema) for frame in frames])


def common_schema(schemas: Sequence[pl.Schema]) -> dict[str, pl.DataType]:
    """Every column, each after the one that it follows where it first appears. One of several types is text."""
    order: list[str] = []
    types: dict[str, pl.DataType] = {}
    for schema in schemas:
        previous = None
        for name, dtype in schema.items():
            if name not in types:
                order.insert(0 if previous is None else order.index(previous) + 1, name)
            types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
            previous = name
    return {name: types[name] for name in order}


def conformed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    """Columns are taken one by one, because an expression would read some of users' names as patterns."""
    if list(frame.schema.items()) == list(schema.items()):
        return frame
    present = {cells.name: cells for cells in frame}
    blank = pl.Series().clear(frame.height)
    return pl.DataFrame({name: present.get(name, blank).cast(dtype) for name, dtype in schema.items()})


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise RefusedError(f"{file} is damaged. Move it out of the record to read the rest.") from None
