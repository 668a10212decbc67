"""A made-up table with every registered kind of column, and any registered kind of predictor trained on it.

A new kind of column needs its values here. A new kind of predictor needs a line only if its defaults do not do.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from rowcast.models.columns.column import KINDS as COLUMN_KINDS
from rowcast.models.columns.matcher import Matcher
from rowcast.models.tables.table import from_frame
from rowcast.training.dataset import to_dataset
from rowcast.training.importing.assembly import Choices, assemble
from rowcast.training.importing.onnx_file import read_onnx
from rowcast.training.recipe import Data, parse_recipe
from rowcast.training.train import train
from tests import onnx_models

VALUES = {
    "number": [0.5, 1.25, 3.0, 7.0, 40.0],
    "boolean": [False, True],
    "category": ["=Mitte", "Nord", "Süd"],
    "date": ["1999-12-31", "2024-01-05", "2024-02-29T14:30:00"],
    "text": ["a red chair", "a red oak table", "An oak lamp, 你好"],
}
OPTIONS = {
    "network": {"hidden": [8], "steps": 60, "teachers": []},
    "bent-network": {"hidden": [8], "steps": 50},
    "trees": {"trees": 20},
    "blend": {
        "members": {
            "a": {"kind": "trees", "trees": 20},
            "b": {"kind": "bent-network", "steps": 50},
            "c": {"kind": "linear", "bends": 3},
        }
    },
    "rules": {"rules": [{"when": "number > 3 and category != 'Nord'", "then": "high"}]},
    "formula": {"terms": {"number": 1}, "classifier": {"kind": "linear"}},
}
TASKS = {"rules": ["class"], "formula": ["number"]}
LEVEL = {"name": "level", "kind": "category"}
TARGETS = {"number": {"name": "amount", "minimum": 0, "label": LEVEL}, "class": LEVEL}


def table(rows=90):
    """Each kind twice, once with blanks. The amount depends on them all."""
    random = np.random.default_rng(0)
    columns, amount = {}, random.uniform(size=rows)
    for kind in COLUMN_KINDS:
        for name in (kind, f"blank_{kind}"):
            picks = random.integers(len(VALUES[kind]), size=rows)
            columns[name] = pl.Series([VALUES[kind][pick] for pick in picks])
            amount += picks
        columns[f"blank_{kind}"].scatter(range(0, rows, 9), None)
    level = np.array(["low", "middle", "high"])[amount.argsort().argsort() * 3 // rows]
    return pl.DataFrame(columns | {"amount": amount, "level": level})


@cache
def trained(kind, task):
    if kind == "onnx":
        return imported(task)
    features = [{"name": name, "kind": each} for each in COLUMN_KINDS for name in (each, f"blank_{each}")]
    strategies = {kind: {"kind": kind, **OPTIONS.get(kind, {})}}
    document = {"name": "kinds", "features": features, "target": TARGETS[task], "strategies": strategies}
    recipe = parse_recipe(document, kind)
    return train(recipe, to_dataset(recipe, from_frame(table(), Matcher([]))), jobs=1).model


def imported(task):
    with tempfile.TemporaryDirectory() as folder:
        file = read_onnx(onnx_models.of_every_kind(Path(folder, "kinds.onnx"), VALUES, task))
    choices = Choices(target=TARGETS[task]["name"])
    return assemble("kinds", file, from_frame(table(300), Matcher([])), choices, Data(), []).model
