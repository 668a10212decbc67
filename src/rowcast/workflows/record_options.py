"""The options that go with a record folder, wherever one stands for a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rowcast.models.columns.column import Column
from rowcast.models.errors import RefusedError
from rowcast.models.recording.folder import RecordFolder, existing_record
from rowcast.models.recording.outcomes import Joined, Outcomes, join
from rowcast.models.recording.selection import Selection
from rowcast.models.tables.files import Source
from rowcast.models.tables.reading import FileOptions


def is_folder(source: Source) -> bool:
    return isinstance(source, Path) and source.is_dir()


@dataclass(frozen=True)
class RecordOptions:
    """`selection` holds `--since` and `--until`."""

    selection: Selection
    outcomes: Source | None = None
    on: str | None = None

    def folder_among(self, sources: Sequence[Source], name: str) -> RecordFolder | None:
        """The model's record, if one of the sources is a folder. Without one, these options are an error."""
        roots = [source for source in sources if isinstance(source, Path) and is_folder(source)]
        if len(roots) > 1:
            raise RefusedError("Name one record folder, not several. Servers can share one.")
        if roots:
            return existing_record(roots[0], name)
        if self.selection.has_period or self.outcomes is not None or self.on:
            raise RefusedError("--outcomes, --on, --since and --until are for a record folder, and none is given.")
        return None

    def join(
        self, folder: RecordFolder, features: Sequence[Column], targets: Sequence[Column], options: FileOptions
    ) -> Joined:
        if self.outcomes is None or not self.on:
            raise RefusedError(
                f"{folder.root} holds what was predicted, and not what happened. Add --outcomes FILE, and --on COL "
                "for the column that both have: one that callers keep, or request_id."
            )
        return join(folder, self.selection, Outcomes(self.outcomes, self.on, options), features, targets)
