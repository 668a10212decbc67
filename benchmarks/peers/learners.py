"""Fits four untuned learners on one CSV file, and prints as JSON the loss of each on another."""

import json
import sys
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import skrub
from prepared import kinds_of, prepared
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def loss(model, x, y, classify):
    if not classify:
        return float(np.sqrt(np.mean((model.predict(x) - y) ** 2)))
    of_actual = (model.predict_proba(x) * (np.array(model.classes_) == y.to_numpy()[:, None])).sum(axis=1)
    return float(-np.log(np.maximum(of_actual, 1e-15)).mean())


def losses(train, test, target, classify):
    whole = pd.concat([train, test], ignore_index=True)
    y = whole.pop(target)
    y = y.astype(str) if classify else y
    dates, categories = kinds_of(whole)
    x = prepared(whole, dates, categories)
    coded = x.astype(dict.fromkeys(categories, "category")).set_axis(range(x.shape[1]), axis=1)

    boosted = catboost.CatBoostClassifier if classify else catboost.CatBoostRegressor
    light = lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), categories), remainder=numbers)
    learners = {
        "catboost": (boosted(cat_features=categories, verbose=False, allow_writing_files=False), x),
        "lightgbm": (light(verbose=-1), coded),
        "skrub": (skrub.tabular_pipeline("classifier" if classify else "regressor"), whole),
        "linear": (make_pipeline(encoder, LogisticRegression(max_iter=1000) if classify else RidgeCV()), x),
    }
    count = len(train)
    return {
        name: loss(model.fit(table[:count], y[:count]), table[count:], y[count:], classify)
        for name, (model, table) in learners.items()
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    train_file, test_file, target_name, task = sys.argv[1:]
    tables = (pd.read_csv(file, na_values="?").rename(columns=str.strip) for file in (train_file, test_file))
    answered = (table.dropna(subset=target_name) for table in tables)
    print(json.dumps(losses(*answered, target_name, task == "classes")))
