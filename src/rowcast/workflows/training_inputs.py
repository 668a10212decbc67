"""Finds the recipe that a name stands for, and reads its table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import suggestion
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.store.store import Store
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.training.dataset import Dataset, read_table, to_dataset
from rowcast.training.infer_recipe import infer_recipe
from rowcast.training.recipe import BUILT_INS, Data, Recipe, built_in, check_name, parse_recipe, read_recipe, with_file
from rowcast.workflows.locations import command
from rowcast.workflows.training_options import Options


def read_inputs(store: Store, name: str, options: Options) -> tuple[Recipe, Dataset]:
    """`name` is a new model's, a stored model's or a built-in's, or the path of a recipe."""
    source = options.data
    if source is None:
        recipe = _find_recipe(store, name, options)
        if not recipe.data.file:
            raise RefusedError(f"{name} names no table. Add --data FILE.")
        source = Path(recipe.data.file)
        table = read_table(recipe, source, options.encoding)
    elif options.target:
        check_name(name)
        table = read_whole(source, Matcher([Column(name=options.target)]), options.encoding)
        recipe = infer_recipe(name, table, options.target, options.drop, options.category, options.task)
        recipe = with_file(recipe, _file_of(source))
    else:
        # What the recipe says about its own table is not true of this one.
        recipe = _find_recipe(store, name, options).model_copy(update={"data": Data(file=_file_of(source))})
        table = read_table(recipe, source, options.encoding)

    try:
        dataset = to_dataset(recipe, table)
    except InvalidInputError as error:
        raise RefusedError(f"Cannot train on {source_name(source)}:\n{error}{_advice(error, options)}") from None
    if _is_retraining(store, name, options):
        dataset = _still_optional(dataset, store.manifest(name).features)
    return recipe, dataset


def _file_of(source: Source) -> str:
    return str(source) if isinstance(source, Path) else ""


def _advice(error: InvalidInputError, options: Options) -> str:
    if not any(problem.cell for problem in error.problems):
        return ""
    if options.target:
        return "\nMend those cells; or use --drop COL, or --category COL if the column holds categories."
    return "\nMend those cells; or if they are right, work out a new recipe with --data FILE --target COL."


def _is_retraining(store: Store, name: str, options: Options) -> bool:
    """Whether the live version's recipe is to be used on new data."""
    if options.data is None or options.target or options.baseline or not store.versions(name):
        return False
    # A built-in that has lost its live version still has its own recipe to fall back on.
    return store.has_live(name) or name not in BUILT_INS


def _still_optional(dataset: Dataset, live: Sequence[Column]) -> Dataset:
    """Callers may leave blank what the live version lets them, even if the new table happens to be complete."""
    optional = {feature.name for feature in live if feature.optional}
    features = [column.as_optional() if column.name in optional else column for column in dataset.features]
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
