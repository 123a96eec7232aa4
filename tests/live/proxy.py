"""A TLS proxy on loopback, in front of the real API server, that misbehaves on demand."""

import asyncio
import json
import socket
import ssl
import struct
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from anyio.from_thread import start_blocking_portal

from tests.support.control_plane import ControlPlane
from tests.support.kinds import CUSTOM, GATED
from tests.support.processes import eventually, free_port

PAGE_SIZE = 10  # so that a small cluster takes several pages
VERBS = ("list", "page", "probe", "watch")  # a list's first page, and its later ones


class Exchange:
    """One request. Its coroutines are the ways to answer it."""

    def __init__(self, proxy: "Proxy", request: web.Request) -> None:
        self.proxy = proxy
        self.request = request
        self.at = time.monotonic()
        parts = request.path.split("/")
        grouped = ".".join([parts[-1], *parts[2:3]])
        self.kind = grouped if grouped in GATED + CUSTOM else parts[-1]
        self.query = dict(request.query)
        self.token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if "watch" in self.query:
            self.verb = "watch"
        elif "continue" in self.query:
            self.verb = "page"
        else:
            self.verb = "probe" if self.query.get("limit") == "1" else "list"
        self.response = web.StreamResponse(headers={"Content-Type": "application/json"})
        self.orders: asyncio.Queue[Answer] = asyncio.Queue()

    async def forward(self) -> web.StreamResponse:
        async with self._upstream() as reply:
            if self.verb != "watch" or reply.status != 200:
                headers = {n: v for n, v in reply.headers.items() if n.startswith("Retry-After")}
                return web.Response(
                    status=reply.status,
                    body=self.proxy.rewrite(await reply.read()),
                    content_type=reply.content_type,
                    headers=headers,
                )
            await self.response.prepare(self.request)
            relay = asyncio.create_task(self._relay(reply))
            self.proxy.streams[self.kind] = self
            try:
                order = await self.orders.get()
            finally:
                relay.cancel()
                if self.proxy.streams.get(self.kind) is self:
                    del self.proxy.streams[self.kind]
        return await order(self)

    async def close(self) -> web.StreamResponse:
        """Ends a stream in good order."""
        return self.response

    async def reset(self) -> web.StreamResponse:
        if transport := self.request.transport:
            linger = struct.pack("ii", 1, 0)
            with suppress(OSError):
                transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, linger
                )
            transport.abort()
        return self.response

    async def hang(self) -> web.StreamResponse:
        """Keeps the connection open, and says nothing more."""
        return await asyncio.Future()

    async def cut_page(self) -> web.StreamResponse:
        await self._write_half_a_page()
        await asyncio.sleep(0.02)
        return await self.reset()

    async def end_page_early(self) -> web.StreamResponse:
        await self._write_half_a_page()
        return self.response

    async def stall_page(self) -> web.StreamResponse:
        await self._write_half_a_page()
        return await self.hang()

    async def stay_behind(self) -> web.StreamResponse:
        """A watch on a replica whose cache is stuck: no events, and a timely end."""
        await self.response.prepare(self.request)
        await asyncio.sleep(int(self.query["timeoutSeconds"]))
        return self.response

    async def write(self, data: bytes) -> None:
        await self.response.prepare(self.request)
        await self.response.write(data)

    async def _write_half_a_page(self) -> None:
        async with self._upstream() as reply:
            body = await reply.read()
        self.response.content_type = reply.content_type
        await self.write(body[: len(body) // 2])

    async def _relay(self, reply: aiohttp.ClientResponse) -> None:
        rest = b""
        try:
            async for chunk in reply.content.iter_any():
                whole, newline, rest = (rest + chunk).rpartition(b"\n")
                await asyncio.sleep(self.proxy.lag)
                await self.response.write(self.proxy.rewrite(whole + newline))
        except (aiohttp.ClientError, OSError):
            self.orders.put_nowait(Exchange.reset)
        else:
            self.orders.put_nowait(Exchange.close)

    def _upstream(self):
        token = "revoked" if self.token in self.proxy.revoked else self.token
        paged = {"limit": PAGE_SIZE} if self.verb in ("list", "page") else {}
        path = self.request.path
        for asked, served in self.proxy.stand_ins.items():
            path = path.replace(asked, served)
        rewrites = self.proxy.rewrite is not unchanged  # only JSON can be rewritten as text
        accept = "application/json" if rewrites else self.request.headers["Accept"]
        return self.proxy.session.get(
            self.proxy.cluster.url + path,
            params=self.query | paged,
            headers={"Authorization": f"Bearer {token}", "Accept": accept},
        )


Answer = Callable[[Exchange], Awaitable[web.StreamResponse]]


def status(code: int, message: str = "injected") -> dict[str, object]:
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure"} | {
        "code": code,
        "message": message,
    }


def reply(code: int, text: str | None = None, content_type="application/json", **headers) -> Answer:
    async def answer(_: Exchange) -> web.StreamResponse:
        return web.Response(
            status=code,
            text=json.dumps(status(code)) if text is None else text,
            content_type=content_type,
            headers={name.replace("_", "-"): str(value) for name, value in headers.items()},
        )

    return answer


def say(data: bytes, then: Answer = Exchange.close) -> Answer:
    async def answer(exchange: Exchange) -> web.StreamResponse:
        await exchange.write(data)
        await asyncio.sleep(0.02)
        return await then(exchange)

    return answer


def error_event(code: int) -> Answer:
    return say(json.dumps({"type": "ERROR", "object": status(code)}).encode() + b"\n")


@dataclass
class Rule:
    answer: Answer
    kind: str | None
    verbs: tuple[str, ...]
    times: float
    hits: list[Exchange] = field(default_factory=list)

    def takes(self, exchange: Exchange) -> bool:
        matches = self.kind in (None, exchange.kind) and exchange.verb in self.verbs
        return matches and len(self.hits) < self.times


def unchanged(data: bytes) -> bytes:
    return data


class Proxy:
    def __init__(self, cluster: ControlPlane) -> None:
        self.cluster = cluster
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.log: list[tuple[float, str, str]] = []  # when, kind, verb
        self.open_watches: list[str] = []  # their kinds
        self.streams: dict[str, Exchange] = {}
        self.revoked: set[str] = set()
        self.stand_ins: dict[str, str] = {}  # for an API version, the one that is served for it
        self.lag = 0.0
        self.rewrite: Callable[[bytes], bytes] = unchanged
        self._rules: list[Rule] = []

    @contextmanager
    def running(self) -> Iterator["Proxy"]:
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(self._serving()):
            self._portal = portal
            yield self

    @contextmanager
    def answering(
        self,
        answer: Answer,
        kind: str | None = None,
        verbs: tuple[str, ...] = VERBS,
        times: float = float("inf"),
    ) -> Iterator[Rule]:
        """Gives this answer to the new requests that match."""
        rule = Rule(answer, kind, verbs, times)
        self._rules = [*self._rules, rule]
        try:
            yield rule
        finally:
            self._rules = [other for other in self._rules if other is not rule]

    def interrupt(self, kind: str, answer: Answer) -> None:
        """Takes over the kind's open watch, waiting for one if need be."""

        def order() -> bool:
            stream = self.streams.get(kind)
            if not stream or not stream.orders.empty():
                return False
            stream.orders.put_nowait(answer)
            return True

        eventually(lambda: self._portal.call(order), interval=0.01)

    def count(self, kind: str, verb: str) -> int:
        return sum(entry[1:] == (kind, verb) for entry in self.log)

    @asynccontextmanager
    async def _serving(self):
        listener = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        listener.load_cert_chain(self.cluster.ca_file, self.cluster.key_file)
        upstream = ssl.create_default_context(cafile=self.cluster.ca_file)
        upstream.verify_flags &= ~ssl.VERIFY_X509_STRICT
        runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        await runner.setup()
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=upstream), timeout=aiohttp.ClientTimeout()
        ) as self.session:
            await web.TCPSite(runner, "127.0.0.1", self.port, ssl_context=listener).start()
            try:
                yield
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        exchange = Exchange(self, request)
        self.log.append((exchange.at, exchange.kind, exchange.verb))
        answer = Exchange.forward
        if rule := next((rule for rule in self._rules if rule.takes(exchange)), None):
            rule.hits.append(exchange)
            answer = rule.answer
        if exchange.verb == "watch":
            self.open_watches.append(exchange.kind)
        try:
            return await answer(exchange)
        except (aiohttp.ClientError, OSError):
            return web.Response(status=503, text="no healthy upstream")  # as a balancer would
        finally:
            if exchange.verb == "watch":
                self.open_watches.remove(exchange.kind)
