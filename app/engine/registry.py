"""The versions that a worker holds in memory, kept in step with the store."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models import device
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

    def __init__(self, settings: Settings, on_change: Callable[[], None] = lambda: None) -> None:
        self.store = Store(settings.store)
        self._on_change = on_change
        self._max_pinned = settings.max_pinned_versions
        device_name = device.resolve(settings.device)
        self._gpu = None if device_name == "cpu" else device.torch_device(device_name, settings.gpu_min_rows)
        self._stamps: WeakKeyDictionary[Model, _Stamp] = WeakKeyDictionary()
        self._pinned: dict[tuple[str, int], Model] = {}
        self._loading = asyncio.Lock()
        self._complaints: set[str] = set()
        # This is replaced whole and never changed, so that other threads may read it.
        self.live = {name: self._load(name, None) for name in self.store.require_names()}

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
            live, gone = await asyncio.to_thread(self._read_store, list(self._pinned.values()))
            if live != self.live or gone:
                self.live = live
                self._pinned = {key: model for key, model in self._pinned.items() if model not in gone}
                self._on_change()

    def _read_store(self, pinned: list[Model]) -> tuple[dict[str, Model], list[Model]]:
        """The live models that the store asks for now, and the pinned ones that it has dropped."""
        live = dict(self.live)
        gone = []
        complaints = set()
        try:
            names = {*live, *self.store.names()}
            gone = [model for model in pinned if self._is_gone(model)]
        except OSError as error:
            names = set(live)
            complaints.add(f"New models cannot be looked for: {error}")
        for name in sorted(names):
            try:
                self._update(live, name)
            except NotFoundError:
                complaints.add(f"{name} has vanished from the store; the loaded version keeps serving")
            except Exception as error:  # Whatever is wrong with one model, the others must still be followed.
                reason = error if isinstance(error, RowcastError | OSError) else repr(error)
                complaints.add(f"{name} is left as it was: {reason}")

        # A complaint is logged when it arises, and not again at every poll.
        for complaint in complaints - self._complaints:
            log.error("%s", complaint)
        self._complaints = complaints
        return live, gone

    def _update(self, live: dict[str, Model], name: str) -> None:
        served = live.get(name)
        if served is None:
            has_news = self.store.has_live(name)
        elif not self.store.has_live(name) and self._is_gone(served):
            del live[name]
            log.info("%s was removed", name)
            return
        else:
            has_news = _stamp(self.store.folder(name)) != self._stamps[served]
        if has_news:
            live[name] = self._load(name, None)
            log.info("%s version %d is live", name, live[name].version)

    def _is_gone(self, model: Model) -> bool:
        """Whether it was removed on purpose, or replaced in a store made anew. A store that has vanished is neither."""
        if model.version in self.store.removed(model.name):
            return True
        when_loaded = self._stamps[model]
        now = _stamp(when_loaded.folder)
        return now is not None and now != when_loaded

    def _load(self, name: str, version: int | None) -> Model:
        folder = self.store.folder(name, version)
        # The stamp is taken first, so that a change during the load is noticed at the next poll.
        stamp = _stamp(folder) or _Stamp(folder)
        model = artifact.read_model(folder, name, int(folder.name), self._gpu)
        self._stamps[model] = stamp
        return model


def _stamp(folder: Path) -> _Stamp | None:
    try:
        status = (folder / artifact.MANIFEST).stat()
    except OSError:
        return None
    return _Stamp(folder, status.st_mtime_ns, status.st_size)
