"""The limits on work that a request starts: its body, its time, and how many run at once."""

import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio
import structlog
from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from anyio.to_thread import run_sync

from exporter.core.model.errors import ClusterError, InputError
from exporter.server.connections import BodiesInTransit

T = TypeVar("T")
Checkpoint = Callable[[], None]

MAX_BODY_BYTES = 2 << 20


class Simulations:
    def __init__(self, at_once: int, seconds: float) -> None:
        self._at_once = at_once
        self._seconds = seconds
        self._running = 0
        self._arriving = BodiesInTransit(8 * MAX_BODY_BYTES)

    async def run(
        self,
        request: web.Request,
        work: Callable[[bytes, Checkpoint], T],
        on_busy: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> T:
        """Calls `work(body, checkpoint)` in a worker thread. Past a limit, raises an HTTP error.

        Before a 429, `on_busy` is given the body, which still counts as arriving.
        """
        refuse_other_sites(request)
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise _too_large()
        deadline = time.monotonic() + self._seconds

        def checkpoint() -> None:
            if time.monotonic() > deadline or request.transport is None:  # or the client has left
                raise TimeoutError

        try:
            with anyio.fail_after(self._seconds):
                body = await _body(request, self._arriving)
            if self._running < self._at_once:
                with self._slot():  # only now, or a client that sends nothing would hold it
                    return await run_sync(_without_leaks, work, body, checkpoint)
        except TimeoutError:
            text = f"not done within {self._seconds:g} s (--simulation-timeout)"
            raise web.HTTPGatewayTimeout(text=text) from None
        if on_busy and request.transport:
            with self._arriving.holding(request.transport, body):
                await on_busy(body)
        text = f"too many simulations at once: the limit is {self._at_once} (--max-simulations)"
        raise web.HTTPTooManyRequests(text=text, headers={hdrs.RETRY_AFTER: "1"})

    @contextmanager
    def _slot(self) -> Iterator[None]:
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1


def refuse_other_sites(request: web.Request) -> None:
    """A browser says where a request comes from, and no page can change what it says."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get(hdrs.ORIGIN)
    if site is not None:
        foreign = site not in ("same-origin", "none")
    else:  # it is not sent over plain HTTP
        foreign = origin is not None and origin.partition("://")[2] != request.host
    if foreign:
        raise web.HTTPForbidden(text="another site's page may not ask this")


async def _body(request: web.Request, arriving: BodiesInTransit) -> bytes:
    """Not `request.read()`, which keeps the body for as long as the connection is idle."""
    body, client = bytearray(), request.transport
    try:
        if client is None:
            raise ConnectionResetError
        with arriving.holding(client, body):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise _too_large()
                arriving.progressed(client)
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="the body is cut short or wrongly encoded") from None
    if body.startswith(b"\x1f\x8b"):  # the file readers would unpack it, past the limit
        raise web.HTTPBadRequest(text="send a packed body with Content-Encoding: gzip")
    return bytes(body)


def _too_large() -> web.HTTPException:
    text = f"the body is over the limit of {MAX_BODY_BYTES >> 20} MiB"
    return web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, 0, text=text)


def _without_leaks(
    work: Callable[[bytes, Checkpoint], T], body: bytes, checkpoint: Checkpoint
) -> T:
    try:
        return work(body, checkpoint)
    except (InputError, ClusterError, TimeoutError, web.HTTPException):
        raise
    except Exception as error:  # its message may quote the body, so only its place is logged
        place = "".join(traceback.format_tb(error.__traceback__))
        structlog.get_logger().error("simulation failed", error=type(error).__name__, at=place)
        raise web.HTTPInternalServerError(text="the simulation failed: see the log") from None
