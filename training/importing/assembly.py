"""Leads from an ONNX file and held-out rows to a version, with all that a trained one has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column, Feature, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import name_columns
from rowcast.models.device import CPU
from rowcast.models.encoders.filler import Filler
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.manifest import USUAL_THRESHOLD, Manifest
from rowcast.models.model import Model
from rowcast.models.notes import Note, listed
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs
from rowcast.models.predictors.imported import Imported, Wiring, to_part
from rowcast.models.predictors.onnx_session import OnnxError, Session
from rowcast.models.scores import Outcomes
from rowcast.models.tables.census import take_census
from rowcast.models.tables.header import find_all_named, find_named
from rowcast.models.tables.labelled import Labelled, read_labelled
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import Table
from rowcast.training import cautions
from rowcast.training.dataset import Dataset, require_rows, to_dataset
from rowcast.training.fitters.imported import ImportedFitter
from rowcast.training.fitting import Fit
from rowcast.training.importing import outputs as model_outputs
from rowcast.training.importing import probes, verifying
from rowcast.training.importing.inputs import Inputs, match_inputs
from rowcast.training.importing.onnx_file import OnnxFile
from rowcast.training.infer_recipe import infer_target
from rowcast.training.judging import judge
from rowcast.training.profile import profile_of
from rowcast.training.recipe import Data, Recipe
from rowcast.training.reference import summarise
from rowcast.training.spellings import categories_of
from rowcast.training.splits import Split
from rowcast.training.stacking import with_marks
from rowcast.training.summary import background, describe
from rowcast.training.train import Training

STRATEGY = "imported"

_BLOCK_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Each is the option of `rowcast import` that has its name."""

    target: str
    drop: Sequence[str] = ()
    expect: str | None = None
    classes: Sequence[str] = ()
    positive: str | None = None
    threshold: float | None = None


def assemble(name: str, file: OnnxFile, table: Table, choices: Choices, data: Data, notes: Sequence[Note]) -> Training:
    """The version, as if it had been trained and then scored on these rows. It is version 0 until it is published."""
    require_rows(len(table), "rows")
    target_index = find_named(table.header, choices.target, "--target")
    expect_index = find_named(table.header, choices.expect, "--expect") if choices.expect else target_index
    if choices.expect and expect_index == target_index:
        raise RefusedError("--expect names the column of the original model's predictions, and not the target.")
    dropped = [index for heading in choices.drop for index in find_all_named(table.header, heading, "--drop")]
    inputs = match_inputs(file, table, taken={target_index, expect_index, *dropped})

    wiring, takes_blanks, results = _try_out(file, table, inputs)
    target, fields, target_notes = _target(file, table, target_index, results, choices.classes)
    wiring = wiring.model_copy(update=fields)
    names = listed([feature.name for feature in inputs.features], most=len(inputs.features))
    how = "the table's columns in this order" if inputs.is_by_order else "these columns by name"
    own_notes = [f"Imported from {file.path.name}, which gets {how}: {names}.", *target_notes]
    if strict := [feature.name for feature, takes in zip(inputs.features, takes_blanks, strict=True) if not takes]:
        own_notes.append(f"It cannot take a blank in {listed(strict, most=20)}, so one is refused.")
    recipe = Recipe(
        name=name,
        description=f"Predicts {target.name}.",
        positive=choices.positive,
        threshold=USUAL_THRESHOLD if choices.threshold is None else choices.threshold,
        data=data.model_copy(update={"notes": tuple(own_notes)}),
        target=target,
        features=tuple(inputs.features),
        strategies={STRATEGY: ImportedFitter(kind="onnx")},
    )
    dataset = to_dataset(recipe, table, notes)
    answered = table.where(np.asarray(read_labelled(table, dataset.features, dataset.target).answered))
    features = describe(dataset.features, dataset.rows.x)
    features = tuple(
        feature.model_copy(update={"fillable": takes}) for feature, takes in zip(features, takes_blanks, strict=True)
    )
    _refuse_blanks(features, answered)

    training, own_answers = _scored(recipe, dataset, features, to_part(file.content, wiring), answered)
    outputs = training.outputs[STRATEGY]
    if choices.expect:
        expected = replace(answered, header=[table.header[expect_index]], columns=[answered.columns[expect_index]])
        own_notes.append(verifying.require_agreement(training, own_answers, wiring.labels, expected))
    verifying.require_better_than_yardstick(training, outputs)

    model = training.model
    found = {
        "notes": (*own_notes, *(note.text for note in dataset.rows.notes)),
        "cautions": tuple(cautions.of_scores(model, outputs, dataset.rows)),
    }
    return replace(training, model=Model(name, 0, model.manifest.model_copy(update=found), model.parts))


def _try_out(file: OnnxFile, table: Table, inputs: Inputs) -> tuple[Wiring, list[bool], dict[str, Any]]:
    """The wiring of the inputs, whether each feature may be blank, and by name the model's outputs for some rows.

    Where the model fails on unknown categories, the feature in `inputs` gets the whole list of those that it knows.
    """
    columns = [column.as_optional() for column in with_marks(inputs.features, table)]
    decoded = MatrixReader(Matcher(columns), Checks(columns)).read(table)
    if not decoded.good.any():
        raise InvalidInputError(decoded.problems)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(decoded.good))[: probes.ROWS]
    features = describe(columns, decoded.x[decoded.good])
    x = Filler.of_known_blanks(features)(decoded.x[chosen])
    texts = (
        None if decoded.texts is None else np.where(np.equal(decoded.texts[chosen], None), "", decoded.texts[chosen])
    )

    wiring = Wiring(
        inputs=tuple(inputs.wiring),
        spellings=inputs.spellings,
        padded=file.padded_categories(),
        is_row_by_row=inputs.is_row_by_row,
    )

    def predictor(session: Session) -> Imported:
        return Imported(to_part(b"", wiring), Context(features, (), CPU), session)

    names = [output.name for output in file.session.outputs]
    probe = probes.Probe(predictor(file.session), names, x, texts)
    try:
        results = probe.results()
        if any(np.ndim(result) == 0 or len(result) != len(x) for result in results):
            raise RefusedError(f"{file.path} does not give one answer for each row, so it is no model of a table.")
        probe.require_rows_apart()
    except OnnxError as error:
        raise RefusedError(f"{file.path} fails on the table's rows: {error.reason}") from None

    twin = file.with_blanks_sent_left()
    takes, blank_texts = probes.with_blanks_known(features, probe, predictor(twin) if twin else None)
    for each in inputs.wiring:
        if each.type not in ("tensor(float)", "tensor(double)", "tensor(string)"):  # The others have no NaN.
            for index in each.features:
                takes[index] = False
    wiring = wiring.model_copy(update={"blank_texts": blank_texts, "cost": probe.cost(file.may_loop())})
    candidates = sorted({*file.categories(), *wiring.padded})
    for index, column in enumerate(inputs.features):
        if column.type.is_coded and (taken := probe.only_categories(index, candidates)):
            # An unseen category's entry is below this minimum, so it is refused like any other bad value.
            closed = {"categories": tuple(sorted({*column.categories, *taken})), "minimum": 0}
            inputs.features[index] = column.model_copy(update=closed)
    return wiring, takes, dict(zip(names, results, strict=True))


def _target(
    file: OnnxFile, table: Table, index: int, results: dict[str, Any], asked: Sequence[str]
) -> tuple[Target, dict[str, Any], list[str]]:
    """The target, the fields of the wiring that say how to read the model's outputs, and notes on both."""
    profile = profile_of(table.header[index], table.columns[index], take_census(table)[index], None, is_number=False)
    task = model_outputs.task_of(file, results) or ("classification" if asked else None)
    target, _ = infer_target(name_columns(table.header)[index], profile, table, task)
    if not target.type.is_coded:
        if asked:
            raise RefusedError(f"--classes is for a model of classes, and {file.path} predicts a number.")
        # A bound would change some of the original's predictions.
        return target.model_copy(update={"minimum": None}), model_outputs.wiring_for_numbers(file, results), []

    fields = model_outputs.wiring_for_classes(file, results)
    found = categories_of(target, table, merge=True).labels
    classes, note = model_outputs.name_classes(fields["labels"], found, asked)
    notes = [note] if note else []
    if fields.get("meaning") == "logits":
        notes.append("Its outputs are no probabilities, so they are taken for logits.")
    return target.model_copy(update={"categories": classes}), fields, notes


def _refuse_blanks(features: Sequence[Feature], table: Table) -> None:
    strict = [
        Column(**{key: getattr(each, key) for key in Column.model_fields}) for each in features if not each.fillable
    ]
    columns = [column.model_copy(update={"optional": False}) for column in strict]
    if columns:
        decoded = MatrixReader(Matcher(columns), Checks(columns)).read(table)
        if not decoded.good.all():
            problems = InvalidInputError(decoded.problems)
            raise RefusedError(
                f"The model cannot take these blanks:\n{problems}\n"
                "Take those rows out, or export the model together with the step that fills blanks."
            )


def _scored(
    recipe: Recipe, dataset: Dataset, features: tuple[Feature, ...], part: Part, table: Table
) -> tuple[Training, Outputs]:
    """The version with its scores, and the model's own answers before any threshold of ours."""
    rows = dataset.rows
    typical_rows = background(features, replace(rows, x=Filler.of_known_blanks(features)(rows.x)))
    manifest = Manifest(
        description=recipe.description,
        features=features,
        target=dataset.target,
        strategies={},
        background=typical_rows,
        positive=None if dataset.positive is None else dataset.target.classes[dataset.positive],
        threshold=recipe.threshold,
        scoring=f"Imported, and scored on {len(rows):,} held-out rows.",
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        rows=len(rows),
        recipe=recipe.model_dump(mode="json"),
    )
    fit = Fit(manifest, part, losses=[], seconds=0)
    model = fit.model(STRATEGY)
    own_answers = _run(model, rows, table)
    outputs = model.usual_decision.applied_to(own_answers) if model.usual_decision else own_answers
    outcomes = Outcomes(rows.values, rows.classes, dataset.positive)
    strategy, outputs = judge(fit, outputs, rows, outcomes)
    manifest = manifest.model_copy(
        update={"strategies": {STRATEGY: strategy}, "reference": summarise(dataset, outputs)}
    )
    model = Model(recipe.name, 0, manifest, {STRATEGY: part})
    everything = np.arange(len(rows))
    training = Training(
        recipe, model, rows, [Split(everything, everything)], rows, outcomes, {STRATEGY: outputs}, {STRATEGY: fit}
    )
    return training, own_answers


def _run(model: Model, rows: Labelled, table: Table) -> Outputs:
    """The model's own answers to the rows of the table."""
    pieces = []
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        x, runner = model.ready(block.x, STRATEGY, block.texts)
        try:
            pieces.append(runner.run(x))
        except InvalidInputError as error:
            raise InvalidInputError(table.placed(each, start + (each.row or 0)) for each in error.problems) from None
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
