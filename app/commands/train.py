"""`rowcast train`: finds each recipe and its table, trains, and publishes."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from app.commands import versions
from app.commands.display import command, progress_bar, say
from models import device
from models.columns import Column
from models.errors import DamagedVersionError, InvalidInputError, RefusedError
from models.names import Matcher, suggestion
from models.store import Store
from models.tables.labelled import read_whole
from training import report
from training.dataset import Dataset, read_table, to_dataset
from training.inference import infer_recipe
from training.recipe import BUILT_INS, Data, Recipe, built_in, check_name, parse_recipe, read_recipe, with_file
from training.train import train


@dataclass(frozen=True)
class Options:
    data: Path | None
    target: str | None
    drop: list[str]
    category: list[str]
    task: str | None
    baseline: bool
    promote: bool
    force: bool
    device: str
    encoding: str | None


def run(root: Path, names: list[str], options: Options) -> None:
    if options.data and len(names) != 1:
        raise RefusedError("--data needs one model's name: rowcast train NAME --data FILE [--target COL]")
    if (options.target and not options.data) or (
        not options.target and (options.drop or options.category or options.task)
    ):
        raise RefusedError("--target needs --data FILE; and --drop, --category and --task need both.")
    if options.baseline and (options.target or not set(names) <= set(BUILT_INS)):
        raise RefusedError(f"--baseline is for the built-ins' own recipes: {', '.join(BUILT_INS)}.")
    folder = next(folder for folder in (root, *root.parents) if folder.exists())
    if not folder.is_dir():
        raise RefusedError(f"The store must be a folder, but {folder} is a file. Name another with --store.")
    store, where = Store(root), device.resolve(options.device)
    # Every table is read first, so that a mistake in the last does not wait for the others to train.
    for recipe, dataset in [_prepare(store, name, options) for name in names or BUILT_INS]:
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


def _prepare(store: Store, name: str, options: Options) -> tuple[Recipe, Dataset]:
    if options.data and options.target:
        check_name(name)
        table = read_whole(options.data, Matcher([Column(name=options.target)]), options.encoding)
        recipe = infer_recipe(name, table, options.target, options.drop, options.category, options.task)
        recipe = with_file(recipe, str(options.data))
    else:
        recipe = _find_recipe(store, name, options)
        if options.data:
            recipe = recipe.model_copy(update={"data": Data(file=str(options.data))})
        if not recipe.data.file:
            raise RefusedError(f"{name} names no table. Add --data FILE.")
        table = read_table(recipe, options.encoding)
    try:
        dataset = to_dataset(recipe, table)
    except InvalidInputError as error:
        advice = ""
        if any(problem.cell for problem in error.problems):
            advice = "\nMend those cells; or " + (
                "use --drop COL, or --category COL if the column holds categories."
                if options.target
                else "if they are right, work out a new recipe with --data FILE --target COL."
            )
        raise RefusedError(f"Cannot train on {recipe.data.file}:\n{error}{advice}") from None
    if _is_retraining(store, name, options):
        dataset = _still_optional(dataset, store.manifest(name).features)
    return recipe, dataset


def _is_retraining(store: Store, name: str, options: Options) -> bool:
    """Whether the live version's recipe is to be used on new data."""
    stored = store.versions(name) and (store.has_live(name) or name not in BUILT_INS)
    return bool(stored and options.data and not options.target and not options.baseline)


def _still_optional(dataset: Dataset, live: Sequence[Column]) -> Dataset:
    """Callers may leave blank what the live version lets them, even if the new table happens to be complete."""
    optional = {feature.name for feature in live if feature.optional}
    features = (c.model_copy(update={"optional": True}) if c.name in optional else c for c in dataset.features)
    return replace(dataset, features=tuple(features))


def _find_recipe(store: Store, name: str, options: Options) -> Recipe:
    if name.endswith(".toml"):
        return read_recipe(Path(name))
    if _is_retraining(store, name, options):
        return parse_recipe(store.manifest(name).recipe, store.folder(name))
    if name in BUILT_INS:
        return built_in(name, options.baseline)
    if store.versions(name):
        again = command(store.root, f"train {name} --data FILE")
        raise RefusedError(f"The store keeps no rows. To train {name} again: {again}")
    known = sorted({*BUILT_INS, *store.names()})
    raise RefusedError(
        f"There is no model {name!r}; there are: {', '.join(known)}.{suggestion(name, known)} "
        "For a new one, name the column to predict: rowcast train NAME --data FILE --target COL"
    )


def _existing(store: Store, recipe: Recipe, dataset: Dataset) -> int | None:
    """A sound version of the same recipe and data: the live one if it is such, or else the newest."""
    wanted = (recipe.model_dump(mode="json") | {"data": None}, dataset.sha256())
    matches = []
    for version in store.versions(recipe.name):
        with contextlib.suppress(DamagedVersionError):
            manifest = store.manifest(recipe.name, version)
            if (manifest.recipe | {"data": None}, manifest.data_sha256) == wanted:
                matches.append(store.load(recipe.name, version).version)
    live = store.live(recipe.name) if store.has_live(recipe.name) else None
    return live if live in matches else max(matches, default=None)


def _train(store: Store, recipe: Recipe, dataset: Dataset, where: str, inferred: bool) -> int:
    folder = next(folder for folder in (store.root / recipe.name, store.root, *store.root.parents) if folder.exists())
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
