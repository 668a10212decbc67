"""One request on its way through a worker: its body, its deadline, and its share of the budget."""

from collections.abc import Callable, Mapping
from time import monotonic

import msgspec

from rowcast.app.engine.budget import Limits, Tier
from rowcast.app.engine.plan import Route
from rowcast.app.formats.base import Rows, body_too_large
from rowcast.app.http.compression import decompress
from rowcast.app.http.replies import Reply, error_reply
from rowcast.app.settings import MIB
from rowcast.models.errors import OverloadedError, StalledError

_SMALL_BYTES = 16 * 1024
_OVERHEAD_BYTES = 4096  # What a request holds besides its body.
_SLOWEST_BYTES_PER_SECOND = 64 * 1024


class Exchange(msgspec.Struct):
    """Lives from a request's headers until its reply has been sent, when the transport calls `release`."""

    route: Route
    headers: Mapping[bytes, bytes]
    deliver: Callable[[Reply], None]
    limits: Limits
    tier: Tier
    started: float
    deadline: float  # For the next piece of the body.
    pieces: list[bytes]
    size: int = 0
    rows: Rows = Rows(b"", 0)
    reserved: int = -1  # The body size that `held_bytes` covers.
    held_bytes: int = 0
    held_rows: int = 0

    def reserve(self, size: int) -> None:
        """Takes room for a body of this size, or refuses it."""
        limits = self.limits
        if size > limits.max_body_bytes:
            raise body_too_large(limits.max_body_bytes)
        if self.held_bytes:
            self.release()
        charge = size + _OVERHEAD_BYTES
        if b"content-encoding" in self.headers:  # Its real size is unknown until it is unpacked.
            self.tier, charge = limits.large, max(charge, min(10 * size + MIB // 4, limits.max_body_bytes))
        elif size > _SMALL_BYTES:
            self.tier = limits.large
        self.held_bytes, self.reserved = self.tier.bytes.take(charge), size

    def receive(self, piece: bytes) -> None:
        self.pieces.append(piece)
        self.size = size = self.size + len(piece)
        if size != self.reserved:
            if size > self.reserved:  # A body without a declared length.
                self.reserve(size)
            # A trickle must not hold its reservation for ever either.
            on_time = min(monotonic(), self.started + size / _SLOWEST_BYTES_PER_SECOND)
            self.deadline = on_time + self.limits.stall_seconds

    def read(self) -> Reply | None:
        """Turns the whole body into `rows`, or gives the reply that refuses it."""
        try:
            body, self.pieces = b"".join(self.pieces), []
            if b"content-encoding" in self.headers:
                body = decompress(body, self.headers[b"content-encoding"], self.limits.max_body_bytes)
                if len(body) > self.held_bytes:  # It unpacked to more than was guessed.
                    self.release()
                    self.held_bytes = self.tier.bytes.take(len(body))
            self.route, self.rows = self.route.read(body, self.headers)
        except BaseException as error:  # A panic in a Rust library is no Exception, and its caller too needs a reply.
            return self.refusal(error)
        return None

    def hold_rows(self) -> Reply | None:
        """Takes room for the rows, or gives the reply that refuses them."""
        try:
            self.held_rows = self.tier.rows.take(self.rows.count * self.route.row_weight)
        except OverloadedError as error:
            return self.refusal(error)
        return None

    def release(self) -> None:
        self.tier.bytes.give_back(self.held_bytes)
        if self.held_rows:
            self.tier.rows.give_back(self.held_rows)
        self.held_bytes = self.held_rows = 0

    def refusal(self, error: BaseException) -> Reply:
        return error_reply(error, self.route.protocol, self.rows.single)

    def stalled(self) -> Reply:
        seconds = self.limits.stall_seconds
        return self.refusal(StalledError(f"The body stalled for {seconds:g} s (ROWCAST_STALL_SECONDS). Send it again."))
