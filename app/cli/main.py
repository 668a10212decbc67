"""The `rowcast` command. Each of its commands imports its work only when it runs, so that the others start quickly."""

import atexit
import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rowcast.app.cli.drift import drift
from rowcast.app.cli.evaluate import evaluate
from rowcast.app.cli.importing import import_model
from rowcast.app.cli.predict import predict
from rowcast.app.cli.records import records
from rowcast.app.cli.serve import serve
from rowcast.app.cli.train import train
from rowcast.app.cli.versions import list_versions, promote, remove
from rowcast.models.errors import RowcastError, naming_file_errors

cli = typer.Typer(
    help="Turn a table into a prediction API. Start with `rowcast train`, then `rowcast serve`.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.command()(train)
cli.command("import")(import_model)
cli.command()(serve)
cli.command("list")(list_versions)
cli.command()(promote)
cli.command()(remove)
cli.command()(evaluate)
cli.command()(predict)
cli.command()(records)
cli.command()(drift)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rowcast {version('rowcast')}")
        raise typer.Exit


@cli.callback()
def _common(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show rowcast's version.")] = False,
) -> None:
    pass


def main() -> None:
    # Exiting by an exception unwinds the command, which removes its scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # After a training, the last collection would take over a second.
    # Python leaves a stream as None if the shell has closed it.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115 - it stays open until the end
    # Writing each line at once finds a closed pipe within the command, where it is handled, and not at exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        with naming_file_errors():
            cli()
    except RowcastError as error:
        sys.exit(f"rowcast: {error}")
