"""The engine's front: what a transport calls to have requests answered."""

import asyncio
from collections.abc import Callable, Hashable
from time import monotonic
from typing import TYPE_CHECKING

from rowcast.app.engine.budget import Limits
from rowcast.app.engine.job import Deliver, Job, Read, Unpack
from rowcast.app.engine.metrics import Meters
from rowcast.app.engine.plan import Plan
from rowcast.app.engine.registry import Registry
from rowcast.app.engine.scheduler import Scheduler
from rowcast.app.engine.tally import Tally
from rowcast.app.settings import Settings
from rowcast.models.model import Model

if TYPE_CHECKING:
    from rowcast.app.engine.recorder import Recorder

_MAX_PLANS = 1024
_LONGEST_KEY = 2048


class Service:
    """Answers a store's models. Making one loads every live version, and raises RowcastError if it cannot.

    For each request, on the event loop, a transport:

    1. looks its plan up in `plans`, or has `plan` make it;
    2. has `admit` open a job, before any of the body has been read;
    3. gives each piece of the body to `job.receive`, and then the job to `scheduler.submit`;
    4. gets exactly one call of its `deliver`, with the answer or the refusal;
    5. calls `job.release` once that has been sent, or the caller has gone.
    """

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self.tally = tally
        self.limits = Limits(settings)
        self.scheduler = Scheduler(self.limits.small, has_siblings=settings.workers > 1)
        self.plans: dict[Hashable, Plan] = {}
        self.registry = Registry(settings, tally, on_change=self.plans.clear)
        self._unplanned = Meters(tally)
        self._recorder: Recorder | None = None
        if settings.record:
            from rowcast.app.engine import recorder  # It imports polars, which a server of JSON alone does without.

            self._recorder = recorder.Recorder(settings.record, settings.record_days, tally)

    def start(self) -> None:
        if self._recorder:
            self._recorder.start()

    def close(self) -> None:
        self.limits.close()
        if self._recorder:
            self._recorder.close()

    async def plan(self, key: Hashable, name: str, version: int | None, build: Callable[[Model], Plan]) -> Plan:
        """Builds the plan for a version, by default the live one, and keeps it under `key` until the store changes."""
        model = await self.registry.get(name, version)
        plan = await asyncio.to_thread(build, model)  # It leaves the event loop because a first table imports polars.
        if self._recorder:
            plan.record = self._recorder.add
        if len(self.plans) >= _MAX_PLANS:
            self.plans.clear()
        # The store may have changed while the plan was being built.
        is_current = self.registry.holds(model, pinned=version is not None)
        if is_current and len(repr(key)) < _LONGEST_KEY:
            return self.plans.setdefault(key, plan)
        return plan

    def admit(
        self, plan: Plan, size: int, read: Read, unpack: Unpack | None, deliver: Deliver, request_id: bytes
    ) -> Job:
        """Opens a job for a body of the declared size, or raises TooLargeError or OverloadedError.

        `unpack` is for a compressed body, and `read` turns the plain body into rows.
        """
        limits = self.limits
        now = monotonic()
        job = Job(plan, read, unpack, deliver, limits, limits.small, now, now + limits.stall_seconds, [], request_id)
        job.pay_for(size)
        if job.size_class is limits.large:
            # There is room for it now. But holding that would let a few slow uploads take the whole budget.
            job.pay_as_it_comes()
        return job

    def count_turned_away(self, plan: Plan | None, status: int) -> None:
        """Counts a request that was refused before it could be submitted."""
        meters = plan.meters if plan else self._unplanned
        meters.answered([status])
