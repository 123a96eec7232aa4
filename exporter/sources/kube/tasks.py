"""Long work, task groups and name lookups that do not hold up the event loop or its exit."""

import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

import anyio
from anyio.abc import TaskGroup

_TURN = 0.005


async def run_steps(batch: Callable[[], bool]) -> None:
    """Runs long work to its end, and lets other tasks have their turn meanwhile."""
    turn_ends = monotonic() + _TURN
    while batch():
        if monotonic() > turn_ends:
            await anyio.lowlevel.checkpoint()
            turn_ends = monotonic() + _TURN


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """A task group that raises its first error as it is, so that callers can catch it."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class DaemonThreads(ThreadPoolExecutor):
    """For name lookups: asyncio's own threads would hold up the exit while DNS is down."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(function(*args, **kwargs))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return result
