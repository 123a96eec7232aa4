"""The HTTP routes, and the socket that they are served on."""

import logging
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from aiohttp import web
from aiohttp.http import HttpProcessingError
from anyio.to_thread import run_sync

from exporter.core.model.errors import InputError, excerpt
from exporter.queries.question import API_ROOT
from exporter.server.access import loopback_only
from exporter.server.api.routes import Api, json_errors
from exporter.server.background import Background
from exporter.server.connections import Listener
from exporter.server.live import LiveInventory
from exporter.server.page import PageRoutes
from exporter.server.replies import Parts, reply
from exporter.server.simulations import Simulations
from exporter.views.metrics.exposition import CONTENT_TYPE, Exposition

if TYPE_CHECKING:
    from exporter.server.webconfig import WebConfig

_ADDRESS = re.compile(r"(?P<host>\[[^\]]+\]|[^:\[\]]*):(?P<port>[0-9]{1,5})")


class Routes:
    """Each draws a report in a worker thread, and holds no lock on the inventory meanwhile."""

    def __init__(self, live: LiveInventory, simulations: Simulations | None) -> None:
        self._report = live.report
        self._health = live.health
        self.background = Background(live)
        self._api = Api(live, self.background, simulations) if simulations else None
        self._exposition = Exposition()
        self._one_scrape = anyio.Lock(fast_acquire=True)
        self._next_scrape: list[Parts] = []
        profiles = self._exposition.profiles
        self.page = PageRoutes(live, self.background, simulations, profiles, self._one_scrape)

    def table(self) -> list[web.RouteDef]:
        return [
            *self.page.table(),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._healthz),
            web.get("/readyz", self._readyz),
            *(
                self._api.table()
                if self._api
                else [web.route("*", API_ROOT + "{path:.*}", self._no_api)]
            ),
        ]

    async def _no_api(self, _: web.Request) -> web.Response:
        raise web.HTTPForbidden(text="the API is switched off (--no-api)")

    async def _healthz(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readyz(self, _: web.Request) -> web.Response:
        if not self._health().ready:
            raise web.HTTPServiceUnavailable(text="not synced yet\n")
        return web.Response(text="ok\n")

    async def _metrics(self, request: web.Request) -> web.StreamResponse:
        scrape = self._next_scrape  # all who arrive before it is drawn share it
        async with self._one_scrape:
            if not scrape:
                self._next_scrape = []
                scrape.append(Parts(await self._scrape()))
        return await reply(request, scrape[0], {"Content-Type": CONTENT_TYPE})

    async def _scrape(self) -> list[bytes]:
        background = self.background
        with background.pause.held():
            return await run_sync(
                self._exposition.render,
                await self._report(),
                self._health(),
                background.pending.exported,
                background.losses.exported,
                background.drains.exported,
                background.queues.exported,
            )


def listen(address: str) -> Listener:
    return Listener(_bind(address))


def _bind(address: str) -> socket.socket:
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
    routes: Routes, listener: Listener, web_config: "WebConfig | None", public: bool = False
) -> AsyncIterator[None]:
    def may_be_remote(request: web.Request) -> bool:
        return public or (web_config is not None and web_config.authenticated(request))

    app = web.Application(
        middlewares=[
            listener.middleware,
            json_errors,
            *([web_config.middleware] if web_config else []),
            loopback_only(unless=may_be_remote),
            routes.page.errors,
        ]
    )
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
    return not (
        record.exc_info
        and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError)
    )
