"""Clients that linger, or do not read, cost a bounded amount and keep nobody else waiting."""

import asyncio
import json
import socket
import tracemalloc
from contextlib import ExitStack, asynccontextmanager, suppress

import aiohttp
import pytest

from exporter.server.routes import Routes, listen, serving
from tests.support.certificates import Authority
from tests.support.exporter import COMMAND, THIS_TREE, Server, eventually
from tests.support.objects import node
from tests.views.in_process import live_inventory

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: exporter\r\n\r\n"


class Scraper:
    """A raw client, so that it holds nothing of what it reads."""

    def __init__(self, address) -> None:
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        self.socket.connect(address)
        self.socket.setblocking(False)

    async def receive(self, size: int = 2**16) -> bytes:
        with suppress(ConnectionResetError):
            return await asyncio.get_running_loop().sock_recv(self.socket, size)
        return b""

    async def ask(self) -> int:
        """Reads the head of the reply, and returns how much is left of it."""
        self.socket.send(REQUEST)
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += await self.receive(1) or pytest.fail("hung up")
        return int(head.lower().partition(b"content-length: ")[2].split()[0])

    async def missing_of(self, left: int) -> int:
        while left and (chunk := await self.receive()):
            left -= len(chunk)
        return left


@pytest.fixture(scope="module")
def live():
    """Its scrape has over 1 MB, which is more than the sockets' buffers hold."""
    return live_inventory([node(f"{number:0250}") for number in range(400)])


@asynccontextmanager
async def scrapers(live):
    def connect() -> Scraper:
        scraper = Scraper(address)
        stack.callback(scraper.socket.close)
        return scraper

    with listen("127.0.0.1:0") as listener, ExitStack() as stack:
        address = listener.getsockname()
        async with serving(Routes(live, None), listener, None), asyncio.timeout(120):
            yield connect


async def test_memory_does_not_follow_the_clients_that_stay_or_never_read(live, monkeypatch):
    async with scrapers(live) as connect:
        size = await connect().ask()
        monkeypatch.setattr("exporter.server.replies._unsent._max_bytes", 4 * size)
        tracemalloc.start()
        try:
            for _ in range(15):
                reader = connect()
                assert await reader.missing_of(await reader.ask()) == 0
            after_readers, _ = tracemalloc.get_traced_memory()
            stalled = [(each := connect(), await each.ask()) for _ in range(20)]
            after_stalled, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert after_readers < 3 * size
        assert after_stalled < 8 * size
        assert await stalled[0][0].missing_of(stalled[0][1]) > 0
        assert await stalled[-1][0].missing_of(stalled[-1][1]) == 0


async def test_many_clients_at_once_all_get_a_whole_scrape(live, monkeypatch):
    monkeypatch.setattr("exporter.server.replies._unsent._max_bytes", 0)
    async with scrapers(live) as connect:
        crowd = [connect() for _ in range(50)]
        sizes = await asyncio.gather(*(each.ask() for each in crowd))
        assert set(await asyncio.gather(*map(Scraper.missing_of, crowd, sizes))) == {0}


async def test_a_scraper_that_stops_reading_is_hung_up_on(live, monkeypatch):
    monkeypatch.setattr("exporter.server.replies._LONGEST_REPLY", 0.2)
    async with scrapers(live) as connect:
        left = await (scraper := connect()).ask()
        await asyncio.sleep(0.6)  # on the server's own loop, so its timer comes first
        assert await scraper.missing_of(left) > 0


async def test_a_head_request_gets_no_body_and_an_idle_connection_is_closed(live, monkeypatch):
    async with scrapers(live) as connect, aiohttp.ClientSession() as session:
        idle = connect()
        url = "http://{}:{}".format(*idle.socket.getpeername())
        async with session.head(f"{url}/metrics") as head, session.get(f"{url}/healthz") as after:
            assert (head.status, await after.text()) == (200, "ok\n")
        monkeypatch.setattr("exporter.server.connections._MAX_IDLE_SECONDS", 0)
        connect()
        assert await idle.receive() == b""


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_more_idle_connections_than_the_process_may_have_files(tmp_path, scheme):
    flags = []
    if scheme == "https":  # these never finish a handshake
        Authority("ca").issue(tmp_path / "server")
        tls = {"cert_file": "server.crt", "key_file": "server.key"}
        (tmp_path / "web.yaml").write_text(json.dumps({"tls_server_config": tls}))
        flags = ["--web-config", tmp_path / "web.yaml"]
    limited = ["sh", "-c", 'ulimit -n 128; exec "$@"', "-", *COMMAND]
    server = Server([*limited, "serve", "--demo", *flags], THIS_TREE)

    async def healthy() -> bool:
        url = f"{scheme}://{server.address}/healthz"
        async with aiohttp.ClientSession() as session, session.get(url, ssl=False) as reply:
            return reply.status == 200

    with ExitStack() as stack:
        stack.callback(server.kill)
        eventually(lambda: '"ready"' in server.logs)
        address = "127.0.0.1", server.port
        idle = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(200)]
        assert asyncio.run(healthy())
        assert idle[0].recv(1) == b""
        assert "Traceback" not in server.logs
