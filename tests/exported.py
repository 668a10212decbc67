"""Fits models in other libraries, and exports each by the manual's own lines.

`python exported.py FOLDER LIBRARY...` gives each model a folder with `model.onnx` and `held-out.csv`. That file also
has the original's predictions, and `probabilities.csv` beside it has its probabilities.
"""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

MANUAL = Path(__file__).parent.parent / "docs/importing.md"
LIBRARIES = ["scikit-learn", "lightgbm", "xgboost", "catboost", "torch"]
NUMBERS = ["Area", "Age (years)", "Noise"]


def flats(count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "Id": np.arange(count),
            "Area": random.uniform(25, 140, count),
            "2nd floor": random.choice(["no", "yes"], count),
            # The held-out rows lack one district, which the model knows.
            "District": random.choice(["Nord", " Süd", "Mitte"][: 3 - seed], count),
            "Age (years)": random.uniform(0, 80, count),
            "Noise": random.normal(size=count),
        }
    )
    premium = table["District"].map({"Nord": 0, " Süd": 150, "Mitte": 400}) + 40 * (table["2nd floor"] == "yes")
    rent = 300 + 9 * table["Area"] - 2 * table["Age (years)"] + premium + random.normal(0, 30, count)
    return table, rent, pd.Series(np.array(["low", "middle", "high"])[np.digitize(rent, [900, 1300])])


def pipeline(is_class):
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    steps = make_column_transformer(
        (OneHotEncoder(handle_unknown="error" if is_class else "ignore"), ["2nd floor", "District"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["Age (years)"]),
        (StandardScaler(), ["Area", "Noise"]),
    )
    return make_pipeline(steps, LogisticRegression() if is_class else RandomForestRegressor(20, random_state=0))


def booster(library, is_class):
    kind = "Classifier" if is_class else "Regressor"
    if library == "lightgbm":
        return getattr(__import__(library), f"LGBM{kind}")(n_estimators=30, verbose=-1)
    if library == "xgboost":
        return getattr(__import__(library), f"XGB{kind}")(n_estimators=30)
    return getattr(__import__(library), f"CatBoost{kind}")(30, verbose=0, allow_writing_files=False)


def network(rows, y, is_class):
    import torch

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 3 if is_class else 1))
    optimizer = torch.optim.Adam(model.parameters(), 0.1 if is_class else 5)
    wanted = torch.tensor(y) if is_class else torch.tensor(y, dtype=torch.float32)[:, None]
    loss = torch.nn.CrossEntropyLoss() if is_class else torch.nn.MSELoss()
    for _ in range(200):
        optimizer.zero_grad()
        loss(model(rows), wanted).backward()
        optimizer.step()
    return model


def export(library, is_class):
    table, rent, grade = flats(600, seed=0)
    held_out, held_rent, held_grade = flats(200, seed=1)
    names = np.unique(grade)
    has_codes = is_class and library in ("xgboost", "torch")
    y = np.searchsorted(names, grade) if has_codes else (grade if is_class else rent).to_numpy()
    if library != "scikit-learn":
        table, held_out = table[NUMBERS].copy(), held_out[["Id", *NUMBERS]].copy()
    if library != "torch":
        table.loc[::10, "Age (years)"] = held_out.loc[::10, "Age (years)"] = np.nan

    if library == "scikit-learn":
        rows, model = table, pipeline(is_class).fit(table, y)
        asked = held_out
    elif library == "torch":
        import torch

        rows, asked = (torch.tensor(each[NUMBERS].to_numpy(np.float32)) for each in (table, held_out))
        model = network(rows, y, is_class)
    else:
        rows, asked = table.to_numpy(), held_out[NUMBERS].to_numpy()
        model = booster(library, is_class).fit(rows, y)
    lines = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[LIBRARIES.index(library)]
    exec(lines, {"model": model, "X": rows})

    if library == "torch":
        outputs = model(asked).detach()
        predicted, probabilities = (outputs.argmax(1) if is_class else outputs).numpy(), outputs.softmax(1).numpy()
    else:
        predicted, probabilities = model.predict(asked), model.predict_proba(asked) if is_class else None
    if is_class:
        pd.DataFrame(probabilities, columns=names).to_csv("probabilities.csv", index=False)
    held_out.assign(Rent=held_grade if is_class else held_rent, Predicted=predicted.ravel()).to_csv(
        "held-out.csv", index=False
    )
    if library == "scikit-learn":
        other = held_out.assign(District="Mitte")
        other.assign(Predicted=model.predict(other)).to_csv("other-district.csv", index=False)


if __name__ == "__main__":
    root, *libraries = sys.argv[1:]
    for library in libraries:
        for task in ("number", "class"):
            Path(root, f"{library}-{task}").mkdir()
            os.chdir(Path(root, f"{library}-{task}"))
            export(library, task == "class")
