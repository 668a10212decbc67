"""The folder of models: numbered, immutable versions, and which of them is live.

Writers lock the model's folder and finish with a rename, so readers need no lock and no write access.
"""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rowcast.models.columns.names import suggestion
from rowcast.models.device import Device
from rowcast.models.errors import DamagedVersionError, NotFoundError, RefusedError
from rowcast.models.manifest import NAME_PATTERN, Manifest
from rowcast.models.model import Model
from rowcast.models.store import artifact

_LIVE = "live"
_STAND_IN = ".stand-in"  # The live version is a baseline that nobody chose.
_REMOVED = ".removed-"  # Followed by a number that must not be used again.
_SCRATCH = ".scratch"


@dataclass(frozen=True)
class Store:
    root: Path

    def names(self) -> list[str]:
        return sorted(name for name in _entries(self.root) if self.versions(name))

    def require_names(self) -> list[str]:
        if names := self.names():
            return names
        raise NotFoundError(
            f"The store {self.root} holds no models. Run `rowcast train`, or name another with --store."
        )

    def versions(self, name: str) -> list[int]:
        return _numbers(self.root / name, "") if re.fullmatch(NAME_PATTERN, name) else []

    def removed(self, name: str) -> list[int]:
        return _numbers(self.root / name, _REMOVED)

    def has_live(self, name: str) -> bool:
        return (self.root / name / _LIVE).exists()

    def is_live(self, name: str, version: int) -> bool:
        return self.has_live(name) and self.live(name) == version

    def live(self, name: str) -> int:
        self._require(name)
        path = self.root / name / _LIVE
        try:
            return int(path.read_text())
        except (OSError, ValueError):
            raise DamagedVersionError(
                f"{path} is missing or holds no version number. Run `rowcast promote {name} VERSION`."
            ) from None

    def folder(self, name: str, version: int | None = None) -> Path:
        """Where a version is; by default the live one."""
        if version is None:
            return self.root / name / str(self.live(name))
        if version not in (versions := self._require(name)):
            raise NotFoundError(f"{name} has no such version. Its versions: {', '.join(map(str, versions))}.")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        return artifact.read_manifest(self.folder(name, version))[0]

    def load(self, name: str, version: int | None = None, gpu: Device | None = None) -> Model:
        folder = self.folder(name, version)
        return artifact.read_model(folder, name, int(folder.name), gpu)

    def report(self, name: str, version: int) -> bytes:
        folder = self.folder(name, version)
        return artifact.read_file(folder, artifact.REPORT, artifact.read_manifest(folder)[1])

    def publish(self, model: Model, report: str, baseline: bool = False) -> int:
        """Adds a version. The first goes live; so does the first after a baseline that was only first."""
        files = artifact.to_files(model, report)
        home = self.root / model.name
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home):
            version = max([0, *self.versions(model.name), *self.removed(model.name)]) + 1
            scratch = home / _SCRATCH
            scratch.mkdir()
            for name, content in files.items():
                _write(scratch / name, content)
            artifact.read_model(scratch, model.name, version)
            _sync(scratch)
            scratch.rename(home / str(version))
            if not self.has_live(model.name) or (not baseline and (home / _STAND_IN).exists()):
                self._set_live(home, version, stand_in=baseline)
        _sync(self.root)
        return version

    def promote(self, name: str, version: int) -> None:
        self._require(name)
        with _locked(self.root / name):
            self.load(name, version)
            self._set_live(self.root / name, version, stand_in=False)

    def removable(self, name: str, version: int | None) -> list[int]:
        """The versions that `remove` would delete: one that is not live, or all."""
        if version is None:
            return self._require(name)
        self.folder(name, version)
        if self.is_live(name, version):
            raise RefusedError(
                f"{name} version {version} is live. Promote another first, or name no version to remove them all."
            )
        return [version]

    def remove(self, name: str, version: int | None = None) -> None:
        self._require(name)
        home = self.root / name
        with _locked(home):
            doomed = self.removable(name, version)
            if version is None:
                (home / _LIVE).unlink(missing_ok=True)
            for number in doomed:
                (home / f"{_REMOVED}{number}").touch()
                shutil.rmtree((home / str(number)).rename(home / _SCRATCH))

    def _require(self, name: str) -> list[int]:
        if versions := self.versions(name):
            return versions
        raise unknown_model(name, self.require_names())

    def _set_live(self, home: Path, version: int, stand_in: bool) -> None:
        if not stand_in:
            (home / _STAND_IN).unlink(missing_ok=True)
        _write(home / f".{_LIVE}", f"{version}\n".encode())
        (home / f".{_LIVE}").replace(home / _LIVE)
        if stand_in:
            (home / _STAND_IN).touch()


def unknown_model(name: str, names: list[str]) -> NotFoundError:
    known = ", ".join(names) or "none"
    return NotFoundError(f"There is no model {name[:80]!r}. The models are: {known}.{suggestion(name, names)}")


def _entries(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _numbers(folder: Path, prefix: str) -> list[int]:
    matches = (re.fullmatch(re.escape(prefix) + "([1-9][0-9]*)", entry) for entry in _entries(folder))
    return sorted(int(match[1]) for match in matches if match)


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    descriptor = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)  # The kernel releases it if the process is killed.
        shutil.rmtree(home / _SCRATCH, ignore_errors=True)  # Left by a writer that was.
        yield
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
