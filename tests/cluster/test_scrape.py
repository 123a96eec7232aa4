"""A real Prometheus follows a changing cluster through an exporter that may only read."""

import pytest

from tests.support.api import Api, ApiError
from tests.support.exporter import PREFIX, eventually, serve
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, node, pod
from tests.support.prometheus import Prometheus, scrape_config

GIB = 2**30


def test_prometheus_follows_nodes_and_pods_through_their_lives(cluster, tmp_path):
    api = cluster.api
    token = cluster.reader_token("nodes", "pods")
    with pytest.raises(ApiError, match=r"^403"):
        Api(cluster.url, cluster.ca_file, token).create(node("refused"))
    api.create(node("a", {"cpu": "7900m"}, capacity={"cpu": 8}))

    with (
        serve("--kubeconfig", cluster.write_kubeconfig({"token": token})) as server,
        Prometheus(tmp_path, [scrape_config(server.address)], interval="200ms") as prometheus,
    ):

        def expect(*rows: tuple[str, str, dict[str, str], float | None]) -> None:
            def check() -> None:
                for name, resource, labels, value in rows:
                    matchers = ",".join(f'{key}="{text}"' for key, text in labels.items())
                    query = f'{PREFIX}{name}{{resource="{resource}",{matchers}}}'
                    assert prometheus.value(query) == value, query

            eventually(check)

        a, b, whole = {"node": "a"}, {"node": "b"}, {}
        red, blue = {"namespace": "red"}, {"namespace": "blue"}
        expect(
            ("node_capacity", "cpu", a, 8),
            ("node_allocatable", "cpu", a, 7.9),
            ("node_requested", "cpu", a, 0),
            ("node_available", "memory", a, 32 * GIB),
        )

        api.create(gpu_node("b"))
        expect(("cluster_allocatable", "cpu", whole, 15.9), ("node_available", GPU, b, 8))
        assert prometheus.value(f'{PREFIX}selected_shape_capacity_gpus{{sku="h100_sxm"}}') == 8

        # One name in two namespaces is two pods.
        red_web = pod("web", {"cpu": "500m", "memory": "1Gi"}, node="a", namespace="red")
        blue_web = pod("web", {"cpu": 2, "memory": "4Gi"}, node="a", namespace="blue")
        api.create(red_web, blue_web)
        expect(
            ("node_available", "cpu", a, 5.4),
            ("node_available", "memory", a, 27 * GIB),
            ("node_available", "pods", a, 108),
            ("namespace_requested", "cpu", red, 0.5),
            ("namespace_requested", "cpu", blue, 2),
        )

        api.set_status(node("a"), {"capacity": {"cpu": "16"}})
        expect(("node_capacity", "cpu", a, 16), ("node_allocatable", "cpu", a, 7.9))

        api.set_status(node("a"), {"allocatable": {"cpu": "7901m"}})
        expect(("node_allocatable", "cpu", a, 7.901), ("node_available", "cpu", a, 5.401))

        api.resize(red_web, "app", {"cpu": "501m"})
        expect(("node_requested", "cpu", a, 2.501), ("node_available", "cpu", a, 5.4))

        # A pod that shrinks holds its old size until the kubelet has acted.
        def kubelet_reports(cpu: str) -> None:
            size = {"cpu": cpu, "memory": "4Gi"}
            running = {"name": "app", "image": "a", "imageID": "a", "ready": True}
            running |= {"resources": {"requests": size}, "allocatedResources": size}
            api.set_status(blue_web, {"phase": "Running", "containerStatuses": [running]})

        kubelet_reports("2")
        api.resize(blue_web, "app", {"cpu": "1", "memory": "5Gi"})
        expect(("node_requested", "memory", a, 6 * GIB), ("node_requested", "cpu", a, 2.501))
        kubelet_reports("1")
        expect(("node_requested", "cpu", a, 1.501))

        api.delete(red_web)
        expect(
            ("node_requested", "cpu", a, 1),
            ("namespace_requested", "cpu", red, None),
            ("namespace_requested", "cpu", blue, 1),
        )

        api.set_status(blue_web, {"phase": "Succeeded"})
        expect(("node_available", "cpu", a, 7.901), ("node_available", "pods", a, 110))

        train = pod("train", {GPU: 3})
        api.create(train)
        expect(("pending_requested", GPU, whole, 3), ("node_available", GPU, b, 8))
        binding = {"metadata": {"name": "train"}, "target": {"name": "b"}}
        api.request("POST", "/api/v1/namespaces/default/pods/train/binding", binding)
        expect(("node_available", GPU, b, 5), ("cluster_requested", GPU, whole, 3))

        # The GPUs vanish under a terminating pod: they stay in the output until that is gone.
        api.delete(train, grace=3600)
        api.set_status(node("b"), {"capacity": {GPU: None}, "allocatable": {GPU: None}})
        expect(
            ("node_capacity", GPU, b, 0),
            ("node_requested", GPU, b, 3),
            ("node_available", GPU, b, 0),
            ("node_clamped", GPU, b | {"reason": "overcommitted"}, 3),
        )
        api.delete(train)
        expect(
            ("node_capacity", GPU, b, None),
            ("node_available", GPU, b, None),
            ("node_clamped", GPU, b, None),
        )
        assert prometheus.value(f'{PREFIX}clamps_total{{reason="overcommitted"}}') == 1

        api.patch(node("b"), {"spec": {"unschedulable": True}})
        expect(
            ("cluster_available", "cpu", whole, 7.901),
            ("cluster_available_unschedulable", "cpu", whole, 8),
        )

        api.delete(node("b"))
        expect(("node_capacity", "cpu", b, None), ("cluster_capacity", "cpu", whole, 16))
