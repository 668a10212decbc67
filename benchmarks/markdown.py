"""Results as Markdown, to read in a terminal or paste into the docs."""

from collections.abc import Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)


def number(value: float) -> str:
    """Three significant digits: the machine's noise is larger than a fourth."""
    value = float(f"{value:.3g}")
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value:,g}"
