"""`rowcast predict`."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import destination, progress_bar, say
from rowcast.app.cli.options import DecimalMark, Encoding, Name, Output, Sheet, StoreOption, Threshold
from rowcast.models.notes import counted
from rowcast.workflows.locations import DEFAULT_STORE


def predict(
    name: Name,
    file: Annotated[Path, Argument(help="CSV, TSV, Parquet, Arrow or xlsx; - is standard input.", allow_dash=True)],
    output: Output = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="One that `rowcast list` shows. By default, the version's default."),
    ] = None,
    version: Annotated[int | None, Option(metavar="N", help="By default, the live version.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Copy this input column into the answer. Repeatable."),
    ] = None,
    rejects: Annotated[
        Path | None,
        Option(metavar="FILE", help="Put bad rows here, with reasons, and score the rest."),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each feature's contribution.")] = False,
    threshold: Threshold = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Score a file without a server."""
    cpu_tuning.tune()
    gc.set_threshold(50_000)  # Imports make no garbage, and the usual collections are a sixth of their time.
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows.file_prediction import predict_file

    model = Store(store).load(name, version)
    with destination(output) as path, progress_bar("Scoring") as progress:
        scoring = predict_file(
            model,
            file,
            path,
            strategy=strategy,
            explain=explain,
            threshold=threshold,
            keep=keep or [],
            rejects=rejects,
            options=FileOptions(encoding, sheet, decimal),
            progress=progress,
        )
    scored = counted(scoring.scored, "row")
    say(f"Scored {scored} with {model.name} version {model.version}, strategy {scoring.strategy}.")
    if scoring.rejected:
        say(f"Rejected {counted(scoring.rejected, 'row')}: see {rejects}.")
    elif rejects:
        say("Rejected 0 rows.")
    for note in scoring.notes:
        say(note)
