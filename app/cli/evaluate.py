"""`rowcast evaluate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import print_table, say, score_cells
from rowcast.app.cli.options import DecimalMark, Encoding, KeepRows, Name, Sheet, StoreOption
from rowcast.workflows.locations import DEFAULT_STORE


def evaluate(
    name: Name,
    file: Annotated[Path, Argument(help="A table that holds the features and the target.")],
    version: Annotated[
        list[int] | None,
        Option(metavar="N", help="A version to score. Repeatable. By default, the live and the newest."),
    ] = None,
    keep_rows: KeepRows = False,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Score versions and strategies side by side on one labelled file."""
    cpu_tuning.tune()
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows import evaluation

    options = FileOptions(encoding, sheet, decimal)
    found = evaluation.evaluate(Store(store), name, file, version or [], options, keep_rows)
    rows = []
    for result in found.results:
        labels = {
            "version": f"{result.version} (live)" if result.live else str(result.version),
            "strategy": result.strategy,
            "rows": str(result.rows),
        }
        rows.append(labels | score_cells(result.scores))
    print_table(rows)
    sys.stdout.flush()  # Otherwise the notes would come first where both streams go to one file.
    for note in found.notes:
        say(note)
