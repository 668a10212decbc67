"""The options of training, and which of them go together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rowcast.models.decision import is_probability
from rowcast.models.errors import RefusedError
from rowcast.models.tables.files import Source
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.record_options import RecordOptions


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is the option of `rowcast train` that has its name."""

    data: Sequence[Source]
    target: str | None
    drop: Sequence[str]
    category: Sequence[str]
    number: Sequence[str]
    text: Sequence[str]
    date: Sequence[str]
    missing: Sequence[str]
    task: str | None
    time: str | None
    group: str | None
    positive: str | None
    threshold: float | None
    keep_rows: bool
    baseline: bool
    force: bool
    device: str
    file: FileOptions
    record: RecordOptions

    def check(self, names: Sequence[str], built_ins: Collection[str]) -> None:
        has_data = bool(self.data)
        if has_data and len(names) != 1:
            raise RefusedError("--data needs one model's name: rowcast train NAME --data FILE [--target COL]")
        shapes_a_recipe = any((self.drop, self.category, self.number, self.text, self.date, self.missing, self.task))
        if (self.target and not has_data) or (shapes_a_recipe and not self.target):
            raise RefusedError(
                "--target needs --data FILE; and --drop, --category, --number, --text, --date, --missing and --task "
                "need both."
            )
        if self.task not in (None, "regression", "classification"):
            raise RefusedError(f"There is no task {self.task!r}. Use regression or classification.")
        check_threshold(self.threshold)
        all_built_in = all(name in built_ins for name in names)
        if self.baseline and (self.target or not all_built_in):
            raise RefusedError(f"--baseline is for the built-ins' own recipes: {', '.join(built_ins)}.")


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not is_probability(threshold):
        raise RefusedError("--threshold must be a probability from 0 to 1, such as 0.2.")
