"""Tells a caller that reads its answer slowly from one that reads too slowly, or has stopped."""

import socket
import struct
from typing import Any

from rowcast.app.engine.job import SLOWEST_BYTES_PER_SECOND

# Where tcpi_bytes_acked lies in Linux's struct tcp_info.
_BYTES_ACKED = struct.Struct("=120xQ")

# A caller's own kernel takes in a lot at once, and nothing more until much of that has been read. So what it has
# taken earns it time, up to this many times the stall limit.
_MOST_PATIENCE = 4


class ReadingPace:
    """Follows one stretch of time in which a connection has unsent bytes.

    It goes by what the caller has acknowledged. Our own buffer would not do, as it moves only once the kernel has
    sent on a good part of its megabytes.
    """

    def __init__(self, connection: Any, now: float, stall_seconds: float) -> None:
        self._connection = connection
        self._stall_seconds = stall_seconds
        self._taken = 0  # What the caller took before this stretch counts too, as it may still be reading that.
        self._deadline = now + stall_seconds

    def is_too_slow(self, now: float) -> bool:
        taken = self._bytes_taken()
        earned = (taken - self._taken) / SLOWEST_BYTES_PER_SECOND
        self._taken = taken
        self._deadline = min(self._deadline + earned, now + _MOST_PATIENCE * self._stall_seconds)
        return now > self._deadline

    def _bytes_taken(self) -> int:
        info = self._connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_ACKED.size)
        taken: int = _BYTES_ACKED.unpack(info)[0]
        return taken
