"""Bounds what clients can make us hold: open connections, and bodies that stall half way."""

import resource
import socket
from asyncio import Transport
from collections.abc import Iterator, Sized
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

_MAX_CONNECTIONS = 512
_MAX_IDLE_SECONDS = 150  # Prometheus keeps its connection from one scrape to the next
_MIN_HELD_BODIES = 3  # however large they are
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


class BodiesInTransit:
    """Past a budget, hangs up on the clients that have gone longest without reading or sending."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bodies: dict[Transport, Sized] = {}  # the longest stalled first

    @contextmanager
    def holding(self, client: Transport, body: Sized) -> Iterator[None]:
        self._bodies[client] = body
        self.progressed(client)
        try:
            yield
        finally:
            self._bodies.pop(client, None)

    def progressed(self, client: Transport) -> None:
        if client in self._bodies:
            self._bodies[client] = self._bodies.pop(client)
        while self._over_budget():
            stalled = next(iter(self._bodies))
            del self._bodies[stalled]
            stalled.abort()

    def _over_budget(self) -> bool:
        sizes = {id(body): len(body) for body in self._bodies.values()}  # scrapes share a body
        return len(sizes) > _MIN_HELD_BODIES and sum(sizes.values()) > self._max_bytes
