"""Counts of pods that need DRA devices. Expected values follow from the scheduler's rules."""

from unittest import mock

import pytest

from exporter.core.model.records import Kind
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.changes import Changes
from exporter.core.simulation.scenarios.pending import diagnose, diagnoses
from exporter.core.simulation.scheduler.filters.devices import allocator
from exporter.queries.fit import fit
from exporter.sources.workloads.profiles import profile_of
from tests.core.model import Model
from tests.scheduling.asking import (
    RACK,
    ZONE,
    ask_check,
    ask_fit,
    deployment,
    host,
    quota,
    release_of,
    report_of,
    running,
)
from tests.support.dra_objects import (
    AMD,
    NIC,
    ask,
    claim_template,
    device_class,
    held,
    new_claim,
    offered,
    part,
    parts,
    shareable,
    taint,
    taint_rule,
    using,
)
from tests.support.objects import pod
from tests.support.volume_objects import mounts, volume_at, volume_claim

AMD_GPU = "amd.com/gpu"
CLASSES = [device_class(AMD), device_class(NIC)]
SERVING = device_class(AMD, resource=AMD_GPU)
OWN = f"device.attributes['{AMD}']"
BIG = f"device.capacity['{AMD}'].memory.compareTo(quantity('100Gi')) > 0"
SAME_NUMA = {"matchAttribute": f"{AMD}/numa"}
A, B = host("a", 1000), host("b", 1000)


def count(objects, *requests, constraints=(), **changes):
    """Of pods with one claim each."""
    template = claim_template("t", *requests, constraints=constraints)
    return ask_fit([*CLASSES, template, *objects], deployment("w", **using("t")), **changes)


def bounds(answer):
    return answer.replicas_at_least, answer.replicas


def numa(*sizes):
    return [each for at, size in enumerate(sizes) for each in parts(size, f"n{at}-", numa=at)]


MIXED = parts(3, "big", capacity={"memory": "192Gi"}) + parts(4, capacity={"memory": "64Gi"})
CARD = [
    *parts(2, "half", counters={"card": 4}, size=4),
    *parts(8, "eighth", counters={"card": 1}, size=1),
]


@pytest.mark.parametrize(
    ("devices", "requests", "constraints", "copies"),
    [
        (parts(7), [ask(2)], [], 3),
        (parts(7), [ask(2), ask(1)], [], 2),
        (parts(7), [ask("all")], [], 1),
        (parts(7), [ask("all"), ask(1)], [], 0),
        (parts(7), [ask("all", "false")], [], 0),
        (parts(6), [[ask(4), ask(1)]], [], 3),
        (parts(40), [[ask(33), ask(20)]], [], 2),
        (MIXED, [ask(1, BIG)], [], 3),
        (MIXED, [ask(1, capacity={"requests": {"memory": "100Gi"}})], [], 3),
        # The first two that any device would do for are big ones, as the slice lists those first.
        (MIXED, [ask(2), ask(1, BIG)], [], 1),
        (MIXED[::-1], [ask(2), ask(1, BIG)], [], 2),
        (numa(3, 3), [ask(2)], [SAME_NUMA], 2),
        (numa(3, 3), [ask(1), ask(1)], [SAME_NUMA], 2),
        (numa(3, 3), [ask(1), ask(1)], [SAME_NUMA | {"requests": ["r0"]}], 3),
        (numa(4, 1), [ask(2)], [{"distinctAttribute": f"{AMD}/numa"}], 1),
        ([part("x", numa=1), part("y", numa="1"), part("z")], [ask(2)], [SAME_NUMA], 0),
        (numa(64, 63), [ask(8), ask(8)], [SAME_NUMA], 7),
        (CARD, [ask(1, f"{OWN}.size == 1")], [], 8),
        (CARD, [ask(1)], [], 2),
        (CARD, [ask(1, f"{OWN}.size == 4"), ask(1, f"{OWN}.size == 1")], [], 1),
        (parts(2), [ask(2, adminAccess=True)], [], 110),
    ],
)
def test_one_slice_gives_an_exact_count(devices, requests, constraints, copies):
    objects = [A, offered("a", devices, counters={"card": 8})]
    assert bounds(count(objects, *requests, constraints=constraints)) == (copies, copies)


def test_a_pod_needs_all_its_claims_on_one_node():
    objects = [
        *(A, offered("a", parts(8)), offered("a", parts(3), NIC), held("c", "a", "d0", driver=NIC)),
        *(B, offered("b", parts(8)), *CLASSES),
        *(claim_template("gpu", ask(1)), claim_template("nic", ask(1, of=NIC))),
    ]
    answer = ask_fit(objects, deployment("w", **using("gpu", "nic")))
    assert bounds(answer) == (2, 2)
    assert answer.limited_nodes == {"device": 2}


def test_the_order_of_slices_makes_a_range():
    slices = offered("a", MIXED[:3]), offered("a", MIXED[3:], pool="second")
    assert bounds(count([A, *slices], ask(1), ask(1, BIG))) == (2, 3)
    assert bounds(count([A, *slices], ask(2))) == (3, 3)


def test_a_search_that_takes_too_long_gives_a_range_that_holds_the_count(monkeypatch):
    monkeypatch.setattr(allocator, "MAX_STEPS", 12)
    least, most = bounds(count([A, offered("a", parts(23))], [ask(4), ask(3)]))
    assert 0 < least < 6 <= most


def test_held_and_tainted_devices():
    objects = [
        *(A, held("c", "a", "d0"), taint_rule("r", taint("repair"), device="d1")),
        offered("a", [*parts(4), part("hot", fields={"taints": [taint("xid", value="79")]})]),
    ]
    assert bounds(count(objects, ask(1))) == (2, 2)
    assert bounds(count(objects, ask(1, tolerations=[{"key": "xid", "value": "79"}]))) == (3, 3)
    assert bounds(count(objects, ask(1, tolerations=[{"operator": "Exists"}]))) == (4, 4)
    assert bounds(count(objects, ask("all", tolerations=[{"operator": "Exists"}]))) == (0, 0)


@pytest.mark.parametrize(
    ("policy", "asked", "copies"),
    [
        ({}, None, 1),
        ({}, "10Gi", 8 + 5),
        ({"default": "20Gi"}, None, 4 + 2),
        ({"default": "20Gi", "validValues": ["20Gi", "40Gi"]}, "21Gi", 2 + 1),
        ({"default": "20Gi", "validValues": ["20Gi", "40Gi"]}, "41Gi", 0),
        ({"default": "4Gi", "validRange": {"min": "4Gi", "step": "6Gi"}}, "11Gi", 5 + 3),
        ({"default": "4Gi", "validRange": {"min": "4Gi", "max": "8Gi"}}, "9Gi", 0),
    ],
)
def test_shares_of_devices(policy, asked, copies):
    devices = [shareable(name, "80Gi", **policy) for name in ("free", "part", "whole")]
    claims = held("c", "a", "part", share="30Gi"), held("d", "a", "whole")
    request = ask(1, capacity={"requests": {"memory": asked}}) if asked else ask(1)
    assert bounds(count([A, offered("a", devices), *claims], request)) == (copies, copies)


RACKS = [host(name, 1000, labels={RACK: name[0]}) for name in ("x1", "x2", "y1")]


def test_devices_that_several_nodes_reach_count_once():
    assert bounds(count([*RACKS, offered(None, parts(5), pool="p")], ask(2))) == (2, 2)
    links = [offered({RACK: r}, parts(n), NIC, pool=r) for r, n in (("x", 5), ("y", 9))]
    gpus = [offered(name, parts(4)) for name in ("x1", "x2", "y1")]
    assert bounds(count([*RACKS, *links, *gpus], ask(1), ask(1, of=NIC))) == (5 + 4, 5 + 4)


@pytest.mark.parametrize("other", [offered("x1", parts(1)), offered(None, parts(1), pool="all")])
def test_devices_of_several_nodes_that_others_could_stand_in_for_are_named(other):
    answer = count([*RACKS, offered({RACK: "x"}, parts(3), pool="p"), other], ask(1))
    assert answer.unmodelled == ["devices of several nodes"]
    assert answer.replicas >= 4


def sharing(objects, **changes):
    return ask_fit([*CLASSES, *objects], deployment("w", **using(claims=["c"])), **changes)


def test_a_shared_claim_keeps_its_pods_where_its_devices_are():
    nodes = [host("a", 3), host("b", 5), host("c", 9), *(offered(n, parts(1)) for n in "ab")]
    assert bounds(sharing([*nodes, new_claim("c", ask(1))])) == (3, 5)
    allocated = sharing([*nodes, held("c", "a", "d0", node="a", pods=["p"])])
    assert bounds(allocated) == (3, 3)
    assert allocated.limited_nodes == {"device": 2, "cpu": 1}
    fabric = offered({RACK: "x"}, parts(1), pool="p")
    assert bounds(sharing([*RACKS, fabric, new_claim("c", ask(1))])) == (220, 220)


def test_a_claim_has_at_most_256_pods():
    everywhere = offered(None, parts(1), pool="p")
    assert bounds(sharing([*RACKS, everywhere, new_claim("c", ask(1))])) == (256, 256)
    assert bounds(sharing([*RACKS, everywhere, held("c", "p", "d0", pods="pq")])) == (254, 254)
    large = host("a", 1000, resources={"pods": 500}), offered("a", parts(1))
    assert bounds(sharing([*large, held("c", "a", "d0", node="a", pods="p")])) == (255, 255)


def test_a_shared_claim_of_a_lost_node_is_allocated_anew():
    objects = [
        *(host("a"), host("b"), offered("a", parts(1)), *CLASSES),
        *(running(f"w-{n}", "a", **using(claims=["c"])) for n in range(2)),
        held("c", "a", "d0", node="a", pods=["w-0", "w-1"]),
    ]
    assert ask_check(objects, without=("a",)).verdict == "no"
    answer = ask_check([*objects, offered("b", parts(1))], without=("a",))
    assert (answer.verdict, answer.pods) == ("yes", 2)


def test_an_added_node_has_the_devices_of_its_model_all_free():
    objects = [A, offered("a", parts(4)), held("c", "a", "d0", "d1", "d2")]
    assert bounds(count(objects, ask(2), add_like=(("a", 3),))) == (6, 6)


def test_preemption_frees_no_device():
    objects = [A, offered("a", parts(2)), running("low-1", "a"), SERVING]
    objects.append(held("c", "a", "d0", pods=["low-1"]))
    answer = ask_fit(
        objects, deployment("w", requests={AMD_GPU: 1}, priorityClassName="system-node-critical")
    )
    assert (answer.replicas, answer.replicas_after_preemption) == (1, 1)


def test_each_node_serves_an_extended_resource_by_its_plugin_or_else_by_dra():
    plugin = host("p", 1000, resources={AMD_GPU: 5})
    objects = [plugin, offered("p", parts(9)), A, offered("a", parts(7)), B]
    wanted = deployment("w", requests={AMD_GPU: 2})
    assert bounds(ask_fit([*objects, SERVING], wanted)) == (2 + 3, 2 + 3)
    assert bounds(ask_fit([*objects, device_class(AMD)], wanted)) == (2, 2)
    newer = device_class("z", "false", resource=AMD_GPU, created="2026-01-01T00:00:00Z")
    assert bounds(ask_fit([*objects, SERVING, newer], wanted)) == (2, 2)


def test_a_profile_follows_classes_claims_and_the_version():
    name = f"deviceclass.resource.kubernetes.io/{AMD}"
    profiles = [{"name": key, "requests": {key: 1}} for key in (AMD_GPU, name)]
    profiles = [each | {"name": f"p{at}"} for at, each in enumerate(profiles)]
    model = Model(A, offered("a", parts(6)), profiles=profiles)

    def counts():
        found = model.metrics()
        return [found.value("fit_replicas", profile=each) for each in ("p0", "p1")]

    assert counts() == [0, 0]
    model.put(SERVING)
    assert counts() == [6, 0]
    model.put(held("c", "a", "d0"))
    assert counts() == [5, 0]
    model.inventory.set_server_version("v1.36.0")
    assert counts() == [5, 5]
    model.put(taint_rule("r", taint("k"), device="d1"), offered(None, [], pool="p"))
    assert counts() == [4, 4]
    model.put(offered("a", parts(8)))
    assert counts() == [6, 6]
    model.delete(offered("a", []))
    model.put(offered(None, parts(3, "e"), pool="p"))
    assert counts() == [3, 3]


@pytest.mark.parametrize(
    ("objects", "spec", "cause"),
    [
        ([], using("t"), 'refused: resourceclaimtemplate "t" not found'),
        ([], using(claims=["c"]), 'refused: resourceclaim "c" not found'),
        ([claim_template("t", ask(of="x"))], using("t"), "request r0: device class x does not"),
        ([claim_template("t", ask(33))], using("t"), "asks for 33 devices"),
        ([claim_template("t", ask(9, f"{OWN}.m"))], using("t"), "in resourceclaimtemplate t: Key"),
        ([claim_template("t", ask(1, "1 +"))], using("t"), "Syntax error"),
        (
            [claim_template("t", ask(of="x")), device_class("x", "'a'.matches('a' + 'b')")],
            using("t"),
            "CEL selector in deviceclass x: costs too much",
        ),
        ([claim_template("t", ask(allocationMode="Some"))], using("t"), "unreadable value in"),
        (
            [claim_template("t", ask("all")), offered("a", [part("e")], pool="p", slices=2)],
            using("t"),
            "pool p is incomplete",
        ),
    ],
)
def test_bad_input_is_named_and_nothing_is_certain(objects, spec, cause):
    objects = [A, offered("a", parts(2)), *CLASSES, *objects]
    answer = ask_fit(objects, deployment("w", **spec))
    assert answer.replicas_at_least is None
    assert [each for each in answer.unmodelled if cause in each], answer.unmodelled
    assert ask_check(objects, deployment("w", **spec)).verdict != "yes"


@pytest.mark.parametrize(
    ("kind", "spec", "slices", "marked"),
    [
        ("DeviceClass", using("t"), True, True),
        ("ResourceClaimTemplate", using("t"), True, True),
        ("DeviceTaintRule", using("t"), True, True),
        ("ResourceClaim", {"requests": {AMD_GPU: 1}}, True, True),
        (
            "DeviceClass",
            {"requests": {AMD_GPU: 1}},
            True,
            False,
        ),  # 1.34 by default has none serve it
        ("DeviceClass", {"requests": {AMD_GPU: 1}}, False, False),
        ("ResourceSlice", {"requests": {AMD_GPU: 1}}, False, True),
        ("ResourceSlice", {}, True, False),
    ],
)
def test_an_unread_kind_marks_only_the_counts_that_need_it(kind, spec, slices, marked):
    devices = [offered("a", parts(2))] if slices else []
    model = Model(A, *devices, *CLASSES, claim_template("t", ask()))
    plural = Kind(kind.lower() + ("es" if kind.endswith("s") else "s"))
    model.forget(kind)
    model.store.set_unread(frozenset({plural}))
    report = model.inventory.report()
    answer = fit(report, profile_of(release_of(report, [deployment("w", **spec)])), Changes())
    assert answer.unmodelled == ([f"unread {plural}"] if marked else [])


def test_quota_counts_the_claims_of_each_copy():
    devices, claims = (
        f"{AMD}.deviceclass.resource.k8s.io/devices",
        "count/resourceclaims.resource.k8s.io",
    )
    cluster = [A, offered("a", parts(8))]

    def admitted(request, *objects):
        return count([*cluster, *objects], request).quota_replicas

    assert admitted(ask(2), quota({devices: "9"}, {devices: "2"})) == 3
    assert admitted([ask(1), ask(3)], quota({devices: "9"}, {devices: "0"})) == 3
    assert admitted(ask("all"), quota({devices: "63"}, {devices: "0"})) == 1
    assert admitted(ask(2), quota({claims: "3"}, {claims: "1"})) == 2
    assert admitted(ask(2), quota({devices: "9"}), new_claim("c", ask(4))) == 2


@pytest.mark.parametrize(
    ("small", "large", "verdict"), [(2, 2, "yes"), (4, 2, "maybe"), (5, 2, "no")]
)
def test_workloads_compete_for_devices(small, large, verdict):
    # Each node has six. Three small pods on one node leave it too few for a large one.
    objects = [A, B, *(offered(name, parts(6)) for name in "ab"), SERVING]
    release = (
        claim_template("one", ask(1)),
        deployment("small", small, **using("one")),
        deployment("large", large, requests={AMD_GPU: 4}),
    )
    assert ask_check(objects, *release).verdict == verdict


def test_workloads_that_use_other_devices_do_not_compete():
    objects = [A, offered("a", parts(2)), offered("a", parts(2), NIC), *CLASSES]
    objects += claim_template("gpu", ask("all")), claim_template("nic", ask("all", of=NIC))
    release = deployment("x", **using("gpu")), deployment("y", **using("nic"))
    assert ask_check(objects, *release).verdict == "yes"


def test_two_workloads_never_get_a_yes_for_one_device_that_all_nodes_reach():
    objects = [A, B, offered(None, parts(1), pool="p"), *CLASSES, claim_template("t", ask())]
    answer = ask_check(objects, deployment("x", **using("t")), deployment("y", **using("t")))
    assert (answer.verdict, answer.unplaced) == ("maybe", 1)


def test_an_upgrade_gets_the_devices_of_its_old_pods():
    objects = [A, offered("a", parts(2)), *CLASSES, claim_template("t", ask(2))]
    objects += running("w-1", "a", **using("t")), held("c", "a", "d0", "d1", pods=["w-1"])
    recreate = {"type": "Recreate"}
    assert ask_check(objects, deployment("w", strategy=recreate, **using("t"))).verdict == "yes"
    assert ask_check(objects, deployment("v", strategy=recreate, **using("t"))).verdict == "no"


def test_a_pending_pod_waits_for_its_claim():
    def waiting(name):
        status = {"resourceClaimStatuses": [{"name": "c0", "resourceClaimName": f"{name}-c0"}]}
        return pod(name, status=status, **using("t"))

    objects = [A, offered("a", parts(2)), *CLASSES, waiting("few"), waiting("many")]
    objects += new_claim("few-c0", ask(2)), new_claim("many-c0", ask(3))
    found = diagnoses(Fork(report_of(objects)))
    assert {key: (each.reason, each.unmodelled) for key, each in found.items()} == {
        "default/few": ("fits", ()),
        "default/many": ("constraint", ()),
    }


def test_like_pending_pods_are_judged_once_and_each_doubt_names_the_pods_own_claim():
    objects = [A, offered("a", parts(2)), *CLASSES]
    for name in "w-0", "w-1":
        status = {"resourceClaimStatuses": [{"name": "c0", "resourceClaimName": f"{name}-c0"}]}
        objects += pod(name, status=status, **using("t")), new_claim(f"{name}-c0", ask(1, "nope()"))
    with mock.patch("exporter.core.simulation.scenarios.pending.diagnose", wraps=diagnose) as judge:
        found = diagnoses(Fork(report_of(objects)))
    assert judge.call_count == 1
    for name in "w-0", "w-1":
        reason, [cause], *_ = found[f"default/{name}"]
        assert reason == "fits"
        assert cause.startswith(f"CEL selector in resourceclaim {name}-c0:")


def test_from_1_36_an_unread_class_may_serve_any_accelerator():
    model = Model(A, offered("a", parts(2)))
    model.store.set_server_version("v1.36.0")
    model.forget("DeviceClass")
    model.store.set_unread(frozenset({Kind.DEVICE_CLASSES}))
    report = model.inventory.report()
    profile = profile_of(release_of(report, [deployment("w", requests={AMD_GPU: 1})]))
    assert fit(report, profile).unmodelled == ["unread deviceclasses"]


def test_an_allocated_claim_without_a_pod_may_be_moved():
    claim, nodes = held("c", "a", "d0", node="a"), [host("a", 1), B, running("x", "a")]
    cluster = [*CLASSES, *nodes, offered("a", parts(1)), offered("b", parts(1)), claim]
    found = ask_check(cluster, deployment("w", **using(claims=["c"])))
    assert (found.verdict, found.unmodelled) == ("maybe", ["idle claim c"])


def test_an_extended_resource_is_marked_in_an_init_container_and_under_a_device_quota():
    cluster = [SERVING, A, offered("a", parts(4)), running("x", "a")]
    plain = deployment("w", requests={AMD_GPU: 1})
    assert ask_fit(cluster, plain).unmodelled == []
    first = deployment("w", initContainers=plain["spec"]["template"]["spec"]["containers"])
    assert ask_fit(cluster, first).unmodelled == ["devices of an init container"]
    limit = quota({f"{AMD}.deviceclass.resource.k8s.io/devices": "1"})
    assert ask_fit([*cluster, limit], plain).unmodelled == ["device quota default/team"]


def test_a_doubt_about_devices_holds_for_a_pod_that_its_volume_confines():
    """The selector fails on b's device, and the scheduler then gives up on every node."""
    objects = [*CLASSES, claim_template("t", ask(1, f"{OWN}.numa == 0"))]
    objects += host("a", 4, "x"), host("b", 4, "x"), offered("a", parts(1, numa=0))
    objects += volume_at("v", "", "1Gi", ZONE, "x"), volume_claim("data", "", bound_to="v")
    manifest = deployment("w", volumes=mounts("data"), **using("t"))
    assert ask_check(objects, manifest).verdict == "yes"
    found = ask_check([*objects, offered("b", parts(1))], manifest)
    assert found.verdict == "maybe"
    assert ["in resourceclaimtemplate t: Key" in each for each in found.unmodelled] == [True]
