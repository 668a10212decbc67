"""`rowcast train`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli import versions
from rowcast.app.cli.display import progress_bar, say
from rowcast.app.cli.options import (
    DecimalMark,
    Encoding,
    KeepRows,
    On,
    OutcomesFile,
    Positive,
    Promote,
    Sheet,
    Since,
    StoreOption,
    Threshold,
    Until,
)
from rowcast.models.notes import listed
from rowcast.workflows.locations import DEFAULT_STORE, command

if TYPE_CHECKING:
    from rowcast.workflows.training import Prepared


def train(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME | RECIPE.toml", help="By default, the three built-ins."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A CSV, TSV, Parquet, Arrow or xlsx file, or a record folder. Repeatable."),
    ] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict. It makes a new recipe.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")] = None,
    category: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Treat this column as categories. Repeatable."),
    ] = None,
    number: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Treat this column as a number. Repeatable."),
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Treat this column as free text. Repeatable."),
    ] = None,
    date: Annotated[
        list[str] | None,
        Option(metavar="COL[=FORMAT]", help="Treat this column as dates, in a format such as %d/%m/%Y. Repeatable."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="This value stands for a blank; with COL=none, none does. Repeatable."),
    ] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        Option(help="By default, a target of text or of two values means classification."),
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COL|none", help="Score on later rows by this column. By default, a date that orders them."),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COL|none", help="Keep rows that share its value in one fold. By default, a repeated id."),
    ] = None,
    positive: Positive = None,
    threshold: Threshold = None,
    baseline: Annotated[bool, Option("--baseline", help="Use the built-ins' baseline recipes.")] = False,
    promote: Promote = False,
    force: Annotated[
        bool,
        Option("--force", help="Train even if such a version exists, and promote even if it breaks callers."),
    ] = False,
    device: Annotated[str, Option(help="Where networks train: cpu, cuda, cuda:N or auto.")] = "cpu",
    outcomes: OutcomesFile = None,
    on: On = None,
    since: Since = None,
    until: Until = None,
    keep_rows: KeepRows = False,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Train and publish new versions.

    \b
    rowcast train                                        the built-in models
    rowcast train wine --data wine.csv --target quality  a new model
    rowcast train wine --data newer.csv                  the same on new rows
    rowcast train artifacts/wine/recipe-1.toml           an edited recipe
    """
    cpu_tuning.tune()
    # If this process is killed, joblib's tracker cleans up after it, and would warn of each thing that it removes.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    from rowcast.models.recording.selection import select
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows.record_options import RecordOptions
    from rowcast.workflows.training import prepare, train_version
    from rowcast.workflows.training_options import Options

    options = Options(
        data=data or [],
        target=target,
        drop=drop or [],
        category=category or [],
        number=number or [],
        text=text or [],
        date=date or [],
        missing=missing or [],
        task=task,
        time=time,
        group=group,
        positive=positive,
        threshold=threshold,
        keep_rows=keep_rows,
        baseline=baseline,
        force=force,
        device=device,
        file=FileOptions(encoding, sheet, decimal),
        record=RecordOptions(select(since, until), outcomes, on),
    )
    models = Store(store)
    for prepared in prepare(models, names or [], options):
        name = prepared.recipe.name
        _announce(prepared)
        with progress_bar("  Fitting") as progress:
            trained = train_version(models, prepared, progress)
        if prepared.existing is None:
            say(f"  Its report: {trained.report}")
            if trained.recipe:
                say(f"  Its recipe, to edit and train from: {trained.recipe}")
            versions.show_version(models, name, trained.version)

        versions.promote_or_say_how(models, name, trained.version, promote, force)
    say(f"To serve: {command(store, 'serve')}")


def _announce(prepared: Prepared) -> None:
    from rowcast.models.columns.column import KINDS

    recipe = prepared.recipe
    dataset = prepared.dataset
    if version := prepared.existing:
        say(f"{recipe.name} version {version} already has this recipe and data; nothing to train (--force overrides).")
        return

    tables = " and ".join(Path(file).name for file in recipe.data.files)
    say(f"Training {recipe.name} on {len(dataset.rows):,} rows of {tables}")
    # Once a recipe has been edited, its notes on how it was worked out may no longer be true.
    notes = list(recipe.data.notes) if prepared.is_inferred else []
    for kind, column_type in KINDS.items():
        if names := [feature.name for feature in dataset.features if feature.kind == kind]:
            notes.append(f"{column_type.plural}: {listed(names, most=30)}.")
    for note in (*notes, *dataset.rows.notes):
        say(f"  {note}")
