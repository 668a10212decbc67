"""The command line's options. Each command imports its work when it runs, so that the others start quickly."""

import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.display import DEFAULT_STORE
from rowcast.models.errors import RefusedError, RowcastError

cli = typer.Typer(
    help="Turn a table into a prediction API. Start with `rowcast train`, then `rowcast serve`.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StoreOption = Annotated[Path, Option("--store", envvar="ROWCAST_STORE", metavar="DIR", help="The folder of models.")]
Name = Annotated[str, Argument(help="The model, as `rowcast list` names it.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")
]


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


@cli.command()
def train(
    names: Annotated[
        list[str] | None, Argument(metavar="NAME | RECIPE.toml", help="By default, the three built-ins.")
    ] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="A CSV, TSV, Parquet, Arrow or xlsx file.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict. It makes a new recipe.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="Treat this column as categories. Repeatable.")
    ] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        Option(help="By default, a target of text or of two values means classification."),
    ] = None,
    baseline: Annotated[bool, Option("--baseline", help="Use the built-ins' baseline recipes.")] = False,
    promote: Annotated[bool, Option("--promote", help="Make the version live. A first version always is.")] = False,
    force: Annotated[
        bool, Option("--force", help="Train even if such a version exists, and promote even if it breaks callers.")
    ] = False,
    device: Annotated[str, Option(help="Where networks train: cpu, cuda, cuda:N or auto.")] = "cpu",
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Train and publish new versions.

    \b
    rowcast train                                        the built-in models
    rowcast train wine --data wine.csv --target quality  a new model
    rowcast train wine --data newer.csv                  the same on new rows
    rowcast train artifacts/wine/recipe-1.toml           an edited recipe
    """
    cpu_tuning.tune()
    try:
        from rowcast.app.cli.train import run
        from rowcast.workflows.training_options import Options
    except ModuleNotFoundError as error:
        raise RefusedError(
            f"Training needs {error.name}: use a full install of rowcast, or its `train` image."
        ) from None

    options = Options(
        data=data,
        target=target,
        drop=drop or [],
        category=category or [],
        task=task,
        baseline=baseline,
        promote=promote,
        force=force,
        device=device,
        encoding=encoding,
    )
    run(store, names or [], options)


@cli.command()
def serve(
    host: Annotated[str | None, Option(help="The address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="The port to listen on. [default: 8000]")] = None,
    workers: Annotated[int | None, Option(help="Processes; about one per core. [default: 1]")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda, cuda:N or auto. [default: cpu]")] = None,
    root_path: Annotated[str | None, Option(help="The path prefix that a proxy serves this under.")] = None,
    access_log: Annotated[bool | None, Option(help="Log every request. [default: off]")] = None,
    log_format: Annotated[
        Literal["text", "json"] | None, Option(help="How log lines are written. [default: text]")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Serve every model in the store.

    Each option is also a variable, such as ROWCAST_PORT. Set ROWCAST_API_KEY to require a key.
    docs/operating.md lists the other settings.
    """
    gc.disable()  # Imports make no garbage, and collecting during them is a tenth of start-up. The server resumes it.
    from rowcast.app.settings import load_settings

    settings = load_settings(
        store=store,
        host=host,
        port=port,
        workers=workers,
        device=device,
        root_path=root_path,
        access_log=access_log,
        log_format=log_format,
    )
    cpu_tuning.tune(settings.workers)
    from rowcast.app.server import supervisor as serving

    serving.serve(settings)


@cli.command("list")
def list_versions(store: StoreOption = DEFAULT_STORE) -> None:
    """Show each version, its held-out scores, and which is live."""
    from rowcast.app.cli import versions

    versions.show(store)


@cli.command()
def promote(
    name: Name,
    version: Annotated[int, Argument(help="The version to make live. An older one is a rollback.")],
    force: Annotated[bool, Option("--force", help="Promote even if it would break today's callers.")] = False,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Verify a version and make it live. Running servers follow within 2 s."""
    from rowcast.app.cli import versions

    versions.promote(store, name, version, force)


@cli.command()
def remove(
    name: Name,
    version: Annotated[int | None, Argument(help="The version to delete. By default, the whole model.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Delete a version that is not live, or a whole model."""
    from rowcast.app.cli import versions

    versions.remove(store, name, version, yes)


@cli.command()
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
    from rowcast.app.cli.evaluate import run

    run(store, name, file, version or [], encoding)


@cli.command()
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
        str | None, Option(metavar="NAME", help="One that `rowcast list` shows. By default, the version's default.")
    ] = None,
    version: Annotated[int | None, Option(metavar="N", help="By default, the live version.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this input column into the answer. Repeatable.")
    ] = None,
    rejects: Annotated[
        Path | None, Option(metavar="FILE", help="Put bad rows here, with reasons, and score the rest.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each feature's contribution.")] = False,
    encoding: Encoding = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Score a file without a server."""
    cpu_tuning.tune()
    from rowcast.app.cli.predict import run
    from rowcast.models.store.store import Store

    model = Store(store).load(name, version)
    run(model, file, output, strategy=strategy, explain=explain, keep=keep or [], rejects=rejects, encoding=encoding)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that scratch files are removed.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The shell closed it.
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # So that a closed pipe is met in the command, not at exit.
    try:
        cli()
    except RowcastError as error:
        sys.exit(f"rowcast: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = " Check who owns it, and whether it is read-only." * isinstance(error, PermissionError)
        sys.exit(f"rowcast: {where}{error.strerror or error}.{advice}")
