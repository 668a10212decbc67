"""`rowcast drift`."""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import print_table, progress_bar, say
from rowcast.app.cli.options import DecimalMark, Encoding, Name, Sheet, Since, StoreOption, Until
from rowcast.models.notes import counted, listed
from rowcast.workflows.locations import DEFAULT_STORE

if TYPE_CHECKING:
    from rowcast.workflows.drift import Drift

_DRIFT_STATUS = 3


def drift(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE|DIR", help="A table, or a record folder.", allow_dash=True)],
    version: Annotated[int | None, Option(metavar="N", help="By default, the live version.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="REPORT.html", help="Also write a report, with plots over time."),
    ] = None,
    since: Since = None,
    until: Until = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Compare rows with those that a version was trained on. Exits with 3 if a feature has drifted."""
    cpu_tuning.tune()
    from rowcast.models.recording.selection import select
    from rowcast.models.store.store import Store
    from rowcast.models.tables.reading import FileOptions
    from rowcast.workflows.drift import check_report_path, find_drift, write_report

    if output:
        check_report_path(output)
    model = Store(store).load(name, version)
    with progress_bar("Comparing") as progress:
        found = find_drift(model, file, select(since, until), FileOptions(encoding, sheet, decimal), progress)
    if output:
        write_report(found, output)

    if as_json:
        print(json.dumps(asdict(found), default=datetime.isoformat))
    else:
        _print_shifts(found)
    sys.stdout.flush()  # Otherwise the notes would come first where both streams go to one file.
    verdict = f"Drifted: {listed(found.drifted, most=20)}." if found.drifted else "Nothing has drifted."
    say(f"Compared {counted(found.rows, 'row')} with those of {name} version {found.version}. {verdict}")
    for note in found.notes:
        say(note)
    if found.drifted:
        raise typer.Exit(_DRIFT_STATUS)


def _print_shifts(found: Drift) -> None:
    rows = [
        {
            "feature": shift.name,
            "distance": f"{shift.distance:.3f}",
            "blank": f"{shift.blank:.1%}",
            "unseen": f"{shift.unseen:.1%}",
            "drift": shift.change or "no",
        }
        for shift in sorted(found.features, key=lambda shift: (not shift.drifted, -shift.distance))
    ]
    if shift := found.prediction:
        rows.append({"feature": "(prediction)", "distance": f"{shift.distance:.3f}", "drift": shift.change or "no"})
    print_table(rows)
