"""Keeps a worker thread to a share of one core, and out of the way of a scrape."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TURN = 0.005  # seconds of work between two rests
_LONGEST_PAUSE = 1  # so that scrapes without a gap slow the work down and do not end it


class Pause:
    """Threads take turns at the interpreter, so work beside a scrape would double its time."""

    def __init__(self) -> None:
        self.over = threading.Event()
        self.over.set()
        self._holders = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """For the event loop's thread only."""
        self._holders += 1
        self.over.clear()
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self.over.set()


class Pacer:
    """For one piece of work. Make it in the thread that does the work."""

    def __init__(self, share: float, pause: Pause) -> None:
        self.cpu_seconds = 0.0  # up to the last rest
        self._rest_per_second = 1 / share - 1
        self._pause = pause
        self._overdue = False
        self._begin_turn()

    def checkpoint(self) -> None:
        paused = not (self._pause.over.is_set() or self._overdue)
        if paused or time.monotonic() > self._turn_ends:
            time.sleep(self.end_turn())
            self._overdue = not self._pause.over.wait(_LONGEST_PAUSE)
            self._begin_turn()

    def end_turn(self) -> float:
        """The seconds of rest that this turn calls for."""
        used = time.thread_time() - self._cpu_at_start
        self.cpu_seconds += used
        return used * self._rest_per_second

    def _begin_turn(self) -> None:
        self._cpu_at_start, self._turn_ends = time.thread_time(), time.monotonic() + _TURN
