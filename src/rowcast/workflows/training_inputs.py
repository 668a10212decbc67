"""Finds the recipe that a name stands for, and reads its table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import suggestion
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.store.store import Store
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.training.dataset import Dataset, read_table, to_dataset
from rowcast.training.infer_recipe import NONE, Choices, infer_recipe
from rowcast.training.leaks import find_leaks
from rowcast.training.recipe import BUILT_INS, Data, Recipe, built_in, check_name, parse_recipe, read_recipe
from rowcast.workflows.locations import command
from rowcast.workflows.training_options import Options


def read_inputs(store: Store, name: str, options: Options) -> tuple[Recipe, Dataset]:
    """`name` is a new model's, a stored model's or a built-in's, or the path of a recipe."""
    source = options.data
    if source is not None and options.target:
        check_name(name)
        table = read_whole(source, Matcher([Column(name=options.target)]), options.file)
        with _naming_the_table(source, options):
            table, notes = data_rows(table, options.keep_rows)
        choices = Choices(**{field.name: getattr(options, field.name) for field in fields(Choices)})
        recipe = _with_options(infer_recipe(name, table, choices), options)
    else:
        recipe = _find_recipe(store, name, options)
        if source is not None:
            # What the recipe says about its own table is not true of this one.
            recipe = recipe.model_copy(update={"data": Data()})
        elif recipe.data.file:
            source = Path(recipe.data.file)
        else:
            raise RefusedError(f"{name} names no table. Add --data FILE.")
        recipe = _with_split(_with_options(recipe, options), options)
        table = read_table(recipe, source)
        with _naming_the_table(source, options):
            table, notes = data_rows(table, recipe.keep_rows)

    with _naming_the_table(source, options):
        dataset = to_dataset(recipe, table, notes)
        if options.target:
            inferred = recipe
            recipe = _without_leaks(inferred, dataset, options)
            if recipe is not inferred:
                dataset = to_dataset(recipe, table, notes)
            recipe = _with_positive(recipe, dataset)
    if _is_retraining(store, name, options):
        dataset = _still_accepting(dataset, store.manifest(name).features)
    return recipe, dataset


def _with_options(recipe: Recipe, options: Options) -> Recipe:
    """The recipe with what the options say of its table, so that it can be trained again without them."""
    given = {name: value for name, value in asdict(options.file).items() if value is not None}
    if isinstance(options.data, Path):
        given["file"] = str(options.data)
    data = recipe.data.model_copy(update=given)
    decision = {"positive": options.positive, "threshold": options.threshold}
    fields = {key: value for key, value in decision.items() if value is not None}
    return recipe.model_copy(update={"data": data, "keep_rows": recipe.keep_rows or options.keep_rows, **fields})


def _with_split(recipe: Recipe, options: Options) -> Recipe:
    """--time and --group overrule a recipe's own."""
    fields: dict[str, str | None] = {}
    if options.group:
        fields = {"group": None} if options.group == NONE else {"group": options.group, "time": None}
    if options.time:
        fields |= {"time": None if options.time == NONE else options.time, "possible_time": None}
    return recipe.model_copy(update=fields)


def _without_leaks(recipe: Recipe, dataset: Dataset, options: Options) -> Recipe:
    """The same recipe if it has none. A column whose kind the user has named stays, and so does the last feature."""
    vouched_for = Matcher(recipe.features).claims([*options.category, *options.number, *options.text])
    leaks = find_leaks(dataset)
    features = list(recipe.features)
    notes = []
    for index, feature in enumerate(recipe.features):
        if feature.name in leaks and index not in vouched_for and len(features) > 1:
            features.remove(feature)
            option = "--category" if feature.kind == "boolean" else f"--{feature.kind}"
            notes.append(
                f"Left out {feature.name!r} as a leak: {leaks[feature.name]}. If it is known before "
                f"{recipe.target.name} is, bring it back with {option} {feature.name}."
            )
    return _with_notes(recipe, notes).model_copy(update={"features": tuple(features)}) if notes else recipe


def _with_positive(recipe: Recipe, dataset: Dataset) -> Recipe:
    """It is written down, so that it does not change when later data has the other class as the rarer."""
    if dataset.positive is None:
        return recipe
    label = dataset.target.classes[dataset.positive]
    notes = [] if recipe.positive else [f"The positive class is {label!r}. For the other, use --positive CLASS."]
    return _with_notes(recipe, notes).model_copy(update={"positive": label})


def _with_notes(recipe: Recipe, notes: Sequence[str]) -> Recipe:
    data = recipe.data.model_copy(update={"notes": (*recipe.data.notes, *notes)})
    return recipe.model_copy(update={"data": data})


@contextmanager
def _naming_the_table(source: Source, options: Options) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise RefusedError(f"Cannot train on {source_name(source)}:\n{error}{_advice(error, options)}") from None


def _advice(error: InvalidInputError, options: Options) -> str:
    if not any(problem.cell for problem in error.problems):
        return ""
    if options.target:
        return (
            "\nMend those cells; or use --missing COL=VALUE if one stands for a blank, --category COL if the column "
            "holds categories, or --drop COL."
        )
    return "\nMend those cells; or if they are right, work out a new recipe with --data FILE --target COL."


def _is_retraining(store: Store, name: str, options: Options) -> bool:
    """Whether the live version's recipe is to be used on new data."""
    if options.data is None or options.target or options.baseline or not store.versions(name):
        return False
    # A built-in that has lost its live version still has its own recipe to fall back on.
    return store.has_live(name) or name not in BUILT_INS


def _still_accepting(dataset: Dataset, live: Sequence[Column]) -> Dataset:
    """Callers may go on with the blanks and marks that the live version takes, even if the new table has none."""
    live_by_name = {feature.name: feature for feature in live}
    features = []
    for column in dataset.features:
        old = live_by_name.get(column.name, column)
        kept: dict[str, object] = {"optional": column.optional or old.optional}
        if not (column.decimal or column.thousands):
            kept |= {"decimal": old.decimal, "thousands": old.thousands}
        features.append(column.model_copy(update=kept))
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
