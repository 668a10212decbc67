"""The commands as functions. Each takes `store`, by default ROWCAST_STORE or `./artifacts`, and prints nothing."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack, overload

import polars as pl
from narwhals.stable.v2.typing import IntoDataFrameT

from rowcast.api.arguments import (
    FileKeywords,
    FilePath,
    Markers,
    Names,
    PredictKeywords,
    Table,
    as_assignments,
    as_names,
    as_path,
    as_record_options,
    as_source,
    as_sources,
    as_store,
)
from rowcast.api.model import Model
from rowcast.api.rows import Prediction, Row
from rowcast.models.errors import naming_file_errors
from rowcast.models.recording.selection import Moment
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows import evaluation, promotion
from rowcast.workflows.evaluation import Evaluation
from rowcast.workflows.training_options import Options


@naming_file_errors()
def train(
    name: FilePath,
    data: Table | list[Table] | None = None,
    *,
    target: str | None = None,
    drop: Names = (),
    category: Names = (),
    number: Names = (),
    text: Names = (),
    date: Names | Mapping[str, str] = (),
    missing: Markers = (),
    task: Literal["regression", "classification"] | None = None,
    time: str | None = None,
    group: str | None = None,
    positive: str | int | None = None,
    threshold: float | None = None,
    outcomes: Table | None = None,
    on: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    keep_rows: bool = False,
    baseline: bool = False,
    promote: bool = False,
    force: bool = False,
    device: str = "cpu",
    store: FilePath | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **file: Unpack[FileKeywords],
) -> Model:
    """Trains a version and publishes it, as `rowcast train` does. A model's first version goes live.

    Args:
        name: The model's name, or the path of a recipe.
        data: A pandas, polars or pyarrow frame, the path of a file or a record folder, or a list of these. By
            default it is the recipe's own.
        target: The column to predict, for which a new recipe is worked out. Without it, the live version's is used.
        drop: Columns to leave out.
        category: Columns to treat as categories.
        number: Columns to treat as numbers.
        text: Columns to treat as free text.
        date: Columns to treat as dates, which may come with their formats, as in `{"sold": "%d/%m/%Y"}`.
        missing: The values that stand for a blank, as in `{"temp": -999}`. None says that a column has none.
        task: By default, a target of text or of two values means classification.
        time: The column that orders the rows, or "none". By default, a date that does.
        group: The column whose rows stay in one fold, or "none". By default, an identifier that repeats.
        positive: Of two classes. By default yes, true or 1, or else the rarer.
        threshold: The probability from which the positive class is answered, by default 0.5.
        outcomes: What really happened to the rows of a record folder.
        on: The column that the record and the outcomes share.
        since: The day or time of the first records to use.
        until: The last day of the records to use, or the time before which they end.
        keep_rows: Whether rows that look like totals or notes are data.
        baseline: Whether to use a built-in model's baseline recipe.
        promote: Whether to make the version live.
        force: Train even if such a version exists, and promote even if that breaks callers.
        device: Where networks train: cpu, cuda, cuda:N or auto.
        store: The folder of models.
        progress: It is called with the number of fits that are done, and of all fits.
        file: A file's `encoding`, `sheet` or `decimal` mark, where the file does not show it.

    Returns:
        The new version, or the one that has this recipe and data already. Its `notes` say what was decided.
    """
    from rowcast.workflows.training import prepare, train_version  # This takes seconds.

    models = as_store(store)
    options = Options(
        data=as_sources(data),
        target=None if target is None else str(target),
        drop=as_names(drop),
        category=as_names(category),
        number=as_names(number),
        text=as_names(text),
        date=as_assignments(date),
        missing=as_assignments(missing),
        task=task,
        time=None if time is None else str(time),
        group=None if group is None else str(group),
        positive=None if positive is None else str(positive),
        threshold=threshold,
        keep_rows=keep_rows,
        baseline=baseline,
        force=force,
        device=device,
        file=FileOptions(**file),
        record=as_record_options(since, until, outcomes, on),
    )
    (prepared,) = prepare(models, [os.fspath(name)], options)
    version = train_version(models, prepared, progress).version
    if promote:
        promotion.promote(models, prepared.recipe.name, version, force)
    return Model(models.load(prepared.recipe.name, version))


@naming_file_errors()
def import_model(
    name: str,
    model: FilePath,
    data: Table,
    *,
    target: str,
    drop: Names = (),
    expect: str | None = None,
    classes: Sequence[object] = (),
    positive: str | int | None = None,
    threshold: float | None = None,
    keep_rows: bool = False,
    promote: bool = False,
    force: bool = False,
    store: FilePath | None = None,
    **file: Unpack[FileKeywords],
) -> Model:
    """Publishes an ONNX model as a new version, as `rowcast import` does. A model's first version goes live.

    Args:
        model: The path of the ONNX file.
        data: Rows that the model has not learnt from, with the `target` column.
        drop: Columns that the model does not take.
        expect: A column of the original model's own predictions, which must be matched.
        classes: Those that the labels 0, 1, ... stand for. By default, the table's in sorted order.
    """
    from rowcast.workflows.importing import Choices, import_version

    models = as_store(store)
    choices = Choices(
        target=str(target),
        drop=as_names(drop),
        expect=None if expect is None else str(expect),
        classes=classes.split(",") if isinstance(classes, str) else list(map(str, classes)),
        positive=None if positive is None else str(positive),
        threshold=threshold,
    )
    options = FileOptions(**file)
    version = import_version(models, name, as_path(model), as_source(data), choices, options, keep_rows).version
    if promote:
        promotion.promote(models, name, version, force)
    return Model(models.load(name, version))


@naming_file_errors()
def load(name: str, version: int | None = None, *, store: FilePath | None = None) -> Model:
    """Verifies and loads a version, by default the live one."""
    return Model(as_store(store).load(name, version))


class _PredictOptions(PredictKeywords, total=False):
    version: int | None
    store: FilePath | None


@overload
def predict(name: str, table: FilePath, **options: Unpack[_PredictOptions]) -> pl.DataFrame: ...
@overload
def predict(name: str, table: Row, **options: Unpack[_PredictOptions]) -> Prediction: ...
@overload
def predict(name: str, table: Sequence[Row], **options: Unpack[_PredictOptions]) -> list[Prediction]: ...
@overload
def predict(name: str, table: IntoDataFrameT, **options: Unpack[_PredictOptions]) -> IntoDataFrameT: ...
def predict(
    name: str,
    table: Any,
    *,
    version: int | None = None,
    strategy: str | None = None,
    explain: bool = False,
    threshold: float | None = None,
    keep: Names = (),
    store: FilePath | None = None,
    **file: Unpack[FileKeywords],
) -> Any:
    """`load` and `Model.predict` in one call. To predict more than once, load the model and keep it."""
    return load(name, version, store=store).predict(table, strategy, explain, keep, threshold=threshold, **file)


@naming_file_errors()
def evaluate(
    name: str,
    table: Table,
    *,
    version: int | Iterable[int] | None = None,
    outcomes: Table | None = None,
    on: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    keep_rows: bool = False,
    store: FilePath | None = None,
    **file: Unpack[FileKeywords],
) -> Evaluation:
    """Scores each strategy of some versions on a table that holds the target: by default, the live and the newest.

    A record folder is scored against its `outcomes`. Without them, the result has only `differences`.
    """
    if version is None:
        versions = []
    elif isinstance(version, Iterable):
        versions = list(version)
    else:
        versions = [version]
    record = as_record_options(since, until, outcomes, on)
    options = FileOptions(**file)
    return evaluation.evaluate(as_store(store), name, as_source(table), versions, options, keep_rows, record)


@naming_file_errors()
def promote(name: str, version: int, *, force: bool = False, store: FilePath | None = None) -> None:
    """Verifies a version and makes it live. One that would break today's callers is refused, unless it is forced."""
    promotion.promote(as_store(store), name, version, force)
