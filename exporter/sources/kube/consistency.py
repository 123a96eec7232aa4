"""Whether a watch can still be trusted.

A watch cannot tell by itself. It is just as quiet on an idle cluster as on a replica that is stuck,
or on an etcd that was restored from a backup. So its resourceVersion is compared with etcd's.
"""

import time

import anyio

from exporter.sources.kube.failures import Reason

# Restoring etcd and restarting the API servers takes longer than this many seconds.
MAX_GAP = 3.0


def is_before(version: str, other: str) -> bool:
    """False also where a server's versions are not numbers, and so have no known order."""
    return version.isdecimal() and other.isdecimal() and int(version) < int(other)


class LastSync:
    """The last resourceVersion that a list or an event gave us."""

    def __init__(self, version: str, now: float, max_lag: float, min_version: str = "") -> None:
        self.version = version
        self.current_at = now  # when etcd last held nothing that we have not seen by now
        self._min_version = min_version  # where etcd was when a watch cache gave the list
        self._max_lag = max_lag
        self._target = version, now  # a version to reach, and when etcd was at it

    @property
    def catching_up(self) -> bool:
        return is_before(self.version, self._min_version)

    def relist_reason(self, etcd_version: str, now: float) -> Reason | None:
        if is_before(etcd_version, self.version):
            return Reason.REWOUND
        target, set_at = self._target
        if not is_before(self.version, target):
            self.current_at = set_at if is_before(self.version, etcd_version) else now
            self._target = etcd_version, now
        return Reason.BEHIND if now - self.current_at > self._max_lag else None


class SuspendDetector:
    """Notices when the whole process stood still: stopped, swapped out, or its machine asleep."""

    def __init__(self) -> None:
        self._count = 0
        self._awake_at = time.time()  # the monotonic clock stops while a machine sleeps

    def count(self) -> int:
        now = time.time()
        self._count += now - self._awake_at > MAX_GAP
        self._awake_at = now
        return self._count

    async def run(self) -> None:
        while True:
            self.count()
            await anyio.sleep(MAX_GAP / 6)
