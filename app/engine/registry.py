"""The versions that a worker holds in memory, kept in step with the store."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.errors import NotFoundError, RowcastError
from rowcast.models.model import Model
from rowcast.models.store import artifact
from rowcast.models.store.store import Store, unknown_model

POLL_SECONDS = 0.5

Stamp = tuple[Path, int, int]


class Registry:
    def __init__(self, settings: Settings) -> None:
        """Loads every live version, and refuses to start without them."""
        self.store = Store(settings.store)
        self.on_change: Callable[[], None] = lambda: None
        self._max_pinned = settings.max_pinned_versions
        name = device.resolve(settings.device)
        self._gpu = None if name == "cpu" else device.torch_device(name, settings.gpu_min_rows)
        self._stamps: WeakKeyDictionary[Model, Stamp] = WeakKeyDictionary()
        self._pinned: dict[tuple[str, int], Model] = {}
        self._loading = asyncio.Lock()
        self._complaints: set[str] = set()
        # Replaced whole and never changed, so that other threads may read it.
        self.live = {name: self._load(name, None) for name in self.store.require_names()}

    async def get(self, name: str, version: int | None) -> Model:
        if (live := self.live.get(name)) is None:
            raise unknown_model(name, sorted(self.live))
        if version in (None, live.version):
            return live
        if model := self._pinned.get((name, version)):
            return model
        async with self._loading:  # Many callers may ask for the same version at once.
            if not (model := self._pinned.get((name, version))):
                model = self._pinned[name, version] = await asyncio.to_thread(self._load, name, version)
                if len(self._pinned) > self._max_pinned:
                    del self._pinned[next(iter(self._pinned))]
                    self.on_change()
        return model

    def holds(self, model: Model, pinned: bool) -> bool:
        """Whether `get` would still give this model."""
        return self.live.get(model.name) is model or (pinned and model in self._pinned.values())

    async def follow_store(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            live, gone = await asyncio.to_thread(self._read_store, list(self._pinned.values()))
            if live != self.live or gone:
                self.live = live
                self._pinned = {key: model for key, model in self._pinned.items() if model not in gone}
                self.on_change()

    def _read_store(self, pinned: list[Model]) -> tuple[dict[str, Model], list[Model]]:
        """The live models that the store asks for now, and the pinned ones that it has dropped."""
        live, gone, complaints = dict(self.live), [], set()
        try:
            names = {*live, *self.store.names()}
            gone = [model for model in pinned if self._is_gone(model)]
        except OSError as error:
            names = set(live)
            complaints.add(f"New models cannot be looked for: {error}")
        for name in sorted(names):
            try:
                if name in live and not self.store.has_live(name) and self._is_gone(live[name]):
                    del live[name]
                    log.info("%s was removed", name)
                elif self._has_news(name, live.get(name)):
                    live[name] = self._load(name, None)
                    log.info("%s version %d is live", name, live[name].version)
            except NotFoundError:
                complaints.add(f"{name} has vanished from the store; the loaded version keeps serving")
            except Exception as error:  # Whatever is wrong with a candidate, following must go on.
                reason = error if isinstance(error, RowcastError | OSError) else repr(error)
                complaints.add(f"{name} is left as it was: {reason}")
        for complaint in complaints - self._complaints:
            log.error("%s", complaint)
        self._complaints = complaints
        return live, gone

    def _has_news(self, name: str, served: Model | None) -> bool:
        return _stamp(self.store.folder(name)) != self._stamps[served] if served else self.store.has_live(name)

    def _is_gone(self, model: Model) -> bool:
        """Removed on purpose, or replaced by a store made anew. A store that has vanished is neither."""
        stamp = self._stamps[model]
        return model.version in self.store.removed(model.name) or _stamp(stamp[0]) not in (stamp, None)

    def _load(self, name: str, version: int | None) -> Model:
        folder = self.store.folder(name, version)
        stamp = _stamp(folder)
        model = artifact.read_model(folder, name, int(folder.name), self._gpu)
        self._stamps[model] = stamp or (folder, 0, 0)
        return model


def _stamp(folder: Path) -> Stamp | None:
    """Tells a version from another of the same number."""
    try:
        status = (folder / artifact.MANIFEST).stat()
    except OSError:
        return None
    return folder, status.st_mtime_ns, status.st_size
