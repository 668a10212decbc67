"""The options of `rowcast train`, and which of them go together."""

from dataclasses import dataclass
from pathlib import Path

from rowcast.models.errors import RefusedError
from rowcast.training.recipe import BUILT_INS


@dataclass(frozen=True, kw_only=True)
class Options:
    data: Path | None
    target: str | None
    drop: list[str]
    category: list[str]
    task: str | None
    baseline: bool
    promote: bool
    force: bool
    device: str
    encoding: str | None

    def check(self, names: list[str]) -> None:
        if self.data and len(names) != 1:
            raise RefusedError("--data needs one model's name: rowcast train NAME --data FILE [--target COL]")
        if (self.target and not self.data) or (not self.target and (self.drop or self.category or self.task)):
            raise RefusedError("--target needs --data FILE; and --drop, --category and --task need both.")
        if self.baseline and (self.target or not set(names) <= set(BUILT_INS)):
            raise RefusedError(f"--baseline is for the built-ins' own recipes: {', '.join(BUILT_INS)}.")
