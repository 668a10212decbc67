"""The sweep's results as a table, with the cells that are far slower than their neighbours marked."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from benchmarks import markdown

EXPLAIN = "explain"
COMMAND_LINE = "command-line"
LIMIT = "limit"
SLOW = 3
LEGEND = f"""Rows per second. Bold cells are over {SLOW}x slower than: (f) the median of the other formats,
(s) the model's other strategies, or (n) the next smaller size. `{EXPLAIN}` and `{COMMAND_LINE}` do other
work than the formats, and are not held against them. A row count in brackets is where the body reached
its limit in bytes; a blank is over a limit."""


class Cell(NamedTuple):
    model: str
    strategy: str
    way: str
    size: str


class Speed(NamedTuple):
    rows: int
    rate: float


Grid = dict[Cell, Speed | None]  # None where the request failed


def report(grid: Grid, sizes: Sequence[str], max_rows: int) -> str:
    ways = list(dict.fromkeys(cell.way for cell in grid))
    lines = []
    for model, strategy in dict.fromkeys((cell.model, cell.strategy) for cell in grid):
        for size in sizes:
            cells = [_text(grid, Cell(model, strategy, way, size), max_rows) for way in ways]
            if any(cells):
                lines.append([model, strategy, size, *cells])
    return markdown.table(["Model", "Strategy", "Rows", *ways], lines) + "\n\n" + LEGEND


def _text(grid: Grid, cell: Cell, max_rows: int) -> str:
    if cell not in grid:
        return ""
    if (speed := grid[cell]) is None:
        return "FAILED"
    text = markdown.number(speed.rate)
    neighbours = _neighbours(grid, cell, speed)
    if marks := "".join(mark for mark, rates in neighbours.items() if rates and median(rates) > SLOW * speed.rate):
        text = f"**{text}** {marks}"
    return f"{text} ({speed.rows:,})" if cell.size == LIMIT and speed.rows < max_rows else text


def _neighbours(grid: Grid, cell: Cell, own: Speed) -> dict[str, list[float]]:
    def differing_in(axis: str) -> dict[Cell, Speed]:
        return {
            other: speed
            for other, speed in grid.items()
            if speed and other != cell and other._replace(**{axis: getattr(cell, axis)}) == cell
        }

    apart = {EXPLAIN, COMMAND_LINE}
    smaller = sorted(speed for speed in differing_in("size").values() if speed.rows < own.rows)
    return {
        "f": [speed.rate for other, speed in differing_in("way").items() if not {cell.way, other.way} & apart],
        "s": [speed.rate for speed in differing_in("strategy").values()],
        "n": [speed.rate for speed in smaller[-1:]],
    }
