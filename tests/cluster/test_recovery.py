"""After missing part of the cluster's history, the exporter catches up unaided."""

import json
import signal
import time

from tests.support.control_plane import ControlPlane
from tests.support.exporter import Metrics, Server, eventually, metrics, serve
from tests.support.objects import node, pod

KINDS = ("nodes", "pods")


def populate(cluster: ControlPlane) -> None:
    cluster.api.create(
        node("stays"),
        node("goes"),
        pod("stays", {"cpu": 1}, node="stays"),
        pod("goes", {"cpu": 2}, node="stays"),
        pod("replaced", {"cpu": 4}, node="stays"),
    )


def watches(cluster: ControlPlane) -> dict[str, int]:
    return {kind: cluster.open_watches(kind) for kind in KINDS}


def assert_caught_up(cluster: ControlPlane, server: Server, own_watches: dict[str, int]) -> None:
    fresh = metrics("--kubeconfig", cluster.kubeconfig)
    assert fresh.value("node_requested", node="stays", resource="cpu") == 1
    assert fresh.value("node_requested", node="comes", resource="cpu") == 0.25
    assert fresh.value("node_info", node="goes") is None

    def converged() -> None:
        assert server.metrics().inventory() == fresh.inventory()

    eventually(converged)

    # The watches that follow the recovery deliver, and none from before is left open.
    cluster.api.create(node("later"), pod("later", {"cpu": 3}, node="later"))
    eventually(lambda: server.metrics().value("node_available", node="later", resource="cpu") == 5)
    one_each = {kind: count + 1 for kind, count in own_watches.items()}
    for _ in range(3):
        eventually(lambda: watches(cluster) == one_each)
        time.sleep(0.3)


def test_objects_change_while_the_api_server_is_down(cluster):
    populate(cluster)
    kubeconfig = cluster.reader_kubeconfig(*KINDS)
    own_watches = watches(cluster)
    with serve("--kubeconfig", kubeconfig) as server:
        before = server.settled().inventory()
        cluster.stop_api_server()

        # Straight into etcd, as another replica of the API server would write.
        replacement = pod("replaced", {"cpu": "250m"}, node="comes")
        replacement["metadata"]["uid"] = "00000000-0000-0000-0000-000000000001"
        cluster.etcdctl("del", "/registry/minions/goes")
        cluster.etcdctl("del", "/registry/pods/default/goes")
        cluster.etcdctl("put", "/registry/minions/comes", json.dumps(node("comes")))
        cluster.etcdctl("put", "/registry/pods/default/replaced", json.dumps(replacement))
        assert server.metrics().inventory() == before

        cluster.start_api_server()
        assert_caught_up(cluster, server, own_watches)


def test_history_is_compacted_between_two_watches(tmp_path):
    # The watch cache would replay the changes from its own memory.
    with ControlPlane(tmp_path, ["--watch-cache=false"]) as cluster:
        populate(cluster)
        kubeconfig = cluster.reader_kubeconfig(*KINDS)
        own_watches = watches(cluster)

        def pod_lists() -> float:
            counted = Metrics(cluster.api.request("GET", "/metrics"))
            return counted.value("apiserver_request_total", verb="LIST", resource="pods")

        with serve("--kubeconfig", kubeconfig, "--watch-timeout", 3) as server:
            server.popen.send_signal(signal.SIGSTOP)
            eventually(lambda: watches(cluster) == own_watches)
            for item in (node("goes"), pod("goes"), pod("replaced")):
                cluster.api.delete(item)
            cluster.api.create(node("comes"), pod("replaced", {"cpu": "250m"}, node="comes"))
            cluster.compact()
            lists_before = pod_lists()
            server.popen.send_signal(signal.SIGCONT)

            eventually(lambda: pod_lists() > lists_before)
            assert_caught_up(cluster, server, own_watches)
