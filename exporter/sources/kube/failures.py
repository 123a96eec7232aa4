"""The ways in which a request or a watch ends."""

from enum import StrEnum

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


class ApiError(ClusterError):
    def __init__(self, reason: Reason, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after

    @property
    def withheld(self) -> bool:
        """The API server does not serve this kind, or not to us."""
        return self.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND)

    @property
    def transient(self) -> bool:
        """The same request may well succeed in a moment."""
        return self.reason in (
            Reason.DISCONNECTED,
            Reason.THROTTLED,
            Reason.SERVER_ERROR,
            Reason.MALFORMED,
        )


def one_line(text: str, limit: int = 300) -> str:
    """Another program's words, made fit for a terminal."""
    return printable(" ".join(text[:limit].split()))
