"""Decides where a request whose body has arrived is decoded and predicted, and delivers its reply.

Small bodies are decoded at once, and predicted in batches. Middling ones take turns on the event loop.
Large and compressed ones go to a thread, as does any batch that is too heavy for the loop.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from time import monotonic

from rowcast.app.engine.batcher import Batcher
from rowcast.app.engine.budget import Tier
from rowcast.app.engine.job import Exchange
from rowcast.app.engine.plan import Route
from rowcast.app.http.replies import Reply
from rowcast.app.settings import MIB

_MIDDLING_BYTES = MIB  # Up to here, sharing the GIL with a thread would cost more than the work.

_row_count = attrgetter("rows.count")


class Scheduler:
    def __init__(self, small: Tier, has_siblings: bool) -> None:
        self._small, self._has_siblings = small, has_siblings
        self._batcher = Batcher(self._run)
        self._middling: deque[Exchange] = deque()

    def submit(self, exchange: Exchange) -> None:
        if exchange.tier is self._small:
            if refusal := exchange.read():
                self.refuse(exchange, refusal)
            else:
                self._batcher.add(exchange.route, exchange)
        elif exchange.size > _MIDDLING_BYTES or b"content-encoding" in exchange.headers:
            self._in_thread([exchange], lambda: _read_and_answer(exchange))
        else:
            self._middling.append(exchange)
            if len(self._middling) == 1:
                asyncio.get_running_loop().call_soon(self._take_turn)

    def refuse(self, exchange: Exchange, refusal: Reply) -> None:
        self._deliver([exchange], [refusal])

    def _take_turn(self) -> None:
        """One middling body per turn of the loop, so that small ones pass between them."""
        exchange = self._middling.popleft()
        if self._middling:
            asyncio.get_running_loop().call_soon(self._take_turn)
        if refusal := exchange.read():
            self.refuse(exchange, refusal)
        else:
            self._run(exchange.route, [exchange])

    def _run(self, route: Route, batch: list[Exchange]) -> None:
        light = sum(map(_row_count, batch)) <= route.loop_rows
        if not light or batch[0].tier is not self._small:  # Others are over too soon to need a share of the rows.
            batch = list(filter(self._has_room, batch))
        if batch and light:
            self._deliver(batch, _answer(batch))
        elif batch:
            self._in_thread(batch, lambda: _answer(batch))

    def _has_room(self, exchange: Exchange) -> bool:
        if refusal := exchange.hold_rows():
            self.refuse(exchange, refusal)
        return not refusal

    def _in_thread(self, batch: list[Exchange], work: Callable[[], list[Reply]]) -> None:
        loop = asyncio.get_running_loop()
        batch[0].tier.thread.submit(lambda: loop.call_soon_threadsafe(self._deliver, batch, work()))

    def _deliver(self, batch: list[Exchange], replies: list[Reply]) -> None:
        # A caller who has its answer must find it in the metrics, and another worker could be asked at once.
        if self._has_siblings:
            _measure(batch, replies)
        for exchange, reply in zip(batch, replies, strict=True):
            exchange.deliver(reply)
        if not self._has_siblings:
            _measure(batch, replies)


def _read_and_answer(exchange: Exchange) -> list[Reply]:
    refusal = exchange.read() or exchange.hold_rows()
    return [refusal] if refusal else _answer([exchange])


def _answer(batch: list[Exchange]) -> list[Reply]:
    """Values are checked once per batch. A batch that fails is halved until the cause stands alone."""
    try:
        return batch[0].route.answer([exchange.rows for exchange in batch])
    except BaseException as error:  # Panics too, as in `Exchange.read`.
        if len(batch) == 1:
            return [batch[0].refusal(error)]
    middle = len(batch) // 2
    return _answer(batch[:middle]) + _answer(batch[middle:])


def _measure(batch: list[Exchange], replies: list[Reply]) -> None:
    now, meters = monotonic(), batch[0].route.meters
    meters.answered([reply.status for reply in replies])
    rows = [exchange.rows.count for exchange, reply in zip(batch, replies, strict=True) if reply.status == 200]
    meters.batch([now - exchange.started for exchange in batch], sum(rows))
