"""Finds the recipe that a name stands for, and the rows to train it on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import suggestion
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.recording.selection import select
from rowcast.models.store.store import Store
from rowcast.training.dataset import Dataset
from rowcast.training.infer_recipe import NONE, Choices, infer_recipe
from rowcast.training.leaks import find_leaks
from rowcast.training.recipe import BUILT_INS, Data, Recipe, built_in, check_name, parse_recipe, read_recipe
from rowcast.workflows.locations import command
from rowcast.workflows.record_options import RecordOptions
from rowcast.workflows.training_options import Options
from rowcast.workflows.training_tables import BadTableError, read_tables


def read_inputs(store: Store, name: str, options: Options) -> tuple[Recipe, Dataset]:
    """`name` is a new model's, a stored model's or a built-in's, or the path of a recipe."""
    if options.data and options.target:
        check_name(name)
        target = Column(name=options.target)
        tables = read_tables(name, options.data, [], [target], options.file, options.record)
        with _naming_the_table(options):
            tables = tables.without_totals(options.keep_rows)
        choices = Choices(**{field.name: getattr(options, field.name) for field in fields(Choices)})
        recipe = _with_options(infer_recipe(name, tables.to_infer_from(), choices), options)
    else:
        recipe = _find_recipe(store, name, options)
        if options.data:
            # What the recipe says about its own table is not true of this one.
            recipe = recipe.model_copy(update={"data": Data()})
        elif not recipe.data.file:
            raise RefusedError(f"{name} names no table. Add --data FILE.")
        recipe = _with_split(_with_options(recipe, options), options)
        data = recipe.data
        sources = options.data or list(map(Path, data.files))
        record = _record_options(data, options.record)
        tables = read_tables(recipe.name, sources, recipe.features, recipe.target.columns, data.options, record)
        with _naming_the_table(options):
            tables = tables.without_totals(recipe.keep_rows)

    with _naming_the_table(options):
        dataset = tables.to_dataset(recipe)
        if options.target:
            inferred = recipe
            recipe = _without_leaks(inferred, dataset, options)
            if recipe is not inferred:
                dataset = tables.to_dataset(recipe)
            recipe = _with_positive(recipe, dataset)
    if _is_retraining(store, name, options):
        dataset = dataset.still_accepting(store.manifest(name).features)
    return recipe, dataset


def _with_options(recipe: Recipe, options: Options) -> Recipe:
    """The recipe with what the options say of its tables, so that it can be trained again without them."""
    given = {name: value for name, value in asdict(options.file).items() if value is not None}
    record = options.record
    paths = [source for source in options.data if isinstance(source, Path)]
    # A frame cannot be read again, and without it the other tables would train something else.
    if paths and len(paths) == len(options.data) and isinstance(record.outcomes, Path | None):
        given |= {"file": str(paths[0]), "more": tuple(map(str, paths[1:]))}
    if isinstance(record.outcomes, Path):
        given["outcomes"] = str(record.outcomes)
    if record.on:
        given["on"] = record.on
    if since := record.selection.since:
        given["since"] = since.isoformat()
    if until := record.selection.until:
        given["until"] = until.isoformat()
    data = recipe.data.model_copy(update=given)
    decision = {"positive": options.positive, "threshold": options.threshold}
    fields = {key: value for key, value in decision.items() if value is not None}
    return recipe.model_copy(update={"data": data, "keep_rows": recipe.keep_rows or options.keep_rows, **fields})


def _record_options(data: Data, given: RecordOptions) -> RecordOptions:
    """The recipe's, which has taken in all the given ones but a frame of outcomes."""
    outcomes = Path(data.outcomes) if data.outcomes and given.outcomes is None else given.outcomes
    return RecordOptions(select(data.since or None, data.until or None), outcomes, data.on or None)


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
def _naming_the_table(options: Options) -> Iterator[None]:
    try:
        yield
    except BadTableError as error:
        raise RefusedError(f"Cannot train on {error.table}:\n{error}{_advice(error, options)}") from None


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
    if not options.data or options.target or options.baseline or not store.versions(name):
        return False
    # A built-in that has lost its live version still has its own recipe to fall back on.
    return store.has_live(name) or name not in BUILT_INS


def _find_recipe(store: Store, name: str, options: Options) -> Recipe:
    if name.endswith(".toml"):
        return read_recipe(Path(name))
    if _is_retraining(store, name, options):
        if store.manifest(name).is_imported:
            raise RefusedError(
                f"The live version of {name} was imported, so it has no recipe to train again. For a model of "
                "rowcast's own, add --target COL; for a newer one of yours, use `rowcast import`."
            )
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
