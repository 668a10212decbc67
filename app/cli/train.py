"""Trains what the store lacks, and publishes it."""

import contextlib
import os
from pathlib import Path

from rowcast.app.cli import versions
from rowcast.app.cli.display import command, progress_bar, say
from rowcast.models import device
from rowcast.models.errors import DamagedVersionError, RefusedError
from rowcast.models.store.store import Store
from rowcast.training import report
from rowcast.training.dataset import Dataset
from rowcast.training.recipe import BUILT_INS, Recipe, with_file
from rowcast.training.train import train
from rowcast.workflows.training_inputs import prepare
from rowcast.workflows.training_options import Options


def run(root: Path, names: list[str], options: Options) -> None:
    options.check(names)
    if not (folder := _nearest_existing(root)).is_dir():
        raise RefusedError(f"The store must be a folder, but {folder} is a file. Name another with --store.")
    store, where = Store(root), device.resolve(options.device)
    # Every table is read first, so that a mistake in the last does not wait for the others to train.
    for recipe, dataset in [prepare(store, name, options) for name in names or BUILT_INS]:
        name = recipe.name
        if not options.force and (version := _existing(store, recipe, dataset)):
            say(f"{name} version {version} already has this recipe and data; nothing to train (--force overrides).")
            if not store.has_live(name):  # Its training was killed between publishing and going live.
                store.promote(name, version)
        else:
            version = _train(store, recipe, dataset, where, inferred=bool(options.target))
            if options.target:
                _save_recipe(store, recipe, version)
            versions.show_version(store, name, version)
        if options.promote:
            versions.promote(root, name, version, options.force)
        elif version != store.live(name):
            switch = command(root, f"promote {name} {version}")
            say(f"{name} version {store.live(name)} is still live. To switch: {switch}")
    say(f"To serve: {command(root, 'serve')}")


def _existing(store: Store, recipe: Recipe, dataset: Dataset) -> int | None:
    """A sound version of the same recipe and data: the live one if it is such, or else the newest."""
    wanted = (recipe.model_dump(mode="json") | {"data": None}, dataset.sha256())
    matches = []
    for version in store.versions(recipe.name):
        with contextlib.suppress(DamagedVersionError):
            manifest = store.manifest(recipe.name, version)
            if (manifest.recipe | {"data": None}, manifest.data_sha256) == wanted:
                matches.append(store.load(recipe.name, version).version)
    return max(matches, key=lambda version: (store.is_live(recipe.name, version), version), default=None)


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def _train(store: Store, recipe: Recipe, dataset: Dataset, where: str, inferred: bool) -> int:
    folder = _nearest_existing(store.root / recipe.name)
    if not os.access(folder, os.W_OK):  # Found out before it has cost a training.
        raise RefusedError(f"Cannot write to {folder}. Make it writable, or name another store with --store.")
    say(f"Training {recipe.name} on {len(dataset.rows):,} rows of {Path(recipe.data.file).name}")
    notes = [*recipe.data.notes] if inferred else []  # Once a recipe has been edited, they may be untrue.
    for kind, plural in (("number", "Numbers"), ("boolean", "Yes or no"), ("category", "Categories")):
        if names := [feature.name for feature in dataset.features if feature.kind == kind]:
            notes.append(f"{plural}: {', '.join(names)}.")
    for note in (*notes, *dataset.rows.notes):
        say(f"  {note}")
    with progress_bar("  Fitting") as progress:
        training = train(recipe, dataset, where, progress)
    version = store.publish(training.model, report.render(training), recipe.baseline)
    say(f"  Its report: {store.folder(recipe.name, version) / 'report.html'}")
    return version


def _save_recipe(store: Store, recipe: Recipe, version: int) -> None:
    """Beside the version, not in it: versions never change, and this file is there to be edited."""
    path = store.root / recipe.name / f"recipe-{version}.toml"
    table = Path(recipe.data.file)
    file = os.path.relpath(table.resolve(), path.parent.resolve()) if table.is_file() else ""  # Not a pipe.
    path.write_text(with_file(recipe, file).to_toml(), "utf-8")
    say(f"  Its recipe, to edit and train from: {path}")
