"""The limits on a simulation. A question that runs until it is told to stop stands in for one."""

import gzip
import io
import threading
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import aiohttp
import anyio
import pytest
from structlog.testing import capture_logs

from exporter.queries.fit import FIT
from exporter.server.routes import Routes, listen, serving
from exporter.server.simulations import MAX_BODY_BYTES, Simulations
from tests.support.objects import node
from tests.support.processes import TIMEOUT
from tests.views.in_process import live_inventory

FITS = "/api/v1/fit?request=cpu%3D1"


@asynccontextmanager
async def client_of(simulations, ready=True):
    routes = Routes(live_inventory([node("a")], ready=ready), simulations)
    with listen("127.0.0.1:0") as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with serving(routes, listener, None), aiohttp.ClientSession(url) as client:
            yield client


@pytest.fixture
def endless(monkeypatch):
    """Replaces `POST fit`. Gives an event that is set while it runs."""
    running = threading.Event()

    def ask(context, given):
        if context.manifests:
            raise KeyError(context.manifests)
        running.set()
        try:
            while True:
                context.checkpoint()
                time.sleep(0.005)
        finally:
            running.clear()

    monkeypatch.setattr("exporter.server.api.routes.QUESTIONS", [replace(FIT, ask=ask)])
    return running


async def until(condition):
    with anyio.fail_after(TIMEOUT):
        while not condition():  # noqa: ASYNC110
            await anyio.sleep(0.01)


async def test_one_too_many_is_refused_while_scrapes_go_on_and_leaving_ends_it(endless):
    async with client_of(simulations := Simulations(1, 600)) as client:
        for _ in range(2):  # the second round shows that the place was given back
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(client.post, FITS)
                await until(endless.is_set)
                refused = await client.post(FITS)
                assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
                assert "node_available" in await (await client.get("/metrics")).text()
                assert endless.is_set()
                tasks.cancel_scope.cancel()
            await until(lambda: not endless.is_set())
            await until(lambda: not simulations._running)


async def test_it_is_ended_at_its_time_limit(endless):
    async with client_of(Simulations(1, 0.1)) as client:
        reply = await client.post(FITS)
        assert (reply.status, endless.is_set()) == (504, False)
        assert "within 0.1 s" in (await reply.json())["error"]


async def test_a_body_that_never_ends_counts_against_the_time():
    async def slow():
        yield b"kind: "
        await anyio.sleep(600)

    async with client_of(Simulations(1, 0.1)) as client:
        assert (await client.post(FITS, data=slow())).status == 504


async def stalled_post(client, sent):
    """A connection whose request is being handled, and has sent so many bytes of its body."""
    url = (await client.get("/healthz")).url
    stream = await anyio.connect_tcp(url.host, url.port)
    head = f"POST {FITS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BODY_BYTES}\r\n"
    await stream.send(f"{head}Expect: 100-continue\r\n\r\n".encode())
    assert b"100 Continue" in await stream.receive()
    await stream.send(b"#" * sent)
    return stream


async def test_a_body_that_is_still_arriving_holds_no_slot():
    async with (
        client_of(Simulations(2, 600)) as client,
        await stalled_post(client, 1),
        await stalled_post(client, 1),
    ):
        assert (await client.post(FITS)).status == 200


async def test_stalled_bodies_past_16_mib_lose_their_connection():
    async with client_of(Simulations(1, 600)) as client, AsyncExitStack() as streams:
        first, *_ = [
            await streams.enter_async_context(await stalled_post(client, MAX_BODY_BYTES - 1))
            for _ in range(9)
        ]
        with (
            anyio.fail_after(TIMEOUT),
            pytest.raises((anyio.EndOfStream, anyio.BrokenResourceError)),
        ):
            await first.receive()
        assert (await client.post(FITS)).status == 200


async def test_a_fault_of_ours_is_logged_without_the_body(endless):
    async with client_of(Simulations(1, 20)) as client:
        with capture_logs() as logs:
            reply = await client.post(FITS, data="s3cret")
        assert (reply.status, [entry["error"] for entry in logs]) == (500, ["KeyError"])
        assert "s3cret" not in str(logs) + await reply.text()


async def test_a_large_body_is_refused_however_it_is_sent():
    large = b"#" * (MAX_BODY_BYTES + 1)
    async with client_of(Simulations(1, 20)) as client:
        for options, status in [
            ({"data": io.BytesIO(large)}, 413),
            ({"data": io.BytesIO(large), "chunked": True}, 413),
            ({"data": gzip.compress(large), "headers": {"Content-Encoding": "gzip"}}, 413),
            ({"data": gzip.compress(large)}, 400),
        ]:
            reply = await client.post("/api/v1/fit", **options)
            assert reply.status == status
            assert ("2 MiB" if status == 413 else "Content-Encoding") in (await reply.json())[
                "error"
            ]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "none"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "null"}, 403),
        ({"User-Agent": "Mozilla/5.0 Chrome", "Accept-Language": "en"}, 403),
        ({"User-Agent": "Mozilla/5.0 PowerShell"}, 200),
        ({"Origin": "http://localhost", "Host": "localhost"}, 403),
    ],
)
async def test_no_web_page_can_start_one(headers, status):
    async with client_of(Simulations(1, 20)) as client:
        reply = await client.post(FITS, headers=headers)
        assert reply.status == status
        assert not any(name.startswith("Access-Control") for name in reply.headers)


async def test_before_the_sync_and_when_switched_off():
    async with client_of(Simulations(1, 20), ready=False) as client:
        reply = await client.get("/api/v1/nodes")
        assert (reply.status, await reply.json()) == (503, {"error": "not synced yet"})
    async with client_of(None) as client:
        for reply in (await client.post(FITS), await client.get("/api/v1/nodes")):
            assert (reply.status, "--no-api" in (await reply.json())["error"]) == (403, True)
        assert (await client.get("/metrics")).status == 200
