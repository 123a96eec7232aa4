"""The daemon as a process: its socket, its routes and its signals."""

import gzip
import json
import signal
import socket

import pytest

from exporter.core.model.errors import InputError
from exporter.server.routes import listen
from tests.live.proxy import Exchange
from tests.support.exporter import Metrics, eventually, run_process, serve
from tests.support.objects import listing, node, pod
from tests.support.processes import TIMEOUT, loopback


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    dump = tmp_path_factory.mktemp("http") / "dump.json"
    dump.write_text(
        json.dumps(listing([node("a.example"), pod("p", {"cpu": 1}, node="a.example")]))
    )
    with serve("--from", dump) as running:
        yield running


@pytest.mark.parametrize(
    ("accepted", "compressed"),
    [("gzip", True), ("br, GZIP;q=0.5", True), ("identity", False), ("gzip;q=0, br", False)],
)
def test_metrics_are_compressed_on_request(server, accepted, compressed):
    headers = {"Accept-Encoding": accepted}
    reply = loopback.request("GET", f"{server.url}/metrics", headers=headers, decode_content=False)
    assert reply.headers["Content-Type"].startswith("text/plain")
    assert reply.headers.get("Content-Encoding") == ("gzip" if compressed else None)
    text = (gzip.decompress(reply.data) if compressed else reply.data).decode()
    assert Metrics(text).value("node_available", resource="cpu") == 7


@pytest.mark.parametrize("path", ["/", "/nodes/a.example"])
def test_pages_may_load_nothing_from_elsewhere(server, path):
    reply = server.get(path)
    assert (reply.status, reply.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert b"a.example" in reply.data


def test_other_requests_are_refused_without_noise(server):
    assert server.get("/nodes/absent").status == 404
    assert server.get("/absent").status == 404
    assert loopback.request("POST", f"{server.url}/metrics").status == 405
    with socket.create_connection(("127.0.0.1", server.port)) as garbled:
        garbled.sendall(b"GET / HTTP/1.1\r\nAuthorization Basic s3cret\r\n\r\n")
        assert b" 400 " in garbled.recv(100)
    assert {json.loads(line)["level"] for line in server.logs.splitlines()} == {"info"}


def test_a_port_in_use_is_one_line(server):
    done = run_process("serve", "--demo", "--listen", server.address)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert f"cannot listen on {server.address}: address already in use" in line


def test_an_ipv6_address_is_bracketed():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with listen("[::1]:0") as listener:
        assert listener.getsockname()[0] == "::1"


@pytest.mark.parametrize("address", ["9781", "localhost", "::1:9781", "127.0.0.1:70000", "a:b", ""])
def test_a_bad_address_is_explained(address):
    with pytest.raises(InputError, match="is not host:port"):
        listen(address)


def test_the_demo_changes_while_it_is_served():
    with serve("--demo") as demo:
        first = demo.metrics().inventory()
        eventually(lambda: demo.metrics().inventory() != first)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_beside_a_stuck_scraper(cluster, stop):
    with serve("--kubeconfig", cluster.kubeconfig, env={}) as live, socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", live.port))
        stuck.sendall(b"GET /metrics HTTP/1.1\r\nHost: exporter\r\n\r\n" * 1000)
        stuck.recv(1)
        assert live.metrics().value("synced", kind="pods") == 1
        live.popen.send_signal(stop)
        assert live.popen.wait(TIMEOUT) == 0
    assert {json.loads(line)["level"] for line in live.logs.splitlines()} == {"info"}


def test_sigterm_ends_it_in_the_middle_of_a_list(cluster, proxy, proxied):
    cluster.api.create(*(node(f"n{number}") for number in range(15)))
    with (
        proxy.answering(Exchange.stall_page, "nodes", ("page",)) as pages,
        serve(*proxied, wait_for="/healthz", env={}) as live,
    ):
        eventually(lambda: bool(pages.hits))
        assert live.terminate() == 0
