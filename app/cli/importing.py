"""`rowcast import`."""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli import versions
from rowcast.app.cli.display import say
from rowcast.app.cli.options import DecimalMark, Encoding, KeepRows, Positive, Promote, Sheet, StoreOption, Threshold
from rowcast.workflows.locations import DEFAULT_STORE, command


def import_model(
    name: Annotated[str, Argument(help="A new model's name, or one that is to get another version.")],
    model: Annotated[Path, Argument(metavar="MODEL.onnx", help="The model, as one ONNX file.")],
    data: Annotated[Path, Option(metavar="HELD_OUT", help="A table of rows that the model has not learnt from.")],
    target: Annotated[str, Option(metavar="COL", help="The table's column that the model predicts.")],
    drop: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that the model does not take. Repeatable."),
    ] = None,
    expect: Annotated[
        str | None,
        Option(metavar="COL", help="A column of the original model's own predictions, which must be matched."),
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...", help="The classes that the labels 0, 1, ... stand for. By default, in sorted order."),
    ] = None,
    positive: Positive = None,
    threshold: Threshold = None,
    promote: Promote = False,
    force: Annotated[bool, Option("--force", help="Promote even if it would break today's callers.")] = False,
    keep_rows: KeepRows = False,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Publish a model of your own, in ONNX, as a new version."""
    cpu_tuning.tune()
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows.importing import Choices, import_version

    choices = Choices(
        target=target,
        drop=drop or [],
        expect=expect,
        classes=next(csv.reader([classes], skipinitialspace=True)) if classes else [],
        positive=positive,
        threshold=threshold,
    )
    models = Store(store)
    imported = import_version(models, name, model, data, choices, FileOptions(encoding, sheet, decimal), keep_rows)
    for note in models.manifest(name, imported.version).notes:
        say(note)
    say(f"Its report: {imported.report}")
    versions.show_version(models, name, imported.version)
    versions.promote_or_say_how(models, name, imported.version, promote, force)
    say(f"To serve: {command(store, 'serve')}")
