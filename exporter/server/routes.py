"""The HTTP routes, and the socket that they are served on."""

import gzip
import logging
import os
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from aiohttp import hdrs, web
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import HttpProcessingError
from anyio.to_thread import run_sync

from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.health import Health
from exporter.sources.kube.tasks import run_steps
from exporter.views.metrics.exposition import CONTENT_TYPE, Exposition

if TYPE_CHECKING:
    from exporter.server.webconfig import WebConfig

_ADDRESS = re.compile(r"(?P<host>\[[^\]]+\]|[^:\[\]]*):(?P<port>[0-9]{1,5})")
_GZIP_ACCEPTED = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", re.IGNORECASE)
_PAGE_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LONGEST_REPLY = 60  # seconds


class Routes:
    """Each takes `lock` just long enough to get a report, and draws it in a worker thread."""

    def __init__(
        self, inventory: Inventory, lock: anyio.Lock, health: Callable[[], Health]
    ) -> None:
        self._inventory = inventory
        self._lock = lock
        self._health = health
        self._exposition = Exposition()
        self._one_scrape = anyio.Lock(fast_acquire=True)

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._overview),
            web.get(r"/nodes/{name:[\s\S]+}", self._node),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._healthz),
            web.get("/readyz", self._readyz),
        ]

    async def _healthz(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readyz(self, _: web.Request) -> web.Response:
        if not self._health().ready:
            raise web.HTTPServiceUnavailable(text="not synced yet\n")
        return web.Response(text="ok\n")

    async def _report(self) -> Report | None:
        if not self._health().ready:
            return None
        async with self._lock:
            await run_steps(self._inventory.refresh_batch)
            return self._inventory.report()

    async def _metrics(self, request: web.Request) -> web.Response:
        async with self._one_scrape:
            body = await run_sync(self._exposition.render, await self._report(), self._health())
        return await _reply(request, body, {"Content-Type": CONTENT_TYPE})

    async def _overview(self, request: web.Request) -> web.Response:
        from exporter.views.page import pages  # a daemon that is only scraped needs no templates

        html = await run_sync(pages.overview_page, await self._report(), self._health())
        return await _reply(request, html.encode(errors="replace"), _PAGE_HEADERS)

    async def _node(self, request: web.Request) -> web.Response:
        from exporter.views.page import pages

        report, name = await self._report(), request.match_info["name"]
        if report is None:
            raise web.HTTPServiceUnavailable(text="not synced yet\n")
        if name not in report.nodes:
            raise web.HTTPNotFound(text="no such node\n")
        html = await run_sync(pages.node_page, report, name, self._health())
        return await _reply(request, html.encode(errors="replace"), _PAGE_HEADERS)


class _Reply(web.Response):
    """Hangs up on a client that stops reading, which would keep the body in memory for good."""

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        self._transport = request.transport
        return await super().prepare(request)

    async def write_eof(self, data: bytes = b"") -> None:
        with anyio.move_on_after(_LONGEST_REPLY) as limit:
            await super().write_eof(data)
        if limit.cancelled_caught and self._transport:
            self._transport.abort()


async def _reply(request: web.Request, body: bytes, headers: dict[str, str]) -> web.Response:
    headers = headers | {"Vary": "Accept-Encoding"}
    if _GZIP_ACCEPTED.search(request.headers.get(hdrs.ACCEPT_ENCODING, "")):
        body = await run_sync(gzip.compress, body, 1)
        headers["Content-Encoding"] = "gzip"
    return _Reply(body=body, headers=headers)


def listen(address: str) -> socket.socket:
    """Binds host:port, [v6]:port, or :port for every interface."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise InputError(f"--listen: {excerpt(address)} is not host:port, :port or [::1]:port")
    host, port = match["host"].strip("[]"), int(match["port"])
    try:
        if host in ("", "::") and socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        found = socket.getaddrinfo(host or None, port, family, flags=socket.AI_PASSIVE)
        return socket.create_server(found[0][4], family=family)
    except (socket.gaierror, UnicodeError):
        raise InputError(f"--listen: no such host {excerpt(host)}") from None
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on {address}: {cause}; choose another --listen") from None


@asynccontextmanager
async def serving(
    routes: Routes, listener: socket.socket, web_config: "WebConfig | None"
) -> AsyncIterator[None]:
    app = web.Application(middlewares=[web_config.middleware] if web_config else [])
    app.add_routes(routes.table())
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        ssl_context = web_config.ssl_context if web_config else None
        await web.SockSite(runner, listener, ssl_context=ssl_context).start()
        yield
    finally:
        with anyio.move_on_after(1, shield=True):
            await runner.cleanup()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a garbled request with a traceback and its bytes, a password perhaps."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
