"""When the watch loop resumes, and when it lists again."""

import asyncio
import json
import signal
import threading
import time
from contextlib import ExitStack

import pytest

from tests.live import backups
from tests.live.proxy import Exchange, Proxy, error_event, reply, say
from tests.live.reading import logged, nodes_shown, restarts
from tests.support.control_plane import ControlPlane
from tests.support.exporter import eventually, metrics, serve
from tests.support.kinds import BUILT_IN
from tests.support.objects import node, pod


def test_an_idle_cluster_is_listed_once(cluster, proxy, proxied):
    cluster.api.create(node("a"))
    with serve(*proxied, "--watch-timeout", 1) as server:
        since = time.time()
        eventually(lambda: restarts(server, "timeout") >= 3)
        eventually(lambda: min(restarts(server, "timeout", k) for k in BUILT_IN) >= 2)
        eventually(lambda: sorted(proxy.open_watches) == sorted(BUILT_IN))
        heard = server.metrics().series("watch_last_success_timestamp_seconds")
    assert [proxy.count(kind, "list") for kind in BUILT_IN] == [1] * len(BUILT_IN)
    assert len(heard) == len(BUILT_IN)
    assert all(at > since for _, at in heard)
    assert '"warning"' not in server.logs


def test_a_broken_watch_resumes_after_its_last_event(cluster, proxy, proxied):
    with serve(*proxied) as server:
        last = cluster.api.create(node("a"), node("b"))["metadata"]["resourceVersion"]
        eventually(lambda: nodes_shown(server) == {"a", "b"})
        with proxy.answering(Exchange.forward, "nodes", ("watch",)) as watches:
            proxy.interrupt("nodes", Exchange.reset)
            cluster.api.delete(node("a"))
            eventually(lambda: nodes_shown(server) == {"b"})
        events = server.metrics().series("watch_events_total", kind="nodes")
        assert proxy.open_watches.count("nodes") == 1

    assert [watch.query["resourceVersion"] for watch in watches.hits] == [last]
    assert proxy.count("nodes", "list") == 1
    counts = {labels["type"]: count for labels, count in events}
    assert (counts["added"], counts["modified"], counts["deleted"]) == (2, 0, 1)


def test_a_bookmark_moves_the_watch_on_and_an_unknown_event_does_not(cluster, proxy, proxied):
    def event(kind: str, version: str) -> bytes:
        item = {"metadata": {"name": "ghost", "resourceVersion": version}}
        return json.dumps({"type": kind, "object": item}).encode() + b"\n"

    with serve(*proxied) as server:
        version = cluster.api.create(pod("elsewhere"))["metadata"]["resourceVersion"]
        eventually(lambda: "nodes" in proxy.streams)
        with proxy.answering(Exchange.forward, "nodes", ("watch",)) as watches:
            proxy.interrupt("nodes", say(event("BOOKMARK", version) + b"\n" + event("NEW", "1")))
            eventually(lambda: bool(watches.hits))
        assert watches.hits[0].query["resourceVersion"] == version
        assert nodes_shown(server) == set()
        assert proxy.count("nodes", "list") == 1


def test_the_old_figures_stand_until_a_new_list_is_whole(cluster, proxy, proxied):
    cluster.api.create(*(node(f"n{number:02}") for number in range(15)))
    with serve(*proxied) as server:
        before = server.settled().inventory()
        with proxy.answering(reply(503), "nodes", ("page",)) as pages:
            proxy.interrupt("nodes", say(b"garbled\n"))
            eventually(lambda: bool(pages.hits))
            cluster.api.delete(node("n00"))
            eventually(lambda: restarts(server, "server_error") >= 1)
            eventually(lambda: proxy.count("nodes", "list") >= 3)
            assert server.metrics().inventory() == before
        eventually(lambda: nodes_shown(server) == {f"n{number:02}" for number in range(1, 15)})


def test_a_busy_api_server_is_not_asked_for_more_lists(cluster, proxy, proxied):
    with serve(*proxied, "--watch-timeout", 1) as server:
        eventually(lambda: "nodes" in proxy.streams)
        with proxy.answering(reply(429, Retry_After=4), "nodes", ("probe",), times=1) as refusals:
            eventually(lambda: bool(refusals.hits))
        cluster.api.create(node("a"))
        eventually(lambda: nodes_shown(server) == {"a"})
    assert proxy.count("nodes", "list") == 1


def test_streams_that_close_at_once_are_no_success_and_no_storm(cluster, proxy, proxied):
    with proxy.answering(say(b""), "nodes", ("watch",)) as watches, serve(*proxied) as server:
        listed = server.metrics().value("watch_last_success_timestamp_seconds", kind="nodes")
        eventually(lambda: restarts(server, "closed") >= 5)
        scrape = server.metrics()
    assert scrape.value("watch_last_success_timestamp_seconds", kind="nodes") == listed
    assert watches.hits[4].at - watches.hits[0].at >= (0.2 + 0.4 + 0.8 + 1.6) / 2


def test_a_replica_whose_watches_are_stuck_is_found_out(cluster, proxy, proxied):
    with (
        proxy.answering(Exchange.stay_behind, "nodes", ("watch",)),
        serve(*proxied, "--watch-timeout", 1, "--stale-after", 6) as server,
    ):
        cluster.api.create(node("a"))
        eventually(lambda: nodes_shown(server) == {"a"})
        assert restarts(server, "behind") >= 1
    verbs = " ".join(verb for _, kind, verb in proxy.log if kind == "nodes")
    assert max(run.count("watch") for run in verbs.split("list")) <= 6  # of 1 s each


def test_a_watch_that_trickles_and_never_ends_is_ended_by_us(cluster, proxy, proxied):
    async def trickle(exchange):
        while True:
            await exchange.write(b"\n")
            await asyncio.sleep(0.1)

    with (
        proxy.answering(trickle, "nodes", ("watch",)),
        serve(*proxied, "--watch-timeout", 1) as server,
    ):
        cluster.api.create(node("a"))
        eventually(lambda: nodes_shown(server) == {"a"})
        assert restarts(server, "silent") >= 1


def test_nothing_is_served_as_inventory_before_pods_are_synced(cluster, proxy, proxied):
    cluster.api.create(node("a"), pod("p", {"cpu": 1}, node="a"))
    with ExitStack() as stack:
        with proxy.answering(reply(503), "pods"):
            server = stack.enter_context(serve(*proxied, wait_for=None))
            server.wait_until(lambda: server.metrics().value("synced", kind="nodes") == 1)
            assert server.metrics().value("synced", kind="pods") == 0
            assert server.metrics().inventory() == {}
            paths = ("/healthz", "/readyz", "/", "/nodes/a")
            assert [server.get(path).status for path in paths] == [200, 503, 200, 503]
        eventually(lambda: server.get("/readyz").status == 200)
        assert server.metrics().value("node_available", resource="cpu") == 7


def test_failing_and_slow_optional_kinds_show_and_do_not_hold_up_readiness(cluster, proxy, proxied):
    with (
        proxy.answering(reply(500), "persistentvolumes"),
        proxy.answering(Exchange.hang, "resourceclaims"),
        serve(*proxied) as server,
    ):
        assert server.metrics().value("synced", kind="persistentvolumes") == 0
        assert server.metrics().value("synced", kind="resourceclaims") == 0


def test_an_optional_kind_is_dropped_only_when_it_stays_forbidden(cluster, proxy, proxied):
    kind = "persistentvolumes"
    with serve(*proxied, "--watch-timeout", 1) as server:
        with proxy.answering(reply(403), kind, times=2) as denials:
            eventually(lambda: len(denials.hits) == 2 and kind in proxy.streams)
        assert not logged(server, event="optional kind left out", kind=kind)

        with proxy.answering(reply(403), kind) as denials:
            eventually(lambda: server.metrics().value("synced", kind=kind) is None)
            asked = len(denials.hits)
            eventually(lambda: len(denials.hits) >= asked + 2)
        eventually(lambda: server.metrics().value("synced", kind=kind) == 1)
        for left_out in (kind, "gpuclasses"):
            assert len(logged(server, event="optional kind left out", kind=left_out)) == 1


def test_a_long_list_never_lets_a_scrape_see_half(cluster, proxy, proxied):
    """Pods move between two nodes unseen, so each relist changes them all at once."""

    def listed_on(name: str):
        pods = [pod(f"p{number}", {"cpu": "1m"}, node=name) for number in range(8000)]
        version = str(backups.revision(cluster))
        return reply(200, json.dumps({"metadata": {"resourceVersion": version}, "items": pods}))

    def scrape() -> None:
        while not over.is_set():
            found = server.metrics()
            seen.add(tuple(found.value("node_requested", node=n, resource="cpu") for n in "ab"))

    cluster.api.create(node("a"), node("b"))
    seen, over = set(), threading.Event()
    with serve(*proxied) as server:
        scraper = threading.Thread(target=scrape)
        scraper.start()
        try:
            for name, expected in (("a", (8, 0)), ("b", (0, 8))):
                with proxy.answering(listed_on(name), "pods", ("list",)):
                    proxy.interrupt("pods", error_event(410))
                    eventually(lambda expected=expected: expected in seen)
        finally:
            over.set()
            scraper.join()
    assert seen <= {(0, 0), (8, 0), (0, 8)}


class TestRestoredEtcd:
    @pytest.fixture
    def cluster(self, tmp_path):
        with ControlPlane(tmp_path) as own:
            own.api.create(node("kept"))
            yield own

    def test_under_an_api_server_that_keeps_running(self, cluster):
        """Its watches stay open and quiet, and its cache still holds the undone changes."""
        backup = backups.back_up(cluster)
        undone = [node(f"undone-{number}") for number in range(40)]
        with serve("--kubeconfig", cluster.kubeconfig, "--watch-timeout", 2) as server:
            cluster.api.create(*undone)
            eventually(lambda: len(nodes_shown(server)) == 41)
            backups.restore(cluster, backup)
            cluster.api.create(node("new"))

            eventually(lambda: nodes_shown(server) == {"kept", "new"})
            counted = restarts(server, "rewound")
            while restarts(server, "rewound") < counted + 3:
                assert nodes_shown(server) == {"kept", "new"}
            server.await_log("restart the API server")

        with serve("--kubeconfig", cluster.kubeconfig) as started_later:
            eventually(lambda: restarts(started_later, "rewound") >= 2)
            assert nodes_shown(started_later) == {"kept", "new"}

    def test_past_our_revision_while_the_process_is_paused(self, cluster):
        """The revision gives nothing away, and the API server accepts a watch from it."""
        backup = backups.back_up(cluster)
        with Proxy(cluster).running() as proxy:
            kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
            with serve("--kubeconfig", kubeconfig) as server:
                cluster.api.create(*(node(f"undone-{number}") for number in range(30)))
                eventually(lambda: len(nodes_shown(server)) == 31)
                ours = backups.revision(cluster)

                server.popen.send_signal(signal.SIGSTOP)
                paused_until = time.monotonic() + 4
                cluster.stop_api_server()
                backups.restore(cluster, backup)
                cluster.start_api_server()
                assert backups.revision(cluster) < ours
                cluster.api.create(*(node(f"new-{number}") for number in range(35)))
                time.sleep(max(0, paused_until - time.monotonic()))
                server.popen.send_signal(signal.SIGCONT)

                fresh = metrics("--kubeconfig", cluster.kubeconfig).inventory()
                eventually(lambda: server.metrics().inventory() == fresh)
                assert len(nodes_shown(server)) == 36
                assert restarts(server, "interrupted") == 1
