"""Very many connections, counted requests, and a long mixed load."""

import gzip
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import stores, tables, tensors
from benchmarks.calls import HOST, Call, connect, verify
from benchmarks.load import drive
from benchmarks.production import Figure
from benchmarks.production.crowd import crowd
from benchmarks.production.subject import FRESH, MODEL, PATH, alone, held, house, serving, store, workers
from benchmarks.servers import Server


def connections() -> Iterator[Figure]:
    calls = [house(row) for row in range(8)]
    with serving() as server:

        def speed() -> float:
            return max(drive(server.port, calls, connections=64, seconds=1).rate for _ in range(3))

        before = speed()
        with ThreadPoolExecutor(1) as pool, crowd(server.port, [Call("/ready", headers=FRESH)], 1, pause=0.1) as probes:
            flooding = pool.submit(drive, server.port, calls, connections=2000, seconds=5)
            time.sleep(4)
            accepted = held(workers(server)[0])  # wrk cannot tell a connection that only the kernel has.
            flood = flooding.result()
        after = speed()
        verify(server.port, calls)
    measured = (
        f"{accepted:,} accepted, {flood.statuses}, {flood.socket_errors} socket errors, p99 {flood.p99_ms:.0f} ms"
    )
    passed = accepted >= 2000 and flood.rate > 0 and flood.statuses.keys() <= {200, 503} and not flood.socket_errors
    yield Figure("2,000 connections", measured, "only 200 and 503", passed)
    yield Figure("probes meanwhile", f"{probes}, slowest {probes.slowest:.2f} s", "only 200", probes.only(200))
    speeds = f"{before:,.0f}/s, {after:,.0f}/s"
    yield Figure("64 connections before and after", speeds, "90% or more", after >= 0.9 * before)


def metrics() -> Iterator[Figure]:
    with serving(2) as server:
        before = _counted(server)
        sent = 0
        counts = []
        for worker in workers(server):
            with alone(server, worker), crowd(server.port, [house()], 8) as tally:
                time.sleep(0.5)
            sent += tally.outcomes.total()
        for worker in workers(server):
            with alone(server, worker):
                counts += [_counted(server) - before for _ in range(10)]
    name = f"{len(counts)} scrapes, half of each worker"
    yield Figure(name, f"from {min(counts):,} to {max(counts):,}", f"the {sent:,} sent", set(counts) == {sent})


def soak(minutes: float) -> Iterator[Figure]:
    """Every model, format and size, with bad and abandoned requests, scrapes and promotions."""
    good, bad = _mixture()
    memory: list[float] = []
    with serving() as server, crowd(server.port, good, 14) as served, crowd(server.port, bad, 2) as refused:
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            time.sleep(0.5)
            memory.append(server.rss_mb())
            store().promote(MODEL, 1 + len(memory) // 10 % 2)
            with socket.create_connection((HOST, server.port)) as quitter:
                quitter.sendall(b"POST %b HTTP/1.1\r\nHost: x\r\nContent-Length: 99999\r\n\r\n[" % PATH.encode())
    yield Figure("good requests", str(served), "only 200", served.only(200))
    yield Figure("bad requests", str(refused), "only 404 and 422", refused.only(422, 404))
    tenth = max(1, len(memory) // 10)  # The first is the warm-up.
    early = statistics.median(memory[tenth : 2 * tenth] or memory)
    late = statistics.median(memory[-tenth:])
    name = f"memory in the second and the last tenth of {minutes:g} minutes"
    yield Figure(name, f"{early:.0f} MB, {late:.0f} MB", "under 10% more", late < 1.1 * early)


def _mixture() -> tuple[list[Call], list[Call]]:
    good = [house(), house(1, FRESH), *map(Call, ["/metrics", "/models", "/ready", "/openapi.json"])]
    bad = [Call(PATH, b"[{"), Call(f"{PATH}?stratgy=nn", b"{}"), Call("/predict/absent", b"{}")]
    for model, strategies in stores.STRATEGIES.items():
        for count in (1, 20, 2000):
            rows = tables.inputs(model, count)
            path = f"/predict/{model}?version=1"
            body = rows.write_json().encode()
            good += [Call(f"{path}&strategy={strategy}", body) for strategy in strategies]
            good += [
                Call(path, rows.rename(str.upper).write_json().encode()),
                Call(path, gzip.compress(body), {"Content-Encoding": "gzip"}),
                Call(path, rows.write_csv().encode(), {"Content-Type": "text/csv"}),
                Call(f"{path}&explain=true", rows.head(5).write_json().encode()),
                Call(f"/v2/models/{model}/versions/1/infer", *tensors.encode(rows, {}, binary=True)),
            ]
            bad.append(Call(path, (rows * -1).write_json().encode()))
    return good, bad


def _counted(server: Server) -> int:
    with connect(server.port) as connection:
        families = text_string_to_metric_families(Call("/metrics").send(connection).body.decode())
    return int(sum(s.value for family in families for s in family.samples if s.name == "rowcast_requests_total"))
