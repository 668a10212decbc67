"""Bounds on the work that a worker has accepted and not yet finished."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from rowcast.app.settings import MIB, Settings
from rowcast.models.errors import OverloadedError


class Budget:
    """First come, first served, and nobody waits. An idle budget admits any one request."""

    def __init__(self, size: int) -> None:
        self._size, self._used = size, 0
        self._lock = Lock()

    def take(self, amount: int) -> int:
        with self._lock:
            if self._used and self._used + amount > self._size:
                raise OverloadedError("The server is busy. Try again in a second.")
            self._used += amount
        return amount

    def give_back(self, amount: int) -> None:
        with self._lock:
            self._used -= amount


class Tier:
    """What requests of one size share, so that large ones cannot starve small ones."""

    def __init__(self, name: str, max_bytes: int, max_rows: int) -> None:
        self.bytes, self.rows = Budget(max_bytes), Budget(max_rows)
        # Decoding holds the GIL, so a second thread would only double the peak memory.
        self.thread = ThreadPoolExecutor(1, f"rowcast-{name}")


class Limits:
    """One worker's bounds. As plain attributes, since every request reads them and those of `Settings` are slow."""

    def __init__(self, settings: Settings) -> None:
        self.max_body_bytes, self.stall_seconds = settings.max_body_bytes, settings.stall_seconds
        self.small = Tier("small", min(32 * MIB, settings.max_bytes_in_flight), settings.max_rows)
        self.large = Tier("large", settings.max_bytes_in_flight, settings.max_rows_in_flight)

    def close(self) -> None:
        for tier in (self.small, self.large):
            tier.thread.shutdown(wait=False, cancel_futures=True)
