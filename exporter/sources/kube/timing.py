"""Every period of the watch loop, in seconds, from the two that the user sets."""

from dataclasses import dataclass

OPTIONAL_GRACE = 5  # how long an optional kind may hold up an answer, after nodes and pods


@dataclass(frozen=True)
class Timing:
    watch_timeout: float = 120
    stale_after: float = 300

    @property
    def watch(self) -> int:
        """An idle kind proves itself only when its watch ends, so that must come in good time."""
        return max(1, int(min(self.watch_timeout, 0.4 * self.stale_after)))

    @property
    def catch_up(self) -> int:
        """How long a list from the cache may stand before its watch has caught up with etcd."""
        return min(self.watch, 15)

    @property
    def slack(self) -> float:
        """How long a watch may stay silent beyond its timeout."""
        return max(1, self.watch / 12)

    @property
    def max_lag(self) -> float:
        """Checked once a watch, so a lagging kind is listed again before `stale_after` is up."""
        return self.stale_after / 2

    @property
    def max_backoff(self) -> float:
        return min(self.watch, 30)

    @property
    def request_timeout(self) -> float:
        return min(max(self.watch, 10), 60)
