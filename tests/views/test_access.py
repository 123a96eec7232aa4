"""Who may see pod names. An address that is not loopback exists only in a namespace of our own."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.exporter import ROOT, serve
from tests.support.objects import listing, node, pod
from tests.views.own_network import LOOPBACK, POD_IP, UNSHARE

OPEN = ("/metrics", "/healthz", "/readyz")
PRIVATE = ("/", "/nodes/a", "/check", "/nowhere", "/api/v1/nodes/a", "/api/v1/openapi.json")


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "cluster.json"
    path.write_text(json.dumps(listing([node("a"), pod("payroll", {"cpu": 1}, node="a")])))
    return path


def in_own_network(requests, *flags):
    """The reply to each (source, destination, path), and the end of a command with --exporter."""
    probe = subprocess.run(["env", *UNSHARE, "true"], capture_output=True)
    if probe.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"no user namespaces: {probe.stderr.decode()}")
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-m", "tests.views.own_network", json.dumps(requests), *flags],
        cwd=ROOT,
        env=os.environ | {"no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    return dict(zip(requests, seen["replies"], strict=True)), seen["command"]


@pytest.mark.parametrize("flags", [(), ("--no-api",)])
def test_only_a_connection_to_loopback_sees_pod_names(dump, flags):
    ends = (LOOPBACK, POD_IP)  # a sidecar proxy connects from the first to the second
    requests = [(a, b, path) for a in ends for b in ends for path in OPEN + PRIVATE]
    replies, (code, stderr) = in_own_network(requests, "--from", dump, *flags)
    for (_, destination, path), (status, text) in replies.items():
        if path in OPEN:
            assert (status, "payroll" in text) == (200, False)
        elif destination == POD_IP:
            assert (status, "port-forward" in text, "payroll" in text) == (403, True, False)
        elif path == "/nodes/a":
            assert (status, "payroll" in text) == (200, True)
    assert code == 1
    assert all(each in stderr for each in ("port-forward", "--exporter", "--public"))


@pytest.mark.parametrize("flag", ["--public", "--demo"])
def test_they_can_be_opened_to_all(dump, flag):
    flags = (flag,) if flag == "--demo" else (flag, "--from", dump)
    replies, (code, _) = in_own_network([(POD_IP, POD_IP, "/nodes")], *flags)
    assert ([status for status, _ in replies.values()], code) == ([200], 0)


def test_on_loopback_the_host_must_be_loopback_too(dump):
    ours = ("localhost", "LocalHost:8080", "127.0.0.1:9781", "127.1.2.3", "[::1]:9781")
    others = ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", POD_IP, "", "[")
    with serve("--from", dump) as server:
        for host in ours + others:
            for path in ("/nodes/a", "/api/v1/nodes/a"):
                reply = server.get(path, {"Host": host})
                expected = (200, True) if host in ours else (403, False)
                assert (reply.status, b"payroll" in reply.data) == expected, host
        assert server.get("/metrics", {"Host": "evil.example"}).status == 200
