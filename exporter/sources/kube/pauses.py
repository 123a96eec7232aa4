"""Notices when the whole process stood still: stopped, swapped out, or its machine asleep."""

import time

import anyio

from exporter.sources.kube.position import LONGEST_GAP


class Pauses:
    def __init__(self) -> None:
        self._count = 0
        self._awake_at = time.time()  # the monotonic clock stops while a machine sleeps

    def count(self) -> int:
        now = time.time()
        self._count += now - self._awake_at > LONGEST_GAP
        self._awake_at = now
        return self._count

    async def run(self) -> None:
        while True:
            self.count()
            await anyio.sleep(LONGEST_GAP / 6)
