"""Progress on stderr, once a sync has gone on for long enough to wonder about."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from exporter.core.model.records import Kind

_ON_TERMINAL_EVERY = 0.5
_IN_LOG_EVERY = 5.0
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress() -> Iterator[Callable[[Kind, int], None]]:
    """Gives a function to call with the number of objects of a kind read so far."""
    terminal = sys.stderr.isatty()
    counts: dict[str, int] = {}
    started = shown = time.monotonic()

    def counted(kind: Kind, objects: int) -> None:
        nonlocal shown
        if objects:
            counts[kind.value] = objects
        if time.monotonic() - shown < (_ON_TERMINAL_EVERY if terminal else _IN_LOG_EVERY):
            return
        shown = time.monotonic()
        if terminal:
            read = ", ".join(f"{number:,} {name}" for name, number in counts.items())
            print(f"{_CLEAR_LINE}Reading: {read}"[:80], end="", file=sys.stderr, flush=True)
        else:
            structlog.get_logger().info("reading", **counts)

    try:
        yield counted
    finally:
        if terminal and shown != started:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
