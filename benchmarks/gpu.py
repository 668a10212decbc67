"""Rows per second by batch size, CPU against CUDA, copies included: `make bench-gpu`.

Each line ends with the smallest batch from which the GPU wins, which a server measures more roughly as it starts.
"""

import argparse
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rowcast
from benchmarks import markdown, tables
from rowcast.models import device
from rowcast.models.arrays import Floats
from rowcast.models.errors import RowcastError
from rowcast.models.model import Model
from rowcast.models.notes import counted
from rowcast.models.runner import Runner
from rowcast.models.store.store import Store
from rowcast.training.recipe import BUILT_INS

SIZES = [4**power for power in range(10)]
SHOWN_SIZES = (1, 1024, 262_144)


def rows_per_second(runner: Runner, x: Floats) -> float:
    timer = timeit.Timer(lambda: runner.run(x))  # Copying the result back waits for the GPU.
    calls = max(1, int(0.03 / min(timer.repeat(2, 1))))
    return len(x) * calls / float(np.median(timer.repeat(3, calls)))


def trained_models(store: Path) -> Iterator[Model]:
    for name in BUILT_INS:
        rowcast.train(name, store=store)
        yield Store(store).load(name)
    rowcast.train("bookings", tables.bookings(12_000), target=tables.BOOKINGS_TARGET, store=store)
    yield Store(store).load("bookings")


def varied_rows(model: Model, strategy: str, count: int) -> Floats:
    """Rows as a predictor gets them. Checking them and hashing their words stay on the CPU, and are not timed."""
    random = np.random.default_rng(0)
    columns = []
    for feature in model.features:
        cells = random.uniform(feature.low, feature.high, count)
        columns.append(cells if feature.type.is_quantity else cells.round())
    return np.asfortranarray(model.prepared(np.column_stack(columns), strategy))


def compare(on_cpu: Model, on_gpu: Model, strategy: str) -> list[str]:
    cells = [on_cpu.name, strategy]
    wins_from = None
    for size in SIZES:
        x = varied_rows(on_cpu, strategy, size)
        cpu_speed, gpu_speed = (rows_per_second(model.runners[strategy], x) for model in (on_cpu, on_gpu))
        wins_from = (wins_from or size) if gpu_speed > cpu_speed else None
        if size in SHOWN_SIZES:
            cells.append(f"{gpu_speed:,.0f} ({gpu_speed / cpu_speed:.2f}x)")
    return [*cells, f"{wins_from:,}" if wins_from else "never"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu runs the torch path on CPU tensors")
    try:
        name = device.resolve(parser.parse_args().device)
    except RowcastError as error:
        sys.exit(str(error))
    lines = []
    with tempfile.TemporaryDirectory() as store:
        for on_cpu in trained_models(Path(store)):
            on_gpu = Model(on_cpu.name, 0, on_cpu.manifest, on_cpu.parts, device.torch_device(name))
            lines += [compare(on_cpu, on_gpu, strategy) for strategy in on_cpu.predictors]
    print(f"Rows a second with torch on {device.describe(name)}, and over numpy's:\n")
    print(markdown.table(["Model", "Strategy", *(counted(size, "row") for size in SHOWN_SIZES), "Wins from"], lines))


if __name__ == "__main__":
    main()
