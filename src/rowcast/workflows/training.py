"""Trains what the store lacks, and publishes it. Importing this raises RefusedError where training is not installed."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rowcast.models import device
from rowcast.models.errors import DamagedVersionError, RecipeError, RefusedError
from rowcast.models.store.artifact import REPORT
from rowcast.models.store.store import Store
from rowcast.workflows.training_options import Options

try:
    from rowcast.training import report
    from rowcast.training.dataset import Dataset
    from rowcast.training.recipe import BUILT_INS, Recipe, parse_recipe, with_paths
    from rowcast.training.train import train
    from rowcast.workflows.training_inputs import read_inputs
except ModuleNotFoundError as error:
    raise RefusedError(f"Training needs {error.name}: use a full install of rowcast, or its `train` image.") from None

# Trainings in one process take turns. Each fills every core anyway, and changes settings of torch and matplotlib
# for a while, which two at once would fail to restore.
TURN = threading.Lock()


@dataclass(frozen=True)
class Prepared:
    """A training whose table has been read and checked."""

    recipe: Recipe
    dataset: Dataset
    device: str
    is_inferred: bool  # The recipe has just been worked out from the table.
    existing: int | None  # A version that has this recipe and data already, and so makes training needless.


@dataclass(frozen=True)
class Trained:
    version: int
    report: Path
    recipe: Path | None = None  # Where a recipe that was worked out has been saved.


def prepare(store: Store, names: Sequence[str], options: Options) -> Iterator[Prepared]:
    """A training for each name, or for each built-in if there are none. Nothing is written.

    Every table is read before the first is given, so that a mistake in the last does not wait for the others.
    """
    options.check(names, BUILT_INS)
    nearest = _nearest_existing(store.root)
    if not nearest.is_dir():
        raise RefusedError(f"The store must be a folder, but {nearest} is a file. Name another with --store.")
    device_name = device.resolve(options.device)
    inputs = [read_inputs(store, name, options) for name in names or BUILT_INS]
    for recipe, dataset in inputs:
        existing = None if options.force else _existing(store, recipe, dataset)
        if existing is None:
            require_writable(store.root / recipe.name)
        yield Prepared(recipe, dataset, device_name, bool(options.target), existing)


def train_version(store: Store, prepared: Prepared, progress: Callable[[int, int], None]) -> Trained:
    """Trains and publishes a version, unless it exists. `progress` gets the fits that are done, and all fits."""
    recipe = prepared.recipe
    version = prepared.existing
    if version is not None:
        if not store.has_live(recipe.name):
            store.promote(recipe.name, version)
        return Trained(version, store.folder(recipe.name, version) / REPORT)

    with TURN:
        training = train(recipe, prepared.dataset, prepared.device, progress)
        page = report.draft(training)
    version = store.publish(training.model, page, recipe.baseline, prepared.dataset.recorded)
    saved_recipe = _save_recipe(store, recipe, version) if prepared.is_inferred else None
    return Trained(version, store.folder(recipe.name, version) / REPORT, saved_recipe)


def _existing(store: Store, recipe: Recipe, dataset: Dataset) -> int | None:
    """A sound version of the same recipe and data: the live one if it is such, or else the newest."""
    # The digest stands for the table, so the recipe's own words about it do not count.
    wanted_recipe = recipe.model_dump(exclude={"data"})
    wanted_digest = dataset.sha256()
    matches = []
    for version in store.versions(recipe.name):
        with contextlib.suppress(DamagedVersionError, RecipeError):
            manifest = store.manifest(recipe.name, version)
            stored_recipe = parse_recipe(manifest.recipe, version).model_dump(exclude={"data"})
            if stored_recipe == wanted_recipe and manifest.data_sha256 == wanted_digest:
                store.load(recipe.name, version)
                matches.append(version)
    live = [version for version in matches if store.is_live(recipe.name, version)]
    return max(live or matches, default=None)


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def require_writable(path: Path) -> None:
    """Publishing would find this out too, but only after the time of a training."""
    folder = _nearest_existing(path)
    if not os.access(folder, os.W_OK):
        raise RefusedError(f"Cannot write to {folder}. Make it writable, or name another store with --store.")


def _save_recipe(store: Store, recipe: Recipe, version: int) -> Path:
    """It goes beside the version and not in it, because versions never change and this file is there to be edited."""
    path = store.root / recipe.name / f"recipe-{version}.toml"
    files = [*recipe.data.files, *filter(None, [recipe.data.outcomes])]
    if all(Path(file).is_file() or Path(file).is_dir() for file in files):
        recipe = with_paths(recipe, lambda file: os.path.relpath(Path(file).resolve(), path.parent.resolve()))
    else:
        recipe = with_paths(recipe, lambda file: "")  # A pipe cannot be read again.
    # A recipe that a kill had cut short could still be valid, and would train something else.
    draft = path.with_name(f".{path.name}")
    draft.write_text(recipe.to_toml(), "utf-8")
    draft.replace(path)
    return path
