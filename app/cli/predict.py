"""`rowcast predict`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import progress_bar, say
from rowcast.app.cli.options import DecimalMark, Encoding, Name, Sheet, StoreOption, Threshold
from rowcast.models.notes import counted
from rowcast.workflows.locations import DEFAULT_STORE


def predict(
    name: Name,
    file: Annotated[Path, Argument(help="CSV, TSV, Parquet, Arrow or xlsx; - is standard input.", allow_dash=True)],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .csv, .tsv, .parquet, .arrow, .json(l) or .xlsx file. [default: CSV to stdout]",
        ),
    ] = None,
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
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows.file_prediction import predict_file

    model = Store(store).load(name, version)
    with _destination(output) as destination, progress_bar("Scoring") as progress:
        scoring = predict_file(
            model,
            file,
            destination,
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


@contextmanager
def _destination(output: Path | None) -> Iterator[Path]:
    """The file to write. For stdout it is one that is copied there once whole, so a pipe never gets half an answer."""
    if output is not None and str(output) != "-":
        yield output
        return
    with tempfile.TemporaryDirectory(prefix="rowcast-") as folder:
        path = Path(folder, "answer.csv")
        yield path
        with path.open("rb") as stream:
            shutil.copyfileobj(stream, sys.stdout.buffer)
        sys.stdout.flush()
