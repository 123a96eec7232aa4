"""HAMi's cards and shares, beyond the one card of test_sharing.py."""

import json

import pytest

from tests.core.model import by, figures
from tests.support.gpu_objects import gfd
from tests.support.objects import GPU, container, deleted, node, pod, sidecar

REGISTER, ALLOCATED = "hami.io/node-nvidia-register", "hami.io/vgpu-devices-allocated"


def card(uuid, model="NVIDIA-NVIDIA L40S", memory=40000, slots=4, health=True):
    return {"id": uuid, "count": slots, "devmem": memory, "devcore": 100, "type": model} | (
        {"health": True} if health else {}
    )


def hami_node(resources, *cards, key=REGISTER, cordon="", **more):
    annotations = {key: json.dumps(cards), "hami.io/device-cordon": cordon}
    return node("n", resources, annotations=annotations, **more)


def holder(name, shares, requests=None, key=ALLOCATED, **more):
    return pod(name, requests or {GPU: 1}, node="n", annotations={key: shares}, **more)


def exited(name, code):
    return {"name": name, "state": {"terminated": {"exitCode": code}}}


THREE = "u,NVIDIA,4000,10:;u,NVIDIA,20000,90:;u,NVIDIA,8000,20:;"


@pytest.mark.parametrize(
    ("shares", "statuses", "requested", "memory_left"),
    [
        (THREE, [], 0.9, 20000),
        (THREE, [exited("load", 1)], 0.9, 20000),
        (THREE, [exited("load", 0)], 0.3, 28000),  # the sidecar keeps its share
        (";;u,NVIDIA,8000,20:;", [], 0.2, 32000),
        ("u,NVIDIA,8000,20:;", [exited("load", 0)], 0.2, 32000),  # as before 2.9
        ("u,NVIDIA,4000,50:;u,NVIDIA,30000,0:;u,NVIDIA,8000,30:;", [], 0.8, 10000),
    ],
)
def test_init_containers_hold_their_peak_until_they_succeed(
    shares, statuses, requested, memory_left
):
    init = [sidecar("proxy"), container("load")]
    item = holder("p", shares, initContainers=init, status={"initContainerStatuses": statuses})
    found = figures(hami_node({GPU: 4}, card("u")), item)
    assert found.value("gpu_group_requested_gpus") == requested
    assert found.value("gpu_group_available_memory_bytes") == memory_left * 2**20


@pytest.mark.parametrize("allocatable", [16, 12], ids=["kubelet unaware", "kubelet aware"])
def test_closed_cards_keep_their_pods_and_offer_nothing(allocatable):
    cards = [card("u0"), card("u1"), card("u2"), card("u3", health=False)]
    found = figures(
        hami_node({GPU: allocatable}, *cards, cordon="u1 , u2", capacity={GPU: 16}),
        holder("p", "u1,NVIDIA,10000,0:;"),
        gpuClasses=[{"name": "slot", "resourceName": GPU}],
    )
    assert by(found, "node_gpus", "state") == {"usable": 4, "in_use": 1, "unhealthy": 11}
    assert by(found, "gpu_group_available_gpus", "group") == {"u0": 1}
    assert by(found, "gpu_group_requested_gpus", "group") == {"u1": 0.25}
    assert found.value("gpu_class_available") == 4


@pytest.mark.parametrize(
    ("resources", "capacity", "kinds", "free"),
    [
        ({GPU: 0}, {GPU: 12}, {"shared": 12}, 0),
        ({GPU: 3}, {}, {"card": 3}, None),
        ({GPU: 0}, {}, {}, None),
        ({GPU: 12}, {}, {"shared": 12}, 3),
    ],
    ids=["dead", "replaced", "removed", "alive"],
)
def test_a_list_of_cards_outlives_its_plugin(resources, capacity, kinds, free):
    found = figures(hami_node(resources, *map(card, "uvw"), capacity=capacity))
    assert by(found, "gpus", "kind") == kinds
    assert found.value("gpu_group_available_gpus") == free


@pytest.mark.parametrize("name", ["nvidia.com/vgpu", "example.com/gpu-slot", "example.com/share"])
def test_slots_under_another_name(name):
    found = figures(
        hami_node({name: 12, "rdma/hca": 12}, *map(card, "uvw"), labels=gfd("NVIDIA-L40S", 3)),
        holder("p", "u,NVIDIA,1,0:v,NVIDIA,1,0:;", {name: 2}),
        gpuResources={"example.com/share": "nvidia"},
    )
    assert by(found, "gpus", "state", resource=name, kind="shared") == {"usable": 10, "in_use": 2}
    assert found.value("gpus") == 12
    assert by(found, "shape_capacity_gpus", "sku") == {"l40s": 3}
    assert found.value("namespace_gpus", kind="shared") == 2
    assert found.value("node_gpu_problem") is None


def test_each_model_has_its_own_slots_and_holders():
    small = [card(uuid, "NVIDIA-NVIDIA L4", 23000, slots=2) for uuid in ("s0", "s1", "s2")]
    found = figures(
        hami_node({GPU: 10}, card("big"), *small, labels=gfd("NVIDIA-L40S", 1, 40000)),
        holder("p", "s1,NVIDIA,100,0:;", namespace="red"),
        deleted(holder("q", "big,NVIDIA,100,0:s2,NVIDIA,100,0:;", {GPU: 2}, namespace="blue")),
    )
    assert by(found, "gpus", "state", sku="l4") == {"usable": 4, "in_use": 1, "terminating": 1}
    assert by(found, "gpus", "state", sku="l40s") == {"usable": 3, "terminating": 1}
    assert by(found, "shape_capacity_gpus", "vram_mib") == {"23000": 3, "40000": 1}
    assert by(found, "namespace_gpus", "namespace", sku="l4") == {"red": 1, "blue": 1}
    assert by(found, "namespace_gpus", "namespace", sku="l40s") == {"blue": 1}
    assert found.value("node_gpu_problem") is None


def test_ascend_chips_are_shared_in_the_same_way():
    name = "huawei.com/Ascend910B4-1"
    chips = [card(f"npu-{index}", "Ascend910B4-1", 64000) for index in range(3)]
    asked = {name: 1, f"{name}-memory": 16000, f"{name}-core": 5}
    found = figures(
        hami_node({name: 12}, *chips, key="hami.io/node-register-Ascend910B4-1"),
        holder(
            "p", "npu-1,Ascend910B4-1,16000,0:;", asked, "hami.io/Ascend910B4-1-devices-allocated"
        ),
    )
    assert by(found, "gpus", "state", vendor="huawei", kind="shared") == {"usable": 11, "in_use": 1}
    assert found.value("shape_capacity_gpus") == 3
    assert by(found, "gpu_group_requested_gpus", "group") == {"npu-1": 0.25}
    assert found.value("clamped_values") == 0


@pytest.mark.parametrize("name", ["amd.com/gpumem", "amd.com/gpucores", "hygon.com/dcumem"])
def test_a_parameter_is_a_resource_only_on_a_node_that_lists_it(name):
    found = figures(
        node("plain"),
        node("lists", {name: 50}),
        pod("p", {name: 20}, node="plain"),
        pod("q", {name: 20}, node="lists"),
        profiles=[{"name": "more", "requests": {"cpu": 4, name: 20}}],
    )
    assert by(found, "node_available", "node", resource=name) == {"lists": 30}
    assert found.value("clamped_values") == 0
    assert (found.value("fit_replicas"), found.value("fit_upper_bound")) == (4, 1)
