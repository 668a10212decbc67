"""Compares a table or a record with what a version was trained on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rowcast.models.arrays import BLANK, Floats
from rowcast.models.drift.survey import Period, Shift, Survey
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.model import Model
from rowcast.models.notes import counted, listed
from rowcast.models.recording.columns import TIME
from rowcast.models.recording.folder import RecordFolder
from rowcast.models.recording.reading import read_record
from rowcast.models.recording.selection import Selection
from rowcast.models.tables.files import Source, read_blocks, source_name
from rowcast.models.tables.matrix import Decoded, MatrixReader
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.record_options import RecordOptions
from rowcast.workflows.replay import decode_recorded

_SAMPLED_ROWS = 200_000  # About so many are predicted, and have their words counted.
_FEW_ROWS = 100


@dataclass(frozen=True)
class Drift:
    """How far some rows are from those that a version was trained on.

    Attributes:
        drifted: The names of the features that have drifted, the furthest first.
        features: One for each feature, in the version's order.
        prediction: The same for the default strategy's answers, if the version has kept a summary of them.
        periods: The same over time, if the rows have times.
    """

    model: str
    version: int
    rows: int
    drifted: list[str]
    features: list[Shift]
    prediction: Shift | None
    periods: list[Period]
    notes: list[str]


@dataclass(frozen=True)
class _Block:
    decoded: Decoded
    seconds: Floats
    done: float


def find_drift(
    model: Model,
    source: Source,
    selection: Selection,
    options: FileOptions,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Drift:
    folder = RecordOptions(selection).folder_among([source], model.name)
    blocks = _recorded(model, folder, selection) if folder else _in_table(model, source, options)
    survey = Survey(model)
    random = np.random.default_rng(0)
    sampled_share = 0.0
    refused = 0
    first_refusal = None
    for block in blocks:
        decoded = block.decoded
        rows = len(decoded.x)
        if rows:
            # One share serves every block, so that all rows count alike. The first block shows about how many come.
            sampled_share = sampled_share or _SAMPLED_ROWS * block.done / rows
            survey.add(decoded.x, decoded.texts, block.seconds, random.random(rows) < sampled_share, decoded.good)
            refused += rows - int(decoded.good.sum())
            first_refusal = first_refusal or next(decoded.problems, None)
            progress(block.done, 1)
    if not sampled_share:
        advice = " Check --since and --until." if selection.has_period else ""
        raise RefusedError(f"{source_name(source)} has no rows to compare.{advice}")

    overall = survey.overall()
    notes = []
    if model.manifest.reference is None:
        notes.append(
            f"Version {model.version} is from rowcast 0.1.0 (format 1) and keeps no summary of its rows, so only "
            "blanks, unseen categories and values out of range are compared. Train it again for the rest."
        )
    if first_refusal:
        # The problem's cell is left out, because the report may be shared.
        why = replace(first_refusal, cell=None, place=None if folder else first_refusal.place)
        notes.append(f"Version {model.version} would refuse {counted(refused, 'row')}. The first: {why}")
    if overall.rows < _FEW_ROWS:
        notes.append(f"With only {counted(overall.rows, 'row')}, nothing but a large drift can show.")
    drifted = [shift.name for shift in sorted(overall.features, key=lambda shift: -shift.distance) if shift.drifted]
    periods = survey.periods()
    for latest in periods[-1:]:
        # Many older rows can hide a change that is only days old.
        if recent := [shift.name for shift in latest.features if shift.drifted and shift.name not in drifted]:
            since = f"{latest.start:%Y-%m-%dT%H:%M:%S}"
            notes.append(f"The rows since {since} alone have drifted in {listed(recent)}.")
    return Drift(model.name, model.version, overall.rows, drifted, overall.features, overall.prediction, periods, notes)


def write_report(drift: Drift, path: Path) -> None:
    try:
        from rowcast.training.report.drift import render
    except ModuleNotFoundError as error:
        raise RefusedError(
            f"A report needs {error.name}: use a full install of rowcast, or its `train` image."
        ) from None
    path.write_text(render(**vars(drift)), "utf-8")


def check_report_path(path: Path) -> None:
    """Any other ending is likely to be a slip, such as the name of the table."""
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise RefusedError(f"Cannot write {path}: name an .html file in a folder that exists.")


def _recorded(model: Model, folder: RecordFolder, selection: Selection) -> Iterator[_Block]:
    for block in read_record(folder, replace(selection, traffic_only=True)):
        if block.rows.height:
            seconds = block.rows[TIME].to_physical().to_numpy() / 1e6
            yield _Block(decode_recorded(model, block.rows), seconds, block.done)


def _in_table(model: Model, source: Source, options: FileOptions) -> Iterator[_Block]:
    """A table's rows have times if a date ordered training's."""
    recipe = model.manifest.recipe
    heading = recipe.get("time") or recipe.get("possible_time") or ""
    dates = [index for index in model.matcher.claims([heading]) if model.features[index].type.is_moment]
    reader = MatrixReader(model.matcher, model.checks)
    for table in read_blocks(source, model.matcher, options):
        decoded = reader.read(table)
        if table.ragged:  # The cells of such a row may have slipped into other columns.
            raise InvalidInputError(problem for problem in decoded.problems if problem.row in table.ragged)
        seconds = np.full(len(table), BLANK)
        for index in dates:
            seconds[decoded.good] = decoded.x[decoded.good, index]
        yield _Block(decoded, seconds, table.done)
