"""rowcast against its peers and its speed targets. Exits with 1 unless every chosen "must" holds."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import CACHE, contenders, formats, scoreboard, stores
from benchmarks.errors import BenchmarkError
from benchmarks.scoreboard import Outcome, Target
from benchmarks.trials import Figures, Scoring, Serving, Starting, Training, Trial, Workload, rowcast_scorer

SINGLE = Workload(formats.json)
LONE = replace(SINGLE, connections=1)
# A few connections keep a server's core busy while wrk reads the last answer.
NAMED = Workload(formats.json, rows=1000, connections=4)
TENSOR_JSON = replace(NAMED, format=partial(formats.protocol, binary=False))
# Triton is fastest with enough requests waiting to batch them.
TENSOR_BINARY = Workload(partial(formats.protocol, binary=True, datatype="FP32"), rows=10_000, connections=16)
ARROW = replace(TENSOR_BINARY, format=partial(formats.arrow, fp32=True))  # The very numbers that Triton gets.
ARROW_FP64 = replace(TENSOR_BINARY, format=formats.arrow)

ours = partial(Serving, "rowcast", contenders.rowcast)
recording = partial(Serving, "rowcast", contenders.rowcast_recording)
plain = partial(Serving, "ours without it", contenders.rowcast)
ordinary = partial(Serving, "rowcast's ordinary route", contenders.rowcast_ordinary)


def built_in(model: str, strategy: str) -> Serving:
    workload = replace(SINGLE, model=model, strategy=strategy)
    return Serving(f"our {model} {strategy}", contenders.rowcast_built_in, workload)


BATCHED = Serving("mosec, batched", partial(contenders.mosec, batched=True), SINGLE)
BARE = Serving("ours without them", contenders.rowcast_without_intervals, SINGLE)
UNBATCHED = Serving("mosec, unbatched", partial(contenders.mosec, batched=False), LONE)
FASTAPI = Serving("plain FastAPI", contenders.fastapi, NAMED)
MLSERVER = Serving("MLServer", contenders.mlserver, TENSOR_JSON)
PYTRITON = Serving("PyTriton, binary", contenders.pytriton, TENSOR_BINARY)
STARTS = Starting("rowcast", contenders.rowcast), Starting("plain FastAPI", contenders.fastapi)
SCORERS = Scoring("rowcast", rowcast_scorer), Scoring("pandas, scikit-learn", contenders.pandas_scorer)
LINEAR = built_in("house-price", "linear")
OTHERS = {
    f"{model} {strategy}": built_in(model, strategy)
    for model, strategies in stores.STRATEGIES.items()
    for strategy in strategies
    if strategy != "linear"
}

TARGETS = [
    Target("single", "Single rows, 64 connections", "rows/s", ours(SINGLE), BATCHED, 1.5, 2),
    Target("ordinary", "Single rows, ordinary route", "rows/s", ordinary(SINGLE), BATCHED),
    Target("lone", "Lone request, p50", "ms", ours(LONE), UNBATCHED, 0.7, 0.5),
    Target("ordinary", "Lone request, p50, ordinary route", "ms", ordinary(LONE), UNBATCHED),
    *(
        Target("strategies", f"Single rows, {name}", "rows/s", trial, LINEAR, 0.6, 0.8)
        for name, trial in OTHERS.items()
    ),
    Target("intervals", "Single rows, with intervals", "rows/s", ours(SINGLE), BARE, 0.9, 0.95),
    Target("record", "Single rows, with a record", "rows/s", recording(SINGLE), plain(SINGLE), 0.7, 0.85),
    Target("record", "1,000 named JSON rows, with a record", "rows/s", recording(NAMED), plain(NAMED)),
    Target("json", "1,000 named JSON rows", "rows/s", ours(NAMED), FASTAPI, 3, 5),
    Target("protocol-json", "1,000 rows, protocol JSON", "rows/s", ours(TENSOR_JSON), MLSERVER, 1.2, 2),
    Target("protocol-binary", "10,000 rows, protocol binary", "rows/s", ours(TENSOR_BINARY), PYTRITON, 2, 3),
    Target("arrow", "10,000 rows, Arrow", "rows/s", ours(ARROW), PYTRITON, 2, 3),
    Target("arrow", "10,000 rows, Arrow in FP64", "rows/s", ours(ARROW_FP64), PYTRITON),
    Target("start", "Start to first prediction", "s", *STARTS, 1.5, 1.2),
    Target("memory", "Memory after a single-row load", "MB PSS", ours(SINGLE), BATCHED, 0.75, 0.5),
    Target("rss", "Worker serving all the built-ins", "MB RSS", LINEAR),
    Target("file", "rowcast predict, 2 million CSV rows", "rows/s", *SCORERS, 3, 5),
    Target("train", "rowcast train, two cores", "s", Training("rowcast"), None, 60, 30),
]


def measure(targets: Sequence[Target], seconds: int, rounds: int) -> list[Outcome]:
    trials = list(dict.fromkeys(trial for target in targets for trial in target.trials))
    samples: dict[Trial, list[Figures]] = {trial: [] for trial in trials}
    errors: dict[Trial, BenchmarkError] = {}
    for turn in range(rounds):
        # Every other round runs backwards, so that a drifting machine favours nobody.
        for trial in reversed(trials) if turn % 2 else trials:
            # Training is long, and is set against the clock and not against a contender.
            if trial in errors or (turn and isinstance(trial, Training)):
                continue
            work = next(target.work for target in targets if trial in target.trials)
            print(f"Round {turn + 1} of {rounds}: {work} ({trial.label})", file=sys.stderr)
            try:
                samples[trial].append(trial.run(seconds))
            except BenchmarkError as error:
                errors[trial] = error
                print(f"  {error}", file=sys.stderr)
    return [Outcome(each, [errors.get(trial) or samples[trial] for trial in each.trials]) for each in targets]


def main() -> int:
    names = list(dict.fromkeys(target.name for target in TARGETS))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.targets", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="ROW", help=" ".join(names))
    parser.add_argument("--seconds", type=int, default=5, help="length of each load (default: 5)")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender (default: 3)")
    parser.add_argument("--chart", type=Path, default=CACHE / "targets.png", metavar="PATH")
    options = parser.parse_args()
    if min(options.seconds, options.rounds) < 1:
        parser.error("--seconds and --rounds must be at least 1")

    outcomes = measure([each for each in TARGETS if each.name in options.only], options.seconds, options.rounds)
    print(scoreboard.table(outcomes))
    scoreboard.chart(outcomes, options.chart)
    print(f"Chart: {options.chart}", file=sys.stderr)
    return 0 if all(outcome.holds for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
