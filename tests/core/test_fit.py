"""Fit by hand. tests/cluster holds it to the real scheduler."""

import pytest

from exporter.queries.fit import fits_on_node
from tests.core.model import Model, by, figures
from tests.support.gpu_objects import claim, device, gpu_class, gpu_node, resource_slice
from tests.support.objects import GPU, deleted, node, pod

A10 = "nvidia.com/GA102GL_A10"


def fit(*objects, **profile):
    found = figures(*objects, profiles=[{"name": "p", "requests": {"cpu": 2}} | profile])
    return found.value("fit_replicas"), by(found, "fit_limited_nodes", "reason")


def test_a_tie_counts_for_each_reason():
    assert fit(node("a", {"pods": 4})) == (4, {"cpu": 1, "pods": 1})


def test_a_resource_that_is_not_requested_may_be_overdrawn():
    objects = node("a", {"pods": 4}), pod("big", {"cpu": 9}, node="a")
    assert fit(*objects, requests={"cpu": 0}) == (3, {"pods": 1})


def test_only_ready_nodes_count_whatever_is_tolerated():
    cordon = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    cordoned = node("a", unschedulable=True, taints=[cordon])
    assert fit(cordoned) == (0, {"unschedulable": 1})
    assert fit(cordoned, tolerations=[{"operator": "Exists"}]) == (0, {"unschedulable": 1})


@pytest.mark.parametrize(
    ("effect", "toleration", "replicas"),
    [
        ("NoSchedule", {"key": "team", "value": "ml"}, 4),
        ("NoSchedule", {"key": "team", "value": "web"}, 0),
        ("NoSchedule", {"key": "team", "operator": "Exists"}, 4),
        ("NoExecute", {"key": "team", "operator": "Exists", "effect": "NoSchedule"}, 0),
        ("NoExecute", {"operator": "Exists"}, 4),
        ("PreferNoSchedule", {"key": "other"}, 4),
    ],
)
def test_taints(effect, toleration, replicas):
    tainted = node("a", taints=[{"key": "team", "value": "ml", "effect": effect}])
    assert fit(tainted, tolerations=[toleration])[0] == replicas


def test_extended_resource_toleration():
    tainted = node("a", {GPU: 2}, taints=[{"key": GPU, "value": "x", "effect": "NoSchedule"}])
    plain = pod("made-without-the-plugin", {GPU: 1})
    assert fit(tainted, plain, requests={GPU: 1}) == (0, {"taint": 1})
    assert fit(tainted, plain, requests={GPU: 1}, extendedResourceToleration=True) == (2, {GPU: 1})


def match(key, operator, *values, where="matchExpressions"):
    return {where: [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("terms", "matches"),
    [
        ([match("size", "In", "007", "9")], True),
        ([match("absent", "In", "x")], False),
        ([match("absent", "NotIn", "x")], True),
        ([match("size", "Exists")], True),
        ([match("size", "DoesNotExist")], False),
        ([match("size", "Gt", "6")], True),
        ([match("size", "Lt", "7")], False),
        ([match("word", "Gt", "0")], False),
        ([match("metadata.name", "NotIn", "a", where="matchFields")], False),
        ([match("absent", "Exists"), match("word", "Exists")], True),
        ([{}], False),
    ],
)
def test_node_affinity(terms, matches):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    found = fit(node("a", labels={"size": "007", "word": "x"}), affinity={"nodeAffinity": required})
    assert found == ((4, {"cpu": 1}) if matches else (0, {"selector": 1}))


@pytest.mark.parametrize(
    ("profile", "replicas"), [({}, 2), ({"priority": 5}, 2), ({"priority": 6}, 4)]
)
def test_a_nominated_pod_keeps_its_room_unless_outranked(profile, replicas):
    nominated = pod("n", {"cpu": 4}, priority=5, status={"nominatedNodeName": "a"})
    assert fit(node("a"), nominated, **profile)[0] == replicas


def test_preemption_evicts_only_lower_priorities():
    found = figures(
        node("a"),
        pod("lower", {"cpu": 4}, node="a", priority=9),
        deleted(pod("equal", {"cpu": 2}, node="a", priority=10)),
        profiles=[
            {"name": "p", "requests": {"cpu": 2}, "priority": 10, "minReplicas": 2},
            {"name": "plain", "requests": {"cpu": 2}},
        ],
    )
    assert by(found, "fit_replicas", "profile") == {"p": 1, "plain": 1}
    assert by(found, "fit_replicas_after_preemption", "profile") == {"p": 3}
    assert by(found, "fit_wanted_replicas", "profile") == {"p": 2}


def test_classes_and_raw_names_add_up_and_bring_their_tolerations():
    taint = {"key": "vm", "effect": "NoSchedule"}
    gpus = [{"className": "a10", "count": 2}, {"name": A10}]
    model = Model(node("a", {A10: 7}, taints=[taint]), profiles=[{"name": "p", "gpus": gpus}])
    assert model.metrics().value("fit_replicas") == 0
    assert model.metrics().value("fit_limited_nodes", reason="gpu_class") == 1
    model.put(gpu_class("a10", A10, tolerations=[taint]))
    assert model.metrics().value("fit_replicas") == 2


def test_only_changed_nodes_are_worked_out_again():
    model = Model(node("a"), node("b"), profiles=[{"name": "p", "requests": {"cpu": 2}}])
    before = dict(model.inventory.report().nodes)
    model.put(node("b"), pod("p", {"cpu": 2}, node="a"))
    after = model.inventory.report().nodes
    assert after["b"] is before["b"]
    assert fits_on_node(model.inventory.report(), "a")[0].replicas == 3


def repelling(name, selector):
    term = {"labelSelector": selector, "topologyKey": "topology.kubernetes.io/zone"}
    rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return pod(name, node="a", affinity=rule)


def test_an_upper_bound_is_marked_while_its_cause_lasts():
    model = Model(
        node("a"),
        repelling("picky", {"matchLabels": {"app": "web"}}),
        repelling("selects-nothing", None),
        profiles=[
            {"name": "plain", "requests": {"cpu": 2}},
            {"name": "hami", "requests": {"nvidia.com/gpumem": 1000}},
        ],
    )
    assert by(model.metrics(), "fit_upper_bound", "profile") == {"hami": 1}
    model.put(repelling("hermit", {}))
    assert by(model.metrics(), "fit_upper_bound", "profile") == {"hami": 1, "plain": 1}
    model.delete(pod("hermit"))
    assert model.metrics().value("fit_upper_bound", profile="plain") == 0


def test_gpus_that_the_scheduler_wrongly_sees_as_free_make_an_upper_bound():
    profiles = [{"name": "gpu", "requests": {GPU: 1}}, {"name": "cpu", "requests": {"cpu": 1}}]
    both = gpu_node("a", 1), resource_slice("s", "a", [device("d")])
    assert figures(*both, profiles=profiles).value("fit_upper_bound") == 0
    claimed = figures(*both, claim("c", "a", "d"), profiles=profiles)
    assert claimed.value("fit_replicas", profile="gpu") == 1
    assert by(claimed, "fit_upper_bound", "profile") == {"gpu": 1}

    card = {"hami.io/node-nvidia-register": "GPU-1,10,16000,100,NVIDIA-T4,0,true:"}
    hami = figures(node("a", {GPU: 10}, annotations=card), profiles=profiles)
    assert by(hami, "fit_upper_bound", "profile") == {"gpu": 1}


def test_a_pod_whose_priority_is_unreadable_is_not_counted_on_to_leave():
    profiles = [{"name": "p", "requests": {"cpu": 2}, "priority": 1}]
    found = figures(node("a"), pod("p", {"cpu": 6}, node="a", priority="high"), profiles=profiles)
    assert found.value("fit_replicas_after_preemption") == 1
