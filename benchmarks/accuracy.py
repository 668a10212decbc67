"""The built-in recipes beside their baselines and scikit-learn, pooled over 30 folds: `make bench-accuracy`.

Everything, intervals included, is fitted inside each fold by the product's own training code. The recipes were
chosen on the folds of seed 0, so those of another seed are the fairer test.
"""

import argparse
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from rowcast.models.arrays import Integers
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import Outcomes, predict_outputs
from rowcast.training.dataset import Dataset, read_table, to_dataset
from rowcast.training.fitting import fit
from rowcast.training.recipe import Recipe, built_in
from rowcast.training.train import train

# Model, strategy, measure, the scikit-learn model beside it, and what the default recipe must reach.
ROWS = [
    ("house-price", "linear", "mse", "least squares", "≤ 24.1"),
    ("house-price", "nn", "mse", "ExtraTrees", "≤ 9.3"),
    ("house-price", "nn", "coverage", None, "0.88 to 0.93"),
    ("house-price", "nn", "coverage over 30", None, "≥ 0.85"),
    ("house-price", "nn", "interval width", None, "≤ 9.8"),
    ("house-price", "linear", "coverage", None, ""),
    ("house-price", "linear", "coverage over 30", None, ""),
    ("iris-species", "rule", "accuracy", "LDA", "≥ 0.973"),
    ("iris-species", "nn", "accuracy", "LDA", "≥ 0.973"),
    ("iris-species", "nn", "log_loss", "LDA", "≤ 0.08"),
    ("iris-price", "rule", "mse", "LDA", "≤ 0.11"),
    ("iris-price", "nn", "mse", "LDA", "≤ 0.15"),
    ("iris-price", "hybrid", "mse", "LDA", "≤ 0.11"),
]


def ours(recipe: Recipe, dataset: Dataset, kept: Integers, scored: Integers) -> dict[str, Outputs]:
    x = dataset.rows.x[scored]
    if recipe.name != "house-price":
        return {
            name: predict_outputs(fit(recipe, dataset, name, kept).model(name), x, name) for name in recipe.strategies
        }
    model = train(recipe, replace(dataset, rows=dataset.rows[kept]), jobs=1).model  # Intervals need inner folds.
    answers = {name: model.predict(x, name) for name in recipe.strategies}
    return {name: {"value": a["price"], "low": a["price_low"], "high": a["price_high"]} for name, a in answers.items()}


def outside(recipe: Recipe, dataset: Dataset, kept: Integers, scored: Integers) -> dict[str, Outputs]:
    rows = dataset.rows[kept]
    x = dataset.rows.x[scored]
    if rows.classes is None:
        models = {
            "least squares": LinearRegression(),
            "ExtraTrees": ExtraTreesRegressor(300, max_features=0.5, random_state=0),
        }
        return {name: {"value": model.fit(rows.x, rows.values).predict(x)} for name, model in models.items()}
    probabilities = LinearDiscriminantAnalysis().fit(rows.x, rows.classes).predict_proba(x)
    outputs = {"probabilities": probabilities, "class": probabilities.argmax(axis=1)}
    if formula := dataset.target.derive:
        bases = np.array([formula.bases[label] for label in dataset.target.classes])
        outputs["value"] = x @ [formula.terms.get(f.name, 0) for f in dataset.features] + bases[outputs["class"]]
    return {"LDA": outputs}


def pooled(predict: Any, recipe: Recipe, seed: int) -> dict[str, dict[str, float]]:
    dataset = to_dataset(recipe, read_table(recipe))
    splitter = RepeatedKFold if dataset.rows.classes is None else RepeatedStratifiedKFold
    splits = list(splitter(n_splits=10, n_repeats=3, random_state=seed).split(dataset.rows.x, dataset.rows.classes))
    folds = joblib.Parallel(-1)(joblib.delayed(predict)(recipe, dataset, *split) for split in splits)
    truth = dataset.rows[np.concatenate([scored for _, scored in splits])]
    scores = {}
    for name, first in folds[0].items():
        outputs = {key: np.concatenate([fold[name][key] for fold in folds]) for key in first}
        scores[name] = Outcomes(truth.values, truth.classes).scores(outputs)
        if "low" in outputs:
            covered = (outputs["low"] <= truth.values) & (truth.values <= outputs["high"])
            scores[name]["coverage over 30"] = covered[outputs["value"] > 30].mean()
            scores[name]["interval width"] = (outputs["high"] - outputs["low"]).mean()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh-seed", type=int, default=2027)
    seeds = (0, parser.parse_args().fresh_seed)
    contenders = {"default": (ours, False), "baseline": (ours, True), "outside": (outside, False)}
    results = {
        (model, who): [pooled(predict, built_in(model, baseline), seed) for seed in seeds]
        for model in dict.fromkeys(row[0] for row in ROWS)
        for who, (predict, baseline) in contenders.items()
    }

    def cell(model: str, who: str, name: str | None, measure: str) -> str:
        return " / ".join(f"{scores[name][measure]:.3f}" for scores in results[model, who] if name in scores)

    print(f"Each cell: the folds of seed {seeds[0]} / of seed {seeds[1]}.\n")
    print("| Model | Strategy | Measure | Default | Must | Baseline | scikit-learn |\n" + "|---" * 7 + "|")
    for model, strategy, measure, other, must in ROWS:
        default, baseline = (cell(model, who, strategy, measure) for who in ("default", "baseline"))
        beside = f"{cell(model, 'outside', other, measure)} {other}" if other else ""
        print(f"| {model} | {strategy} | {measure} | {default} | {must} | {baseline} | {beside} |")


if __name__ == "__main__":
    main()
