"""A one-shot command that cannot read the cluster says why, in one line and in good time."""

import asyncio
import base64
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from exporter.core.model.errors import ClusterError
from exporter.core.model.records import Kind
from tests.live.proxy import Exchange, reply
from tests.live.reading import read
from tests.live.socks import socks5
from tests.support.certificates import self_signed
from tests.support.control_plane import RBAC
from tests.support.exporter import eventually, run, serve
from tests.support.objects import node
from tests.support.processes import free_port


def failure(*args: object, status: int = 1) -> str:
    done = run("metrics", *args)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    (line,) = done.stderr.splitlines()
    return line


def altered(cluster, **fields: str):
    path = cluster.write_kubeconfig({"token": cluster.admin_token})
    config = json.loads(path.read_text())
    config["clusters"][0]["cluster"] |= {k.replace("_", "-"): v for k, v in fields.items()}
    path.write_text(json.dumps(config))
    return path


def test_no_kubeconfig_names_the_other_sources():
    line = failure(status=2)
    assert "--demo" in line
    assert "--from" in line


def test_403_names_the_verb_and_the_resource(cluster):
    assert "not allowed to list pods" in failure("--kubeconfig", cluster.reader_kubeconfig("nodes"))


def test_401_does_not_repeat_the_token(cluster):
    line = failure("--kubeconfig", cluster.write_kubeconfig({"token": "s3cret"}))
    assert "401" in line
    assert "s3cret" not in line


def test_a_wrong_ca_is_told_from_an_unreachable_server(cluster):
    stranger = base64.b64encode(self_signed("CN=stranger")[0].encode()).decode()
    line = failure("--kubeconfig", altered(cluster, certificate_authority_data=stranger))
    assert f"cannot verify the certificate of the API server at {cluster.url}" in line

    closed = f"https://127.0.0.1:{free_port()}"
    line = failure("--kubeconfig", altered(cluster, server=closed))
    assert f"cannot reach the API server at {closed}: connection refused" in line


def test_the_server_name_is_checked_unless_the_kubeconfig_says_not_to(cluster):
    with pytest.raises(ClusterError, match="Hostname mismatch"):
        read(altered(cluster, tls_server_name="other.invalid"))
    assert read(altered(cluster, tls_server_name="kubernetes")).value("synced", kind="pods") == 1
    unchecked = altered(cluster, certificate_authority_data="", insecure_skip_tls_verify=True)
    assert read(unchecked).value("synced", kind="pods") == 1


def test_a_host_name_is_looked_up(cluster):
    named = altered(
        cluster, server=f"https://localhost:{cluster.port}", tls_server_name="kubernetes"
    )
    assert read(named).value("synced", kind="pods") == 1


def test_a_socks5_proxy_looks_the_server_up_and_tls_is_still_checked(cluster):
    with socks5(cluster.port) as (proxy, asked):
        through = partial(altered, cluster, server="https://api.invalid", proxy_url=proxy)
        assert read(through(tls_server_name="kubernetes")).value("synced", kind="pods") == 1
        with pytest.raises(ClusterError, match="Hostname mismatch"):
            read(through())
    assert asked == {b"api.invalid"}


def test_a_redirect_is_not_followed(proxy, proxied):
    moved = reply(302, "", Location=f"{proxy.url}/login")
    with proxy.answering(moved, "nodes"), pytest.raises(ClusterError, match="HTTP 302"):
        read(proxied[1])
    assert proxy.count("login", "list") == 0


def test_an_authority_that_is_no_certificate_is_named(cluster):
    with pytest.raises(ClusterError, match="certificate authority is not a PEM file"):
        read(altered(cluster, certificate_authority_data="bm8="))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_the_kubeconfigs_proxy_is_used(cluster, scheme):
    proxy = f"{scheme}://127.0.0.1:{free_port()}"
    with pytest.raises(ClusterError, match=f"through the proxy {proxy}: connection refused"):
        read(altered(cluster, proxy_url=proxy))


def test_it_gives_up_on_a_mute_server_but_not_on_a_list_that_moves(cluster, proxy, proxied):
    async def slowly(exchange: Exchange):
        await asyncio.sleep(4)
        return await exchange.forward()

    def connections_to(listener: socket.socket) -> int:
        listener.setblocking(False)
        count = 0
        with suppress(BlockingIOError):
            while True:
                listener.accept()[0].close()
                count += 1
        return count

    cluster.api.create(*(node(f"n{number}") for number in range(35)))
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        proxy.answering(slowly, "nodes", ("list", "page")),
        ThreadPoolExecutor() as threads,
    ):
        slow = threads.submit(read, proxied[1])
        unanswered = altered(cluster, server=f"https://127.0.0.1:{mute.getsockname()[1]}")
        assert "no answer" in failure("--kubeconfig", unanswered)
        assert connections_to(mute) <= len(Kind) + 1  # one try each, and the version
        assert slow.result().value("node_info") == 35


def test_a_long_retry_after_is_not_sat_out(cluster, proxy, proxied):
    with proxy.answering(reply(429, Retry_After=100)), pytest.raises(ClusterError, match="429"):
        read(proxied[1])


def test_passing_failures_are_retried(cluster, proxy, proxied):
    cluster.api.create(*(node(f"n{number}") for number in range(25)))
    with (
        proxy.answering(reply(500), "nodes", ("list",), times=1),
        proxy.answering(reply(410), "nodes", ("page",), times=1),
        proxy.answering(Exchange.cut_page, "nodes", ("page",), times=1),
    ):
        assert read(proxied[1]).value("node_info") == 25
    assert proxy.count("nodes", "list") == 3  # the cut page alone did not start the list over


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply(500), r"cannot list pods \(HTTP 500\): injected"),
        (reply(404, "<html>", "text/html"), r"a web page \(HTTP 404\)"),
        (reply(200, "{}"), "not a Kubernetes list"),
    ],
    ids=["500", "gateway", "other JSON"],
)
def test_a_broken_required_kind_is_an_error_not_a_smaller_figure(proxy, proxied, answer, expected):
    with proxy.answering(answer, "pods"), pytest.raises(ClusterError, match=expected):
        read(proxied[1])


def test_an_older_api_version_is_tried_next(proxy, proxied):
    empty = json.dumps({"metadata": {"resourceVersion": "1"}, "items": None})
    with (
        proxy.answering(reply(404), "resourceslices", times=2),
        proxy.answering(reply(200, empty), "resourceslices") as served,
    ):
        assert read(proxied[1]).value("synced", kind="resourceslices") == 1
    assert served.hits[0].request.path == "/apis/resource.k8s.io/v1beta1/resourceslices"


def test_serve_keeps_trying_and_names_a_missing_watch_verb(cluster):
    token = cluster.reader_token("nodes", "pods", name="lister")
    role = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": "lister"}}
    rules = [{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}]
    cluster.api.patch(role, {"rules": rules})
    with serve("--kubeconfig", cluster.write_kubeconfig({"token": token})) as server:
        server.await_log("not allowed to watch pods")
        cluster.api.create(node("a"))
        eventually(lambda: server.metrics().value("node_info", node="a") == 1)
