"""The content of a record's files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from rowcast.models.errors import RefusedError
from rowcast.models.recording.columns import REQUEST_ID, ROW, TIME

ROW_KEY = pl.Schema([(TIME, pl.Datetime("us", "UTC")), (REQUEST_ID, pl.String()), (ROW, pl.Int64())])


def to_bytes(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_parquet(stream, compression="snappy")
    return stream.getvalue()


def read_file(file: Path) -> pl.DataFrame:
    with _naming(file):
        frame = pl.read_parquet(file.read_bytes())
    _check(file, frame.schema)
    return frame


def read_schema(file: Path) -> pl.Schema:
    with _naming(file):
        schema = pl.scan_parquet(file, glob=False).collect_schema()
    _check(file, schema)
    return schema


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


def _check(file: Path, schema: pl.Schema) -> None:
    """Another tool may have written the file again, without the columns that tell its rows apart or with others."""
    has_key = all(schema.get(name) == dtype for name, dtype in ROW_KEY.items())
    if not has_key or any(dtype.is_nested() for dtype in schema.values()):
        raise RefusedError(f"{file} lacks the columns of a record. Move it out of the record to read the rest.")


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise RefusedError(f"{file} is damaged. Move it out of the record to read the rest.") from None
