"""Standard error, which may be closed, on a full disk, or a pipe that nobody reads.

A line that cannot be written is dropped and counted. It never ends or holds up `serve`.
"""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Full, Queue

_MAX_QUEUED_LINES = 5000
_DRAIN_SECONDS = 0.5


class _Stderr:
    def __init__(self) -> None:
        self._queue: Queue[str | None] | None = None
        self._failed = self._overflowed = 0

    @property
    def dropped_lines(self) -> int:
        return self._failed + self._overflowed

    def write(self, line: str) -> None:
        if self._queue is None:
            return self._write_now(line)
        try:
            self._queue.put_nowait(line)
        except Full:
            self._overflowed += 1

    def flush(self) -> None:
        """structlog calls it. Nothing is held back."""

    @contextmanager
    def without_blocking(self) -> Iterator[None]:
        """Meanwhile a thread does the writing."""
        queue = self._queue = Queue(_MAX_QUEUED_LINES)

        def drain() -> None:
            while (line := queue.get()) is not None:
                self._write_now(line)

        writer = threading.Thread(target=drain, name="stderr", daemon=True)
        writer.start()
        try:
            yield
        finally:
            with suppress(Full):
                queue.put(None, timeout=_DRAIN_SECONDS)
            writer.join(_DRAIN_SECONDS)
            if not writer.is_alive():
                self._queue = None

    def _write_now(self, line: str) -> None:
        try:
            sys.stderr.write(line)
        except OSError:
            self._failed += 1


stderr = _Stderr()


def unbuffer_stderr() -> None:
    """Python's buffer would try a failed line again, even at exit, and change the exit code."""
    if sys.stderr is not sys.__stderr__:
        return
    if sys.stderr is None:  # the next socket would get descriptor 2, and our logs with it
        os.dup2(os.open(os.devnull, os.O_RDONLY), 2)
    raw = io.FileIO(2, "w", closefd=False)
    sys.stderr = io.TextIOWrapper(raw, errors="backslashreplace", write_through=True)
