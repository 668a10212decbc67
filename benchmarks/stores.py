"""Trained stores, kept between runs, and what the command line predicts from them."""

import hashlib
import sys
import tempfile
from functools import cache
from pathlib import Path

import polars as pl

from benchmarks import CACHE, ROOT
from benchmarks.processes import Command, run

ROWCAST = Path(sys.executable).with_name("rowcast")
STRATEGIES = {"house-price": ("linear", "nn"), "iris-species": ("nn", "rule"), "iris-price": ("hybrid", "rule", "nn")}


@cache
def baseline() -> Path:
    """The 13-feature linear model alone: what the peers serve."""
    return published("baseline", ["train", "house-price", "--baseline"])


@cache
def built_in() -> Path:
    return published("built-in", ["train"])


def made_up(name: str, table: pl.DataFrame, target: str) -> Path:
    CACHE.mkdir(exist_ok=True)
    data = CACHE / f"{name}-to-learn.csv"
    table.write_csv(data)
    return published(name, ["train", name, "--data", data, "--target", target])


def serve_command(store: Path) -> Command:
    return [ROWCAST, "serve", "--store", store]


def predict_command(store: Path, model: str, strategy: str, source: Path, output: Path) -> Command:
    return [ROWCAST, "predict", model, source, "-o", output, "--strategy", strategy, "--store", store]


def predictions(store: Path, model: str, strategy: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Answers from the command line, to hold a server's against."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "rows.csv")
        output = Path(folder, "predictions.csv")
        rows.write_csv(source)
        run(predict_command(store, model, strategy, source, output))
        return pl.read_csv(output, infer_schema_length=None)


def published(name: str, words: Command) -> Path:
    """The store that this command of rowcast's makes. It is made again once the code has changed."""
    store = CACHE / "stores" / f"{name}-{_code_digest()}"
    if not store.exists():
        draft = store.with_suffix(".draft")
        run([ROWCAST, *words, "--promote", "--store", draft])
        draft.rename(store)
    return store


def _code_digest() -> str:
    sources = sorted(path for package in ("models", "training") for path in (ROOT / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
