"""A version that predicts in the caller's own process."""

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, Unpack, overload

import msgspec
import polars as pl
from narwhals.stable.v2.typing import IntoDataFrameT

from rowcast.api.arguments import FileKeywords, FilePath, Names, as_names
from rowcast.api.rows import Prediction, Row, from_json, to_json, with_row_numbers
from rowcast.api.tables import predict_table
from rowcast.app.formats.base import stack, stack_texts
from rowcast.app.formats.json.reader import JsonReader
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.models.errors import InvalidInputError, naming_file_errors
from rowcast.models.model import Model as LoadedVersion
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.prediction import choose_strategy, predict_block


class Model:
    """One version of a model, from `rowcast.train` or `rowcast.load`.

    It stays the same whatever then happens to its store. Threads may share it, and it can be pickled to send it to
    other processes, which need no store.

    Attributes:
        name: The model's name.
        version: The version's number.
        features: The names of the columns that it predicts from.
        target: The name of its answers' main column.
        strategies: The ways in which it can predict, the default first.
        scores: Each strategy's scores on rows that it had not seen, such as `scores["nn"]["rmse"]`.
        margins: How far chance could move each of those scores, at 95%.
        notes: What training decided about the table, such as which columns it left out, and what to beware of.
    """

    def __init__(self, loaded: LoadedVersion) -> None:
        self._loaded = loaded
        self._reader_for = lru_cache(maxsize=16)(partial(JsonReader, loaded, max_rows=sys.maxsize))
        self.name = loaded.name
        self.version = loaded.version
        self.features = list(loaded.names)
        self.target = loaded.target_field
        self.strategies = list(loaded.manifest.strategies)
        self.scores = loaded.manifest.scores
        self.margins = loaded.manifest.margins
        self.notes = [*loaded.manifest.notes, *loaded.manifest.cautions]

    def __repr__(self) -> str:
        return f"<rowcast.Model {self.name} version {self.version}: {self.target} by {', '.join(self.strategies)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._loaded,)

    @overload
    def predict(
        self,
        table: FilePath,
        strategy: str | None = None,
        explain: bool = False,
        keep: Names = (),
        *,
        threshold: float | None = None,
        **file: Unpack[FileKeywords],
    ) -> pl.DataFrame: ...

    @overload
    def predict(
        self,
        table: Row,
        strategy: str | None = None,
        explain: bool = False,
        keep: Names = (),
        *,
        threshold: float | None = None,
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        table: Sequence[Row],
        strategy: str | None = None,
        explain: bool = False,
        keep: Names = (),
        *,
        threshold: float | None = None,
    ) -> list[Prediction]: ...

    @overload
    def predict(
        self,
        table: IntoDataFrameT,
        strategy: str | None = None,
        explain: bool = False,
        keep: Names = (),
        *,
        threshold: float | None = None,
    ) -> IntoDataFrameT: ...

    def predict(
        self,
        table: Any,
        strategy: str | None = None,
        explain: bool = False,
        keep: Names = (),
        *,
        threshold: float | None = None,
        **file: Unpack[FileKeywords],
    ) -> Any:
        """Predicts each row, as the server would.

        Args:
            table: A pandas, polars or pyarrow frame, a file's path, a dict, or a list of dicts. NaN is a blank.
            strategy: One of `strategies`, by default the first.
            explain: Whether to add each feature's contribution.
            keep: Input columns to carry into the answer.
            threshold: Of two classes, the positive one is answered from this probability up.
            file: A file's `encoding`, `sheet` or `decimal` mark, where the file does not show it.

        Returns:
            For a frame, a frame of the same library and with the same index. For a path, a polars frame.
            For a dict, what HTTP gives under `prediction`, and for a list, a list of those.

        Raises:
            RowcastError: A column is missing or a value is not allowed. The message names up to 20, with their rows.
        """
        loaded = self._loaded
        strategy = choose_strategy(loaded, strategy, threshold)
        if isinstance(table, Mapping | list | tuple):
            return self._predict_rows(table, strategy, explain, threshold, as_names(keep))
        predict = partial(predict_block, loaded, strategy=strategy, explain=explain, threshold=threshold)
        with naming_file_errors():
            return predict_table(table, loaded.matcher, loaded.checks, predict, as_names(keep), FileOptions(**file))

    def _predict_rows(
        self, given: Row | Sequence[Row], strategy: str, explain: bool, threshold: float | None, keep: tuple[str, ...]
    ) -> Any:
        """Dicts go through the server's own JSON reader and writer, so they cannot come to mean something else."""
        reader = self._reader_for(keep)
        try:
            rows = reader.read(to_json(given))
            x = stack([rows], len(self._loaded.names))
            texts = stack_texts([rows], len(self._loaded.with_words))
            answer = self._loaded.predict(x, strategy, explain, texts, threshold)
        except InvalidInputError as error:
            if isinstance(given, Mapping):
                raise
            raise with_row_numbers(error) from None
        (output,) = self._writer.write(answer, [rows], strategy)
        return from_json(msgspec.json.decode(output.content))

    @cached_property
    def _writer(self) -> JsonWriter:
        return JsonWriter(self._loaded)
