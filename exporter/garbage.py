"""Spares work that keeps most of what it makes the garbage collector's passes over all of it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_OBJECTS_PER_COLLECTION = 300_000  # some 50 MB, which bounds the garbage that waits

_lock = Lock()
_thresholds: list[tuple[int, ...]] = []  # what each one under way found: the first, the usual


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """It holds for every thread, until the last one has left."""
    with _lock:
        _thresholds.append(gc.get_threshold())
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_thresholds.pop())
