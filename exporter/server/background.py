"""Pending reasons, losses and drain blockers take too long for a scrape, and are made beside it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import anyio
import structlog
from anyio.to_thread import run_sync

from exporter.core.inventory.report import Report
from exporter.core.simulation.admission.kueue.queues import KUEUE_KINDS
from exporter.queries.answer import Dated
from exporter.queries.drains import drains
from exporter.queries.losses import losses
from exporter.queries.pending_totals import pending_totals
from exporter.queries.queues import has_queues
from exporter.server.live import LiveInventory
from exporter.server.pacing import Pacer, Pause
from exporter.server.simulations import Checkpoint
from exporter.sources.kube.tasks import task_group
from exporter.views.metrics.exposition import queue_series

T = TypeVar("T")

SHARE_OF_A_CORE = 0.25  # for each query
_SHARE_OF_DRAINS = 0.02  # over time: every cluster needs them, and none needs them at once
QUICK_CPU_SECONDS = 1.0  # up to this, a request gets an answer of its own
_POLL = 0.1
_LONGEST_BURST = 5  # seconds


class NotYetError(Exception):
    """The first result is still being worked out, and to start anew would take as long."""


class _StoppedError(Exception):
    pass


@dataclass(frozen=True)
class _Result(Generic[T]):
    value: T
    at: float
    input: object
    cpu_seconds: float


class BackgroundQuery(Generic[T]):
    """Any thread may call `last` and `answer`."""

    def __init__(
        self,
        name: str,
        live: LiveInventory,
        pause: Pause,
        *,
        work: Callable[[Report, Checkpoint], T],
        input_of: Callable[[Report], object],
        is_needed: Callable[[], bool],
        share: float = SHARE_OF_A_CORE,
    ) -> None:
        """`is_needed` tells, without a report, whether there can be anything to work out."""
        self._name = name
        self._live = live
        self._pause = pause
        self._work = work
        self._is_needed = is_needed
        self._share = share
        self._input_of = input_of
        self._result: _Result[T] | None = None
        self._seen: object = None  # the last revision that was worked on
        self._failed = False
        self._pacer: Pacer | None = None
        self._stopped = False

    def last(self) -> Dated[T] | None:
        """The last whole result. None before the first, and while the work fails."""
        result = self._result
        return Dated(result.value, result.at) if result else None

    def exported(self) -> Dated[T] | None:
        """As `last`, but it raises while the work fails, so that the scrape counts that."""
        if self._failed:
            raise RuntimeError(f"{self._name} could not be worked out: see the error before")
        return self.last()

    def answer(self, report: Report, checkpoint: Checkpoint) -> tuple[T, float | None]:
        """For this very report where that is quick. Else the last result, with its moment."""
        result, under_way = self._result, self._pacer
        if result and result.input == self._input_of(report):
            return result.value, None
        if max(each.cpu_seconds if each else 0 for each in (result, under_way)) < QUICK_CPU_SECONDS:
            return self._work(report, checkpoint), None
        if result is None:
            raise NotYetError
        return result.value, result.at

    async def run(self) -> None:
        thread = anyio.CapacityLimiter(1)  # its own, so that it neither waits nor makes others wait
        try:
            while True:
                rest = 0.0
                if self._live.revision == self._seen or self._is_idle():
                    self._still_true(self._live.current_as_of())
                else:
                    if self._result:
                        await self._wait_out_burst()
                    self._seen = self._live.revision
                    rest = await self._catch_up(thread)
                await anyio.sleep(max(_POLL, rest))
        finally:
            self._stopped = True

    async def _wait_out_burst(self) -> None:
        """Most new pods are bound within moments, and work on them would be wasted."""
        with anyio.move_on_after(_LONGEST_BURST):
            before: object = None
            while before != self._live.revision:
                before = self._live.revision
                await anyio.sleep(_POLL)

    def _is_idle(self) -> bool:
        """Then not even a report is made."""
        return self._result is not None and self._result.input is None and not self._is_needed()

    async def _catch_up(self, thread: anyio.CapacityLimiter) -> float:
        """Returns the seconds of rest that are still due."""
        if self._is_idle():  # the burst's pods are all bound
            return 0
        now, began, settings = self._live.current_as_of(), time.thread_time(), self._live.settings
        if (report := await self._live.report()) is None:
            return 0
        unchanged = self._result and self._result.input == self._input_of(report)
        rest = (time.thread_time() - began) * (1 / self._share - 1)
        if unchanged:
            self._still_true(now)
            return rest

        def compute() -> float:
            self._pacer = pacer = Pacer(SHARE_OF_A_CORE, self._pause)

            def checkpoint() -> None:
                if self._stopped or self._live.settings is not settings:
                    raise _StoppedError
                pacer.checkpoint()

            value = self._work(report, checkpoint)
            last_rest = pacer.end_turn()
            self._result = _Result(value, now, self._input_of(report), pacer.cpu_seconds)
            self._failed = False
            return last_rest + pacer.cpu_seconds * (1 / self._share - 1 / SHARE_OF_A_CORE)

        try:
            rest += await run_sync(compute, abandon_on_cancel=True, limiter=thread)
        except _StoppedError:
            self._seen = None  # the config has changed: start again
        except Exception:
            self._result, self._failed = None, True
            structlog.get_logger().exception("metric families left out", of=self._name)
        self._pacer = None
        return rest

    def _still_true(self, now: float) -> None:
        if self._result:
            self._result = replace(self._result, at=now)


class Background:
    """Each query has a thread, so a long pass over the losses does not hold up pending pods."""

    def __init__(self, live: LiveInventory) -> None:
        self.pause = Pause()
        self.pending = BackgroundQuery(
            "pending pods",
            live,
            self.pause,
            work=pending_totals,
            input_of=_input_of_pending,
            is_needed=lambda: live.has_pending_pods,
        )
        self.losses = BackgroundQuery(
            "losses",
            live,
            self.pause,
            work=lambda report, checkpoint: losses(
                report, report.settings.failure_domains, checkpoint
            ),
            input_of=_input_of_losses,
            is_needed=lambda: bool(live.settings.failure_domains),
        )
        self.drains = BackgroundQuery(
            "drain blockers",
            live,
            self.pause,
            work=drains,
            input_of=_cluster,
            is_needed=lambda: True,
            share=_SHARE_OF_DRAINS,
        )
        self.queues = BackgroundQuery(
            "queues",
            live,
            self.pause,
            work=queue_series,
            input_of=_input_of_queues,
            is_needed=lambda: live.has_any(KUEUE_KINDS),
        )

    async def run(self) -> None:
        async with task_group() as tasks:
            tasks.start_soon(self.pending.run)
            tasks.start_soon(self.losses.run)
            tasks.start_soon(self.queues.run)
            tasks.start_soon(self.drains.run)


# An input is what a result depends on, and None where there is nothing to work out. Inputs are
# quick to compare, as whatever has not changed is the same object in both.
def _input_of_pending(report: Report) -> object:
    return _cluster(report) if report.pending_pods else None


def _input_of_queues(report: Report) -> object:
    return _cluster(report) if has_queues(report) else None


def _input_of_losses(report: Report) -> object:
    return _cluster(report) if report.settings.failure_domains else None


def _cluster(report: Report) -> object:
    return (
        report.pending_pods,
        report.nodes,
        report.records,
        report.settings,
        report.version,
        report.listed,
        report.unread,
    )
