"""`rowcast records`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import confirm, destination, progress_bar, say
from rowcast.app.cli.options import Name, Output, Since, Until, Yes
from rowcast.models.errors import RefusedError
from rowcast.models.notes import counted


def records(
    name: Name,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that `serve --record` was given.")],
    output: Output = None,
    since: Since = None,
    until: Until = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Only rows with this value. Repeatable; all must hold."),
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Erase the rows that --where chooses.")] = False,
    yes: Yes = False,
    store: Annotated[Path | None, Option(hidden=True)] = None,  # Scripts give it to every command. None is needed.
) -> None:
    """Write out the rows that servers have recorded, or erase some."""
    cpu_tuning.tune()
    from rowcast.models.recording.folder import existing_record
    from rowcast.models.recording.selection import select
    from rowcast.workflows.records import erase, export

    record = existing_record(folder, name)
    selection = select(since, until, where or [])
    if delete and output:
        raise RefusedError("--delete writes nothing. To keep a copy of the rows, first run it with -o alone.")
    if delete:

        def ask(rows: int) -> bool:
            return confirm(f"Erase {counted(rows, 'row')} of {name} for good?")

        say(f"Erased {counted(erase(record, selection, None if yes else ask), 'row')}.")
        return
    with destination(output) as path, progress_bar("Reading") as progress:
        rows = export(record, selection, path, progress)
    say(f"Wrote {counted(rows, 'row')}.")
