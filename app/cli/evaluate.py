"""`rowcast evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import print_table, say, score_cells
from rowcast.app.cli.options import Encoding, Name, StoreOption
from rowcast.workflows.locations import DEFAULT_STORE


def evaluate(
    name: Name,
    file: Annotated[Path, Argument(help="A table that holds the features and the target.")],
    version: Annotated[
        list[int] | None,
        Option(metavar="N", help="A version to score. Repeatable. By default, the live and the newest."),
    ] = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Score versions and strategies side by side on one labelled file."""
    cpu_tuning.tune()
    from rowcast.models.store.store import Store
    from rowcast.workflows import evaluation

    found = evaluation.evaluate(Store(store), name, file, version or [], encoding)
    for note in found.notes:
        say(note)
    rows = []
    for result in found.results:
        labels = {
            "version": f"{result.version} (live)" if result.live else str(result.version),
            "strategy": result.strategy,
            "rows": str(result.rows),
        }
        rows.append(labels | score_cells(result.scores))
    print_table(rows)
