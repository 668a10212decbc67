"""Trained stores, kept between runs, and what the command line predicts from them."""

import hashlib
import sys
import tempfile
from functools import cache
from pathlib import Path

import polars as pl

from benchmarks import CACHE, ROOT, tables
from benchmarks.processes import Command, run
from rowcast.models.manifest import Strategy
from rowcast.models.model import Model
from rowcast.models.store.store import Store

ROWCAST = Path(sys.executable).with_name("rowcast")
STRATEGIES = {"house-price": ("linear", "nn"), "iris-species": ("nn", "rule"), "iris-price": ("hybrid", "rule", "nn")}


@cache
def baseline() -> Path:
    """The 13-feature linear model alone: what the peers serve."""
    return _trained("baseline", ["house-price", "--baseline"])


@cache
def without_intervals() -> Path:
    """The baseline, published again with its interval taken out."""
    model = Store(baseline()).load("house-price")
    store = Store(Path(f"{baseline()}-without-intervals"))
    bare = model.manifest.model_copy(update={"strategies": {"linear": Strategy(kind="linear")}})
    if not store.names():
        store.publish(Model(model.name, 0, bare, model.parts), "")
    return store.root


@cache
def built_in() -> Path:
    return _trained("built-in", [])


@cache
def wide() -> Path:
    CACHE.mkdir(exist_ok=True)
    data = CACHE / "wide.csv"
    tables.wide(2000, seed=1).write_csv(data)
    return _trained("wide", ["wide", "--data", data, "--target", tables.WIDE_TARGET])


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


def _trained(name: str, arguments: Command) -> Path:
    # `rowcast train` notices a changed recipe or table, but not changed code, so the folder's name does.
    store = CACHE / "stores" / f"{name}-{_code_digest()}"
    run([ROWCAST, "train", *arguments, "--promote", "--store", store])
    return store


def _code_digest() -> str:
    sources = sorted(path for package in ("models", "training") for path in (ROOT / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
