"""Scores versions and strategies side by side on one labelled table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.notes import Note
from rowcast.models.scores import predict_outputs, score
from rowcast.models.store.store import Store
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.models.tables.labelled import Labelled, expected_columns, read_labelled
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table
from rowcast.workflows.unusual_values import UnusualValues


@dataclass(frozen=True)
class Result:
    """How one strategy of one version did."""

    version: int
    strategy: str
    scores: dict[str, float]
    rows: int
    live: bool


@dataclass(frozen=True)
class Evaluation:
    """How some versions did on one table.

    Attributes:
        rows: The rows that were scored. Versions with different targets can differ in that, and then it is the most.
        results: One for each strategy of each version, oldest version first, and its default strategy first.
        notes: What a person should know about how the table was read, and its unseen and blank values.
    """

    rows: int
    results: list[Result]
    notes: list[str]


def evaluate(
    store: Store,
    name: str,
    source: Source,
    versions: Sequence[int],
    options: FileOptions,
    keep_rows: bool,
) -> Evaluation:
    """With no `versions`, the live one and the newest are scored."""
    live = store.live(name)
    newest = store.versions(name)[-1]
    models = [store.load(name, version) for version in sorted(set(versions) or {live, newest})]
    table = read_whole(source, expected_columns(models[0].features, models[0].target), options)
    keep_rows = keep_rows or any(model.manifest.recipe.get("keep_rows") for model in models)
    table, reading_notes = data_rows(table, keep_rows)

    results = []
    notes = list(map(str, reading_notes))
    counts = []
    for model in models:
        rows = _labelled_for(model, table)
        if not len(rows):
            raise InvalidInputError(f"{source_name(source)} has no rows with a {model.target.name} to score against.")
        notes += [str(note) for note in rows.notes if str(note) not in notes]
        unusual = UnusualValues(model.features)
        unusual.add(rows.x)
        counts += [f"Version {model.version}: {note}" if len(models) > 1 else note for note in unusual.notes()]
        for strategy in model.predictors:
            scores = score(predict_outputs(model, rows.x, strategy, rows.texts), rows.values, rows.classes)
            results.append(Result(model.version, strategy, scores, len(rows), live=model.version == live))
    return Evaluation(max(result.rows for result in results), results, notes + counts)


def _labelled_for(model: Model, table: Table) -> Labelled:
    # What really happened may lie beyond the bounds that predictions keep to.
    target = model.target.model_copy(update={"minimum": None, "maximum": None})
    rows = read_labelled(table, model.features, target)
    unknown = 0 if rows.classes is None else int((rows.classes < 0).sum())
    if not unknown:
        return rows
    known = ", ".join(map(repr, target.classes))
    note = f"Version {model.version} knows only {known}. Rows of other classes count as missed: {unknown:,}."
    return replace(rows, notes=(*rows.notes, Note(note)))
