"""Where a watch stands, and whether that can still be trusted.

A watch cannot tell by itself. It is just as quiet on an idle cluster as on a replica that is stuck,
or on a store that was restored from a backup. So its revision is held against the store's.
"""

from exporter.sources.kube.failures import Reason

# Restoring etcd and restarting the API servers takes longer than this many seconds.
LONGEST_GAP = 3.0


def is_before(version: str, other: str) -> bool:
    """False also where a server's versions are not numbers, and so have no known order."""
    return version.isdecimal() and other.isdecimal() and int(version) < int(other)


class Position:
    """`owed` is where the store was when a cache gave the list, which may have been out of date."""

    def __init__(self, version: str, now: float, longest_lag: float, owed: str = "") -> None:
        self.version = version
        self._owed = owed
        self._longest_lag = longest_lag
        self.current_at = now  # when the store last held nothing that we have not seen by now
        self._goal = version, now  # a revision to reach, and when the store was at it

    @property
    def unproven(self) -> bool:
        return is_before(self.version, self._owed)

    def doubt(self, stored: str, now: float) -> Reason | None:
        """Why the watch must not go on from here, now that the store is at revision `stored`."""
        if is_before(stored, self.version):
            return Reason.REWOUND
        goal, set_at = self._goal
        if not is_before(self.version, goal):
            self.current_at = set_at if is_before(self.version, stored) else now
            self._goal = stored, now
        return Reason.BEHIND if now - self.current_at > self._longest_lag else None
