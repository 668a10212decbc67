"""Models for the page: every kind of column, with markup in every name, and one with 200 features."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from rowcast.models.columns.matcher import Matcher
from rowcast.models.model import Model
from rowcast.models.store.store import Store
from rowcast.models.tables.table import from_frame
from rowcast.training.dataset import to_dataset
from rowcast.training.recipe import parse_recipe
from rowcast.training.train import train

MARKUP = "<img src=x onerror=alert(1)>"
SIZE = f"size {MARKUP}"
TOWNS = [f"{MARKUP} it's", "Århus", *(f"Town {number}" for number in range(248))]
WIDE = "a-very-long-name-" + "w" * 46
REPORT = "<h1>All about it</h1><style>h1 { color: rgb(1, 2, 3) }</style><img src='data:,'>"

# A recipe allows no such names, but a manifest can hold them.
ODD_NAMES = {"size": SIZE, "flag": "__proto__", "price": "<b>price</b>"}
FEATURES = [
    {"name": "size", "unit": "<u>m</u>", "description": MARKUP, "minimum": 0},
    {"name": "discount", "percent": True},
    {"name": "floor", "choices": [1, 2, 3]},
    {"name": "flag", "kind": "boolean"},
    {"name": "town", "kind": "category"},
    {"name": "day", "kind": "date"},
    {"name": "opened", "kind": "date"},
    {"name": "note", "kind": "text", "optional": True},
]


def sales(rows=2500):
    random = np.random.default_rng(0)
    size = random.uniform(10, 100, rows).round(1)
    discount = random.uniform(0, 0.3, rows).round(2)
    flag = random.random(rows) < 0.5
    price = 20 * size - 400 * discount + 50 * flag + random.normal(500, 40, rows)
    return pl.DataFrame(
        {
            SIZE: size,
            "discount": discount,
            "floor": random.integers(1, 4, rows),
            "__proto__": flag,
            "town": [TOWNS[row % len(TOWNS)] for row in range(rows)],
            "day": [date(2024, 1, 1) + timedelta(row % 300) for row in range(rows)],
            "opened": [datetime(2020, 1, 1, 9, 30) + timedelta(hours=row) for row in range(rows)],
            "note": random.choice(["a red chair", "an oak table"], rows),
            "<b>price</b>": price.round(),
            "sold": np.where(price > 1900, MARKUP, "<i>no</i>"),
        }
    )


def fitted(name, table, features, target, strategies=("linear",)):
    document = {"name": name, "description": f"Sells {MARKUP}", "features": features, "target": target, "holdout": 0.2}
    document |= {"strategies": {each: {"kind": "linear"} for each in strategies}, "default_strategy": "linear"}
    recipe = parse_recipe(document | {"fill_blanks": True}, name)
    return train(recipe, to_dataset(recipe, from_frame(table, Matcher([]))), jobs=1).model


def oddly_named(model):
    def renamed(column):
        return column.model_copy(update={"name": ODD_NAMES.get(column.name, column.name)})

    update = {"features": tuple(map(renamed, model.features)), "target": renamed(model.target), "reference": None}
    return Model(model.name, 0, model.manifest.model_copy(update=update), model.parts)


def publish(folder):
    store = Store(folder)
    price = {"name": "price", "unit": "$"}
    table = sales().rename({name: plain for plain, name in ODD_NAMES.items()})
    store.publish(oddly_named(fitted("price", table, FEATURES, price, ("linear", "twin"))), REPORT)
    store.publish(oddly_named(fitted("price", table, FEATURES[:2], price)), REPORT)
    store.publish(oddly_named(fitted("sold", table, FEATURES[:2], {"name": "sold", "kind": "category"})), REPORT)
    numbers = np.random.default_rng(0).normal(size=(500, 200)).round(2)
    wide = pl.DataFrame(numbers, [f"x_{index}" for index in range(200)])
    features = [{"name": name} for name in wide.columns]
    store.publish(fitted(WIDE, wide.with_columns(y=numbers @ np.arange(200.0)), features, {"name": "y"}), REPORT)
    return folder


def settled(page):
    """The answer, once it is that of the values in the form."""
    answer = page.get_by_role("region", name="Answer")
    answer.and_(page.locator('[aria-busy="false"]')).wait_for()
    return answer


def opened(page, server, name):
    page.goto(f"{server.url}/#/{name}")
    return settled(page)
