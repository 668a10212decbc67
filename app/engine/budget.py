"""Bounds on the work that a worker has accepted and not yet finished."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from rowcast.app.settings import MIB, Settings
from rowcast.models.errors import OverloadedError


class Budget:
    """First come, first served, and nobody waits. An idle budget admits any one job, however large."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._used = 0
        self._lock = Lock()

    def take(self, amount: int, held: int = 0) -> int:
        """Raises a job's share from what it has `held` to `amount`, and returns that. It may raise OverloadedError."""
        with self._lock:
            others = self._used - held
            if others and others + amount > self._size:
                raise OverloadedError("The server is busy. Try again in a second.")
            self._used = others + amount
        return amount

    def give_back(self, amount: int) -> None:
        with self._lock:
            self._used -= amount


class SizeClass:
    """The budgets and the thread that jobs of one size share, so that large ones cannot starve small ones."""

    def __init__(self, name: str, max_bytes: int, max_rows: int) -> None:
        self.bytes = Budget(max_bytes)
        self.rows = Budget(max_rows)
        # Decoding holds the GIL, so a second thread would only double the peak memory.
        self.thread = ThreadPoolExecutor(1, f"rowcast-{name}")


class Limits:
    """One worker's bounds. They are copied out of `Settings`, whose attributes are too slow for every job to read."""

    def __init__(self, settings: Settings) -> None:
        self.max_body_bytes = settings.max_body_bytes
        self.stall_seconds = settings.stall_seconds
        self.small = SizeClass("small", min(32 * MIB, settings.max_bytes_in_flight), settings.max_rows)
        self.large = SizeClass("large", settings.max_bytes_in_flight, settings.max_rows_in_flight)

    def close(self) -> None:
        for size_class in (self.small, self.large):
            size_class.thread.shutdown(wait=False, cancel_futures=True)
