"""Scores a CSV file the usual way: pandas `read_csv`, scikit-learn, `to_csv`."""

import sys

import numpy as np
import pandas as pd
from linear import FEATURES, MODEL, WEIGHTS
from sklearn.linear_model import LinearRegression


def out_of_range(rows):
    """Names joined by spaces, built once for each distinct set of them and not once a row."""
    bits = 1 << np.arange(len(FEATURES))
    sets, index = np.unique(((rows < MODEL["lowest"]) | (rows > MODEL["highest"])) @ bits, return_inverse=True)
    return np.array([" ".join(np.compress(each & bits, FEATURES)) for each in sets], dtype=object)[index]


def score(source, output):
    regression = LinearRegression()
    regression.coef_ = WEIGHTS
    regression.intercept_ = MODEL["intercept"]
    rows = pd.read_csv(source, usecols=FEATURES, dtype=float)[FEATURES].to_numpy()
    price = regression.predict(rows).clip(0)
    columns = {
        "price": price,
        # A fixed margin stands in for rowcast's interval: it costs the same to write.
        "price_low": (price - MODEL["margin"]).clip(0),
        "price_high": price + MODEL["margin"],
        "out_of_range": out_of_range(rows),
        "imputed": "",
    }
    pd.DataFrame({name: columns[name] for name in MODEL["columns"]}).to_csv(output, index=False)


if __name__ == "__main__":
    score(*sys.argv[1:3])
