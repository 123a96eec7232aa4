"""Pods that the real API server accepts from any tenant, seen by a watch and by a list."""

from exporter.core.inventory.counted_requests import MADE_UP_NAMES
from tests.support.exporter import eventually, metrics, serve
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, pod


def test_a_control_character_and_20_000_made_up_resources(cluster):
    made_up = {f"a.example/{index}": 1 for index in range(20_000)}
    cluster.api.create(gpu_node("a"))
    kubeconfig = cluster.reader_kubeconfig("nodes", "pods")
    with serve("--kubeconfig", kubeconfig) as server:
        before = len(server.metrics().samples)

        def check(found):
            assert found.value("invalid_objects", kind="pods") == 2
            assert found.value("node_available", resource="cpu") == 5
            assert found.value("node_gpus", state="usable") == 6
            assert len(found.samples) < before + 15 * MADE_UP_NAMES

        cluster.api.create(
            pod("control", {"cpu": 1}, node="a", annotations={"gpu-memory": "\x1c5"}),
            pod("names", made_up | {"cpu": 2, GPU: 2}, node="a"),
        )
        eventually(lambda: check(server.metrics()))
        server.await_log("default/control")
        server.await_log("request for a.example/*")
    check(metrics("--kubeconfig", kubeconfig))
