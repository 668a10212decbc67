"""rowcast against its peers and its speed targets. Exits with 1 unless every chosen "must" holds."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from benchmarks import CACHE, linear, real, scoreboard
from benchmarks.errors import BenchmarkError
from benchmarks.scoreboard import Outcome, Target
from benchmarks.trials import Figures, Trial

_LONG_ROUNDS = 3
_SHORT_TURN = 0.4


def measure(targets: Sequence[Target], seconds: float, rounds: int) -> list[Outcome]:
    """All their contenders take short turns, so that a machine whose speed drifts favours nobody."""
    trials = list(dict.fromkeys(trial for target in targets for trial in target.trials))
    samples: dict[Trial, list[Figures]] = {trial: [] for trial in trials}
    if trials[0].is_long:
        rounds = min(rounds, _LONG_ROUNDS)
    elif targets[0].is_against_itself:
        # The differences are small here, and what a short turn loses at its start is lost on both sides alike.
        seconds *= _SHORT_TURN
        rounds = round(rounds / _SHORT_TURN)
    try:
        with ExitStack() as stack:
            turns = [(trial, stack.enter_context(trial.ready())) for trial in trials]
            for number in range(rounds):
                for trial, turn in reversed(turns) if number % 2 else turns:
                    samples[trial].append(turn(seconds))
    except BenchmarkError as error:
        print(f"  {error}", file=sys.stderr)
        return [Outcome(target, [error for _ in target.trials]) for target in targets]
    return [Outcome(target, [samples[trial] for trial in target.trials]) for target in targets]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.targets", description=__doc__)
    parser.add_argument("--tables", type=Path, metavar="DIR", help="CSV files, and a tables.json with their targets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the names that are shown as it runs")
    parser.add_argument("--seconds", type=int, default=1, help="length of each turn under load (default: 1)")
    parser.add_argument("--rounds", type=int, default=11, help="turns for each contender (default: 11)")
    parser.add_argument("--chart", type=Path, default=CACHE / "targets.png", metavar="PATH")
    options = parser.parse_args()
    if min(options.seconds, options.rounds) < 1:
        parser.error("--seconds and --rounds must be at least 1")

    targets = [target for subject in real.subjects(options.tables) for target in real.targets(subject)]
    targets += [*linear.options(), *linear.against_peers(), *linear.other_strategies()]
    names = dict.fromkeys(target.name for target in targets)
    if set(options.only or ()) - set(names):
        parser.error(f"--only takes: {' '.join(names)}")

    outcomes = []
    for name, alike in groupby(targets, key=lambda target: target.name):
        if name in (options.only or names):
            print(f"Measuring {name}", file=sys.stderr)
            outcomes += measure(list(alike), options.seconds, options.rounds)
    print(scoreboard.table(outcomes))
    scoreboard.chart(outcomes, options.chart)
    print(f"Chart: {options.chart}", file=sys.stderr)
    return 0 if all(outcome.holds for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
