"""Helpers for sharing one event loop."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import monotonic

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
