"""A recipe: what to predict, from which columns, by which strategies."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, ValidationError, field_validator, model_validator

from rowcast.models.columns.column import Column, Record, Target
from rowcast.models.columns.names import fold, snake_case
from rowcast.models.errors import RecipeError
from rowcast.models.manifest import NAME_PATTERN
from rowcast.training.fitters import AnyFitter

RECIPES = Path(__file__).with_name("recipes")
BUILT_INS = tuple(sorted(path.stem for path in RECIPES.glob("*.toml")))


class Data(Record):
    """All that is true of one table only. Training on another file replaces it."""

    file: str = ""  # Relative to the recipe's own file.
    source: str = ""
    notes: tuple[str, ...] = ()


class Recipe(Record):
    name: str
    description: str = ""
    intended_use: str = ""
    limits: tuple[str, ...] = ()
    baseline: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    holdout: float | None = Field(default=None, gt=0, le=0.5)  # Score on this share of rows, instead of on five folds.
    default_strategy: str | None = None  # By default, the one with the best held-out score.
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
        target = self.target
        columns = [*self.features, target, *([target.label] if target.label else [])]
        for column in columns:
            if not column.name or column.name != snake_case(column.name):
                raise ValueError(f"write the name {column.name!r} in snake_case, as {snake_case(column.name)!r}")
        spellings = Counter(s for c in columns for s in {fold(c.name), *(() if c.exact else map(fold, c.aliases))})
        if repeated := [spelling for spelling, uses in spellings.items() if uses > 1]:
            raise ValueError(f"two columns answer to the name {repeated[0]!r}")
        if target.kind == "boolean" or (target.label and (target.kind, target.label.kind) != ("number", "category")):
            raise ValueError('a target\'s kind is "number" or "category", and only a number has a label, a "category"')
        if target.derive and (not target.label or target.derive.terms.keys() - {f.name for f in self.features}):
            raise ValueError("`derive` needs a `[target.label]`, and terms that are features")
        for name in self.strategies:
            check_name(name)
        if self.default_strategy not in (None, *self.strategies):
            raise ValueError(f"default_strategy must be one of: {', '.join(self.strategies)}")
        return self

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True))


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise RecipeError(
            f"{name!r} cannot be a name: use up to 63 lower-case letters, digits and hyphens, such as 'wine-quality'."
        )
    return name


def parse_recipe(document: dict[str, Any], origin: object) -> Recipe:
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        faults = (f"  {'.'.join(map(str, fault['loc'])) or 'recipe'}: {fault['msg']}" for fault in error.errors())
        raise RecipeError("\n".join([f"{origin} is not a valid recipe:", *faults])) from None


def read_recipe(path: Path) -> Recipe:
    """The recipe, with its data file's path made usable from here."""
    try:
        recipe = parse_recipe(tomllib.loads(path.read_text("utf-8-sig")), path)
    except ValueError as error:
        raise RecipeError(f"{path} is not TOML in UTF-8: {error}") from None
    file = recipe.data.file and str(path.resolve().parent / recipe.data.file)
    return with_file(recipe, file)


def with_file(recipe: Recipe, file: str) -> Recipe:
    return recipe.model_copy(update={"data": recipe.data.model_copy(update={"file": file})})


def built_in(name: str, baseline: bool = False) -> Recipe:
    return read_recipe(RECIPES / ("baseline" if baseline else "") / f"{name}.toml")
