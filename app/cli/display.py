"""What commands show: results on stdout, and messages and progress on stderr."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

_MARGINS = "uncertainty (95%)"


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_table(rows: list[dict[str, str]]) -> None:
    """The rows' keys are the headings. A row that lacks one gets a dash there."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    headings.sort(key=lambda heading: heading == _MARGINS)
    lines = [headings]
    for row in rows:
        lines.append([row.get(heading, "-") for heading in headings])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def score_cells(scores: dict[str, float], margins: dict[str, float]) -> dict[str, str]:
    """Each score, and then the margins of the leading ones."""
    cells = {measure: figure(value) for measure, value in scores.items()}
    leading = ["rmse"] if "rmse" in scores else ["accuracy", "log_loss", "auc"]
    if shown := [f"{measure} ±{figure(margins[measure])}" for measure in leading if measure in margins]:
        cells[_MARGINS] = ", ".join(shown)
    return cells


def figure(value: float) -> str:
    if 0.01 <= abs(value) < 1000:
        return f"{value:.3f}"
    if 1000 <= abs(value) < 1e6:
        return f"{value:.0f}"
    if 1e6 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.3g}"


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a function of the work done and the total. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


@contextmanager
def destination(output: Path | None) -> Iterator[Path]:
    """The file to write. For stdout it is one that is copied there once whole, so a pipe never gets half an answer."""
    if output is not None and str(output) != "-":
        yield output
        return
    with tempfile.TemporaryDirectory(prefix="rowcast-") as folder:
        path = Path(folder, "answer.csv")
        yield path
        with path.open("rb") as stream:
            shutil.copyfileobj(stream, sys.stdout.buffer)
        sys.stdout.flush()


def confirm(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:  # The input has ended, so nobody is there to answer.
        return False
