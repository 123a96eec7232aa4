"""A kind that we cannot read never passes for an empty one, and never stops an answer."""

import json
from contextlib import ExitStack

import pytest

from exporter.core.model.records import Kind
from tests.live.proxy import Exchange, error_event, reply
from tests.live.reading import logged, read, sync
from tests.support.exporter import Metrics, eventually, metrics, run, serve
from tests.support.gpu_objects import (
    BIND_REQUESTS,
    claim,
    devices,
    gpu_node,
    next_share,
    resource_slice,
    shared_card,
)
from tests.support.objects import GPU, node, pod
from tests.views.in_process import command

SLICES = "resourceslices.resource.k8s.io"
NEVER_INSTALLED = Kind.GPU_CLASSES


@pytest.fixture
def claimed(cluster):
    """On `both`, DRA and a device plugin offer the same 8 cards, and a claim holds 6."""
    user = pod("train", node="both", resourceClaims=[{"name": "g", "resourceClaimName": "six"}])
    cluster.api.create(
        gpu_node("both"),
        gpu_node("plugin-only", 4),
        resource_slice("both-1", "both", devices(8)),
        claim("six", "both", *(f"gpu-{index}" for index in range(6))),
        user,
    )


def usable(found: Metrics) -> list[float]:
    return [found.value("node_gpus", node=n, state="usable") for n in ("both", "plugin-only")]


def test_gpus_that_forbidden_claims_may_hold_are_not_usable(cluster, claimed, tmp_path):
    assert usable(read(cluster.kubeconfig)) == [2, 4]
    assert usable(read(cluster.reader_kubeconfig("nodes", "pods", SLICES))) == [0, 4]

    narrow = cluster.reader_kubeconfig("nodes", "pods")
    done = run("metrics", "--kubeconfig", narrow)
    found = Metrics(done.stdout)
    assert (done.returncode, usable(found)) == (0, [0, 4])
    forbidden = {labels["kind"]: value for labels, value in found.series("forbidden")}
    assert [forbidden[kind] for kind in ("pods", "resourceclaims", NEVER_INSTALLED)] == [0, 1, 0]
    (warning,) = map(json.loads, done.stderr.splitlines())
    assert "403" in warning["cause"]
    assert set(warning["kinds"].split(", ")) == {kind for kind in forbidden if forbidden[kind]}

    (tmp_path / "saved.json").write_text(run("snapshot", "--kubeconfig", narrow).stdout)
    again = run("metrics", "--from", tmp_path / "saved.json")
    assert Metrics(again.stdout).inventory() == found.inventory()
    assert Metrics(again.stdout).series("forbidden") == found.series("forbidden")
    assert json.loads(again.stderr.splitlines()[0])["kinds"] == warning["kinds"]


def test_a_count_that_forbidden_claims_could_lower_is_not_called_certain(cluster, claimed):
    narrow = cluster.reader_kubeconfig("nodes", "pods", SLICES)
    done = command("fit", "--request", f"{GPU}=1", "-o", "json", "--kubeconfig", narrow)
    assert "resourceclaims" in done.stderr
    assert json.loads(done.stdout)["replicas_at_least"] is None


def test_discovery_tells_a_forbidden_kind_from_one_that_is_not_installed(cluster):
    def available() -> float:
        return server.metrics().value("gpu_group_available_gpus", group="g1")

    cluster.api.create(*shared_card())
    kubeconfig = cluster.reader_kubeconfig("nodes", "pods")
    with serve("--kubeconfig", kubeconfig, "--watch-timeout", 1) as server:
        eventually(lambda: server.metrics().value("forbidden", kind="bindrequests") == 0)
        assert available() == 0.5
        assert "Not allowed to read" in server.get("/").data.decode()
        assert "resourceclaims" in str(server.get("/api/v1/gpus").headers)

        cluster.api.create(BIND_REQUESTS, next_share())
        eventually(lambda: server.metrics().value("forbidden", kind="bindrequests") == 1)
        assert available() == 0  # 0.4 in truth
        assert server.metrics().value("gpus", resource=GPU, state="usable") == 1

        cluster.api.delete(BIND_REQUESTS)
        eventually(lambda: available() == 0.5)
        assert server.metrics().value("forbidden", kind="bindrequests") == 0
    assert [entry["level"] for entry in logged(server, kind="resourceclaims")] == ["warning"]
    assert [entry["level"] for entry in logged(server, kind=NEVER_INSTALLED)] == ["info"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply(500), "cannot list resourceclaims.resource.k8s.io (HTTP 500): injected"),
        (reply(404, "<html>", "text/html"), "a web page (HTTP 404)"),
        (reply(200, "{}"), "not a Kubernetes list"),
        (reply(429, Retry_After=100), "HTTP 429"),
        (Exchange.hang, "cannot list resourceclaims: no answer in time"),
    ],
    ids=["500", "gateway", "other JSON", "throttled", "hangs"],
)
def test_a_broken_kind_is_named_and_gives_no_larger_figure(
    proxy, proxied, claimed, monkeypatch, answer, expected
):
    monkeypatch.setattr("exporter.sources.kube.one_shot.OPTIONAL_GRACE", 2)
    with proxy.answering(answer, "resourceclaims"):
        report, health = sync(proxied[1])
    assert report.unread == {Kind.RESOURCE_CLAIMS}
    assert expected in health.unread[Kind.RESOURCE_CLAIMS]
    assert not health.forbidden
    assert [row.states.usable for row in report.nodes["both"].ledger] == [0]


def test_a_command_answers_and_warns_beside_a_broken_and_a_hanging_kind(proxy, proxied, claimed):
    with (
        proxy.answering(reply(500), "resourceclaims"),
        proxy.answering(Exchange.hang, "persistentvolumes"),
    ):
        done = run("fit", "--request", "cpu=1", "-o", "json", *proxied)
    assert (done.returncode, json.loads(done.stdout)["replicas"]) == (0, 16)
    named = [json.loads(line)["kinds"] for line in done.stderr.splitlines()]
    assert named == ["persistentvolumes", "resourceclaims"]


def test_serve_promises_less_until_a_broken_kind_has_been_read(proxy, proxied, claimed):
    with ExitStack() as stack:
        with proxy.answering(reply(500), "resourceclaims"):
            server = stack.enter_context(serve(*proxied, "--stale-after", 4))
            assert usable(server.metrics()) == [0, 4]
            assert "Could not read resourceclaims" in server.get("/").data.decode()
        eventually(lambda: usable(server.metrics()) == [2, 4])
        eventually(lambda: "Could not read" not in server.get("/").data.decode())

        with proxy.answering(reply(500), "resourceclaims"):
            eventually(lambda: "Could not read resourceclaims" in server.get("/").data.decode())
            assert usable(server.metrics()) == [2, 4]  # stale figures stand


def test_a_forbidden_required_kind_shows_before_there_are_figures(cluster):
    with serve("--kubeconfig", cluster.reader_kubeconfig("nodes"), wait_for="/healthz") as server:
        eventually(lambda: server.metrics().value("forbidden", kind="pods") == 1)
        assert server.metrics().value("forbidden", kind="nodes") == 0


def test_the_servers_version_is_read_at_the_start_and_at_a_relist(cluster, proxy, proxied):
    header = json.loads(run("snapshot", *proxied).stdout)["kubeInventorySnapshot"]
    assert header["serverVersion"] == cluster.api.request("GET", "/version")["gitVersion"]
    with serve(*proxied):
        assert proxy.count("version", "list") == 2
        proxy.interrupt("nodes", error_event(410))
        eventually(lambda: proxy.count("version", "list") == 3)


def test_a_server_that_does_not_tell_its_version_is_still_read(cluster, proxy, proxied):
    cluster.api.create(node("a"))
    with proxy.answering(reply(403), "version"):
        assert metrics(*proxied).value("node_info") == 1
