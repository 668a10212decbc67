"""`rowcast evaluate`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import figure, print_table, say, score_cells
from rowcast.app.cli.options import (
    DecimalMark,
    Encoding,
    KeepRows,
    Name,
    On,
    OutcomesFile,
    Sheet,
    Since,
    StoreOption,
    Until,
)
from rowcast.workflows.locations import DEFAULT_STORE

if TYPE_CHECKING:
    from rowcast.workflows.evaluation import Comparison, Evaluation
    from rowcast.workflows.replay import Difference


def evaluate(
    name: Name,
    file: Annotated[Path, Argument(help="A table that holds the features and the target, or a record folder.")],
    version: Annotated[
        list[int] | None,
        Option(metavar="N", help="A version to score. Repeatable. By default, the live and the newest."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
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
    """Score versions and strategies side by side on one labelled file.

    On a record folder, it replays the traffic and shows how the versions' answers differ.
    With --outcomes and --on, it scores them against what really happened.
    """
    cpu_tuning.tune()
    from rowcast.models.recording.selection import select
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows import evaluation
    from rowcast.workflows.record_options import RecordOptions

    options = FileOptions(encoding, sheet, decimal)
    record = RecordOptions(select(since, until), outcomes, on)
    found = evaluation.evaluate(Store(store), name, file, version or [], options, keep_rows, record)
    if as_json:
        results = [
            {"version": each.version, "strategy": each.strategy, "scores": each.scores} for each in found.results
        ]
        document = {"rows": found.rows, "results": results}
        if found.differences:
            document["differences"] = list(map(asdict, found.differences))
        print(json.dumps(document))
    else:
        _print_scores(found)
        for difference in found.differences:
            print(_how_they_differ(difference))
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


def _how_they_differ(difference: Difference) -> str:
    lines = [
        f"Version {difference.version} answers {difference.changed:.1%} of {difference.rows:,} rows "
        f"differently from version {difference.against}."
    ]
    if change := difference.numbers:
        direction = "higher" if change.mean > 0 else "lower"
        lines.append(
            f"  Its answers differ by {figure(change.mean_absolute)} on average, "
            f"and their mean is {figure(abs(change.mean))} {direction}."
        )
        lines.append(
            f"  The largest difference is {figure(change.largest)}, "
            f"in row {change.row} of the request {change.request_id!r}."
        )
    for switch in difference.switches:
        lines.append(f"  {switch.before!r} becomes {switch.after!r}: {switch.rows:,}")
    return "\n".join(lines)
