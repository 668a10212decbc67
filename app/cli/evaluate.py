"""`rowcast evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import figure, print_table, say, score_cells
from rowcast.app.cli.options import DecimalMark, Encoding, KeepRows, Name, Sheet, StoreOption
from rowcast.workflows.locations import DEFAULT_STORE

if TYPE_CHECKING:
    from rowcast.workflows.evaluation import Comparison, Evaluation


def evaluate(
    name: Name,
    file: Annotated[Path, Argument(help="A table that holds the features and the target.")],
    version: Annotated[
        list[int] | None,
        Option(metavar="N", help="A version to score. Repeatable. By default, the live and the newest."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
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
    if as_json:
        results = [
            {"version": each.version, "strategy": each.strategy, "scores": each.scores} for each in found.results
        ]
        print(json.dumps({"rows": found.rows, "results": results}))
    else:
        _print_scores(found)
    sys.stdout.flush()  # Otherwise the notes would come first where both streams go to one file.
    for note in (*map(_in_words, found.comparisons), *found.notes):
        say(note)


def _print_scores(found: Evaluation) -> None:
    rows = []
    for result in found.results:
        labels = {
            "version": f"{result.version} (live)" if result.live else str(result.version),
            "strategy": result.strategy,
            "rows": str(result.rows),
        }
        rows.append(labels | score_cells(result.scores, result.margins))
    print_table(rows)


def _in_words(comparison: Comparison) -> str:
    relation = "level with" if comparison.verdict == "level" else f"{comparison.verdict} than"
    direction = "higher" if comparison.difference > 0 else "lower"
    margin = f"±{figure(comparison.margin)}" if comparison.margin < float("inf") else "too few rows to judge"
    return (
        f"Version {comparison.version} is {relation} version {comparison.against}: on the same rows its "
        f"{comparison.measure} is {figure(abs(comparison.difference))} {direction} ({margin})."
    )
