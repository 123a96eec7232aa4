"""The ledger of pools: limits, states, sizes, and the join of a group to its nodes."""

import pytest
import yaml

from exporter.core.model.errors import InputError
from exporter.core.model.placement import Requirement, Taint
from exporter.queries.pools import pools
from exporter.queries.resources_block import resources_block
from exporter.queries.shapes import selected_shape
from tests.core.model import Model, by, settings_of
from tests.support.exporter import Metrics
from tests.support.gpu_objects import gfd
from tests.support.kueue import REAL_POLICIES, needs_real_policies
from tests.support.objects import GPU, node, pod
from tests.support.pools import (
    NODE_GROUP,
    POOL,
    TYPE,
    eks_name,
    node_claim,
    node_group,
    node_pool,
    requirement,
    status_map,
)

ZONE = "topology.kubernetes.io/zone"
H100 = {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3", "nvidia.com/gpu.count": "8"}
P5 = requirement(TYPE, "In", "p5.48xlarge")
SIZE = {"cpu": 192, "memory": "2Ti", GPU: 8}


def p5(name="a", **labels):
    return node(name, SIZE, labels={POOL: "h100", TYPE: "p5.48xlarge"} | H100 | labels)


def pools_in(*objects, **config):
    return Model(*objects, **config).inventory.report().pools


def series_of(*objects, **config):
    return Metrics(Model(*objects, **config).text())


def real_pool(name):
    text = (REAL_POLICIES / "examples" / f"nodepool-{name}.yaml").read_text()
    model = Model(next(yaml.safe_load_all(text)))
    [pool] = model.inventory.report().pools.values()
    assert not model.notices
    return pool, pool.groups[0].node_pool


@needs_real_policies
def test_upstreams_node_pools():
    pool, spec = real_pool("auto-mode-gpu")
    limits = {name: line.limit for name, line in pool.lines.items() if line.limit}
    assert limits == {"cpu": 100, "memory": 100 * 2**30, GPU: 5}
    assert (spec.taints, pool.accelerators) == ((Taint(GPU, "", "NoSchedule"),), [GPU])
    assert pool.state == "unknown"  # none of them has a status
    pool, _ = real_pool("static-gpu")
    assert (pool.state, pool.min_nodes, pool.lines["nodes"].limit) == ("static", 1, 2)
    pool, spec = real_pool("weighted")
    assert (spec.weight, pool.lines["cpu"].limit, spec.labels["intent"]) == (
        100,
        16,
        "reserved-apps",
    )
    pool, spec = real_pool("budget")
    small = ("nano", "micro", "small", "medium")
    assert Requirement("karpenter.k8s.aws/instance-size", "NotIn", small) in spec.requirements
    pool, spec = real_pool("min-values")
    assert spec.min_values == {"karpenter.k8s.aws/instance-family": 5}
    assert [line.limit for line in pool.lines.values()] == [None]
    assert real_pool("azure")[1].taints == ()  # a startup taint keeps no pod away
    for name in ("weighted", "budget", "min-values", "azure"):
        assert not real_pool(name)[0].groups[0].may_have_accelerators


@needs_real_policies
def test_upstreams_statuses():
    def read(name, *more):
        text = (REAL_POLICIES / "autoscaler-status" / name).read_text()
        return pools_in(status_map(text=text), *more)

    member = node("aks-1", labels={"kubernetes.azure.com/agentpool": "nodepool1"})
    pool = read("text-aks-2018.txt", member)["nodepool1"]
    assert (pool.state, pool.min_nodes, pool.members) == ("can_grow", 1, {"aks-1"})
    assert pool.lines == {"nodes": (5, 1, 4, 0)}
    assert read("yaml-cluster-wide.yaml") == {}
    pool = read("yaml-backoff.yaml")["sample-node-group"]
    assert (pool.state, pool.arriving, pool.lines["nodes"]) == ("backoff", 0, (12, 8, 4, 0))
    assert pool.groups[0].cause.startswith("QUOTA_EXCEEDED: Instance 'sample-node-group-40ce")


def test_the_text_format_tells_of_a_backoff_and_of_nodes_on_their_way():
    group = (
        "  Name:        {}\n  Health:      Healthy (ready=1 unready=1 (resourceUnready=1)"
        " notStarted=1"
        " registered=3 longUnregistered=0 cloudProviderTarget=5 (minSize=0, maxSize=9))\n"
        "  ScaleUp:     {} (ready=1 cloudProviderTarget=5)\n\n"
    )
    text = (
        "Cluster-autoscaler status at 2024-01-01 00:00:00 +0000 UTC:\nCluster-wide:\nNodeGroups:\n"
    )
    found = pools_in(
        status_map(text=text + group.format("a", "InProgress") + group.format("b", "Backoff"))
    )
    assert [(each.state, each.arriving) for each in found.values()] == [
        ("can_grow", 3),
        ("backoff", 0),
    ]


@pytest.mark.parametrize(
    ("text", "invalid"),
    [
        ("autoscalerStatus: Initializing", 0),
        ("Cluster-autoscaler status at 2024-01-01 00:00:00 +0000 UTC:\nInitializing", 0),
        ("", 1),
        ("{[", 1),
        ("autoscalerStatus: Running\nnodeGroups: 3", 1),
    ],
)
def test_a_status_without_groups_is_unknown_and_not_empty(text, invalid):
    found = series_of(status_map(text=text))
    assert found.value("pool_info", state="unknown") == 1
    assert found.value("invalid_objects", kind="configmaps") == invalid


@pytest.mark.parametrize(("joined", "state"), [("00:29:00", "can_grow"), ("01:00:00", "not_ready")])
def test_a_status_that_is_older_than_a_node_is_of_an_autoscaler_that_has_stopped(joined, state):
    status = status_map(node_group("a", 0, 3), time="2025-01-01 00:00:01.5 +0000 UTC")
    newest = node("b")
    newest["metadata"]["creationTimestamp"] = f"2025-01-01T{joined}Z"
    assert pools_in(status, newest)["a"].state == state


def test_a_status_that_is_only_written_again_changes_nothing():
    model = Model(status_map(node_group("a", 0, 3), time="2025-01-01 00:00:01 +0000 UTC"))
    before = model.inventory.revision
    model.put(status_map(node_group("a", 0, 3), time="2025-01-01 00:00:11 +0000 UTC"))
    assert model.inventory.revision == before


def gke(zone, number):
    root = "https://www.googleapis.com/compute/v1/projects/p/zones"
    return f"{root}/{zone}/instanceGroups/gke-prod-training-gp-0000000{number}-grp"


def test_the_zones_of_a_gke_pool_add_up_and_one_at_zero_is_like_the_others():
    labels = {"cloud.google.com/gke-nodepool": "training-gpus", ZONE: "a"} | H100
    member = node("gke-prod-training-gp-00000001-x7k2", SIZE, labels=labels)
    groups = node_group(gke("a", 1), 1, 0), node_group(gke("b", 2), 0, 2)
    found = series_of(member, status_map(*groups))
    line = {"pool": "training-gpus", "resource": "nodes"}
    figures = [found.value(f"pool_{each}", **line) for each in ("limit", "available", "clamped")]
    assert figures == [2, 2, 1]
    assert found.value("selected_shape_scalable_gpus") == 16


def test_a_group_that_cannot_be_joined_is_named_once_with_the_config_that_joins_it():
    objects = node("a", labels={"team": "ml"}), status_map(node_group("asg-17", 1, 3))
    model = Model(*objects)
    for most in (4, 5):
        model.text()
        model.put(status_map(node_group("asg-17", 1, most)))
    [warning] = model.notices
    config = warning.fields["config"].replace("LABEL", "team").replace("VALUE", "ml")
    joined = Model(*objects, **yaml.safe_load(config))
    assert (joined.inventory.report().pools["ml"].members, joined.notices) == ({"a"}, [])


def test_two_autoscalers_with_one_pool_name_keep_apart():
    member = node("b", labels={NODE_GROUP: "h100"})
    found = pools_in(
        node_pool("h100"), p5(), member, status_map(node_group(eks_name("h100"), 1, 2))
    )
    assert [each.members for each in found.values()] == [{"a"}, {"b"}]


def test_an_overshoot_between_two_scrapes_is_logged_and_counted():
    model = Model(p5(), node_pool("h100", limits={GPU: "8"}, held={GPU: 8}))
    for held in (24, 8):
        model.put(node_pool("h100", limits={GPU: "8"}, held={GPU: held}))
    found = Metrics(model.text())
    assert found.value("clamps_total", reason="pool_over_limit") == 1
    assert found.value("clamped_values", reason="pool_over_limit") == 0
    assert [
        (each.event, each.fields["pool"], each.fields.get("removed")) for each in model.notices
    ] == [
        ("value clamped", "h100", "16"),
        ("clamp ended", "h100", None),
    ]


@pytest.mark.parametrize(
    ("types", "limits", "state", "scalable"),
    [
        (P5, {}, "can_grow", None),
        (P5, {GPU: "31"}, "can_grow", 16),
        (P5, {GPU: "99", "memory": "5Ti"}, "can_grow", 8),
        (P5, {GPU: "15"}, "at_limit", 0),
        (requirement(TYPE, "Exists"), {GPU: "15"}, "can_grow", 0),  # a smaller type may fit
        (
            requirement("karpenter.k8s.aws/instance-gpu-count", "Gte", "8"),
            {GPU: "15"},
            "at_limit",
            0,
        ),
        (P5, {"nodes": "1"}, "at_limit", 0),
    ],
)
def test_limits_count_whole_nodes(types, limits, state, scalable):
    found = series_of(p5(), node_pool("h100", types, limits=limits, held=SIZE | {"nodes": 1}))
    assert found.value("pool_info", state=state) == 1
    assert found.value("shape_scalable_gpus") == found.value("sku_scalable_gpus") == scalable
    assert found.value("pool_available", resource="cpu") is None
    assert found.value("shape_capacity_gpus") == 8


def test_two_shapes_of_one_type_share_a_pools_room():
    nodes = [
        node(name, {GPU: count}, labels=gfd(count=count) | {POOL: "h100", TYPE: name})
        for name, count in (("small", 4), ("large", 8))
    ]
    types = requirement(TYPE, "In", "small", "large")
    found = series_of(*nodes, node_pool("h100", types, limits={GPU: "24"}, held={GPU: 12}))
    assert by(found, "shape_scalable_gpus", "gpus_per_node") == {"4": 12, "8": 8}
    assert found.value("sku_scalable_gpus", sku="h100_sxm") == 12


def test_a_limit_of_no_gpus_only_keeps_such_types_out():
    assert pools_in(node_pool("cpu", limits={GPU: "0"}))["cpu"].state == "can_grow"


def test_a_failing_pool_has_the_clouds_message():
    launched = {
        "type": "Launched",
        "status": "Unknown",
        "reason": "LaunchFailed",
        "message": "quota",
    }
    claim = node_claim("c", "a", conditions=[launched])
    broken = node_pool("b", conditions=[{"type": "Ready", "status": "False", "message": "no AMI"}])
    rows = pools(Model(node_pool("a"), claim, broken).inventory.report()).pools
    assert [(each.state, each.causes, each.arriving_nodes) for each in rows] == [
        ("backoff", ["quota"], 0),
        ("not_ready", ["no AMI"], 0),
    ]


def test_a_pool_at_zero_has_a_shape_and_a_request():
    config = {"pools": {"h100": {"node": {"allocatable": SIZE, "labels": H100}}}}
    report = Model(node_pool("h100", P5, limits={GPU: "32"}), **config).inventory.report()
    shape = selected_shape(report)
    assert (shape.sku, shape.gpus_per_node, shape.capacity_gpus) == ("h100_sxm", 8, 0)
    assert shape.scalable_gpus == 32
    warnings = []
    assert resources_block(report, None, None, None, 8, warnings.append).resources["limits"] == {
        GPU: "8"
    }
    assert warnings[0].fields == {"pool": "h100"}

    smaller = node("l4", {GPU: 1}, labels={"nvidia.com/gpu.product": "NVIDIA-L4"})
    report = Model(node_pool("h100", P5), smaller, **config).inventory.report()
    assert selected_shape(report).sku == "l4"  # today's nodes come first


def test_request_asks_where_nothing_tells_a_pools_gpus():
    def limits(*objects, vendor=None):
        report = Model(*objects).inventory.report()
        return resources_block(report, vendor, None, None, 1, [].append).resources["limits"]

    assert limits(node_pool("h100", P5)) == {GPU: "1"}
    at_zero = status_map(node_group(eks_name("gpu"), 0, 4))
    assert limits(at_zero, vendor="amd") == {"amd.com/gpu": "1"}
    with pytest.raises(InputError, match="pass --vendor"):
        limits(at_zero)


def test_a_pool_of_unknown_size_makes_the_scalable_gpus_unknown_unless_it_has_none():
    known = p5(), pod("p", node="a"), node_pool("h100", P5, limits={GPU: "16"}, held=SIZE)
    plain = requirement("karpenter.k8s.aws/instance-category", "In", "c", "m")
    assert series_of(*known, node_pool("any")).value("shape_scalable_gpus") is None
    assert series_of(*known, node_pool("cpu", plain)).value("shape_scalable_gpus") == 8


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"maxNodes": -1}, "pools.a.maxNodes: -1 is not between 0"),
        ({"max": 1}, "unknown key 'max'"),
        ({"node": {"allocatable": {"cpu": 1}}}, "pools.a.node.allocatable.memory: needs a value"),
        ({"node": {"allocatable": SIZE | {"gpu": 1}}}, "'gpu' is not a resource"),
        ({"node": {"allocatable": SIZE, "taints": [{"key": "a"}]}}, "effect: needs a value"),
    ],
)
def test_a_bad_pool_in_the_config_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        settings_of({"pools": {"a": given}})
