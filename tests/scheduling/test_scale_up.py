"""What the autoscalers add in a check, a drain, a count and for a pending pod, worked by hand."""

import pytest

from exporter.core.model.errors import InputError
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.explain_pod import explain_pod
from exporter.queries.losses import losses
from exporter.queries.pending import pending
from tests.scheduling.asking import (
    HOST,
    REQUIRED,
    ZONE,
    apart,
    ask_check,
    ask_fit,
    beside,
    deployment,
    host,
    release_of,
    report_of,
    running,
    spread,
    term,
)
from tests.support.objects import GPU, pod, volume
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

ONE_TYPE = requirement(TYPE, "In", "m.four")
TAINT = {"key": "team", "effect": "NoSchedule"}
AWS = "karpenter.k8s.aws/instance-"


def member(name, zone="a", **more):
    """Four cores, of which its DaemonSet takes one, and an agent's label."""
    labels = {POOL: "p", TYPE: "m.four", "example.com/later": "yes"}
    made = host(name, 4, zone, labels=labels, **more)
    return [made, running(f"agent-{name}", name, 1, app="agent", owner="DaemonSet")]


def karpenter(more_nodes=2, *requirements, nodes=("a",), **spec):
    """Its nodes are full, each with one pod of three cores. They are named after their zones."""
    held = {"cpu": 4 * len(nodes), "nodes": len(nodes)}
    limits = {"cpu": str(4 * (len(nodes) + more_nodes))}
    pool = node_pool("p", *(requirements or [ONE_TYPE]), held=held, limits=limits, **spec)
    members = [each for name in nodes for each in member(name, name)]
    return [pool, *members, *(running(f"old-{name}", name, 3) for name in nodes)]


def autoscaler(more_nodes=2, taints=(), **group):
    made = host(
        "a", 4, "a", labels={NODE_GROUP: "p", "example.com/later": "yes"}, taints=list(taints)
    )
    status = status_map(node_group(eks_name("p"), 1, 1 + more_nodes, **group))
    return [status, made, *member("a")[1:], running("old-a", "a", 3)]


def two_sizes():
    pool = node_pool("p", requirement(TYPE, "In", "4", "16"), limits={"cpu": "38"})
    nodes = (
        host(f"n{cpu}", cpu, labels={POOL: "p", TYPE: str(cpu)}, unschedulable=True)
        for cpu in (4, 16)
    )
    return [pool, *nodes, *(running(f"agent-{n}", n, 1, owner="DaemonSet") for n in ("n4", "n16"))]


def outcome(answer):
    added = {each.pool: each.nodes for each in answer.scale_up}
    return answer.verdict, answer.replays and answer.replays.placed, added


def why(answer):
    return " ".join(reason for each in answer.workloads for reason in each.reasons)


@pytest.mark.parametrize("cluster", [karpenter, autoscaler])
@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ([deployment("new", 6)], ("maybe", 20, {"p": 2})),  # three on each, beside the DaemonSet
        ([deployment("new", 7)], ("no", None, {"p": 2})),
        ([deployment("new", 1, 4)], ("no", None, {})),
        ([deployment("new", 3, ports=[80])], ("no", None, {"p": 2})),
        ([deployment("new", 2, affinity=apart(term("new", HOST)))], ("maybe", 20, {"p": 2})),
        ([deployment("one", 4), deployment("two", 3)], ("no", None, {"p": 2})),
        ([deployment("new", nodeSelector={HOST: "a"})], ("no", None, {})),
        ([deployment("new", affinity=beside(term("old", HOST)))], ("maybe", 0, {})),
    ],
)
def test_both_add_whole_nodes_up_to_the_limit(cluster, release, expected):
    assert outcome(ask_check(cluster(), *release)) == expected


def test_a_label_that_comes_later_serves_only_the_autoscaler_that_copies_a_node():
    release = deployment("new", nodeSelector={"example.com/later": "yes"})
    assert outcome(ask_check(autoscaler(), release)) == ("maybe", 20, {"p": 1})
    refused = ask_check(karpenter(), release)
    assert (refused.verdict, "does not declare the label example.com/later" in why(refused)) == (
        "no",
        True,
    )
    declared = karpenter(labels={"example.com/later": "yes"})
    assert outcome(ask_check(declared, release)) == ("maybe", 20, {"p": 1})
    # A node that is launched for another pod gets the label, and then takes this one too.
    assert outcome(ask_check(karpenter(), release, deployment("other"))) == ("maybe", 20, {"p": 1})


@pytest.mark.parametrize("pool", [node_pool("p", ONE_TYPE), status_map(node_group("p", 0, 3))])
def test_the_first_node_of_a_pool_at_zero_may_get_any_label(pool):
    report = report_of([pool], pools={"p": {"node": {"allocatable": {"cpu": 4, "memory": "8Gi"}}}})
    picky = deployment("new", nodeSelector={"example.com/later": "yes"})
    for release, verdict in (([picky], "no"), ([picky, deployment("other")], "maybe")):
        assert check(report, release_of(report, release), Changes()).verdict == verdict


def test_a_lasting_taint_rules_a_pool_out_and_a_passing_one_does_not():
    starting = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/x", "effect": "NoSchedule"}
    for cluster in (karpenter(taints=[TAINT]), autoscaler(taints=[TAINT])):
        answer = ask_check(cluster, deployment("new"))
        assert (answer.verdict, "does not tolerate its taint team" in why(answer)) == ("no", True)
    assert outcome(ask_check(autoscaler(taints=[starting]), deployment("new")))[1] == 20


@pytest.mark.parametrize(
    ("allowed", "requests", "verdict"),
    [
        (requirement(TYPE, "In", "m.four", "m.more"), {"cpu": 6}, "maybe"),
        (requirement(TYPE, "In", "m.four", "m.more"), {"cpu": 9}, "no"),  # the limit leaves 8
        (requirement(f"{AWS}cpu", "Lte", "4"), {"cpu": 6}, "no"),
        (requirement(f"{AWS}category", "In", "m", "g"), {GPU: 1}, "maybe"),
        (requirement(f"{AWS}category", "In", "m", "c"), {GPU: 1}, "no"),
        (requirement(TYPE, "In", "m5.large", "c6i.xlarge"), {GPU: 1}, "no"),
        (requirement(TYPE, "Exists"), {"nvidia.com/gpus": 1}, "no"),
    ],
)
def test_sizes_that_we_have_not_seen(allowed, requests, verdict):
    answer = ask_check(karpenter(2, allowed), deployment("new", requests=requests))
    marks = ["new nodes of pool p"] * (verdict == "maybe")
    assert (answer.verdict, answer.replays, answer.unmodelled) == (verdict, None, marks)


def test_what_only_a_flag_or_time_could_change_is_no_no():
    least_two = requirement(TYPE, "In", "m.four", "m.more", minValues=2)
    pinned = ask_check(karpenter(2, least_two), deployment("new", nodeSelector={TYPE: "m.four"}))
    assert (outcome(pinned), "a choice of 2 values" in why(pinned)) == (("maybe", 0, {}), True)
    backoff = ask_check(autoscaler(backoff="out of stock"), deployment("new"))
    assert (outcome(backoff), "out of stock" in why(backoff)) == (("maybe", 0, {}), True)


def test_a_pool_that_is_static_or_not_ready_adds_nothing():
    unready = karpenter(conditions=[{"type": "Ready", "status": "False"}])
    for cluster in (karpenter(replicas=1), unready, autoscaler(health="Unhealthy")):
        assert ask_check(cluster, deployment("new")).verdict == "no"


def test_the_heavier_pool_goes_first_and_one_at_zero_gets_the_daemon_sets():
    size = {"node": {"allocatable": {"cpu": 8, "memory": "8Gi"}}}
    other = node_pool("q", requirement(TYPE, "In", "m.eight"), weight=10, limits={"cpu": "8"})
    report = report_of([*karpenter(), other], pools={"q": size})
    answer = check(report, release_of(report, [deployment("new", 8)]), Changes())
    assert outcome(answer) == ("maybe", 20, {"p": 1, "q": 1})  # q's node holds seven


def test_a_release_may_bring_its_own_pool():
    cluster = [host("a"), running("old-a", "a", 4)]
    assert ask_check(cluster, deployment("new")).verdict == "no"
    assert ask_check(cluster, deployment("new"), node_pool("p")).verdict == "maybe"


def test_growth_never_makes_a_yes_nor_spoils_one():
    cluster = [*karpenter(), host("free", 2), pod("waiting", {"cpu": 3})]
    assert outcome(ask_check(cluster, deployment("new", 2))) == ("yes", None, {})


def test_a_yes_is_shown_without_a_scale_up():
    cluster = [*karpenter(), *member("b"), running("spare-1", "b", 3, priority=-1)]
    answer = ask_check(cluster, without=("b",))
    assert outcome(answer) == ("yes", None, {})
    assert [each.fate for each in answer.displaced] == ["expendable"]


def test_a_pod_that_waits_already_may_take_the_last_node():
    answer = ask_check([*karpenter(1), pod("waiting", {"cpu": 3})], deployment("new", 1, 3))
    assert answer.verdict == "maybe"
    assert answer.replays.placed < 20


@pytest.mark.parametrize("joined", [False, True])
def test_a_node_on_its_way_counts_once(joined):
    size, labels = {"cpu": 4, "memory": "32Gi", "pods": 110}, {TYPE: "m.four"}
    claim = node_claim("c", "p", size, labels, **({"nodeName": "b"} if joined else {}))
    cluster = [*karpenter(0), claim, *(member("b", ready=False) if joined else ())]
    answer = ask_check(cluster, deployment("new", 3))
    assert outcome(answer) == ("maybe", 20, {})
    assert answer.depends_on == ["nodes that are on their way, in p"]
    assert ask_check(cluster, deployment("new", 4)).verdict == "no"
    if joined:
        assert ask_check(cluster, deployment("new"), outage=("b",)).unplaced == 1


def test_new_nodes_go_where_a_spread_or_a_volume_needs_them():
    cluster = karpenter(2, nodes=("a", "b"))
    release = deployment("new", 4, topologySpreadConstraints=[spread("new", ZONE)])
    assert outcome(ask_check(cluster, release)) == ("maybe", 20, {"p": 2})

    def held_to(key, value):
        terms = [{"matchExpressions": [requirement(key, "In", value)]}]
        disk = volume("disk", "", "1Gi", nodeAffinity={"required": {"nodeSelectorTerms": terms}})
        metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
        spec = {"volumeName": "disk", "resources": {"requests": {"storage": "1Gi"}}}
        return [disk, claim | {"spec": spec, "status": {"phase": "Bound"}}]

    user = deployment("db", volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}])
    zonal = held_to("topology.ebs.csi.aws.com/zone", "c")
    assert outcome(ask_check([*cluster, *zonal], user)) == ("maybe", 20, {"p": 1})
    two_zones = karpenter(2, ONE_TYPE, requirement(ZONE, "In", "a", "b"))
    assert ask_check([*two_zones, *zonal], user).verdict == "no"
    assert ask_check([*cluster, *held_to(HOST, "a")], user).verdict == "no"


@pytest.mark.parametrize("change", ["without", "outage", "roll"])
def test_a_displaced_pod_is_placed_by_a_scale_up(change):
    answer = ask_check(karpenter(1, nodes=("a", "b")), **{change: ("a",)})
    assert outcome(answer) == ("maybe", 20, {"p": 1})
    [moved] = answer.displaced
    assert (moved.fate, moved.cause) == ("placed", "only if pool p adds a node")
    today = ask_check(karpenter(1, nodes=("a", "b")), **{change: ("a",)}, scales_up=False)
    assert today.displaced[0].fate == ("waits" if change == "roll" else "no_room")


def test_no_node_is_added_in_a_zone_that_is_lost():
    def verdicts(cluster):
        return {each.value: each.verdict for each in losses(report_of(cluster), [ZONE]).losses}

    only_a = karpenter(2, ONE_TYPE, requirement(ZONE, "In", "a"), nodes=("a", "b"))
    assert verdicts(only_a) == {"a": "no", "b": "maybe"}
    assert verdicts(karpenter(0, nodes=("a", "b"))) == {"a": "no", "b": "no"}
    assert verdicts(autoscaler()) == {"a": "no"}


@pytest.mark.parametrize(
    ("pool", "verdict", "fate"),
    [
        (node_pool("q", limits={"cpu": "6"}), "maybe", "placed"),
        (node_pool("q", limits={"cpu": "5"}), "no", "no_room"),  # either pod, but not both
        (status_map(node_group(eks_name("q"), 0, 3)), "maybe", "no_room"),
    ],
)
def test_a_loss_is_not_excused_by_a_pool_of_which_too_little_is_known(pool, verdict, fate):
    cluster = [pool, host("a", 6), host("b", 1), running("old-1", "a", 3), running("old-2", "a", 3)]
    answer = ask_check(cluster, outage=("a",))
    assert (answer.verdict, {each.fate for each in answer.displaced}) == (verdict, {fate})


def test_a_rollout_that_needs_a_spare_node_gets_one():
    release = deployment("old", 1, 3, strategy={"rollingUpdate": {"maxUnavailable": 0}})
    assert ask_check(karpenter(0), release).verdict == "no"
    assert outcome(ask_check(karpenter(1), release)) == ("maybe", 20, {"p": 1})


def test_add_like_a_pool():
    answer = ask_check(karpenter(0), deployment("new", 7), add_like=(("pool/p", None),))
    assert answer.nodes_to_add == 3
    assert ask_fit(karpenter(0)[1:], deployment("new"), add_like=(("pool/p", 2),)).replicas == 6
    with pytest.raises(InputError, match="no pool 'pp'"):
        ask_fit(karpenter(), deployment("new"), add_like=(("pool/pp", 1),))
    with pytest.raises(InputError, match="nothing tells the size"):
        ask_fit([node_pool("p")], deployment("new"), add_like=(("pool/p", 1),))


@pytest.mark.parametrize(
    ("cluster", "rules", "replicas"),
    [
        (karpenter(), {}, 6),
        (autoscaler(), {}, 6),
        (two_sizes(), {}, 33),  # fifteen on each of two large nodes, and three on a small one
        (autoscaler(target=2), {}, 6),  # one of the two is on its way
        (karpenter(), {"affinity": apart(term("new", HOST))}, 2),
        (karpenter(4, nodes=("a", "b")), {"topologySpreadConstraints": [spread("new", ZONE)]}, 12),
        (karpenter(), {"nodeSelector": {"example.com/later": "yes"}}, 0),
        (autoscaler(backoff="out of stock"), {}, 0),
        ([node_pool("p", ONE_TYPE), *karpenter()[1:]], {}, None),
        ([node_pool("p", limits={"cpu": "8"})], {}, None),
    ],
)
def test_the_count_with_every_pool_at_its_limit(cluster, rules, replicas):
    answer = ask_fit(cluster, deployment("new", **rules))
    assert (answer.replicas, answer.replicas_after_scale_up) == (0, replicas)


@pytest.mark.parametrize(
    ("cluster", "spec", "reason", "cause"),
    [
        (karpenter(), {}, "scalable", "it could add a node"),
        (autoscaler(1, target=2), {}, "arriving", "a node is on its way"),
        ([*karpenter(), node_claim("c", "p")], {}, "arriving", "a node is on its way"),
        (karpenter(0), {}, "pool_limit", "its limit of 4 cpu leaves 0"),
        (autoscaler(0), {}, "pool_limit", "its limit of 1 nodes leaves 0"),
        (autoscaler(backoff="no stock"), {}, "pool_limit", "it is in backoff: no stock"),
        (autoscaler(), {"priority": -11}, "exhausted", "no node for a priority below -10"),
        (karpenter(), {"nodeSelector": {TYPE: "x"}}, "no_node", f"does not allow the {TYPE}"),
        (
            [node_pool("p"), *karpenter()[1:]],
            {"requests": {"cpu": 9}, "affinity": beside(term("none", ZONE))},
            "too_large",
            "affinity",
        ),
        (
            karpenter(),
            {
                "affinity": {
                    "nodeAffinity": {
                        REQUIRED: {
                            "nodeSelectorTerms": [
                                {"matchFields": [requirement("metadata.name", "In", "a")]}
                            ]
                        }
                    }
                }
            },
            "exhausted",
            "a node's name holds the pod",
        ),
    ],
)
def test_why_a_pod_waits(cluster, spec, reason, cause):
    report = report_of([*cluster, pod("waiting", **({"requests": {"cpu": 2}} | spec))])
    [found] = pending(report).pods
    explained = explain_pod(report, "default", "waiting")
    assert (found.reason, explained.reason) == (reason, reason)
    assert cause in explained.pools[0].cause
    if reason == "exhausted":
        assert (found.resource, found.pool) == ("cpu", "p")
