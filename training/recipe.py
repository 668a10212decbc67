"""A recipe: what to predict, from which columns, by which strategies."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, field_validator, model_validator

from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.names import fold, snake_case
from rowcast.models.errors import RecipeError
from rowcast.models.frozen import Frozen
from rowcast.models.manifest import NAME_PATTERN, USUAL_THRESHOLD
from rowcast.models.tables.reading import FileOptions
from rowcast.training.fitters import AnyFitter

RECIPES = Path(__file__).with_name("recipes")
BUILT_INS = tuple(sorted(path.stem for path in RECIPES.glob("*.toml")))


class Data(Frozen):
    """All that is true of one table only. Training on another file replaces it."""

    file: str = ""  # Relative to the recipe's own file, as are `more` and `outcomes`.
    more: tuple[str, ...] = ()  # Further tables, which go under the first.
    # If one of the tables is a record folder: what really happened, the column to join by, and the period.
    outcomes: str = ""
    on: str = ""
    since: str = ""
    until: str = ""
    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    source: str = ""
    notes: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        return (self.file, *self.more) if self.file else ()

    @property
    def options(self) -> FileOptions:
        return FileOptions(self.encoding, self.sheet, self.decimal)


class Recipe(Frozen):
    name: str
    description: str = ""
    intended_use: str = ""
    limits: tuple[str, ...] = ()
    baseline: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    holdout: float | None = Field(default=None, gt=0, le=0.5)  # Score on this share of rows, instead of on five folds.
    time: str | None = None  # The column that orders the rows. Scores are then of later rows.
    possible_time: str | None = None  # One that may. It is scored by as well, and named if that is clearly worse.
    group: str | None = None  # The column whose rows stay together, unless there is a `time`.
    positive: str | None = None  # Of two classes.
    threshold: float = Field(default=USUAL_THRESHOLD, ge=0, le=1)
    default_strategy: str | None = None  # By default, the one with the best held-out score.
    fill_blanks: bool = False  # A blank is answered even in a feature that is not optional.
    merge_spellings: bool = False  # `Yes` and `Y`, or `Nord` and `NORD`, are one category.
    keep_rows: bool = False  # Rows that look like totals or notes are data.
    data: Data = Data()
    target: Target
    features: tuple[Column, ...] = Field(min_length=1)
    strategies: dict[str, AnyFitter] = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _model_name(cls, name: str) -> str:
        return check_name(name)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_column_names([*self.features, *self.target.columns])
        _check_target(self.target, self.features)
        for name in self.strategies:
            check_name(name)
        if self.default_strategy not in (None, *self.strategies):
            raise ValueError(f"default_strategy must be one of: {', '.join(self.strategies)}")
        return self

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True))


def _check_column_names(columns: list[Column]) -> None:
    uses: Counter[str] = Counter()
    for column in columns:
        if not column.name or column.name != snake_case(column.name):
            raise ValueError(f"write the name {column.name!r} in snake_case, as {snake_case(column.name)!r}")
        spellings = [column.name] if column.exact else [column.name, *column.aliases]
        uses.update({fold(spelling) for spelling in spellings})
    for spelling, count in uses.items():
        if count > 1:
            raise ValueError(f"two columns answer to the name {spelling!r}")


def _check_target(target: Target, features: tuple[Column, ...]) -> None:
    kinds = [column.kind for column in target.columns]
    if kinds not in (["number"], ["category"], ["number", "category"]):
        raise ValueError('a target\'s kind is "number" or "category", and only a number has a label, a "category"')
    if target.derive:
        unknown_terms = target.derive.terms.keys() - {feature.name for feature in features}
        if unknown_terms or not target.label:
            raise ValueError("`derive` needs a `[target.label]`, and terms that are features")


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise RecipeError(
            f"{name!r} cannot be a name: use up to 63 lower-case letters, digits and hyphens, such as 'wine-quality'."
        )
    return name


def parse_recipe(document: dict[str, Any], origin: object) -> Recipe:
    """`origin` is what an error calls the document."""
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        lines = [f"{origin} is not a valid recipe:"]
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"])) or "recipe"
            lines.append(f"  {key}: {fault['msg']}")
        raise RecipeError("\n".join(lines)) from None


def read_recipe(path: Path) -> Recipe:
    """The recipe, with its paths made usable from here."""
    try:
        recipe = parse_recipe(tomllib.loads(path.read_text("utf-8-sig")), path)
    except ValueError as error:
        raise RecipeError(f"{path} is not TOML in UTF-8: {error}") from None
    return with_paths(recipe, lambda file: str(path.resolve().parent / file))


def with_paths(recipe: Recipe, convert: Callable[[str], str]) -> Recipe:
    """The recipe, with each of the paths that it has converted."""
    data = recipe.data
    paths = {
        "file": data.file and convert(data.file),
        "more": tuple(map(convert, data.more)),
        "outcomes": data.outcomes and convert(data.outcomes),
    }
    return recipe.model_copy(update={"data": data.model_copy(update=paths)})


def built_in(name: str, baseline: bool = False) -> Recipe:
    folder = RECIPES / "baseline" if baseline else RECIPES
    return read_recipe(folder / f"{name}.toml")
