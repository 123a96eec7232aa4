"""Fit under rules that reach beyond one node, and under quotas. The values are worked by hand."""

import pytest

from tests.core.model import Model, by
from tests.scheduling.asking import (
    HOST,
    RACK,
    ZONE,
    apart,
    ask_fit,
    beside,
    deployment,
    host,
    quota,
    running,
    spread,
    template,
    term,
    workload,
)
from tests.scheduling.causes_doc import PAGE, with_table
from tests.support.objects import GPU
from tests.support.volume_objects import claim_spec, storage_class, volume_claim

ZONES = [host("a1", 4, "a"), host("a2", 4, "a"), host("b1", 2, "b")]


def counted(objects, **spec):
    found = ask_fit(objects, deployment("web", **spec))
    return found.replicas_at_least, found.replicas


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, (10, 10)),
        ({"ports": [80]}, (3, 3)),
        ({"affinity": apart(term("web", HOST))}, (3, 3)),
        ({"affinity": apart(term("web", ZONE))}, (2, 2)),
        ({"affinity": apart(term("web", RACK))}, (10, 10)),  # no node has the key
        ({"affinity": beside(term("web", ZONE))}, (2, 8)),  # the first pod chooses
        ({"affinity": beside(term("db", ZONE))}, (0, 0)),
        ({"topologySpreadConstraints": [spread("web", ZONE)]}, (5, 5)),  # b: 2, a: 2 + 1
        ({"topologySpreadConstraints": [spread("web", ZONE, 2, minDomains=3)]}, (4, 4)),
        ({"topologySpreadConstraints": [spread("web", RACK)]}, (0, 0)),
    ],
)
def test_rules_across_nodes(spec, expected):
    assert counted(ZONES, **spec) == expected


def test_the_reason_is_the_rule_that_leaves_room_empty():
    found = ask_fit(ZONES, deployment("web", topologySpreadConstraints=[spread("web", ZONE)]))
    assert found.limited_nodes == {"topology_spread": 2, "cpu": 1}


def test_a_tainted_zone_still_sets_the_lowest_count_unless_taints_are_honoured():
    objects = [*ZONES, host("c1", 4, "c", taints=[{"key": "k", "effect": "NoSchedule"}])]
    assert counted(objects, topologySpreadConstraints=[spread("web", ZONE)]) == (2, 2)
    honouring = spread("web", ZONE, nodeTaintsPolicy="Honor")
    assert counted(objects, topologySpreadConstraints=[honouring]) == (5, 5)


def test_a_running_pod_closes_its_zone_only_to_its_own_namespace():
    rule = apart(term("web", ZONE))
    assert counted([*ZONES, running("db", "a1", affinity=rule)]) == (2, 2)
    assert counted([*ZONES, running("db", "a1", affinity=rule, namespace="other")]) == (9, 9)


def test_within_takes_the_best_domain():
    found = ask_fit(ZONES, deployment("web"), within=ZONE)
    assert (found.replicas_at_least, found.replicas) == (8, 8)
    assert {row.node for row in found.nodes} == {"a1", "a2"}


def test_kueues_required_topology_counts_within_one_domain():
    pod = template("train", restartPolicy="Never")
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/podset-required-topology": ZONE}
    assert ask_fit(ZONES, workload("Job", "train", {"template": pod}, "batch/v1")).replicas == 8


def test_one_replica_of_a_group_is_all_its_pods():
    group = {"size": 3, "workerTemplate": template("llm")}
    lws = workload(
        "LeaderWorkerSet", "llm", {"leaderWorkerTemplate": group}, "leaderworkerset.x-k8s.io/v1"
    )
    found = ask_fit(ZONES, lws)
    assert (found.replicas_at_least, found.replicas, found.pods_per_replica) == (3, 3, 3)
    group["leaderTemplate"] = template("leader", 3)  # 5 cores a group; only a1 and a2 hold a leader
    found = ask_fit(ZONES, lws)
    assert (found.replicas_at_least, found.replicas) == (1, 2)


def test_added_and_lost_nodes():
    objects = [*ZONES, running("agent", "a1", owner="DaemonSet"), running("db-0", "b1", 2)]
    assert ask_fit(objects, deployment("web"), add_like=(("a1", 2),)).replicas == 7 + 2 * 3
    found = ask_fit(objects, deployment("web"), without=("b1",))
    assert (found.replicas_at_least, found.replicas) == (5, 5)  # db takes 2 of the 7 cores


@pytest.mark.parametrize(
    ("limits", "admitted"),
    [
        (quota({"requests.cpu": "5"}, {"requests.cpu": "1500m"}), 3),
        (quota({"pods": "2", "cpu": "9"}, {"pods": "0", "cpu": "0"}), 2),
        (quota({f"requests.{GPU}": "1"}, {f"requests.{GPU}": "0"}), 1),
        (quota({GPU: "0"}, {GPU: "0"}), None),  # accepted, and enforces nothing
        (quota({"limits.memory": "1Ti"}, {"limits.memory": "0"}), 0),  # it must specify one
        (quota({"pods": "0"}, {"pods": "0"}, scopes=["BestEffort"]), None),
        (quota({"pods": "4"}), 3),  # no status yet: one pod runs
    ],
)
def test_quota(limits, admitted):
    objects = [host("g", 9, resources={GPU: 8}), running("db", "g"), limits]
    found = ask_fit(objects, deployment("web", requests={GPU: 1}))
    assert (found.replicas, found.quota_replicas) == (8, admitted)


def test_few_moves_make_room_and_only_of_pods_that_come_back():
    objects = [
        host("a", 4),
        host("b", 4),
        running("bare", "a", 2, owner=None),
        running("api-0", "b", 1),
        running("db-0", "b", 1),
    ]
    found = ask_fit(objects, deployment("web", cpu=3), make_room=True)
    assert found.replicas == 0
    assert [(move.source, move.to) for move in found.moves] == [("b", "a")]
    assert ask_fit(objects, deployment("web", cpu=5), make_room=True).moves is None


def test_a_profile_follows_the_cluster_as_a_fresh_start_would():
    profiles = [
        {"name": "spread", "namespace": "default", "labels": {"app": "web"}, "requests": {"cpu": 1}}
        | {"topologySpreadConstraints": [spread("web", ZONE)], "priority": 5},
        {"name": "like", "like": {"namespace": "default", "selector": "app=web"}},
    ]
    model, objects = Model(*ZONES, profiles=profiles), list(ZONES)
    assert by(model.metrics(), "fit_replicas", "profile") == {"spread": 5}
    for change in (running("web-0", "b1", 2), host("c1", 1, "c"), running("web-1", "a1", 3)):
        model.put(change)
        objects.append(change)
        assert (
            model.metrics().inventory() == Model(*objects, profiles=profiles).metrics().inventory()
        )
    # Each zone has one, or room for one; a and c may then have a second, and only a has the room.
    assert by(model.metrics(), "fit_replicas_at_least", "profile") == {"spread": 2, "like": 1}


def test_the_manual_lists_every_cause():
    page = PAGE.read_text()
    assert page == with_table(page), "run: python -m tests.scheduling.causes_doc"


@pytest.mark.parametrize(("claim", "marked"), [("data-web-0", True), ("data-web-2-0", False)])
def test_only_a_stateful_sets_own_claims_are_its_leftovers(claim, marked):
    stateful = deployment("web", kind="StatefulSet")
    own = {"metadata": {"name": "data"}, "spec": claim_spec("block")}
    stateful["spec"]["volumeClaimTemplates"] = [own]
    found = ask_fit([*ZONES, storage_class("block"), volume_claim(claim, "block")], stateful)
    assert ("leftover claims" in found.unmodelled) == marked


def moves(objects, manifest, **changes):
    found = ask_fit(objects, manifest, make_room=True, **changes).moves
    return found and [(each.pod, each.to) for each in found]


def test_no_move_takes_the_room_that_a_lost_pod_needs():
    objects = [host("a"), host("b"), running("x-0", "a"), running("x-1", "b")]
    web = deployment("web", cpu=4)
    assert moves([*objects, host("c", 1)], web, without=("b",)) is None
    assert moves([*objects, host("c", 2)], web, without=("b",)) == [("default/x-0", "c")]


def test_no_move_is_advised_where_the_quota_admits_no_more():
    objects, web = [host("a"), host("c", 1), running("x-0", "a")], deployment("web", cpu=4)
    assert moves([*objects, quota({"pods": "1"}, {"pods": "1"})], web) is None
    assert moves([*objects, quota({"pods": "2"}, {"pods": "1"})], web) == [("default/x-0", "c")]


def test_room_for_a_daemon_set_is_made_on_a_node_that_lacks_its_pod():
    objects = [host("a"), host("b", 8), running("x-0", "a", 3)]
    assert moves(objects, deployment("agent", cpu=2, kind="DaemonSet")) == [("default/x-0", "b")]
