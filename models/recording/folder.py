"""One model's record on disk: `<root>/<model>/<day>/<time>-<token>.parquet`, in UTC.

A file appears whole, by a rename, so adding one needs no lock and any number of processes can do it.
Whoever replaces or deletes files holds the model's lock alone. rowcast's readers share that lock.
"""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from rowcast.models.columns.names import suggestion
from rowcast.models.errors import RefusedError
from rowcast.models.manifest import NAME_PATTERN

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_FILE = r"([01][0-9]|2[0-3])([0-5][0-9]){2}[0-9]{6}-[0-9a-f]+\.parquet"
_CLOCK = "%H%M%S%f"
_LOCK = ".lock"
_DRAFT = ".draft-"
_MERGE = ".merge"  # While it exists, it names a merged file and then the files that this replaces.
_ABANDONED_SECONDS = 60
_OWNER_ONLY = 0o700

# Files are deleted by these names, so none may lead out of the folder.
_FileName = Annotated[str, msgspec.Meta(pattern=rf"\A{_FILE}\Z")]
_Merge = Annotated[list[_FileName], msgspec.Meta(min_length=1)]


def make_root(root: Path) -> None:
    """Makes the folder to record in, or raises RefusedError."""
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        root.mkdir(_OWNER_ONLY, exist_ok=True)
    except OSError as error:
        raise RefusedError(f"Cannot record in {root}: {error.strerror}. Name another folder with --record.") from None
    if not os.access(root, os.W_OK | os.X_OK):
        raise RefusedError(f"Cannot record in {root}: it is read-only, or belongs to another user.")


def recorded_models(root: Path) -> list[str]:
    return [path.name for path in _entries(root, NAME_PATTERN) if RecordFolder(root, path.name).days()]


def existing_record(root: Path, name: str) -> RecordFolder:
    if not root.is_dir():
        raise RefusedError(f"{root} is not a folder. Name the one that `rowcast serve --record` was given.")
    known = recorded_models(root)
    if name not in known:
        others = f" It holds those of: {', '.join(known)}.{suggestion(name, known)}" if known else ""
        raise RefusedError(
            f"{root} holds no records of {name!r}.{others or ' Name the folder that `serve --record` was given.'}"
        )
    return RecordFolder(root, name)


def start_of(file: Path) -> datetime:
    """No row of the file is earlier."""
    return datetime.strptime(f"{file.parent.name} {file.name[:12]}", f"%Y-%m-%d {_CLOCK}").replace(tzinfo=UTC)


@dataclass(frozen=True)
class RecordFolder:
    root: Path
    name: str

    @property
    def path(self) -> Path:
        return self.root / self.name

    def days(self) -> list[date]:
        days = []
        for folder in _entries(self.path, _DAY):
            with suppress(ValueError):  # It only looks like a day, so it is somebody else's.
                days.append(date.fromisoformat(folder.name))
        return days

    def files(self, day: date) -> list[Path]:
        """They are in the order of their starts."""
        folder = self._folder(day)
        replaced = _replaced(folder)
        return [file for file in _entries(folder, _FILE) if file.name not in replaced]

    def add(self, start: datetime, content: bytes) -> None:
        folder = self._folder(start.date())
        for level in (self.root, self.path, folder):
            level.mkdir(_OWNER_ONLY, exist_ok=True)
        if not (self.path / _LOCK).exists():
            (self.path / _LOCK).touch(0o600)
        put(_new_file(folder, start), content)

    def replace(self, files: list[Path], content: bytes) -> None:
        """Puts one file in the place of several of a day. If this is killed, `mend` finishes or forgets it."""
        folder = files[0].parent
        merged = _new_file(folder, start_of(files[0]))
        put(folder / _MERGE, msgspec.json.encode([merged.name, *(file.name for file in files)]))
        put(merged, content)
        _finish_merge(folder)

    def mend(self, day: date) -> None:
        """Clears away what killed processes have left. The caller holds the lock alone."""
        folder = self._folder(day)
        _finish_merge(folder)
        for draft in folder.glob(f"{_DRAFT}*"):
            with suppress(FileNotFoundError):  # Its writer was alive, and has just renamed it.
                if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    draft.unlink()

    def delete(self, day: date) -> None:
        """Whatever else somebody has put in the day's folder stays."""
        self.mend(day)
        for file in self.files(day):
            file.unlink()
        with suppress(OSError):
            self._folder(day).rmdir()

    @contextmanager
    def reading(self) -> Iterator[None]:
        lock = self.path / _LOCK
        # A copy of the folder may lack the file, and may be read-only. No server changes such a copy.
        with _locked(lock if lock.exists() else self.path, os.O_RDONLY, fcntl.LOCK_SH):
            yield

    @contextmanager
    def changing(self, wait: bool = True) -> Iterator[None]:
        """Unless it may `wait`, it raises BlockingIOError if anyone else holds the lock."""
        operation = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB
        with _locked(self.path / _LOCK, os.O_RDWR | os.O_CREAT, operation):
            yield

    def _folder(self, day: date) -> Path:
        return self.path / day.isoformat()


def put(path: Path, content: bytes) -> None:
    """Writes a file that is whole or absent, even after a loss of power, and that only its folder's owner can read."""
    draft = path.with_name(_DRAFT + secrets.token_hex(8))
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            if os.geteuid() == 0:
                # Otherwise an erasure by root would leave files that the server's user cannot read.
                folder = path.parent.stat()
                with suppress(PermissionError):
                    os.fchown(stream.fileno(), folder.st_uid, folder.st_gid)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _new_file(folder: Path, start: datetime) -> Path:
    return folder / f"{start:{_CLOCK}}-{secrets.token_hex(6)}.parquet"


def _replaced(folder: Path) -> set[str]:
    """The files whose rows are in a merged file too."""
    plan = folder / _MERGE
    if not plan.exists():
        return set()
    try:
        merged, *parts = msgspec.json.decode(plan.read_bytes(), type=_Merge)
    except ValueError:
        raise RefusedError(f"{plan} is damaged. Delete it, and look for rows that this day has twice.") from None
    return set(parts) if (folder / merged).exists() else set()


def _finish_merge(folder: Path) -> None:
    for name in _replaced(folder):
        (folder / name).unlink(missing_ok=True)
    (folder / _MERGE).unlink(missing_ok=True)


def _entries(folder: Path, pattern: str) -> list[Path]:
    if not folder.is_dir():
        return []
    return sorted(path for path in folder.iterdir() if re.fullmatch(pattern, path.name))


@contextmanager
def _locked(path: Path, flags: int, operation: int) -> Iterator[None]:
    descriptor = os.open(path, flags, 0o600)
    try:
        fcntl.flock(descriptor, operation)  # The kernel releases it if the process is killed.
        yield
    finally:
        os.close(descriptor)
