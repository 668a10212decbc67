"""The default model of a real table, against mosec and pandas with CatBoost. Exits with 1 unless every "must" holds."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import formats, scoreboard, stores, venvs
from benchmarks.calls import Call
from benchmarks.contenders import Launch, recording
from benchmarks.processes import SERVER_CORE, Command, pinned, run, timed
from benchmarks.scoreboard import Target
from benchmarks.tables import split
from benchmarks.targets import measure
from benchmarks.trials import Figures, serve_and_load

FILE_ROWS = 1_000_000
_MOSEC_OPTIONS = ("--address", "127.0.0.1", "--log-level", "error")


@dataclass(frozen=True)
class Contender:
    """`score` takes the file to read and the file to write."""

    label: str
    score: Callable[[Path, Path], Command]
    serve: Callable[[bool], Command]  # It takes whether to batch.


@dataclass(frozen=True, eq=False)
class Serving:
    label: str
    launch: Launch
    calls: list[Call]
    rows: int
    connections: int

    def run(self, seconds: int) -> Figures:
        return serve_and_load(self.launch, self.calls, self.rows, self.connections, seconds)


@dataclass(frozen=True, eq=False)
class Scoring:
    label: str
    command: Command

    def run(self, seconds: int) -> Figures:
        return {"rows/s": FILE_ROWS / timed(pinned(self.command, SERVER_CORE))}


def contenders(folder: Path, table: Path, target: str) -> list[Contender]:
    """Both are trained on the table, with their defaults."""
    store = folder / "store"
    run([stores.ROWCAST, "train", "real", "--data", table, "--target", target, "--store", store])
    peer: Command = [venvs.python("learners"), venvs.PEERS / "catboost_peer.py"]
    run([*peer, "train", folder, table, target])
    mosec = [*peer, "serve", folder, *_MOSEC_OPTIONS]
    return [
        _ours(store),
        Contender(
            "CatBoost",
            lambda source, output: [*peer, "score", folder, source, output],
            lambda batched: [*mosec, "--batched"] if batched else mosec,
        ),
    ]


def pipelines(folder: Path, table: Path, held_out: Path, target: str) -> list[Contender]:
    """One scikit-learn pipeline: imported into rowcast, and served as it is by mosec."""
    store = folder / "imported"
    peer: Command = [venvs.python("pipeline"), venvs.PEERS / "pipeline_peer.py"]
    run([*peer, "train", folder, table, target])
    model = folder / "pipeline.onnx"
    run([stores.ROWCAST, "import", "real", model, "--data", held_out, "--target", target, "--store", store])
    return [
        _ours(store),
        Contender(
            "the pipeline",
            lambda source, output: [*peer, "score", folder, source, output],
            lambda batched: [*peer, "serve", folder, *_MOSEC_OPTIONS],
        ),
    ]


def _ours(store: Path) -> Contender:
    return Contender(
        "rowcast",
        lambda source, output: [stores.ROWCAST, "predict", "real", source, "-o", output, "--store", store],
        lambda batched: stores.serve_command(store),
    )


def serving(contender: Contender, question: formats.Question, rows: int, connections: int) -> Serving:
    calls = [formats.json(question.part(index * rows, rows)) for index in range(128 if rows == 1 else 4)]
    launch = Launch(contender.serve(rows == 1 and connections > 1))
    label = contender.label if contender.label == "rowcast" else f"mosec, {contender.label}"
    return Serving(label, launch, calls, rows, connections)


def targets(folder: Path, table: Path, held_out: Path, target: str) -> list[Target]:
    rows = pl.read_csv(held_out, infer_schema_length=None, null_values="NA").drop(target)
    drawn = rows[np.random.default_rng(0).integers(rows.height, size=FILE_ROWS)]
    drawn.write_csv(folder / "many.csv")
    drawn.head(4000).write_csv(folder / "some.csv")

    def question(contender: Contender) -> formats.Question:
        """A server's answers are held against what the same contender gives from a file."""
        run(contender.score(folder / "some.csv", folder / "answers.csv"))
        expected = pl.read_csv(folder / "answers.csv", columns=[0], infer_schema_length=None)
        return formats.Question("real", None, drawn.head(4000), expected)

    imported = [serving(each, question(each), 1, 64) for each in pipelines(folder, table, held_out, target)]
    trials = []
    for contender in contenders(folder, table, target):
        asked = partial(serving, contender, question(contender))
        scoring = Scoring(f"pandas, {contender.label}", contender.score(folder / "many.csv", folder / "answers.csv"))
        trials.append([asked(1, 64), asked(1, 1), asked(1000, 4), scoring])
    single, lone, named, file = zip(*trials, strict=True)
    recorded = replace(single[0], launch=recording(single[0].launch))
    return [
        Target("single", "Single rows, 64 connections", "rows/s", single[0], single[1], 1.5, 3),
        Target("record", "Single rows, with a record", "rows/s", recorded, single[0], 0.7, 0.85),
        Target("lone", "Lone request, p50", "ms", lone[0], lone[1], 0.6, 0.33),
        Target("json", "1,000 named JSON rows", "rows/s", named[0], named[1], 1, 2),
        Target("file", "rowcast predict, a million CSV rows", "rows/s", file[0], file[1], 1, 2),
        Target("imported", "An imported pipeline, single rows", "rows/s", imported[0], imported[1], 2, 5),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file whose headings are Python names")
    parser.add_argument("target", help="its column of numbers to predict")
    parser.add_argument("--seconds", type=int, default=5, help="length of each load (default: 5)")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender (default: 3)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # The rows that are sent are not those that were learnt, so some have categories that neither has seen.
        train, test = split(options.table, Path(folder), last_fifth=False)
        outcomes = measure(targets(Path(folder), train, test, options.target), options.seconds, options.rounds)
    print(scoreboard.table(outcomes))
    return 0 if all(outcome.holds for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
