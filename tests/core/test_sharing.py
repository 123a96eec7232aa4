import json

import pytest

from tests.core.model import Model, by, figures
from tests.support.gpu_objects import bind_request, gfd, gpu_node
from tests.support.objects import GPU, deleted, node, pod

MI = 2**20
NODE = gpu_node("a", 2, "NVIDIA-A100-SXM4-40GB", 40960)  # 40900 MiB to KAI
REGISTER, ALLOCATED = "hami.io/node-nvidia-register", "hami.io/vgpu-devices-allocated"


def member(name, annotations, groups=("g",), node="a", **more):
    labels = {f"runai-gpu-group/{group}": group for group in groups}
    return pod(name, node=node, labels=labels, annotations=annotations, **more)


def reservation(group="g"):
    labels = {"runai-gpu-group": group, "app": "kai-resource-reservation"}
    return pod(group, {GPU: 1}, node="a", namespace="kai-resource-reservation", labels=labels)


def group(found, **labels):
    names = ("requested", "available", "clamped")
    return tuple(found.value(f"gpu_group_{name}_gpus", **labels) for name in names)


def test_the_node_pays_once_and_the_namespaces_pay_their_fractions():
    found = figures(
        NODE,
        reservation(),
        member("p", {"gpu-fraction": "0.5"}, namespace="red"),
        member("q", {"gpu-memory": "10225"}, namespace="blue"),
    )
    assert found.value("node_gpus", state="in_use") == 1
    assert group(found, mode="unknown") == (0.75, 0.25, 0)
    assert found.value("gpu_group_available_memory_bytes") == 10225 * MI
    assert by(found, "namespace_gpus", "namespace") == {"red": 0.5, "blue": 0.25}


def test_the_first_annotation_found_wins():
    annotations = {"gpu-fraction": "0.5", "gpu-memory": "4090"}
    assert group(figures(NODE, member("p", annotations)))[0] == 0.5
    annotations["nvidia.com/container.app.gpu-memory.request"] = "8180Mi"
    assert group(figures(NODE, member("p", annotations)))[0] == 0.2


def test_a_share_of_several_cards():
    annotations = {"gpu-fraction": "0.25", "gpu-fraction-num-devices": "2"}
    found = figures(NODE, member("p", annotations, ("g", "h")))
    assert by(found, "gpu_group_requested_gpus", "group") == {"g": 0.25, "h": 0.25}
    assert found.value("namespace_gpus") == 0.5


def test_thirds_fill_a_card_exactly():
    pods = [member(name, {"gpu-memory": "10000"}) for name in "pqr"]
    assert group(figures(gpu_node("a", memory=30000), *pods)) == (1, 0, 0)


def test_a_memory_share_of_a_card_of_unknown_size_promises_nothing():
    found = figures(node("a", {GPU: 1}), member("p", {"gpu-memory": "100"}))
    assert found.value("gpu_group_available_gpus") == 0
    assert found.value("gpu_group_available_memory_bytes") is None


def test_a_placement_counts_once_from_its_bind_request_until_its_pod_ends():
    annotations = {"gpu-fraction": "0.5"}
    model = Model(NODE, reservation(), member("p", annotations, (), node=None))
    for change, requested in [
        (reservation(), 0),
        (bind_request("p", "a", {"g": "sm-sharing"}), 0.5),
        (member("p", annotations), 0.5),
        (bind_request("p", "a", {"g": "sm-sharing"}, phase="Succeeded"), 0.5),
        (member("p", annotations, status={"phase": "Succeeded"}), 0),
    ]:
        model.put(change)
        assert group(model.metrics())[0] == requested
    assert by(model.metrics(), "gpu_group_available_gpus", "mode") == {"sm-sharing": 1}


def test_a_failed_bind_request_counts_only_while_it_has_retries_left():
    assert group(figures(NODE, bind_request("p", "a", {"g": ""}, phase="Failed")))[0] is None
    retrying = bind_request("p", "a", {"g": ""}, phase="Failed", backoffLimit=3)
    assert group(figures(NODE, retrying), mode="time-slicing")[0] == 0.5


def test_the_typed_list_wins_over_the_older_one():
    both = bind_request("p", "a", {"new": "sm-sharing"}, selectedGPUGroups=["old"])
    older = bind_request("q", "a", {}, "0.25", selectedGPUGroups=["other"])
    found = figures(NODE, both, older)
    assert by(found, "gpu_group_requested_gpus", "group") == {"new": 0.5, "other": 0.25}
    assert by(found, "gpu_group_requested_gpus", "mode") == {
        "sm-sharing": 0.5,
        "time-slicing": 0.25,
    }


def test_an_oversubscribed_group_clamps_visibly():
    model = Model(NODE, member("p", {"gpu-fraction": "0.7"}))
    model.put(bind_request("q", "a", {"g": ""}))
    found = model.metrics()
    assert group(found) == (1.2, 0, 0.2)
    assert by(found, "clamped_values", "reason") == {"group_oversubscribed": 1}
    assert [fields["group"] for fields in model.logged("value clamped")] == ["g"]


CARD = {"id": "GPU-1", "count": 2, "devmem": 24000, "devcore": 100, "type": "L4", "health": True}


@pytest.mark.parametrize("register", [json.dumps([CARD]), "GPU-1,2,24000,100,NVIDIA-L4,0,true:"])
@pytest.mark.parametrize(
    ("shares", "expected", "memory"),
    [
        ("", (0, 1, 0), 24000),
        ("GPU-1,NVIDIA,6000,10:;", (0.25, 0.75, 0), 18000),
        (",,0,0:;GPU-1,NVIDIA,6000,60:;", (0.6, 0.4, 0), 18000),
        ("GPU-1,NVIDIA,6000,0:;GPU-1,NVIDIA,6000,0:;", (0.5, 0, 0), 0),  # no slot is left
        ("GPU-1,NVIDIA,30000,0:;", (1.25, 0, 0.25), 0),
    ],
)
def test_hami_cards(register, shares, expected, memory):
    found = figures(
        node("a", {GPU: 2}, annotations={REGISTER: register}),
        pod("p", {GPU: 1, "nvidia.com/gpumem": 6000}, node="a", annotations={ALLOCATED: shares}),
    )
    assert group(found, group="GPU-1") == expected
    assert found.value("gpu_group_available_memory_bytes") == memory * MI
    assert by(found, "gpus", "state", kind="shared", sku="l4") == {"in_use": 1, "usable": 1}
    assert found.value("shape_capacity_gpus") == 1
    assert found.value("node_clamped") is None


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(
            ("gpu-fraction", each)
            for each in ("abc", "-0.5", "NaN", "Infinity", "1.5", "1e-999999")
        ),
        ("gpu-memory", "-1"),
        ("gpu-fraction-num-devices", "two"),
        ("nvidia.com/container.app.gpu-memory.request", "4 GB"),
        (ALLOCATED, "GPU-1,NVIDIA,much,80:;"),
    ],
)
def test_a_malformed_annotation_is_counted_and_changes_nothing_else(key, value):
    found = figures(NODE, reservation(), member("p", {key: value}))
    assert found.inventory() == figures(NODE, reservation(), member("p", {})).inventory()
    assert by(found, "invalid_objects", "kind") == {"pods": 1}


@pytest.mark.parametrize(
    "register",
    ['[{"id": "GPU-1", "cou', "{}", "[1]", "GPU-1,2", "GPU-1,2,0,100,L4,0,true:", "[" * 9999],
)
def test_a_malformed_card_list_is_counted_and_changes_nothing_else(register):
    found = figures(node("a", {GPU: 2}, annotations={REGISTER: register}))
    assert found.inventory() == figures(node("a", {GPU: 2})).inventory()
    assert by(found, "invalid_objects", "kind") == {"nodes": 1}


def test_a_fraction_that_kai_never_placed_holds_nothing():
    found = figures(
        gpu_node("a", 1), pod("p", {GPU: 1}, node="a", annotations={"gpu-fraction": "0.5"})
    )
    assert found.value("namespace_gpus") == 1


def test_pending_fractions_are_demand_for_cards():
    model = Model(
        node("a", {"amd.com/gpu": 2}),
        pod("p", annotations={"gpu-fraction": "0.2", "gpu-fraction-num-devices": "3"}),
        pod("q", annotations={"gpu-memory": "2000"}),
        pod("r", {GPU: 2}),
        pod("gated", annotations={"gpu-fraction": "0.5"}, schedulingGates=[{"name": "wait"}]),
    )
    assert model.metrics().value("pending_requested", resource=GPU) == 2.6
    assert by(model.metrics(), "gpu_request_unserved_pods", "resource") == {GPU: 3}
    model.put(NODE, member("p", {"gpu-fraction": "0.2"}))
    assert model.metrics().value("pending_requested", resource=GPU) == 2
    assert model.metrics().value("gpu_request_unserved_pods") is None


def test_gpushare_pods_take_the_cards_that_they_are_on():
    memory = "aliyun.com/gpu-mem"

    def sharer(name, card=None):
        annotations = {"ALIYUN_COM_GPU_MEM_IDX": card} if card else {}
        return pod(name, {memory: 4}, node="a", annotations=annotations)

    offered = {GPU: 6, "aliyun.com/gpu-count": 6, memory: 96}
    found = figures(
        node("a", offered),
        *(sharer("p", "1"), sharer("q", "1"), deleted(sharer("r", "4")), sharer("unassigned")),
        pod("whole", {GPU: 1}, node="a"),
        profiles=[{"name": "card", "requests": {GPU: 1}}],
    )
    assert by(found, "node_gpus", "state") == {"in_use": 3, "terminating": 1, "usable": 2}
    assert found.value("namespace_gpus") == 2
    assert (found.value("fit_replicas"), found.value("fit_upper_bound")) == (5, 1)


@pytest.mark.parametrize(("strategy", "most"), [("mps", 1), ("time-slicing", 15)])
def test_mps_gives_a_container_one_slot(strategy, most):
    name = f"{GPU}.shared"
    labels = gfd("NVIDIA-A30", 3, replicas=5, sharing_strategy=strategy)
    model = Model(
        node("a", {name: 15}, labels=labels),
        profiles=[{"name": f"p{count}", "requests": {name: count}} for count in (1, 3)],
    )
    assert by(model.metrics(), "fit_replicas", "profile") == {"p1": 15, "p3": 5}
    assert by(model.metrics(), "fit_upper_bound", "profile") == ({"p3": 1} if most == 1 else {})
    assert model.inventory.report().nodes["a"].most_for_one_container(name) == most
