"""rowcast's default model beside four untuned learners, on a folder of tables.

The folder has NAME.csv for each key of its tables.json, such as {"houses": {"target": "price"}}. Every fifth row is
held out, or with "test": "last fifth" the last fifth. A table with "in_means": false is shown but not averaged.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import rowcast
from benchmarks import markdown, stores, venvs
from benchmarks.processes import Command, run, timed
from benchmarks.tables import split
from rowcast.models.model import Model
from rowcast.models.store.store import Store
from rowcast.models.tables.files import read_whole
from rowcast.models.tables.labelled import expected_columns, read_labelled


@dataclass(frozen=True)
class Result:
    """Losses are RMSE or log loss."""

    name: str
    strategy: str
    loss: float
    stated_loss: float
    peers: dict[str, float]
    seconds: float
    coverage: float | None
    coverage_by_fifth: list[float]

    @property
    def over_catboost(self) -> float:
        return self.loss / self.peers["catboost"]

    @property
    def over_best(self) -> float:
        return self.loss / min(self.peers.values())


def compare(table: Path, target: str, last_fifth: bool, peers: dict[str, float] | None) -> Result:
    """`peers` are their losses on the same split, if those are known."""
    with tempfile.TemporaryDirectory() as scratch:
        train, test = split(table, Path(scratch), last_fifth)
        store = Path(scratch, "store")
        seconds = timed([stores.ROWCAST, "train", "m", "--data", train, "--target", target, "--store", store])
        default = rowcast.evaluate("m", test, store=store).results[0]
        classify = "log_loss" in default.scores
        if peers is None:
            command: Command = [venvs.python("learners"), venvs.PEERS / "learners.py", train, test, target]
            peers = dict(json.loads(run([*command, "classes" if classify else "numbers"])))
        measure = "log_loss" if classify else "rmse"
        model = Store(store).load("m")
        stated = model.manifest.scores[default.strategy][measure]
        coverage = default.scores.get("coverage")
        fifths = [] if classify else _coverage_by_fifth(model, test)
        return Result(table.stem, default.strategy, default.scores[measure], stated, peers, seconds, coverage, fifths)


def _coverage_by_fifth(model: Model, test: Path) -> list[float]:
    """From the lowest predictions to the highest."""
    rows = read_labelled(read_whole(test, expected_columns(model.features, model.target)), model.features, model.target)
    outputs = model.run(rows.x, model.strategy(None), rows.texts)
    covered = (outputs["low"] <= rows.values) & (rows.values <= outputs["high"])
    return [float(fifth.mean()) for fifth in np.array_split(covered[np.argsort(outputs["value"])], 5)]


def _cells(result: Result) -> list[str]:
    losses = [f"{loss:,.0f}" if loss >= 1000 else f"{loss:.4g}" for loss in (result.loss, *result.peers.values())]
    coverage = ""
    if fifths := result.coverage_by_fifth:
        coverage = f"{result.coverage:.0%} ({100 * min(fifths):.0f} to {100 * max(fifths):.0f})"
    ratios = [f"{result.over_catboost:.2f}", f"{result.over_best:.2f}", f"{result.loss / result.stated_loss:.2f}"]
    return [result.name, result.strategy, *losses, *ratios, coverage, f"{result.seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learners", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--listed-peers", action="store_true", help='take the peers\' losses from "peers" in tables.json'
    )
    options = parser.parse_args()
    folder = options.folder
    listed = json.loads((folder / "tables.json").read_text("utf-8"))
    results = []
    for name, about in listed.items():
        peers = about["peers"] if options.listed_peers else None
        results.append(compare(folder / f"{name}.csv", about["target"], about.get("test") == "last fifth", peers))
        print(*_cells(results[-1]), file=sys.stderr)  # CatBoost can take many minutes on a table with many classes.

    header = [
        "Table",
        "Default",
        "rowcast",
        *results[0].peers,
        "Over CatBoost",
        "Over the best",
        "Over stated",
        "Covered",
        "Seconds",
    ]
    print(markdown.table(header, [_cells(result) for result in results]))
    averaged = [result for result in results if listed[result.name].get("in_means", True)]
    print(f"\nOver CatBoost, geometric mean: {geometric_mean(result.over_catboost for result in averaged):.3f}")
    print(f"Over each table's best peer: {geometric_mean(result.over_best for result in averaged):.3f}")
    print(f"The worst table, over its best peer: {max(result.over_best for result in averaged):.3f}")
    print(f"Median seconds to train: {median(result.seconds for result in results):.1f}")


if __name__ == "__main__":
    main()
