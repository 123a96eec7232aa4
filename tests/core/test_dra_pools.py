"""Classes, taint rules, shares and pools, as the ledger shows them."""

import random

import pytest

from exporter.core.inventory import inventory
from exporter.core.model.errors import ClusterError
from exporter.queries.resources_block import resources_block
from tests.core.model import Model, by, figures
from tests.support.dra_objects import (
    AMD,
    NIC,
    device_class,
    held,
    offered,
    part,
    parts,
    shareable,
    taint,
    taint_rule,
)
from tests.support.objects import node, pod

AMD_GPU = "amd.com/gpu"
SERVING = device_class(AMD, resource=AMD_GPU)


def ledger(found, **labels):
    return by(found, "gpus", "state", **labels)


def at(version, *objects, **config):
    model = Model(*objects, **config)
    model.inventory.set_server_version(version)
    return model


def made_for(pod_name, pool, *devices):
    item = held(f"{pod_name}-x", pool, *devices, pods=[pod_name])
    item["metadata"]["annotations"] = {"resource.kubernetes.io/extended-resource-claim": "true"}
    return item


@pytest.mark.parametrize(
    "evidence",
    [
        [SERVING, held("c", "n1", "d0", "d1", pods=["run"])],
        [made_for("run", "n1", "d0", "d1")],  # a dump without classes
    ],
)
def test_a_request_that_a_class_serves_counts_once_as_its_claim(evidence):
    found = figures(
        node("n1"), offered("n1", parts(7)), pod("run", {AMD_GPU: 2}, node="n1"), *evidence
    )
    assert ledger(found) == {"in_use": 2, "usable": 5}
    assert found.value("namespace_gpus") == 2
    assert found.value("node_clamped") is None
    assert found.value("node_requested", resource=AMD_GPU) is None


def test_a_request_is_unserved_or_overcommits_where_the_class_has_no_device():
    model = Model(
        *(node("n1"), offered("n1", parts(3), NIC), SERVING),
        *(pod("run", {AMD_GPU: 2}, node="n1"), pod("waits", {AMD_GPU: 9})),
    )
    assert model.metrics().value("node_clamped") == 2
    assert model.metrics().value("gpu_request_unserved_pods") == 1
    model.put(offered("n1", parts(3)))
    assert model.metrics().value("node_clamped") is None
    assert model.metrics().value("gpu_request_unserved_pods") is None
    model.delete(SERVING)
    assert model.metrics().value("node_clamped") == 2


def test_a_stopped_plugin_leaves_its_name_to_dra_from_1_35():
    stopped = node("n1", {AMD_GPU: 3})
    stopped["status"]["allocatable"] = stopped["status"]["allocatable"] | {AMD_GPU: "0"}
    objects = stopped, offered("n1", parts(3)), SERVING
    assert ledger(at("v1.34.3", *objects).metrics()) == {"unhealthy": 3}
    assert ledger(at("v1.35.0", *objects).metrics()) == {"usable": 3}


@pytest.mark.parametrize(
    ("rule", "unhealthy"),
    [
        (taint_rule("r", taint("k")), 5),
        (taint_rule("r", taint("k", "NoExecute"), device="d1"), 2),
        (taint_rule("r", taint("k"), pool="n2"), 2),
        (taint_rule("r", taint("k"), driver=AMD, pool="n1"), 3),
        (taint_rule("r", taint("k"), driver=AMD, pool="n1", device="d2"), 1),
        (taint_rule("r", taint("k"), driver=NIC), 0),
        (taint_rule("r", taint("k", "None")), 0),
        (taint_rule("r", taint("k"), f"device.attributes['{AMD}'].old"), 2),
        (taint_rule("r", taint("k"), deviceClassName=AMD), 5),
        (taint_rule("r", taint("k"), deviceClassName="absent"), 0),
    ],
)
def test_a_taint_rule_closes_the_devices_that_it_selects_until_it_goes(rule, unhealthy):
    slices = offered("n1", parts(3, old=False)), offered("n2", parts(2, old=True))
    model = Model(node("n1"), node("n2"), *slices, device_class(AMD))
    model.metrics()
    model.put(rule)
    assert model.metrics().value("gpus", state="unhealthy") == unhealthy
    assert model.metrics().value("gpus", state="usable") == 5 - unhealthy
    model.delete(rule)
    assert ledger(model.metrics()) == {"usable": 5}


def third(name, where, **more):
    return offered(where, parts(2, name), pool="rack", name=name, slices=3, **more)


def test_an_incomplete_pool_is_closed_from_1_35_but_its_allocations_stand():
    objects = node("n1"), node("n2"), third("x", "n1"), third("y", "n2"), held("c", "rack", "x0")
    model = at("v1.34.3", *objects)
    assert ledger(model.metrics()) == {"in_use": 1, "usable": 3}
    model.inventory.set_server_version("v1.35.0")
    assert ledger(model.metrics()) == {"in_use": 1, "unhealthy": 3}
    model.put(third("z", "n2"))
    assert ledger(model.metrics()) == {"in_use": 1, "usable": 5}
    model.put(third("z", "n2", generation=2))
    assert ledger(model.metrics()) == {"unhealthy": 2}


def test_the_slice_of_an_excluded_node_still_completes_its_pool():
    slices = third("x", "n1"), third("y", "n1"), third("z", "spare")
    model = at("v1.36.0", node("n1"), node("spare"), *slices, excludeNodes=["spare"])
    assert ledger(model.metrics()) == {"usable": 4}


def test_a_counter_that_no_slice_defines_closes_the_pool():
    devices = offered("n1", [part("d0", counters={"board": 1}), part("d1")], slices=0)
    model = Model(node("n1"), devices)
    assert ledger(model.metrics()) == {"unhealthy": 2}
    model.put(offered("n1", [], name="counters", slices=0, counters={"board": 1}))
    assert ledger(model.metrics()) == {"usable": 2}


def test_a_claim_on_a_device_of_several_nodes_takes_their_counters():
    both = part("both", counters={"n1": 1, "n2": 1})
    model = Model(
        node("n1"),
        node("n2"),
        offered(None, [both], pool="p", name="s", slices=3, counters={"n1": 1, "n2": 1}),
        *(
            offered(each, [part(each, counters={each: 1})], pool="p", name=each, slices=3)
            for each in ("n1", "n2")
        ),
    )
    assert ledger(model.metrics()) == {"usable": 2}
    model.put(held("c", "p", "both"))
    assert model.metrics().value("gpus", state="usable") == 0


def test_a_namespace_holds_the_share_that_it_has_of_a_device():
    found = figures(
        node("n1"),
        offered("n1", [shareable("d0", "64Gi"), shareable("d1", "64Gi")]),
        held("c", "n1", "d0", share="16Gi", namespace="red"),
        held("d", "n1", "d0", share="32Gi", namespace="blue"),
    )
    assert ledger(found) == {"in_use": 1, "usable": 1}
    assert by(found, "namespace_gpus", "namespace") == {"red": 0.25, "blue": 0.5}


def test_intel_and_aws_devices_that_are_no_whole_chips():
    chips = [*parts(6, resourceType="neuron_device"), part("u", resourceType="neuron_node")]
    functions = parts(3, "vf", type="vf", model="Max 1100")
    found = figures(
        *(node(name) for name in "xyz"),
        offered("x", chips, "neuron.aws.com"),
        offered("y", [part("g", type="gpu", model="Max 1550"), *functions], "gpu.intel.com"),
        offered("z", parts(8, model="Gaudi2", healthy=True), "gaudi.intel.com"),
        offered("z", parts(4), "qat.intel.com"),
    )
    expected = {"neuron.aws.com": 6, "max_1550": 1, "max_1100_vf": 3, "gaudi2": 8}
    assert by(found, "gpus", "sku") == expected
    assert by(found, "gpus", "vendor") == {"aws": 6, "intel": 12}


@pytest.mark.parametrize("size", [5, 50])
def test_an_event_in_a_pool_of_many_nodes_recomputes_one_node(size, monkeypatch):
    def piece(number, **more):
        devices = parts(2, f"n{number}-", **more)
        return offered(f"n{number}", devices, pool="wide", name=f"s{number}", slices=size)

    nodes = [node(f"n{number}") for number in range(size)]
    model = at("v1.36.0", *nodes, *map(piece, range(size)))
    model.metrics()
    computed, original = [], inventory.node_figures
    monkeypatch.setattr(
        inventory,
        "node_figures",
        lambda name, *rest: computed.append(name) or original(name, *rest),
    )
    for event in (
        piece(1, productName="MI250"),
        held("c", "wide", "n2-0", pods=["p"]),
        pod("p", node="n2"),
        taint_rule("r", taint("k"), driver=AMD, pool="wide", device="n3-1"),
    ):
        model.put(event)
        model.metrics()
    assert computed == ["n1", "n2", "n2", "n3"]
    assert ledger(model.metrics()) == {"in_use": 1, "unhealthy": 1, "usable": 2 * size - 2}


def test_figures_depend_only_on_the_present_objects():
    rng = random.Random(7)

    def any_object():
        where, name = rng.choice("ab"), rng.choice("xyz")
        counters = rng.choice([None, None, {"set": 1}])
        return rng.choice(
            [
                offered(
                    where,
                    parts(2, rng.choice([name, name, "x"]), counters=counters),
                    pool="p",
                    name=name,
                    slices=rng.choice([0, 2, 3]),
                    generation=rng.choice([1, 1, 2]),
                    counters=rng.choice([None, {"set": 2}]),
                ),
                held(name, "p", rng.choice("xyz") + "0", pods=[name]),
                made_for(name, "p", name + "1"),
                pod(name, {AMD_GPU: 1}, node=where),
                device_class(AMD, resource=rng.choice([AMD_GPU, None])),
                taint_rule(name, taint("k"), driver=AMD, pool="p", device=name + "1"),
            ]
        )

    model, present = at("v1.36.0", node("a"), node("b")), {}
    for _ in range(100):
        item = any_object()
        key = item["kind"], item["metadata"]["name"]
        if present.pop(key, None) and rng.random() < 0.4:
            model.delete(item)
        else:
            model.put(present.setdefault(key, item))
        fresh = Model(settings=model.inventory.settings)
        fresh.inventory.set_server_version("v1.36.0")
        fresh.put(node("a"), node("b"), *present.values())
        assert model.metrics().inventory() == fresh.metrics().inventory()


def test_request_names_the_resource_that_a_class_serves():
    def block(count, *classes):
        model = Model(node("n1"), offered("n1", parts(3)), held("c", "n1", "d0"), *classes)
        warnings = []
        found = resources_block(model.inventory.report(), None, None, None, count, warnings.append)
        return found.resources["limits"], [each.fields["most_on_one_node"] for each in warnings]

    assert block(2, SERVING) == ({AMD_GPU: "2"}, [])
    assert block(3, SERVING) == ({AMD_GPU: "3"}, ["2"])
    with pytest.raises(ClusterError, match="through DRA alone"):
        block(1, device_class(AMD))
