"""Rows per second by batch size, CPU against CUDA, copies included: `make bench-gpu`.

It ends with the smallest batch from which the GPU wins, which a server measures more roughly as it starts.
"""

import argparse
import sys
import timeit

import numpy as np

from rowcast.models import device
from rowcast.models.arrays import Floats
from rowcast.models.errors import RowcastError
from rowcast.models.model import Model
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.fitting import fit
from rowcast.training.recipe import BUILT_INS, built_in

SIZES = [4**power for power in range(10)]


def rows_per_second(model: Model, strategy: str, x: Floats) -> float:
    timer = timeit.Timer(lambda: model.run(x, strategy))  # Copying the result back waits for the GPU.
    calls = max(1, int(0.05 / min(timer.repeat(2, 1))))
    return len(x) * calls / float(np.median(timer.repeat(5, calls)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu runs the torch path on CPU tensors")
    try:
        name = device.resolve(parser.parse_args().device)
    except RowcastError as error:
        sys.exit(str(error))
    print(f"| Model | Strategy | Rows | numpy, rows/s | torch on {name}, rows/s | Ratio |\n" + "|---" * 6 + "|")
    thresholds = {}
    for recipe in map(built_in, BUILT_INS):
        dataset = to_dataset(recipe, read_table(recipe))
        for strategy in recipe.strategies:
            cpu = fit(recipe, dataset, strategy, np.arange(len(dataset.rows))).model(strategy)
            gpu = Model(cpu.name, 0, cpu.manifest, cpu.parts, device.torch_device(name))
            wins_from = None
            for size in SIZES:
                # A model turns its rows to this order before it runs them.
                x = np.asfortranarray(np.random.default_rng(0).choice(dataset.rows.x, size))
                on_cpu, on_gpu = (rows_per_second(model, strategy, x) for model in (cpu, gpu))
                print(
                    f"| {recipe.name} | {strategy} | {size:,} | {on_cpu:,.0f} | {on_gpu:,.0f} | {on_gpu / on_cpu:.2f} |"
                )
                wins_from = (wins_from or size) if on_gpu > on_cpu else None
            thresholds[f"{recipe.name} {strategy}"] = wins_from
    for label, rows in thresholds.items():
        print(f"\n{label}: {name} wins {f'from {rows:,} rows' if rows else 'at no size up to the largest'}.")


if __name__ == "__main__":
    main()
