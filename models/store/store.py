"""The folder of models: numbered, immutable versions, and which of them is live.

Writers lock the model's folder and finish with a rename, so readers need no lock and no write access.
Their steps are ordered so that a kill between any two leaves either a model that can be served, or none.
"""

import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rowcast.models.arrays import Integers
from rowcast.models.columns.names import suggestion
from rowcast.models.device import Device
from rowcast.models.errors import DamagedVersionError, NotFoundError, RefusedError
from rowcast.models.manifest import NAME_PATTERN, Manifest
from rowcast.models.model import Model
from rowcast.models.store import artifact

_LIVE = "live"
_STAND_IN = ".stand-in"  # It marks a live version that is a baseline, and is live only because it came first.
_REMOVED = ".removed-"  # It is followed by a version's number, which must not be used again.
_WAS_LIVE = ".was-live-"  # It is followed by the number of a version that another has replaced.
_WITHDRAWN = ".removed"  # The whole model has been removed. Without this mark, a server keeps what it has loaded.
_SCRATCH = ".scratch"  # Where a version lies while it is being written or deleted.


@dataclass(frozen=True)
class Store:
    """A folder with a folder for each model. It holds nothing in memory, so every call sees the present state.

    A model or version that is not there raises NotFoundError, and one that cannot be read DamagedVersionError.
    """

    root: Path

    def names(self) -> list[str]:
        return sorted(name for name in _entries(self.root) if self._is_model(name))

    def strays(self) -> list[str]:
        """The folders that are no models, and are not what a removed model has left."""
        folders = (name for name in _entries(self.root) if not name.startswith(".") and (self.root / name).is_dir())
        return sorted(name for name in folders if not self._is_model(name) and not self.is_withdrawn(name))

    def require_names(self) -> list[str]:
        """As `names`, but an empty store is an error."""
        if names := self.names():
            return names
        raise NotFoundError(
            f"The store {self.root} holds no models. Run `rowcast train`, or name another with --store."
        )

    def versions(self, name: str) -> list[int]:
        """In ascending order. A name such as `..`, which could lead out of the store, has none."""
        if not re.fullmatch(NAME_PATTERN, name):
            return []
        return _numbers(self.root / name, prefix="")

    def removed(self, name: str) -> list[int]:
        """The numbers that must not be used again."""
        return _numbers(self.root / name, _REMOVED)

    def is_withdrawn(self, name: str) -> bool:
        """Whether `remove` has taken the whole model away. One whose files are merely gone is not withdrawn."""
        return os.access(self.root / name / _WITHDRAWN, os.F_OK) and not self.versions(name)

    def has_live(self, name: str) -> bool:
        return (self.root / name / _LIVE).exists()

    def is_live(self, name: str, version: int) -> bool:
        try:
            return self.live(name) == version
        except DamagedVersionError:
            return False

    def was_live(self, name: str, version: int) -> bool:
        """The first version always was, even in a store from before such marks were kept."""
        return version == 1 or version in _numbers(self.root / name, _WAS_LIVE)

    def live(self, name: str) -> int:
        self._require(name)
        path = self.root / name / _LIVE
        try:
            return int(path.read_text())
        except OSError, ValueError:
            raise DamagedVersionError(
                f"{path} is missing or holds no version number. Run `rowcast promote {name} VERSION`."
            ) from None

    def folder(self, name: str, version: int | None = None) -> Path:
        """Where a version is; by default the live one."""
        if version is None:
            return self.root / name / str(self.live(name))
        versions = self._require(name)
        if version not in versions:
            raise NotFoundError(f"{name} has no such version. Its versions: {', '.join(map(str, versions))}.")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        return artifact.read_index(self.folder(name, version)).manifest

    def load(self, name: str, version: int | None = None, gpu: Device | None = None) -> Model:
        folder = self.folder(name, version)
        return artifact.read_model(folder, name, int(folder.name), gpu)

    def report(self, name: str, version: int) -> bytes:
        folder = self.folder(name, version)
        return artifact.read_file(folder, artifact.REPORT, artifact.read_index(folder))

    def learnt_records(self, name: str, version: int) -> Integers | None:
        """As `publish` got them: the fingerprints of the recorded rows that the version has learnt from, if any."""
        return artifact.read_learnt_records(self.folder(name, version))

    def publish(
        self,
        model: Model,
        report: str | Callable[[int], str],
        baseline: bool = False,
        learnt_records: Integers | None = None,
    ) -> int:
        """Adds a version, whole or not at all, and returns its number.

        A model's first version goes live. If that is a baseline, the first version that is none replaces it.
        `report` may be a function of the number.
        """
        home = self.root / model.name
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home):
            stored = self.versions(model.name)
            used = stored + self.removed(model.name)
            version = max(used, default=0) + 1
            files = artifact.to_files(model, report(version) if callable(report) else report, learnt_records)
            scratch = home / _SCRATCH
            scratch.mkdir()
            for name, content in files.items():
                _write(scratch / name, content)
            artifact.read_model(scratch, model.name, version)  # What cannot be loaded is never published.
            _sync(scratch)
            if not stored:
                # A model must never be without a live version, whereas `live` alone is no model.
                self._set_live(home, version, stand_in=baseline)
            scratch.rename(home / str(version))
            (home / _WITHDRAWN).unlink(missing_ok=True)
            replaces_stand_in = not baseline and (home / _STAND_IN).exists()
            if replaces_stand_in or not self.has_live(model.name):
                self._set_live(home, version, stand_in=baseline)
        _sync(self.root)
        return version

    def promote(self, name: str, version: int) -> None:
        """Makes a version live, once it has been shown to load."""
        self._require(name)
        with _locked(self.root / name):
            self.load(name, version)
            with suppress(DamagedVersionError):
                (self.root / name / f"{_WAS_LIVE}{self.live(name)}").touch()
            self._set_live(self.root / name, version, stand_in=False)

    def removable(self, name: str, version: int | None) -> list[int]:
        """The versions that `remove` would delete: one that is not live, or all.

        A model whose folder is gone has none, but can still be removed from the servers that hold it.
        """
        if version is None:
            if not re.fullmatch(NAME_PATTERN, name) or (self.versions(name) and not self._is_model(name)):
                raise unknown_model(name, self.names())
            return self.versions(name)
        self.folder(name, version)
        if self.has_live(name) and self.live(name) == version:
            raise RefusedError(
                f"{name} version {version} is live. Promote another first, or name no version to remove them all."
            )
        return [version]

    def remove(self, name: str, version: int | None = None) -> None:
        self.removable(name, version)
        home = self.root / name
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home):
            doomed = self.removable(name, version)
            if version is None:
                (home / _WITHDRAWN).touch()
            # The live version goes last, so that the model can be served for as long as it has any.
            for number in sorted(doomed, key=lambda number: self.is_live(name, number)):
                (home / f"{_REMOVED}{number}").touch()
                # The rename takes the version away at once, so that no reader finds half of it.
                (home / str(number)).rename(home / _SCRATCH)
                shutil.rmtree(home / _SCRATCH)
            if version is None:
                (home / _LIVE).unlink(missing_ok=True)

    def _require(self, name: str) -> list[int]:
        if not self._is_model(name):
            raise unknown_model(name, self.require_names())
        return self.versions(name)

    def _is_model(self, name: str) -> bool:
        """A numbered folder alone, such as `backups/2026`, does not make one."""
        try:
            versions = self.versions(name)
            manifests = (self.root / name / str(version) / artifact.MANIFEST for version in versions)
            return bool(versions) and (self.has_live(name) or any(path.exists() for path in manifests))
        except PermissionError:
            return False

    def _set_live(self, home: Path, version: int, stand_in: bool) -> None:
        if not stand_in:
            (home / _STAND_IN).unlink(missing_ok=True)
        draft = home / f".{_LIVE}"
        _write(draft, f"{version}\n".encode())
        draft.replace(home / _LIVE)
        if stand_in:
            (home / _STAND_IN).touch()


def unknown_model(name: str, names: list[str]) -> NotFoundError:
    known = ", ".join(names) or "none"
    return NotFoundError(f"There is no model {name[:80]!r}. The models are: {known}.{suggestion(name, names)}")


def _entries(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except FileNotFoundError, NotADirectoryError:
        return []


def _numbers(folder: Path, prefix: str) -> list[int]:
    """The numbers that follow the prefix in the names of the folder's entries."""
    pattern = re.compile(re.escape(prefix) + "([1-9][0-9]*)")
    matches = map(pattern.fullmatch, _entries(folder))
    return sorted(int(match[1]) for match in matches if match)


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    descriptor = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)  # The kernel releases it if the process is killed.
        shutil.rmtree(home / _SCRATCH, ignore_errors=True)  # A writer that was killed may have left it behind.
        try:
            yield
        finally:
            shutil.rmtree(home / _SCRATCH, ignore_errors=True)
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
