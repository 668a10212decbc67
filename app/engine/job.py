"""One request on its way through a worker: its body, its deadline, and its share of the budget."""

from collections.abc import Callable
from time import monotonic

import msgspec

from rowcast.app.engine.budget import Limits, SizeClass
from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import Output, Rows, body_too_large
from rowcast.app.settings import MIB
from rowcast.models.errors import InvalidInputError, OverloadedError, StalledError

_SMALL_BYTES = 16 * 1024
_OVERHEAD_BYTES = 4096  # What a job holds besides its body.
SLOWEST_BYTES_PER_SECOND = 64 * 1024

Deliver = Callable[["Job", Output], None]
Read = Callable[[bytes], Rows]
Unpack = Callable[[bytes, int], bytes]  # It takes a compressed body, and the most bytes that it may unpack to.


class Job(msgspec.Struct):
    """It lives from `Service.admit` until its output has been sent, when its owner calls `release`."""

    plan: Plan
    read: Read
    unpack: Unpack | None
    deliver: Deliver
    limits: Limits
    size_class: SizeClass
    started: float
    deadline: float  # For the next piece of the body.
    pieces: list[bytes]
    request_id: bytes  # It is empty if the request has none.
    size: int = 0
    rows: Rows = Rows(b"", 0)
    held_bytes: int = 0
    held_rows: int = 0
    paid_for: int = 0  # The size of body that `held_bytes` covers.

    def receive(self, piece: bytes) -> None:
        """Adds a piece of the body, or raises TooLargeError or OverloadedError."""
        self.pieces.append(piece)
        self.size += len(piece)
        if self.size == self.paid_for:
            return  # A small body is whole.
        if self.size > self.paid_for:
            self.pay_for(self.size)
        # The time allowed runs from when these bytes were due, so that a trickle cannot hold its room for ever.
        due = self.started + self.size / SLOWEST_BYTES_PER_SECOND
        self.deadline = min(monotonic(), due) + self.limits.stall_seconds

    def pay_as_it_comes(self) -> None:
        """Gives back the room for a body that has yet to come. It is taken again piece by piece."""
        self.held_bytes = self.size_class.bytes.take(_OVERHEAD_BYTES, self.held_bytes)
        self.paid_for = 0

    def discard(self) -> None:
        """Forgets a body that has been refused halfway."""
        self.pieces.clear()
        self.release()

    def pay_for(self, size: int) -> None:
        """Takes room for a body of this size, or raises TooLargeError or OverloadedError."""
        limits = self.limits
        if size > limits.max_body_bytes:
            raise body_too_large(limits.max_body_bytes)
        charge = size + _OVERHEAD_BYTES
        if self.unpack:
            # Its real size is unknown until it is unpacked.
            guess = min(10 * size + MIB // 4, limits.max_body_bytes)
            charge = max(charge, guess)
        is_large = size > _SMALL_BYTES or self.unpack or self.plan.is_solitary
        if is_large and self.size_class is limits.small:
            self.release()
            self.size_class = limits.large
        self.held_bytes = self.size_class.bytes.take(charge, self.held_bytes)
        self.paid_for = size

    def decode(self) -> Output | None:
        """Turns the whole body into `rows`, or gives the output that refuses it."""
        try:
            body = b"".join(self.pieces)
            self.pieces = []
            if self.unpack:
                body = self.unpack(body, self.limits.max_body_bytes)
                self.size = len(body)
                if len(body) > self.held_bytes:
                    self.held_bytes = self.size_class.bytes.take(len(body), self.held_bytes)
            rows = self.read(body)
            if rows.options or self.plan.explain:
                self.plan = self.plan.for_rows(rows)
            self.rows = rows
        except BaseException as error:  # A panic in a Rust library is no Exception, and its caller too needs a reply.
            return self.refusal(error)
        return None

    def hold_rows(self) -> Output | None:
        """Takes room for the rows, or gives the output that refuses them."""
        try:
            self.held_rows = self.size_class.rows.take(self.rows.count * self.plan.row_weight)
        except OverloadedError as error:
            return self.refusal(error)
        return None

    def release(self) -> None:
        """Gives back all the room that it holds. A second call does no harm."""
        self.size_class.bytes.give_back(self.held_bytes)
        self.held_bytes = 0
        if self.held_rows:
            self.size_class.rows.give_back(self.held_rows)
            self.held_rows = 0

    def refusal(self, error: BaseException) -> Output:
        if self.rows.places and isinstance(error, InvalidInputError):
            error = InvalidInputError(map(self.rows.places.placed, error.problems))
        return self.plan.write_error(error, self.rows.single)

    def stalled(self) -> Output:
        seconds = self.limits.stall_seconds
        return self.refusal(StalledError(f"The body stalled for {seconds:g} s (ROWCAST_STALL_SECONDS). Send it again."))
