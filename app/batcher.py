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

    def add(self, key: Key, job: Job) -> None:
        if batch := self._batches.get(key):
            batch.append(job)
        else:
            self._batches[key] = [job]
            asyncio.get_running_loop().call_soon(self._flush, key)

    def _flush(self, key: Key) -> None:
        self._run(key, self._batches.pop(key))
