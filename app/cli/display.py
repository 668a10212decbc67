"""What commands show: results on stdout, and messages and progress on stderr."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

DEFAULT_STORE = Path("artifacts")


def say(message: str) -> None:
    print(message, file=sys.stderr)


def command(root: Path, words: str) -> str:
    """A command to suggest, which works on the same store if it is pasted."""
    usual = root == Path(os.environ.get("ROWCAST_STORE") or DEFAULT_STORE)
    return f"rowcast {words}" if usual else f"rowcast {words} --store {shlex.quote(str(root))}"


def print_scores(rows: list[tuple[dict[str, object], dict[str, float]]]) -> None:
    """A table of rows that each have some labels, then some scores."""
    cells = [labels | {name: _figure(value) for name, value in scores.items()} for labels, scores in rows]
    names = list(dict.fromkeys(name for row in cells for name in row))
    lines = [names, *([str(row.get(name, "-")) for name in names] for row in cells)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _figure(value: float) -> str:
    return f"{value:.3f}" if 0.01 <= abs(value) < 1000 else f"{value:.0f}" if 1000 <= value < 1e7 else f"{value:.3g}"


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """A function of the work done and the total. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
