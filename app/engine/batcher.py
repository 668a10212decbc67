"""Gathers what arrives in one turn of the event loop. Nothing waits: batches grow only with load."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Job = TypeVar("Job")


class Batcher(Generic[Key, Job]):
    def __init__(self, run: Callable[[Key, list[Job]], None]) -> None:
        self._run = run
        self._batches: dict[Key, list[Job]] = {}
        self._quiet = True  # The last job had no company, so the next one is not worth a turn of the loop.

    def add(self, key: Key, job: Job) -> None:
        if (batch := self._batches.get(key)) is not None:
            batch.append(job)
            return
        if at_once := self._quiet:
            self._run(key, [job])
        self._batches[key] = [] if at_once else [job]
        asyncio.get_running_loop().call_soon(self._flush, key, at_once)

    def _flush(self, key: Key, already_run: int) -> None:
        batch = self._batches.pop(key)
        self._quiet = len(batch) + already_run == 1
        if batch:
            self._run(key, batch)
