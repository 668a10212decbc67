"""Runs the production checks, and exits with 1 if any fails."""

import argparse
import resource
import sys
from collections.abc import Callable, Iterable

from benchmarks.errors import BenchmarkError
from benchmarks.production import Figure, bodies, lifecycle, traffic


def main() -> int:
    checks: dict[str, Callable[[], Iterable[Figure]]] = {
        "promotions": lifecycle.promotions,
        "sigterm": lifecycle.sigterm,
        "kill": lifecycle.kill,
        "connections": traffic.connections,
        "metrics": traffic.metrics,
        "oversized": bodies.oversized,
        "bodies": bodies.at_the_limit,
        "soak": lambda: traffic.soak(options.soak_minutes),
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.production", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--soak-minutes", type=float, default=10, help="0 leaves the soak out (default: 10)")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))  # For wrk's connections.

    failures = 0
    for name in options.only:
        if name == "soak" and options.soak_minutes <= 0:
            continue
        print(name, flush=True)
        try:
            for figure in checks[name]():
                verdict = "pass" if figure.passed else "FAIL"
                print(f"  {verdict}  {figure.name}: {figure.measured} (target: {figure.target})", flush=True)
                failures += not figure.passed
        except BenchmarkError as error:
            print(f"  FAIL  not measured: {error}", flush=True)
            failures += 1
    print(f"{failures} failed" if failures else "All passed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
