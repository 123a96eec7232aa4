"""Bounds what clients can make us hold: open connections, and replies that they do not read."""

import resource
import socket
from asyncio import Transport
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

_MAX_CONNECTIONS = 512
_MAX_IDLE_SECONDS = 150  # Prometheus keeps its connection from one scrape to the next
_MAX_UNSENT_BYTES = 32 * 2**20
_MIN_UNSENT_BODIES = 3  # however large they are
_SEND_BUFFER = 256 * 2**10  # the kernel's buffers count against a container's memory too


@dataclass
class _Connection:
    socket: socket.socket
    active_at: float
    in_handler: bool = False


class Listener(socket.socket):
    """Makes room for a new connection by closing the idlest one.

    It sits below aiohttp, which never learns of a client that does not finish its TLS handshake.
    """

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._limit = min(_MAX_CONNECTIONS, files // 2) if files > 0 else _MAX_CONNECTIONS
        self._open: dict[int, _Connection] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        now = monotonic()
        for number, each in list(self._open.items()):
            expired = not each.in_handler and now - each.active_at > _MAX_IDLE_SECONDS
            if expired or each.socket.fileno() != number:
                self._close(number)
        if len(self._open) >= self._limit:
            idlest = min(self._open.values(), key=lambda each: (each.in_handler, each.active_at))
            self._close(idlest.socket.fileno())
            raise BlockingIOError  # the event loop frees its descriptor, and asks again
        accepted, address = super().accept()
        self._open[accepted.fileno()] = _Connection(accepted, now)
        return accepted, address

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        carrier = request.get_extra_info("socket")
        connection = self._open.get(carrier.fileno()) if carrier else None
        if connection is None:
            return await handler(request)
        connection.in_handler = True
        try:
            return await handler(request)
        finally:
            connection.in_handler, connection.active_at = False, monotonic()

    def _close(self, number: int) -> None:
        """The socket's owner sees it end, and closes it."""
        with suppress(OSError):
            self._open.pop(number).socket.shutdown(socket.SHUT_RDWR)


class UnsentReplies:
    """Past a budget, hangs up on the clients that have gone longest without reading."""

    def __init__(self) -> None:
        self._replies: dict[Transport, bytes] = {}  # the longest stalled first

    @contextmanager
    def holding(self, client: Transport, body: bytes) -> Iterator[None]:
        self._replies[client] = body
        while self._over_budget():
            stalled = next(iter(self._replies))
            del self._replies[stalled]
            stalled.abort()
        try:
            yield
        finally:
            self._replies.pop(client, None)

    def moved(self, client: Transport) -> None:
        if client in self._replies:
            self._replies[client] = self._replies.pop(client)

    def _over_budget(self) -> bool:
        sizes = {id(body): len(body) for body in self._replies.values()}  # scrapes share a body
        return len(sizes) > _MIN_UNSENT_BODIES and sum(sizes.values()) > _MAX_UNSENT_BYTES
