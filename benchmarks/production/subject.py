"""The server under test, with default settings, and a call whose right answer is known for each version."""

import json
import math
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from benchmarks import stores, tables
from benchmarks.calls import Answer, Call, verify
from benchmarks.errors import ProcessError, WrongAnswerError
from benchmarks.servers import Server, running
from rowcast.models.store.store import Store

MODEL = "house-price"
PATH = f"/predict/{MODEL}"
FRESH = {"Connection": "close"}

_scratch = tempfile.TemporaryDirectory()


@cache
def store() -> Store:
    """The built-ins, with MODEL's baseline as its version 2: the two versions give different prices."""
    copy = Store(Path(shutil.copytree(stores.built_in(), Path(_scratch.name, "store"))))
    copy.publish(Store(stores.baseline()).load(MODEL), "", baseline=True)
    return copy


def house(row: int = 0, headers: dict[str, str] | None = None) -> Call:
    """One row, whose price must be that of the version that the answer names."""
    rows = tables.boston().slice(row, 1)
    prices = {}
    for version in store().versions(MODEL):
        model = store().load(MODEL, version)
        outputs = model.run(rows.select(model.names).to_numpy(), model.strategy(None))
        prices[version] = outputs["value"][0]

    def check(answer: Answer) -> None:
        document = json.loads(answer.body)
        version = document["version"]
        price = document["prediction"]["price"]
        if answer.headers["X-Model-Version"] != str(version) or not math.isclose(price, prices[version], rel_tol=1e-9):
            raise WrongAnswerError(f"version {version} gave {price}, not {prices[version]}")

    return Call(PATH, rows.write_ndjson().encode(), headers or {}, check)


@contextmanager
def serving(count: int = 1) -> Iterator[Server]:
    """Once each of its `count` workers answers."""
    store().promote(MODEL, 1)
    with running([*stores.serve_command(store().root), "--workers", str(count)], house()) as server:
        await_workers(server, count)
        yield server


def workers(server: Server) -> list[psutil.Process]:
    found = []
    for process in server.tree():
        with suppress(psutil.NoSuchProcess):
            if "--multiprocessing-fork" in process.cmdline():
                found.append(process)
    return found or server.tree()[:1]


def await_workers(server: Server, count: int) -> None:
    """Gives each worker a request, by suspending the others."""
    wait_until(lambda: len(workers(server)) == count)
    for worker in workers(server):
        with alone(server, worker):
            verify(server.port, [house()])


@contextmanager
def alone(server: Server, worker: psutil.Process) -> Iterator[None]:
    others = [other for other in workers(server) if other != worker]
    for other in others:
        other.suspend()
    try:
        wait_until(lambda: all(other.status() == psutil.STATUS_STOPPED for other in others))
        yield
    finally:
        for other in others:
            other.resume()


def held(worker: psutil.Process) -> int:
    return sum(connection.status == psutil.CONN_ESTABLISHED for connection in worker.net_connections("tcp"))


def wait_until(condition: Callable[[], object], limit: float = 30) -> float:
    """The seconds that it took."""
    began = time.perf_counter()
    while not condition():
        if time.perf_counter() > began + limit:
            raise ProcessError(f"the server did not get there within {limit} s")
        time.sleep(0.01)
    return time.perf_counter() - began
