"""Fits strategies to some of a table's rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rowcast.models.arrays import Integers
from rowcast.models.manifest import Manifest, Strategy
from rowcast.models.model import Model
from rowcast.models.parts import Part
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.base import Fitter, Losses, Task
from rowcast.training.processes import one_thread
from rowcast.training.recipe import Recipe
from rowcast.training.summary import background, describe


@dataclass(frozen=True)
class Fit:
    """One strategy fitted to some rows. The `manifest` describes those rows, and lists no strategy."""

    manifest: Manifest
    part: Part
    losses: Losses
    seconds: float

    def model(self, strategy: str) -> Model:
        manifest = self.manifest.model_copy(update={"strategies": {strategy: Strategy(kind=self.part.kind)}})
        return Model("fit", 0, manifest, {strategy: self.part})


def fit(recipe: Recipe, dataset: Dataset, strategy: str, chosen: Integers, device: str = "cpu") -> Fit:
    """One strategy other than a blend, as it would be published."""
    return fit_each(recipe, dataset, [recipe.strategies[strategy]], chosen, device, is_published=True)[0]


def fit_each(
    recipe: Recipe,
    dataset: Dataset,
    fitters: Sequence[Fitter],
    chosen: Integers,
    device: str,
    is_published: bool,
    threads: int = 1,
) -> list[Fit]:
    """Everything that is learnt, from fills and ranges to weights, is learnt from the `chosen` rows alone."""
    rows = dataset.rows[chosen]
    features = describe(dataset.features, rows.x, recipe.fill_blanks)
    task = Task(
        x=rows.x,
        values=rows.values,
        classes=rows.classes,
        features=features,
        labels=dataset.target.classes,
        seed=recipe.seed,
        device=device,
        texts=rows.texts,
        is_published=is_published,
        threads=threads,
        splitter=dataset.splitter(recipe.seed)[chosen],
    )
    typical_rows = background(features, replace(rows, x=task.filled))
    manifest = Manifest(features=features, target=dataset.target, strategies={}, background=typical_rows)
    fits = []
    with one_thread():
        for fitter in fitters:
            started = time.perf_counter()
            fitted = fitter.fit(task)
            fits.append(Fit(manifest, fitted.part, fitted.losses, time.perf_counter() - started))
    return fits
