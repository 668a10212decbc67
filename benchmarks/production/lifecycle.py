"""Versions and processes that come and go under load."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import get_ident

import psutil

from benchmarks.calls import Answer, Call, connect
from benchmarks.production import Figure
from benchmarks.production.crowd import LOST, REFUSED, Tally, crowd
from benchmarks.production.subject import MODEL, alone, await_workers, held, house, serving, store, wait_until, workers
from benchmarks.servers import Server

CALLERS = 64
PROMOTIONS = 50
WARM_UP_PROMOTIONS = 10


@contextmanager
def _load(server: Server, calls: list[Call]) -> Iterator[Tally]:
    """The callers, shared evenly among the workers. The tally is theirs together, once the block has ended."""
    total = Tally()
    tallies = []
    share = CALLERS // len(workers(server))
    with ExitStack() as stack:
        for worker in workers(server):
            with alone(server, worker):
                tallies.append(stack.enter_context(crowd(server.port, calls, share)))
                wait_until(lambda: held(worker) >= share)  # noqa: B023 - called at once
        yield total
    for tally in tallies:
        total.outcomes += tally.outcomes


def promotions() -> Iterator[Figure]:
    latest: dict[int, int] = {}  # The version of each caller's last answer.

    def noting(call: Call) -> Call:
        def check(answer: Answer) -> None:
            call.judge(answer)
            latest[get_ident()] = int(answer.headers["X-Model-Version"])

        return replace(call, check=check)

    def promote(version: int) -> float:
        store().promote(MODEL, version)
        return wait_until(lambda: list(latest.values()) == [version] * CALLERS)

    calls = [noting(house(row)) for row in range(8)]
    seconds = []
    memory = []
    with serving(2) as server, _load(server, calls) as tally:
        for number in range(PROMOTIONS):
            seconds.append(promote(2 - number % 2))
            memory.append(server.pss_mb())
    before = memory[WARM_UP_PROMOTIONS - 1]
    after = memory[-1]
    yield Figure(f"{PROMOTIONS} promotions and rollbacks", str(tally), "only right answers", tally.only(200))
    yield Figure("slowest switch of every caller", f"{max(seconds):.2f} s", "2 s", max(seconds) <= 2)
    name = f"memory after {WARM_UP_PROMOTIONS} and after {PROMOTIONS}"
    yield Figure(name, f"{before:.0f} MB, {after:.0f} MB", "within 5%", after <= 1.05 * before)


def sigterm() -> Iterator[Figure]:
    """The callers ignore /ready, and keep calling until the port is closed."""
    for count in (1, 2):
        with serving(count) as server, connect(server.port) as probe:
            family = server.tree()
            with _load(server, [house()]) as tally:
                time.sleep(1)
                server.process.terminate()
                unready = wait_until(lambda: Call("/ready").send(probe).status == 503)
                seconds = unready + wait_until(lambda: server.process.poll() is not None)
            orphans = [p for p in psutil.wait_procs(family, 1)[1] if p.status() != psutil.STATUS_ZOMBIE]
        yield Figure(f"{count} worker(s)", str(tally), "none lost", tally.only(200, REFUSED))
        measured = f"unready after {unready:.2f} s, exit {server.process.returncode} after {seconds:.1f} s"
        clean = server.process.returncode == 0 and not orphans
        yield Figure(f"{count} worker(s)", f"{measured}, {len(orphans)} orphans", "exit 0, no orphans", clean)


def kill() -> Iterator[Figure]:
    with serving(2) as server:
        with _load(server, [house()]) as tally:
            time.sleep(1)
            victim = workers(server)[0]
            connections = held(victim)
            began = time.perf_counter()
            victim.kill()
            wait_until(lambda: victim not in workers(server))
            await_workers(server, 2)
            seconds = time.perf_counter() - began
        passed = tally.only(200, LOST) and tally.outcomes[LOST] <= connections
    yield Figure("kill -9 of one of 2 workers", str(tally), f"at most its {connections} requests lost", passed)
    yield Figure("its replacement answers after", f"{seconds:.1f} s", "10 s", seconds <= 10)
