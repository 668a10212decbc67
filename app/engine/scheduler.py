"""Decides where a job whose body has arrived is decoded and predicted, and delivers its output.

Small bodies are decoded at once, and predicted in batches. Middling ones take turns on the event loop, a few at a time.
Large, compressed and solitary ones go to a thread, as does any batch that is too heavy for the loop.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from time import monotonic
from weakref import WeakKeyDictionary

from rowcast.app.engine.batcher import Batcher
from rowcast.app.engine.budget import SizeClass
from rowcast.app.engine.job import Job
from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import OK, Output
from rowcast.app.settings import MIB
from rowcast.models.model import Model

_MIDDLING_BYTES = MIB  # Up to here, sharing the GIL with a thread would cost more than the work.
_TURN_BYTES = MIB // 4  # A turn takes middling bodies until it has this much.

_row_count = attrgetter("rows.count")


class Scheduler:
    def __init__(self, small: SizeClass, has_siblings: bool) -> None:
        self._small = small
        self._has_siblings = has_siblings
        self._batcher = Batcher(self._run)
        self._middling: deque[Job] = deque()
        self._is_turn_due = False
        self._own_threads: WeakKeyDictionary[Model, ThreadPoolExecutor] = WeakKeyDictionary()

    def submit(self, job: Job) -> None:
        """Has the job answered or refused. Its output may be delivered before this returns."""
        if job.size_class is self._small:
            if refusal := job.decode():
                self.refuse(job, refusal)
            else:
                self._batcher.add(job.plan, job)
        elif job.size > _MIDDLING_BYTES or job.unpack or job.plan.is_solitary:
            self._in_thread([job], lambda: _decode_and_answer(job))
        else:
            self._middling.append(job)
            self._ask_for_turn()

    def refuse(self, job: Job, refusal: Output) -> None:
        self._deliver([job], [refusal])

    def _ask_for_turn(self) -> None:
        if self._middling and not self._is_turn_due:
            self._is_turn_due = True
            asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """Only a few middling bodies are answered in each turn of the loop, so that small ones pass between them."""
        self._is_turn_due = False
        batch: list[Job] = []
        size = 0
        while self._middling and size < _TURN_BYTES:
            job = self._middling.popleft()
            size += job.size
            if refusal := job.decode():
                self.refuse(job, refusal)
            elif not batch or _may_join(job, batch):
                batch.append(job)
            else:
                self._run(job.plan, [job])
                break
        self._ask_for_turn()
        if batch:
            self._run(batch[0].plan, batch)

    def _run(self, plan: Plan, batch: list[Job]) -> None:
        is_light = sum(map(_row_count, batch)) <= plan.loop_rows
        # A light batch of small jobs is over too soon to need a share of the budget of rows.
        if not is_light or batch[0].size_class is not self._small:
            batch = self._with_room(batch)
            if not batch:
                return
        if is_light:
            self._deliver(batch, _answer(batch))
        else:
            self._in_thread(batch, lambda: _answer(batch))

    def _with_room(self, batch: list[Job]) -> list[Job]:
        """The jobs whose rows fit in the budget. The others are refused."""
        admitted = []
        for job in batch:
            if refusal := job.hold_rows():
                self.refuse(job, refusal)
            else:
                admitted.append(job)
        return admitted

    def _in_thread(self, batch: list[Job], work: Callable[[], list[Output]]) -> None:
        loop = asyncio.get_running_loop()

        def work_and_hand_back() -> None:
            outputs = work()
            loop.call_soon_threadsafe(self._deliver, batch, outputs)

        self._thread_for(batch[0]).submit(work_and_hand_back)

    def _thread_for(self, job: Job) -> ThreadPoolExecutor:
        """An imported model may take any time, so nobody else waits in its thread. That ends with the model."""
        model = job.plan.model
        if not model.manifest.is_imported:
            return job.size_class.thread
        if model not in self._own_threads:
            self._own_threads[model] = ThreadPoolExecutor(1, f"rowcast-{model.name}")
        return self._own_threads[model]

    def _deliver(self, batch: list[Job], outputs: list[Output]) -> None:
        # A caller who has its answer must find it in the metrics. A lone worker cannot be asked for those until
        # this returns, so it may answer first; but a sibling could be asked at once.
        if self._has_siblings:
            _measure(batch, outputs)
        for job, output in zip(batch, outputs, strict=True):
            job.deliver(job, output)
        if not self._has_siblings:
            _measure(batch, outputs)


def _may_join(job: Job, batch: list[Job]) -> bool:
    """A batch saves little, so it must not send to a thread what would have stayed on the loop."""
    return job.plan is batch[0].plan and job.rows.count + sum(map(_row_count, batch)) <= job.plan.loop_rows


def _decode_and_answer(job: Job) -> list[Output]:
    if refusal := job.decode() or job.hold_rows():
        return [refusal]
    return _answer([job])


def _answer(batch: list[Job]) -> list[Output]:
    """Values are checked once per batch. A batch that fails is halved until the job at fault stands alone."""
    try:
        return batch[0].plan.answer([job.rows for job in batch], batch)
    except BaseException as error:  # A panic in a Rust library is no Exception.
        if len(batch) == 1:
            return [batch[0].refusal(error)]
    middle = len(batch) // 2
    return _answer(batch[:middle]) + _answer(batch[middle:])


def _measure(batch: list[Job], outputs: list[Output]) -> None:
    now = monotonic()
    meters = batch[0].plan.meters
    meters.answered([output.status for output in outputs])
    answered_rows = [job.rows.count for job, output in zip(batch, outputs, strict=True) if output.status == OK]
    meters.batch([now - job.started for job in batch], sum(answered_rows))
