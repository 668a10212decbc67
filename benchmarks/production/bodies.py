"""Bodies over the size limit, and many at once just within it."""

import re
import select
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import MAX_BYTES, MAX_ROWS, tables, tensors
from benchmarks.calls import HOST, Call
from benchmarks.production import Figure
from benchmarks.production.crowd import crowd
from benchmarks.production.subject import FRESH, MODEL, PATH, house, serving

CALLERS = 32
SECONDS = 4


def oversized() -> Iterator[Figure]:
    megabyte = b" " * 1_000_000
    framings = {
        "with a length": (b"Content-Length: 200000000", megabyte),
        "in chunks": (b"Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (len(megabyte), megabyte)),
    }
    with serving() as server:
        for name, (header, piece) in framings.items():
            with socket.create_connection((HOST, server.port), timeout=30) as caller:
                began = time.perf_counter()
                sent = 0
                caller.sendall(b"POST %b HTTP/1.1\r\nHost: here\r\n%b\r\n\r\n" % (PATH.encode(), header))
                while sent < 200 and not select.select([caller], [], [], 0)[0]:
                    caller.sendall(piece)
                    sent += 1
                status = int(caller.recv(100).split()[1])
                seconds = time.perf_counter() - began
            measured = f"{status} after {seconds * 1000:.0f} ms and {sent} MB"
            passed = status == 413 and seconds <= 1 and sent < 200
            yield Figure(f"200 MB {name}", measured, "413 within 1 s, before its end", passed)


def at_the_limit() -> Iterator[Figure]:
    probes = [house(headers=FRESH), Call("/health", headers=FRESH), Call("/ready", headers=FRESH)]
    for name, rows, encode, status in _kinds():
        call, count = _largest(rows, encode)
        with serving() as server:
            with crowd(server.port, probes, 1, pause=0.02) as small, crowd(server.port, [call], CALLERS) as large:
                time.sleep(SECONDS)
            peak = _peak_mb(server.process.pid)
        yield Figure(
            f"{name} ({len(call.body) / 2**20:.0f} MiB, {count:,} rows)",
            f"{large}; peak {peak:.0f} MB; single rows and probes {small}, slowest {small.slowest:.2f} s",
            f"{status} or 503; 1,000 MB; 200 within 1 s",
            large.only(status, 503) and peak < 1000 and small.only(200) and small.slowest <= 1,
        )


def _kinds() -> Iterator[tuple[str, pl.DataFrame, Callable[[pl.DataFrame], Call], int]]:
    short = tables.inputs(MODEL, MAX_ROWS)
    # Formats without keys reach the limit on bytes only with longer numbers.
    noise = pl.Series(np.random.default_rng(0).uniform(0.99, 1, MAX_ROWS))
    long = short.with_columns((pl.exclude("chas", "rad") * noise).round_sig_figs(12))
    text = pl.lit("many").alias("rm")
    yield "JSON", short, _json, 200
    yield "JSON, other spellings", short.rename(str.upper), _json, 200
    yield "JSON, wrong in every row", short.with_columns(text), _json, 422
    yield "CSV", long, _csv, 200
    yield "CSV, wrong in every row", long.with_columns(text), _csv, 422
    yield "JSON tensor", long, lambda rows: _tensor(rows, binary=False), 200
    yield "JSON tensor, wrong in every row", long.with_columns(rm=-1.0), lambda rows: _tensor(rows, binary=False), 400
    yield "binary tensor", long, lambda rows: _tensor(rows, binary=True), 200


def _json(rows: pl.DataFrame) -> Call:
    return Call(PATH, rows.write_json().encode())


def _csv(rows: pl.DataFrame) -> Call:
    return Call(PATH, rows.write_csv().encode(), {"Content-Type": "text/csv"})


def _tensor(rows: pl.DataFrame, *, binary: bool) -> Call:
    return Call(f"/v2/models/{MODEL}/infer", *tensors.encode(rows, {}, binary=binary))


def _largest(rows: pl.DataFrame, encode: Callable[[pl.DataFrame], Call]) -> tuple[Call, int]:
    """As many of the rows as fit in a body."""
    while len((call := encode(rows)).body) > MAX_BYTES:
        rows = rows.head(int(0.999 * rows.height * MAX_BYTES / len(call.body)))
    return call, rows.height


def _peak_mb(pid: int) -> float:
    """The kernel's own high-water mark, which no sampling can miss."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6
