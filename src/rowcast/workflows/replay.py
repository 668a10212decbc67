"""Sends a record's rows through some versions again. Predictions are deterministic, so this is a shadow run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rowcast.models.arrays import Floats, Mask
from rowcast.models.errors import InvalidInputError, Problem, RefusedError
from rowcast.models.model import Model
from rowcast.models.notes import counted
from rowcast.models.recording.columns import REQUEST_ID, ROW
from rowcast.models.recording.folder import RecordFolder
from rowcast.models.recording.reading import inputs_of, read_record
from rowcast.models.recording.selection import Selection
from rowcast.models.tables.matrix import Decoded, MatrixReader
from rowcast.models.tables.table import from_frame
from rowcast.workflows.prediction import failures

_MOST_SWITCHES = 10


@dataclass(frozen=True)
class NumberChange:
    """One version's answers less the other's. The `largest` in size is in this `row` of this request."""

    mean: float
    mean_absolute: float
    largest: float
    request_id: str
    row: int


@dataclass(frozen=True)
class Switch:
    before: str
    after: str
    rows: int


@dataclass(frozen=True)
class Difference:
    """How one version's default strategy answers the `rows` that both it and another version take.

    Attributes:
        changed: The share of them that gets another answer.
        numbers: By how much, if the target is a number.
        switches: The commonest changes of class, if it is a class.
    """

    version: int
    against: int
    rows: int
    changed: float
    numbers: NumberChange | None
    switches: list[Switch]


@dataclass(frozen=True)
class Replay:
    rows: int
    answered: list[int]  # By each version.
    differences: list[Difference]
    notes: list[str]


def replay(models: Sequence[Model], reference: Model, folder: RecordFolder, selection: Selection) -> Replay:
    """Each version is compared with the `reference`, if it has the same kind of target."""
    players = {model.version: _Player(model) for model in models}
    alike = [model for model in models if model.target.kind == reference.target.kind and model is not reference]
    pairs = [_Pair(players[model.version], players[reference.version]) for model in alike]
    rows = 0
    for block in read_record(folder, replace(selection, traffic_only=True)):
        if block.rows.height:
            rows += block.rows.height
            for player in players.values():
                player.play(block.rows)
            for pair in pairs:
                pair.add(block.rows)
    if not rows:
        raise RefusedError(f"{folder.root} holds no rows of {folder.name} to replay. Check --since and --until.")

    notes = [
        f"Version {version} would refuse {counted(rows - player.answered, 'row')}. The first: {player.first_refusal}"
        for version, player in players.items()
        if player.answered < rows
    ]
    if len(models) == 1:
        notes.append(f"There is no other version to compare version {reference.version} with.")
    notes.append("For scores, add what really happened: --outcomes FILE --on COL.")
    differences = [pair.difference() for pair in pairs if pair.rows]
    return Replay(rows, [player.answered for player in players.values()], differences, notes)


def decode_recorded(model: Model, rows: pl.DataFrame) -> Decoded:
    """A record's rows, as a version reads them."""
    table = from_frame(inputs_of(rows, model.matcher), model.matcher)
    try:
        return MatrixReader(model.matcher, model.checks).read(table)
    except InvalidInputError as error:
        names = ", ".join(str(problem.column) for problem in error.problems)
        raise RefusedError(
            f"{model.name} version {model.version} needs columns that the record lacks: {names}. "
            "Callers can send and keep a column with keep= before any version uses it."
        ) from None


class _Player:
    """One version. After `play`, `answers` holds its numbers or codes of classes, wherever a row is `good`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.answered = 0
        self.first_refusal = ""

    def play(self, rows: pl.DataFrame) -> None:
        model = self.model
        decoded = decode_recorded(model, rows)
        self.good: Mask = decoded.good
        self.answers: Floats = np.zeros(rows.height)
        if problem := next(decoded.problems, None):
            self._note_refusal(problem, rows[REQUEST_ID][problem.row or 0])
        checked = np.flatnonzero(self.good)

        def answer(part: slice) -> None:
            chosen = checked[part]
            texts = None if decoded.texts is None else decoded.texts[chosen]
            outputs = model.run(decoded.x[chosen], model.manifest.default_strategy, texts)
            self.answers[chosen] = outputs["class" if model.target.type.is_coded else "value"]

        # An imported model may fail on a row that has passed the checks.
        for index, problem in failures(answer, 0, len(checked)):
            row = int(checked[index])
            self.good[row] = False
            self._note_refusal(problem, rows[REQUEST_ID][row])
        self.answered += int(self.good.sum())

    def _note_refusal(self, problem: Problem, request_id: str) -> None:
        if not self.first_refusal:
            self.first_refusal = str(replace(problem, place=f"request {request_id!r}"))


class _Pair:
    def __init__(self, own: _Player, reference: _Player) -> None:
        self._own = own
        self._reference = reference
        self.rows = 0
        self._changed = 0
        self._sum = 0.0
        self._absolute_sum = 0.0
        self._largest = (-1.0, "", 0)
        self._switches: Counter[tuple[str, str]] = Counter()

    def add(self, rows: pl.DataFrame) -> None:
        both = np.flatnonzero(self._own.good & self._reference.good)
        before = self._reference.answers[both]
        after = self._own.answers[both]
        self.rows += len(both)
        if self._own.model.target.type.is_coded:
            self._add_classes(before, after)
        elif len(both):
            sizes = np.abs(after - before)
            self._changed += int(np.count_nonzero(sizes))
            self._sum += float((after - before).sum())
            self._absolute_sum += float(sizes.sum())
            widest = int(both[sizes.argmax()])
            self._largest = max(self._largest, (float(sizes.max()), rows[REQUEST_ID][widest], rows[ROW][widest]))

    def _add_classes(self, before: Floats, after: Floats) -> None:
        """Two versions may give one class different codes, so classes are compared by name."""
        old_labels = self._reference.model.target.classes
        new_labels = self._own.model.target.classes
        pairs, counts = np.unique((before * len(new_labels) + after).astype(np.int64), return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            old, new = divmod(pair, len(new_labels))
            if old_labels[old] != new_labels[new]:
                self._switches[old_labels[old], new_labels[new]] += count
                self._changed += count

    def difference(self) -> Difference:
        own = self._own.model
        numbers = None
        if not own.target.type.is_coded:
            numbers = NumberChange(self._sum / self.rows, self._absolute_sum / self.rows, *self._largest)
        switches = [Switch(*labels, rows) for labels, rows in self._switches.most_common(_MOST_SWITCHES)]
        against = self._reference.model.version
        return Difference(own.version, against, self.rows, self._changed / self.rows, numbers, switches)
