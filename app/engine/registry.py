"""The versions that a worker holds in memory, kept in step with the store."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rowcast.app.engine.gpu import log_thresholds, open_gpu
from rowcast.app.engine.metrics import export_zeros
from rowcast.app.engine.tally import Tally
from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models.errors import NotFoundError, RowcastError
from rowcast.models.model import Model
from rowcast.models.store import artifact
from rowcast.models.store.store import Store, unknown_model

POLL_SECONDS = 0.5


class _Stamp(NamedTuple):
    """What tells a version from another of the same number, in a store that has been made anew."""

    folder: Path
    modified: int = 0
    size: int = 0


class Registry:
    """Holds every live version, and a few that callers have pinned. Making one raises if a live one cannot load.

    `on_change` is called whenever `get` may no longer give a model that it gave before.
    """

    def __init__(self, settings: Settings, tally: Tally, on_change: Callable[[], None] = lambda: None) -> None:
        self.store = Store(settings.store)
        self._tally = tally
        self._on_change = on_change
        self._max_pinned = settings.max_pinned_versions
        self._gpu = open_gpu(settings, tally)
        self._stamps: WeakKeyDictionary[Model, _Stamp] = WeakKeyDictionary()
        self._pinned: dict[tuple[str, int], Model] = {}
        self._loading = asyncio.Lock()
        self._complaints: set[str] = set()

        names = self.store.require_names()
        # If no model has a live version, loading one of them says how to mend that.
        servable = [name for name in names if self.store.has_live(name)] or names
        # These two are replaced whole and never changed, so that other threads may read them.
        self.live = {name: self._load(name, None) for name in servable}
        self.faulty: frozenset[str] = frozenset()  # The live models that the store no longer holds as it should.

    async def get(self, name: str, version: int | None) -> Model:
        """A version, by default the live one. Raises NotFoundError or DamagedVersionError."""
        live = self.live.get(name)
        if live is None:
            raise unknown_model(name, sorted(self.live))
        if version is None or version == live.version:
            return live
        key = (name, version)
        if key in self._pinned:
            return self._pinned[key]
        async with self._loading:
            # Another caller may have loaded it while this one waited for the lock.
            if key in self._pinned:
                return self._pinned[key]
            model = await asyncio.to_thread(self._load, name, version)
            self._pinned[key] = model
            if len(self._pinned) > self._max_pinned:
                oldest = next(iter(self._pinned))
                del self._pinned[oldest]
                self._on_change()
            return model

    def holds(self, model: Model, pinned: bool) -> bool:
        """Whether `get` would still give this model."""
        return self.live.get(model.name) is model or (pinned and model in self._pinned.values())

    async def follow_store(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            live, outdated = await asyncio.to_thread(self._read_store, list(self._pinned.values()))
            if live != self.live or outdated:
                self.live = live
                self._pinned = {key: model for key, model in self._pinned.items() if model not in outdated}
                self._on_change()

    def _read_store(self, pinned: list[Model]) -> tuple[dict[str, Model], list[Model]]:
        """The live models that the store asks for now, and the pinned ones that it has dropped or replaced."""
        live = dict(self.live)
        outdated = []
        complaints = set()
        try:
            names = {*live, *self.store.names()}
            strays = [name for name in self.store.strays() if name not in live]
            complaints |= {f"{name!r} in the store is no model, and is skipped" for name in strays}
            outdated = [model for model in pinned if self._is_outdated(model)]
        except OSError as error:
            names = set(live)
            complaints.add(f"New models cannot be looked for: {error}")

        faults = {}
        for name in sorted(names):
            try:
                self._update(live, name)
            except NotFoundError:
                faults[name] = f"{name} has vanished from the store"
            except Exception as error:  # Whatever is wrong with one model, the others must still be followed.
                reason = error if isinstance(error, RowcastError | OSError) else repr(error)
                faults[name] = f"{name} is left as it was: {reason}"
        for name, fault in faults.items():
            if name in live:
                complaints.add(f"{fault} (version {live[name].version} keeps serving)")
            else:
                complaints.add(f"{fault} (it is not served)")
        self.faulty = frozenset(faults)

        # A complaint is logged when it arises, and not again at every poll.
        for complaint in sorted(complaints - self._complaints):
            log.warning("%s", complaint)
        self._complaints = complaints
        return live, outdated

    def _update(self, live: dict[str, Model], name: str) -> None:
        """Only `rowcast remove` unloads a model. Missing files may be those of a store that is being copied."""
        if self.store.is_withdrawn(name):
            if live.pop(name, None):
                log.info("%s was removed", name)
            return
        served = live.get(name)
        if served is None or _stamp(self.store.folder(name)) != self._stamps[served]:
            live[name] = self._load(name, None)
            log.info("%s version %d is live", name, live[name].version)

    def _is_outdated(self, model: Model) -> bool:
        """Whether a pinned version was removed on purpose, or a whole other one has taken its number."""
        when_loaded = self._stamps[model]
        now = _stamp(when_loaded.folder)
        if now is None:
            return self.store.is_withdrawn(model.name) or model.version in self.store.removed(model.name)
        if now == when_loaded:
            return False
        try:
            in_store = self.store.load(model.name, model.version)
        except RowcastError:
            return False  # It may still be being copied.
        if in_store.manifest != model.manifest:
            return True
        self._stamps[model] = now
        return False

    def _load(self, name: str, version: int | None) -> Model:
        folder = self.store.folder(name, version)
        # The stamp is taken first, so that a change during the load is noticed at the next poll.
        stamp = _stamp(folder) or _Stamp(folder)
        model = artifact.read_model(folder, name, int(folder.name), self._gpu)
        self._stamps[model] = stamp
        export_zeros(self._tally, model)
        if self._gpu:
            log_thresholds(model)
        return model


def _stamp(folder: Path) -> _Stamp | None:
    try:
        status = (folder / artifact.MANIFEST).stat()
    except OSError:
        return None
    return _Stamp(folder, status.st_mtime_ns, status.st_size)
