"""Nodes, pods and clamps."""

import json

import pytest

from tests.core.model import SOURCES, Model, by, figures
from tests.support.exporter import Metrics
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, deleted, node, pod


def taint(key):
    return {"key": key, "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("item", "state"),
    [
        (node("a"), "ready"),
        (node("a") | {"status": {"capacity": {"cpu": "8"}}}, "ready"),
        (node("a", taints=[taint("node.kubernetes.io/memory-pressure")]), "ready"),
        (node("a", unschedulable=True), "cordoned"),
        (deleted(node("a", unschedulable=True)), "draining"),
        (node("a", taints=[taint("ToBeDeletedByClusterAutoscaler")]), "draining"),
        (deleted(node("a", ready=False)), "not_ready"),
        (node("a", taints=[taint("node.kubernetes.io/disk-pressure")]), "not_ready"),
        (node("a", taints="unreadable"), "not_ready"),
    ],
)
def test_node_state(item, state):
    found = figures(item)
    assert by(found, "node_info", "state") == {state: 1}
    assert found.value("cluster_available", resource="cpu") == (8 if state == "ready" else 0)
    assert found.value("node_available", resource="cpu") == 8


def test_node_info_takes_the_first_label_that_is_not_empty():
    labels = {
        "karpenter.sh/nodepool": "",
        "eks.amazonaws.com/nodegroup": "blue",
        "topology.kubernetes.io/zone": "z1",
        "example.com/rack": "r7",
    }
    found = figures(node("a", labels=labels), nodeLabels=["example.com/rack"])
    assert found.value("node_info", pool="blue", zone="z1", label_example_com_rack="r7") == 1


def test_a_dropped_resource_stays_only_while_pods_request_it():
    user = pod("p", {GPU: 2}, node="a")
    model = Model(node("a", {GPU: 4}), user)
    model.put(node("a"))
    found = model.metrics()
    assert found.value("node_capacity", resource=GPU) == 0
    assert found.value("node_clamped", resource=GPU, reason="overcommitted") == 2
    model.delete(user)
    assert GPU not in model.text()


def test_gated_pods_are_not_pending():
    gated = pod("g", {"cpu": 4}, schedulingGates=[{"name": "queue"}])
    found = figures(node("a"), gated, pod("p", {"cpu": 1}))
    assert by(found, "pending_requested", "resource") == {"cpu": 1, "pods": 1}


def test_a_pod_of_the_same_name_replaces_the_old_one_on_its_node():
    model = Model(node("a"), node("b"), pod("p", {"cpu": 1}, node="a"))
    model.put(pod("p", {"cpu": 2}, node="b"))
    assert by(model.metrics(), "node_requested", "node", resource="cpu") == {"b": 2}


def test_a_clamp_between_scrapes_is_counted_and_logged_on_entry_and_exit():
    model = Model(node("a"))
    pods = [pod(f"p{each}", {"cpu": 5}, node="a") for each in range(4)]
    model.put(*pods)
    model.delete(*pods)
    found = model.metrics()
    assert by(found, "clamps_total", "reason") == {"overcommitted": 1}
    assert found.value("clamped_values") == 0
    assert len(found.series("clamped_values")) == 9
    place = {"reason": "overcommitted", "node": "a", "resource": "cpu"}
    assert model.logged("value clamped") == [place | {"removed": "2"}]
    assert model.logged("clamp ended") == [place]


def test_a_relist_raises_no_clamp_that_the_cluster_never_had():
    model = Model(node("a"), pod("old", {"cpu": 8}, node="a"))
    model.relist("Pod", [pod("new", {"cpu": 8}, node="a")])
    assert model.metrics().value("clamps_total") == 0


def test_negative_figures_read_as_zero_and_show():
    found = figures(
        node("a", {"memory": "-1", GPU: 2}, capacity={GPU: -3}),
        pod("p", {"cpu": "-500m"}, node="a"),
        pod("q", {"cpu": 1}, node="a"),
    )
    assert found.value("node_available", resource="cpu") == 7
    assert {
        (labels["resource"], labels["reason"]): value
        for labels, value in found.series("node_clamped")
    } == {
        ("cpu", "negative_request"): 0.5,
        ("memory", "negative_capacity"): 1,
        ("memory", "negative_allocatable"): 1,
        (GPU, "negative_capacity"): 3,
        (GPU, "allocatable_above_capacity"): 2,
    }


def test_an_unreadable_request_withholds_that_resource_and_is_logged_once():
    broken = pod("p", {"cpu": "lots", "memory": "1Gi"}, node="a")
    model = Model(node("a"), broken)
    model.put(deleted(broken))
    found = model.metrics()
    assert found.value("node_available", resource="cpu") == 0
    assert found.value("node_available", resource="memory") == 31 * 2**30
    assert by(found, "invalid_objects", "kind") == {"pods": 1}
    assert len(model.logged("unreadable value")) == 1
    model.delete(broken)
    assert model.metrics().value("node_available", resource="cpu") == 8
    assert model.metrics().value("invalid_objects") == 0


@pytest.mark.parametrize(
    "fields",
    [{"containers": "x"}, {"containers": [{"resources": {"requests": [1]}}]}, {"overhead": 3}],
)
def test_unreadable_containers_withhold_the_whole_node(fields):
    found = figures(node("a"), node("b"), pod("p", node="a", **fields))
    assert by(found, "node_available", "node").keys() == {"b"}
    assert by(found, "invalid_objects", "kind") == {"pods": 1}


def test_an_unreadable_field_that_is_no_request_changes_no_figure():
    sound = figures(node("a"), pod("p", {"cpu": 1}, node="a"))
    for fields in ({"priority": "high"}, {"status": {"conditions": 7}}):
        found = figures(node("a"), pod("p", {"cpu": 1}, node="a", **fields))
        assert found.inventory() == sound.inventory()
        assert by(found, "invalid_objects", "kind") == {"pods": 1}


def test_text_that_no_decoder_takes_leaves_the_rest_of_the_pod():
    text = json.dumps(pod("p", {"cpu": 1}, node="a", annotations={"note": "?"})).encode()
    model, pods = Model(node("a")), SOURCES["Pod"]
    model.store.put(pods, pods.parser.object(text.replace(b"?", b"\xff")))
    found = Metrics(model.text())
    assert found.value("node_requested", resource="cpu") == 1
    assert by(found, "invalid_objects", "kind") == {"pods": 1}


def test_an_unreadable_node_figure_reads_as_zero():
    found = figures(node("a", {"cpu": "8 cores"}))
    assert found.value("node_allocatable", resource="cpu") == 0
    assert found.value("node_allocatable", resource="pods") == 110
    assert by(found, "invalid_objects", "kind") == {"nodes": 1}


def test_excluded_nodes_and_their_pods_are_in_no_figure():
    found = figures(
        node("a"), node("virtual-1"), pod("p", {"cpu": 1}, node="virtual-1"), excludeNodes=["virt*"]
    )
    assert found.inventory() == figures(node("a")).inventory()


@pytest.mark.parametrize(("choice", "nodes"), [("all", "cg"), ("gpu", "g"), ("none", "")])
def test_node_series_leaves_clamps_and_totals(choice, nodes):
    found = figures(node("c"), gpu_node("g"), pod("p", {"cpu": 9}, node="c"), nodeSeries=choice)
    assert by(found, "node_capacity", "node").keys() == set(nodes)
    assert by(found, "node_info", "node").keys() == set(nodes)
    assert found.value("node_clamped", node="c") == 1
    assert found.value("cluster_capacity", resource="cpu") == 16


def test_nothing_of_the_inventory_is_served_before_the_first_sync():
    model = Model(node("a"))
    model.health.ready = False
    assert model.metrics().inventory() == {}
    assert model.metrics().value("build_info") == 1


def test_batches_leave_no_node_for_the_first_report_to_compute():
    model = Model(node("a", {"cpu": 4}), pod("large", {"cpu": 5}, node="a"))
    model.inventory.stop_tracking_clamps()  # as before the first sync
    while model.inventory.refresh_batch():
        pass
    computed = model.inventory.nodes["a"]
    assert model.inventory.report().nodes["a"] is computed


def test_a_report_stays_true_of_its_moment():
    first = pod("first", {"cpu": 1}, node="a")
    model = Model(node("a", {"cpu": 4}), first, pod("waiting", {"cpu": 2}))
    report = model.inventory.report()
    before = repr(report)
    model.put(pod("second", {"cpu": 9}, node="a"), pod("waiting", {"cpu": 3}), node("b"))
    model.delete(first)
    assert list(model.inventory.report().nodes["a"].pods) == ["default/second"]
    assert list(report.nodes["a"].pods) == ["default/first"]
    assert repr(report) == before


@pytest.mark.parametrize(
    ("key", "state"),
    [
        ("node.kubernetes.io/out-of-service", "not_ready"),
        ("node.cloudprovider.kubernetes.io/uninitialized", "not_ready"),
        ("node.cloudprovider.kubernetes.io/shutdown", "not_ready"),
        ("karpenter.sh/unregistered", "not_ready"),
        ("readiness.k8s.io/network", "not_ready"),
        ("karpenter.sh/disruption", "draining"),
        ("cloud.google.com/impending-node-termination", "draining"),
        ("health.example.com/xid-79", "not_ready"),
        ("example.com/team", "ready"),
        ("DeletionCandidateOfClusterAutoscaler", "ready"),
    ],
)
def test_taints_of_a_node_that_is_arriving_leaving_or_in_quarantine(key, state):
    found = figures(
        node("a", {"amd.com/gpu": 3}, taints=[{"key": key, "effect": "NoSchedule"}]),
        notReadyTaints=["health.example.com/*"],
        profiles=[{"name": "p", "requests": {"cpu": 1}}],
    )
    ready = state == "ready"
    assert by(found, "node_info", "state") == {state: 1}
    assert by(found, "gpus", "state") == {"usable" if ready else "unschedulable": 3}
    assert by(found, "fit_limited_nodes", "reason") == {"taint" if ready else "unschedulable": 1}
