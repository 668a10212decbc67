"""`rowcast serve`."""

import gc
from typing import Annotated, Literal

from typer import Option

from rowcast.app import cpu_tuning
from rowcast.app.cli.options import StoreOption
from rowcast.workflows.locations import DEFAULT_STORE


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="The port to listen on. [default: 8000]")] = None,
    workers: Annotated[int | None, Option(help="Processes; about one per core. [default: 1]")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda, cuda:N or auto. [default: cpu]")] = None,
    root_path: Annotated[str | None, Option(help="The path prefix that a proxy serves this under.")] = None,
    record: Annotated[
        str | None,
        Option(metavar="DIR", help="Keep every answered row in this folder. [default: off]"),
    ] = None,
    record_days: Annotated[int | None, Option(metavar="N", help="Delete records after this many days.")] = None,
    access_log: Annotated[bool | None, Option(help="Log every request. [default: off]")] = None,
    log_format: Annotated[
        Literal["text", "json"] | None,
        Option(help="How log lines are written. [default: text]"),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Serve every model in the store.

    Each option is also a variable, such as ROWCAST_PORT. Set ROWCAST_API_KEY to require a key.
    docs/operating.md lists the other settings.
    """
    # Imports make no garbage, and collecting during them is a tenth of the start. The server turns it on again.
    gc.disable()
    from rowcast.app.settings import load_settings

    settings = load_settings(
        store=store,
        host=host,
        port=port,
        workers=workers,
        device=device,
        root_path=root_path,
        record=record,
        record_days=record_days,
        access_log=access_log,
        log_format=log_format,
    )
    cpu_tuning.tune(settings.workers)
    from rowcast.app.server import supervisor

    supervisor.serve(settings)
