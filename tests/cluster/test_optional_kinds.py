"""Kinds beyond nodes and pods come and go while the exporter runs, and it needs none of them."""

from collections.abc import Callable

from tests.support.exporter import Server, eventually, metrics, serve
from tests.support.gpu_objects import (
    A10,
    BIND_REQUESTS,
    DRIVER,
    GPU_CLASSES,
    claim,
    devices,
    gpu_class,
    next_share,
    resource_slice,
    shared_card,
)
from tests.support.objects import GPU, node, pod

DRA = ("resourceslices.resource.k8s.io", "resourceclaims.resource.k8s.io")
CUSTOM = (BIND_REQUESTS["metadata"]["name"], GPU_CLASSES["metadata"]["name"])


def expecting(server: Server) -> Callable[..., None]:
    def expect(name: str, value: float | None, **labels: str) -> None:
        def check() -> None:
            assert server.metrics().value(name, **labels) == value, (name, labels)

        eventually(check)

    return expect


def test_dra_devices_are_published_claimed_and_withdrawn(cluster):
    api = cluster.api
    api.create(node("a"))
    api.create_namespace("monitoring", {"resource.kubernetes.io/admin-access": "true"})
    with serve("--kubeconfig", cluster.reader_kubeconfig("nodes", "pods", *DRA)) as server:
        expect = expecting(server)
        expect("gpus", None)

        api.create(resource_slice("a-1", "a", devices(8)))
        expect("gpus", 8, kind="dra", state="usable", sku="h100_sxm")
        expect("selected_shape_capacity_gpus", 8)

        # Both claims arrive on one watch, so the second one showing means that the first was seen.
        train = claim("train", "a", "gpu-0", namespace="team-a")
        api.create(claim("watch", "a", "gpu-1", namespace="monitoring", adminAccess=True), train)
        expect("namespace_gpus", 1, namespace="team-a", kind="dra")
        expect("node_gpus", 1, node="a", resource=DRIVER, state="in_use")
        expect("gpus", 7, state="usable")

        api.create(resource_slice("a-2", "a", devices(4), generation=2))
        expect("gpus", 4)
        expect("gpus", 3, state="usable")

        api.delete(train)
        expect("gpus", 4, state="usable")

        api.delete_all("resource.k8s.io/v1", "ResourceSlice")
        expect("gpus", None)
        expect("selected_shape_capacity_gpus", None)


def test_custom_resources_are_installed_removed_and_installed_again(cluster):
    api = cluster.api
    api.create(*shared_card(), node("vm", {A10: 4}), pod("vm", {A10: 1}, node="vm"))
    kubeconfig = cluster.reader_kubeconfig("nodes", "pods", *CUSTOM)
    with serve("--kubeconfig", kubeconfig, "--watch-timeout", 2) as server:
        expect = expecting(server)
        without = server.settled()
        assert without.value("gpu_group_requested_gpus", group="g1", mode="unknown") == 0.5
        assert without.value("gpu_class_available") is None

        for _ in range(2):
            api.create(BIND_REQUESTS, GPU_CLASSES, next_share(), gpu_class("a10", A10))
            expect("gpu_group_requested_gpus", 0.6, group="g1", mode="sm-sharing")
            expect("gpu_group_available_gpus", 0.4, group="g1")
            expect("node_requested", 1, node="kai", resource=GPU)
            expect("gpu_class_allocatable", 4, **{"class": "a10"})
            expect("gpu_class_available", 3, **{"class": "a10"})

            api.set_status(next_share(), {"phase": "Failed"})
            expect("gpu_group_requested_gpus", 0.5, group="g1", mode="unknown")
            api.set_status(next_share(), {"phase": "Pending"})
            expect("gpu_group_requested_gpus", 0.6, group="g1")

            api.delete(BIND_REQUESTS)
            api.delete(GPU_CLASSES)
            eventually(lambda: server.metrics().inventory() == without.inventory())
            eventually(lambda: not api.list(GPU_CLASSES["apiVersion"], GPU_CLASSES["kind"]))
            expect("synced", None, kind="gpuclasses")
            expect("synced", None, kind="bindrequests")
            expect("stale", 0)


def test_with_leave_to_read_only_nodes_and_pods_it_is_ready_and_right(cluster):
    cluster.api.create(BIND_REQUESTS, GPU_CLASSES, *shared_card(), node("a", {A10: 4}))
    cluster.api.create(resource_slice("a-1", "a", devices(8)), gpu_class("a10", A10), next_share())
    kubeconfig = cluster.reader_kubeconfig("nodes", "pods")
    with serve("--kubeconfig", kubeconfig) as server:
        served = server.settled()

    assert served.value("gpus", resource=GPU, state="in_use") == 1
    assert served.value("gpus", resource=GPU, state="usable") == 1
    assert served.value("gpu_group_requested_gpus", group="g1", mode="unknown") == 0.5
    assert served.value("gpus", kind="dra") is None
    assert served.value("gpu_class_available") is None
    assert served.value("stale") == 0
    assert served.inventory() == metrics("--kubeconfig", kubeconfig).inventory()
