"""Scores versions and strategies side by side on one labelled table, or on a record and its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.notes import Note, counted
from rowcast.models.predictors.base import Outputs
from rowcast.models.recording.outcomes import Joined
from rowcast.models.scores import Outcomes, predict_outputs
from rowcast.models.store.store import Store
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.models.tables.labelled import Labelled, expected_columns, read_labelled
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table
from rowcast.workflows.record_options import RecordOptions
from rowcast.workflows.replay import Difference, replay
from rowcast.workflows.unusual_values import UnusualValues


@dataclass(frozen=True)
class Result:
    """How one strategy of one version did."""

    version: int
    strategy: str
    scores: dict[str, float]
    rows: int
    live: bool
    margins: dict[str, float]  # How far chance could move each score, at 95%.


@dataclass(frozen=True)
class Comparison:
    """One version's default strategy against another's, row by row. It is level if chance could explain the gap."""

    version: int
    against: int
    verdict: Literal["better", "worse", "level"]
    measure: str
    difference: float
    margin: float


@dataclass(frozen=True)
class Evaluation:
    """How some versions did on one table.

    Attributes:
        rows: The rows that were scored. Versions with different targets can differ in that, and then it is the most.
        results: One for each strategy of each version, oldest version first, and its default strategy first.
        comparisons: Each version against the live one, or against the oldest if that is not among them. A version that
            has learnt from the rows is compared with none.
        notes: What a person should know about how the table was read, and its unseen and blank values.
        differences: For a record without outcomes, which gives no scores: how the versions' answers differ.
    """

    rows: int
    results: list[Result]
    comparisons: list[Comparison]
    notes: list[str]
    differences: list[Difference] = field(default_factory=list)


def evaluate(
    store: Store,
    name: str,
    source: Source,
    versions: Sequence[int],
    options: FileOptions,
    keep_rows: bool,
    record: RecordOptions,
) -> Evaluation:
    """With no `versions`, the live one and the newest are scored."""
    live = store.live(name)
    newest = store.versions(name)[-1]
    models = [store.load(name, version) for version in sorted(set(versions) or {live, newest})]
    reference = next((model for model in models if model.version == live), models[0])
    folder = record.folder_among([source], name)
    if folder and record.outcomes is None:
        replayed = replay(models, reference, folder, record.selection)
        answered = [
            Result(model.version, model.manifest.default_strategy, {}, rows, model.version == live, {})
            for model, rows in zip(models, replayed.answered, strict=True)
        ]
        return Evaluation(replayed.rows, answered, [], replayed.notes, replayed.differences)

    if folder:
        features = [feature for model in models for feature in model.features]
        targets = [column for model in models for column in model.target.columns]
        joined = record.join(folder, features, targets, options)
        table, reading_notes, flattered = _unlearnt_rows(store, models, joined)
    else:
        table = read_whole(source, expected_columns(models[0].features, models[0].target), options)
        keep_rows = keep_rows or any(model.manifest.recipe.get("keep_rows") for model in models)
        table, reading_notes = data_rows(table, keep_rows)
        flattered = set()
    scored = _score(models, reference, live, table, source_name(source), flattered)
    return replace(scored, notes=[*map(str, reading_notes), *scored.notes])


def _unlearnt_rows(store: Store, models: Sequence[Model], joined: Joined) -> tuple[Table, list[Note], set[int]]:
    """The rows that no version has learnt from, and notes. If there are none: all rows, and the versions that have."""
    is_learnt = np.zeros(len(joined.table), np.bool_)
    learners = set()
    for model in models:
        learnt = store.learnt_records(model.name, model.version)
        if learnt is None:
            continue
        is_own = np.isin(joined.fingerprints, learnt)
        if is_own.any():
            is_learnt |= is_own
            learners.add(model.version)
    if not learners or is_learnt.all():
        return joined.table, joined.notes, learners
    versions = " or ".join(map(str, sorted(learners)))
    note = Note(f"Left out {counted(int(is_learnt.sum()), 'row')} that version {versions} has learnt from.")
    return joined.table.where(~is_learnt), [*joined.notes, note], set()


def _score(
    models: Sequence[Model], against: Model, live: int, table: Table, table_name: str, flattered: set[int]
) -> Evaluation:
    """`flattered` are the versions that are known to have learnt from these rows."""
    results = []
    notes: list[str] = []
    counts = []
    defaults = {}
    for model in models:
        rows = _labelled_for(model, table)
        if not len(rows):
            raise InvalidInputError(f"{table_name} has no rows with a {model.target.name} to score against.")
        notes += [str(note) for note in rows.notes if str(note) not in notes]
        unusual = UnusualValues(model.features)
        unusual.add(rows.x)
        counts += [f"Version {model.version}: {note}" if len(models) > 1 else note for note in unusual.notes()]
        is_own_table = rows.sha256(model.features, model.target) == model.manifest.data_sha256
        is_flattered = is_own_table or model.version in flattered
        if is_flattered:
            notes.append(
                f"Version {model.version} was trained on these very rows, so its scores here are too good, and it is "
                "compared with no other. Evaluate it on other rows, or go by the scores that `rowcast list` shows."
            )
        outcomes = _outcomes(model, rows)
        for strategy in model.predictors:
            outputs = predict_outputs(model, rows.x, strategy, rows.texts)
            scores = outcomes.scores(outputs)
            is_live = model.version == live
            results.append(Result(model.version, strategy, scores, len(rows), is_live, outcomes.margins(outputs)))
            if strategy == model.manifest.default_strategy and not is_flattered:
                defaults[model.version] = _Answered(model, rows, outputs)

    comparisons = []
    if reference := defaults.pop(against.version, None):
        comparisons = [_compare(own, reference) for own in defaults.values() if _are_comparable(own, reference)]
    return Evaluation(max(result.rows for result in results), results, comparisons, notes + counts)


@dataclass(frozen=True)
class _Answered:
    model: Model
    rows: Labelled
    outputs: Outputs


def _outcomes(model: Model, rows: Labelled) -> Outcomes:
    recipe = model.manifest.recipe
    positive = model.decision.positive if model.decision else None
    return Outcomes(rows.values, rows.classes, positive, in_runs=bool(recipe.get("time") or recipe.get("group")))


def _are_comparable(one: _Answered, other: _Answered) -> bool:
    """Whether both predict the same thing for the same rows."""
    pairs = [(one.rows.answered, other.rows.answered), (one.rows.values, other.rows.values)]
    are_equal = all(np.array_equal(np.asarray(own), np.asarray(theirs)) for own, theirs in pairs)
    return are_equal and one.model.target.name == other.model.target.name


def _compare(own: _Answered, reference: _Answered) -> Comparison:
    outcomes = _outcomes(own.model, own.rows)
    theirs = _outcomes(reference.model, reference.rows)
    measure = outcomes.main_measure(own.outputs, reference.outputs)
    losses = outcomes.losses(own.outputs, measure)
    difference, margin = outcomes.difference(losses, theirs.losses(reference.outputs, measure), measure)
    verdict: Literal["better", "worse", "level"] = "level"
    if abs(difference) > margin:
        verdict = "better" if (difference > 0) == (measure == "accuracy") else "worse"
    return Comparison(own.model.version, reference.model.version, verdict, measure, difference, margin)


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
