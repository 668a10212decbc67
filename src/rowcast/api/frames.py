"""Takes pandas, polars and pyarrow frames in as polars, and gives answers back in the library that they came in."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from rowcast.models.columns.names import beside
from rowcast.models.errors import InvalidInputError

_FEW_TEXTS = 2000  # Up to here, making a Python string for each is quicker than finding the distinct ones.


class Frame:
    """A user's frame. It is never changed, and only the columns that are asked for are converted."""

    def __init__(self, native: Any) -> None:
        self._native = native
        if nw.dependencies.is_pandas_dataframe(native):
            self._library = nw.Implementation.PANDAS
        elif nw.dependencies.is_pyarrow_table(native):
            self._library = nw.Implementation.PYARROW
        elif isinstance(native, pl.DataFrame):
            self._library = nw.Implementation.POLARS
        else:
            raise InvalidInputError(
                f"A table must be a path, or a pandas, polars or pyarrow frame, and not a {_type_name(native)}. "
                "Collect a lazy frame first, or give a Dask frame's map_partitions the model's predict."
            )
        self._names = list(native.column_names if self._library.is_pyarrow() else native.columns)
        self.header = [str(name).strip() for name in self._names]  # pandas' names need not be text.

    def to_polars(self, positions: Mapping[str, int] | None = None) -> pl.DataFrame:
        """The columns at these positions, under these names. By default it is the whole frame."""
        if positions is None:
            for heading, uses in Counter(self.header).most_common(1):
                if uses > 1:
                    raise InvalidInputError(f"Two columns have the same name, {heading!r}; rename or remove one.")
            positions = {heading: position for position, heading in enumerate(self.header)}
        return pl.DataFrame({name: self._as_polars(position) for name, position in positions.items()})

    def with_answers(self, answers: pl.DataFrame, keep: Mapping[str, int]) -> Any:
        """A frame of this one's library and index: its columns at the `keep` positions, and then the answers."""
        kept_cells = ((name, self._column(position)) for name, position in keep.items())
        kept = beside(kept_cells, taken=answers.columns)
        library = self._library.to_native_namespace()
        if self._library.is_polars():
            return pl.DataFrame(kept | answers.to_dict())
        if self._library.is_pyarrow():
            return library.table(kept | {cells.name: cells.to_arrow() for cells in answers})
        # As bare arrays they go by position. pandas would align series by the index, which may repeat.
        columns = {name: cells.array for name, cells in kept.items()}
        columns |= {cells.name: _as_pandas_array(cells, library) for cells in answers}
        return library.DataFrame(columns, index=self._native.index)

    def _column(self, position: int) -> Any:
        return self._native[self._names[position]]

    def _as_polars(self, position: int) -> pl.Series:
        cells = self._column(position)
        if isinstance(cells, pl.Series):
            return cells
        try:
            return _from_pandas(cells) if self._library.is_pandas() else pl.Series(cells)
        except TypeError, ValueError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException:
            # A column that polars cannot hold is left out of training, and refused by name if it is a feature.
            return pl.Series(nw.from_native(cells, series_only=True).to_list(), dtype=pl.Object)


def _type_name(value: object) -> str:
    package, _, _ = type(value).__module__.partition(".")
    return f"{package} {type(value).__name__}".removeprefix("builtins ")


def _from_pandas(cells: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, which pandas does not, and fails on a column of mixed types."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(cells.to_numpy())
    if cells.dtype.kind == "M":
        # Without its zone, a time is the wall clock's. polars takes numpy's times to the millisecond and finer.
        times = cells.dt.tz_localize(None) if hasattr(cells.dtype, "tz") else cells
        return pl.Series(times.to_numpy("datetime64[ms]", na_value=np.datetime64("NaT", "ms")))
    if cells.dtype.kind == "f":
        return pl.Series(cells.to_numpy(np.float64, na_value=np.nan))

    codes, distinct = cells.factorize()
    values = [value.item() if isinstance(value, np.generic) else value for value in distinct.tolist()]
    if len(set(map(type, values))) > 1 or any(isinstance(value, datetime) for value in values[:1]):
        # Mixed cells become the texts that a file would hold. So do times, which may each have a zone of their own.
        values = [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
    # Every kind of blank has the code -1, and so picks the null that is put in front.
    return pl.Series([None, *values])[pl.Series((codes + 1).astype(np.uint32))]


def _as_pandas_array(cells: pl.Series, pandas: Any) -> Any:
    """Texts get pandas' own type for them even if there are none, as Dask needs every part to have the same types."""
    if cells.dtype != pl.String:
        return cells.to_numpy()
    if len(cells) <= _FEW_TEXTS:
        return pandas.Series(cells.to_list(), dtype="str").array
    distinct = cells.unique().to_list()
    codes = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return pandas.Series(distinct, dtype="str").array.take(codes)
