"""Callers that, unlike wrk, check each answer and account for each request."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from threading import Event, Lock

from benchmarks.calls import Call, connect
from benchmarks.errors import WrongAnswerError

LOST = "lost"
REFUSED = "connection refused"
WRONG = "wrong answer"


@dataclass
class Tally:
    outcomes: Counter[int | str] = field(default_factory=Counter)  # Statuses, and the three above.
    slowest: float = 0

    def only(self, expected: int, *tolerated: int | str) -> bool:
        return expected in self.outcomes and self.outcomes.keys() <= {expected, *tolerated}

    def __str__(self) -> str:
        return ", ".join(f"{count:,} x {outcome}" for outcome, count in self.outcomes.most_common())


@contextmanager
def crowd(port: int, calls: Sequence[Call], callers: int, *, pause: float = 0) -> Iterator[Tally]:
    """Each caller cycles through `calls` on its own connection, until the block ends or the port is closed."""
    tally = Tally()
    lock = Lock()
    stop = Event()

    def caller(number: int) -> None:
        with connect(port) as connection:
            for call in itertools.islice(itertools.cycle(calls), number, None):
                began = time.perf_counter()
                outcome: int | str
                try:
                    answer = call.send(connection)
                    if (outcome := answer.status) == 200:
                        call.judge(answer)
                except WrongAnswerError:
                    outcome = WRONG
                except (OSError, HTTPException) as error:
                    outcome = REFUSED if isinstance(error, ConnectionRefusedError) else LOST
                    connection.close()
                with lock:
                    tally.outcomes[outcome] += 1
                    tally.slowest = max(tally.slowest, time.perf_counter() - began)
                if outcome == REFUSED or stop.wait(pause):
                    return

    with ThreadPoolExecutor(callers) as pool:
        running = pool.map(caller, range(callers))
        try:
            yield tally
        finally:
            stop.set()
        list(running)
