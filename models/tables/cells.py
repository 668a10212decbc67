"""Turns cells of any type into text, so that those of different formats can stand in one column or be compared."""

import polars as pl


def unnamed(cells: pl.Series) -> pl.Series:
    """Many methods of a series look it up by its name, and take a name such as `*` or `^a$` for a pattern."""
    return cells.alias("")


def as_texts(cells: pl.Series) -> pl.Series:
    """A whole number has no decimals, and NaN is a blank."""
    cells = unnamed(cells)
    if cells.null_count() == len(cells):
        return pl.Series(dtype=pl.String).clear(len(cells))
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def as_keys(cells: pl.Series) -> pl.Series:
    """`17`, `17.0` and ` 17 ` are one key. Case and leading zeros count, since identifiers can differ by them alone."""
    texts = as_texts(cells).str.strip_chars().str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    return texts.replace("", None)
