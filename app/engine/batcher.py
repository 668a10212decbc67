"""Gathers the jobs that arrive in one turn of the event loop."""

import asyncio
from collections.abc import Callable, Hashable


class Batcher[Key: Hashable, Job]:
    """Calls `run` with the jobs of one key that arrived together. It never waits, so batches grow only with load."""

    def __init__(self, run: Callable[[Key, list[Job]], None]) -> None:
        self._run = run
        self._batches: dict[Key, list[Job]] = {}
        self._quiet = True  # The last job came alone, so the next is unlikely to have company either.

    def add(self, key: Key, job: Job) -> None:
        batch = self._batches.get(key)
        if batch is not None:
            batch.append(job)
        elif self._quiet:
            self._run(key, [job])
            # The batch is opened all the same, to find out whether others arrive in this turn.
            self._batches[key] = []
            asyncio.get_running_loop().call_soon(self._flush, key, 1)
        else:
            self._batches[key] = [job]
            asyncio.get_running_loop().call_soon(self._flush, key, 0)

    def _flush(self, key: Key, already_run: int) -> None:
        batch = self._batches.pop(key)
        self._quiet = already_run + len(batch) == 1
        if batch:
            self._run(key, batch)
