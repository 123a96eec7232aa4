"""The ways in which a request or a watch ends, and the backoff before the next one."""

from collections.abc import Callable, Container
from enum import StrEnum

import tenacity

from exporter.core.model.errors import ClusterError
from exporter.core.model.printable import printable


class Reason(StrEnum):
    """The `reason` label of `watch_restarts_total`."""

    TIMEOUT = "timeout"  # the routine end of a watch
    CLOSED = "closed"
    DISCONNECTED = "disconnected"
    SILENT = "silent"
    UNREACHABLE = "unreachable"
    TLS = "tls"
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    THROTTLED = "throttled"
    SERVER_ERROR = "server_error"
    MALFORMED = "malformed"
    EXPIRED = "expired"
    REWOUND = "rewound"
    BEHIND = "behind"
    INTERRUPTED = "interrupted"


# The same request may well succeed in a moment.
TRANSIENT = {Reason.DISCONNECTED, Reason.THROTTLED, Reason.SERVER_ERROR, Reason.MALFORMED}
# The API server does not serve this kind, or not to us.
DENIED = {Reason.FORBIDDEN, Reason.NOT_FOUND}


class ApiError(ClusterError):
    def __init__(self, reason: Reason, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after


def retrying(
    reasons: Container[Reason],
    max_backoff: float,
    attempts: int | None = None,
    on_error: Callable[[ApiError], object] = lambda _: None,
) -> tenacity.AsyncRetrying:
    """Waits 0.2 s, then twice as long each time. Jitter keeps replicas from retrying in step."""
    half = 0.1, max_backoff / 2
    backoff = tenacity.wait_exponential(*half) + tenacity.wait_random_exponential(*half)

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, ApiError)
        on_error(error)
        return error.retry_after + backoff(state)

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(lambda e: getattr(e, "reason", None) in reasons),
        stop=tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never,
        wait=wait,
        reraise=True,
    )


def one_line(text: str, limit: int = 300) -> str:
    """Another program's words, made fit for a terminal."""
    return printable(" ".join(text[:limit].split()))
