"""Drains, outages and rolls, worked by hand."""

import json

import pytest

from exporter.core.model.errors import InputError
from exporter.queries.losses import losses
from exporter.sources.files.config import load_config
from tests.cluster.proofs.trials import merged
from tests.scheduling.asking import (
    HOST,
    ZONE,
    apart,
    ask_check,
    ask_fit,
    beside,
    deployment,
    host,
    quota,
    report_of,
    running,
    spread,
    template,
    term,
    workload,
)
from tests.support.exporter import run
from tests.support.objects import listing
from tests.support.volume_objects import mounts, volume_at, volume_claim

UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
POOL = {"pool": "p"}
LWS = "leaderworkerset.sigs.k8s.io"


def budget(app, name=None, **spec):
    """Without a status, as in a manifest."""
    spec = {"selector": {"matchLabels": {"app": app}}} | spec
    return workload("PodDisruptionBudget", name or app, spec, "policy/v1")


def replicas(app, nodes, cpu=1, **more):
    return [running(f"{app}-{index}", on, cpu, **more) for index, on in enumerate(nodes)]


def job(**spec):
    pods = template("train", restartPolicy="Never")
    return workload("Job", "train", {"template": pods, "parallelism": 2} | spec, "batch/v1")


def fates(answer):
    return answer.verdict, sorted(each.fate for each in answer.displaced)


def pool(nodes, cpu=4):
    return [host(name, cpu, labels=POOL) for name in nodes]


@pytest.mark.parametrize(
    ("spec", "unready", "verdict"),
    [
        ({"minAvailable": 2}, 0, "yes"),
        ({"minAvailable": 3}, 0, "no"),
        ({"minAvailable": "66%"}, 0, "yes"),  # 1.98 rounds up to 2
        ({"minAvailable": "67%"}, 0, "no"),
        ({"maxUnavailable": "1%"}, 0, "yes"),
        ({"maxUnavailable": 0}, 0, "no"),
        ({}, 0, "no"),
        ({"maxUnavailable": 1}, 1, "yes"),  # the unready one goes freely, and comes back Ready
        ({"maxUnavailable": 1}, 2, "no"),
        ({"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}, 2, "yes"),
    ],
)
def test_a_budget_of_a_manifest_is_counted_as_its_controller_would(spec, unready, verdict):
    pods = replicas("web", "aaa")
    pods[:unready] = (each | {"status": UNREADY} for each in pods[:unready])
    found = ask_check([host("a"), host("b"), *pods], budget("web", **spec), without=("a",))
    assert fates(found) == (verdict, ["placed" if verdict == "yes" else "blocked"] * 3)


def test_an_unready_pod_elsewhere_uses_up_the_budget():
    objects = [host("a"), host("b"), running("web-0", "a"), running("web-1", "b", status=UNREADY)]
    found = ask_check([*objects, budget("web", maxUnavailable=1)], without=("a",))
    assert fates(found) == ("no", ["blocked"])
    assert "the pods under default/web that are not Ready stay so" in found.assumes


def test_a_replacement_without_room_leaves_the_next_pod_blocked():
    objects = [host("a"), host("b", 1), *replicas("web", "aaa"), budget("web", maxUnavailable=1)]
    assert fates(ask_check(objects, without=("a",))) == ("no", ["blocked", "no_room", "placed"])
    assert ask_check(objects, without=("a",), add_like=(("b", None),)).nodes_to_add == 2


def test_more_replicas_in_the_release_free_a_blocked_drain():
    pod = merged(running("web-0", "a"), {"metadata": {"labels": {"pod-template-hash": "5d9c"}}})
    objects = [host("a"), host("b"), pod, deployment("web"), budget("web", minAvailable=1)]
    assert fates(ask_check(objects, deployment("web"), without=("a",))) == ("no", ["blocked"])
    found = ask_check(objects, deployment("web", 2), without=("a",))
    assert (fates(found), found.down) == (("yes", ["placed"]), [])


def test_pods_that_go_in_turn_and_follow_each_other_are_never_a_yes():
    """The first new one must join the old ones, whose zone has no other node."""
    pods = replicas("web", "aa", affinity=beside(term("web", ZONE)))
    objects = [host("a", 4, "x"), host("b", 4, "y"), *pods]
    assert ask_check(objects, without=("a",)).verdict == "yes"
    found = ask_check([*objects, budget("web", maxUnavailable=1)], without=("a",))
    assert (found.verdict, found.replays.placed) == ("maybe", 0)


def test_a_workload_is_down_unless_a_budget_keeps_a_pod_running():
    objects = [host("a"), host("b"), *replicas("web", "aa"), *replicas("api", "ab")]
    assert [w.workload for w in ask_check(objects, without=("a",)).down] == ["ReplicaSet/web-5d9c"]
    assert not ask_check([*objects, budget("web", minAvailable=1)], without=("a",)).down


def test_a_budget_that_is_unreadable_rules_out_a_yes():
    objects = [host("a"), host("b"), running("web-0", "a"), budget("other", minAvailable="many")]
    found = ask_check(objects, without=("a",))
    assert (found.verdict, found.unmodelled) == ("maybe", ["unreadable budget default/other"])
    assert ask_check(objects, outage=("a",)).verdict == "yes"


def _on_eviction(action, *earlier):
    rule = {"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}
    return {"podFailurePolicy": {"rules": [*earlier, rule]}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"backoffLimit": 1}, ("yes", ["placed"])),
        ({"backoffLimit": 0}, ("no", ["lost", "lost"])),
        ({"backoffLimit": 0} | _on_eviction("Ignore"), ("yes", ["placed"])),
        (_on_eviction("FailJob"), ("no", ["lost", "lost"])),
        ({"backoffLimitPerIndex": 0}, ("no", ["lost"])),
        (_on_eviction("Ignore", {"action": "FailJob", "onExitCodes": {}}), ("maybe", ["placed"])),
    ],
)
def test_a_job_that_fails_takes_its_other_pods_with_it(spec, expected):
    objects = [host("a"), host("b"), job(**spec), *replicas("train", "ab", owner="Job")]
    assert fates(ask_check(objects, without=("a",))) == expected
    assert ask_check(objects, without=("a",), force=True).verdict == "yes"


def test_a_roll_may_evict_the_same_job_again():
    objects = [
        *pool("abc"),
        job(backoffLimit=1, parallelism=1),
        running("train-0", "a", owner="Job"),
    ]
    found = ask_check(objects, roll=("pool=p",))
    assert found.verdict == "maybe"
    assert 0 < found.replays.placed < found.replays.run


def test_a_replacement_comes_from_the_present_template():
    objects = [host("a"), host("b", 2), running("db-0", "a", owner="StatefulSet")]
    grown = deployment("db", 1, 3, kind="StatefulSet")
    assert fates(ask_check([*objects, grown], without=("a",))) == ("no", ["no_room"])


def test_a_stateful_set_waits_for_an_earlier_pod_that_is_not_ready():
    first = running("db-0", "b", owner="StatefulSet", status=UNREADY)
    objects = [host("a"), host("b"), first, running("db-1", "a", owner="StatefulSet")]
    assert fates(ask_check(objects, without=("a",))) == ("maybe", ["waits"])
    parallel = deployment("db", 2, kind="StatefulSet")
    parallel["spec"]["podManagementPolicy"] = "Parallel"
    assert fates(ask_check([*objects, parallel], without=("a",))) == ("yes", ["placed"])


def test_only_the_built_in_daemon_set_is_left_alone():
    pod = running("agent-0", "a", owner="DaemonSet")
    assert fates(ask_check([host("a"), host("b"), pod], without=("a",))) == ("yes", [])
    pod["metadata"]["ownerReferences"][0]["apiVersion"] = "apps.kruise.io/v1alpha1"
    assert fates(ask_check([host("a"), host("b"), pod], without=("a",))) == ("maybe", ["returns"])


def test_a_pod_that_tolerates_the_cordon_needs_no_other_node():
    objects = [
        host("a"),
        host("b", 1),
        running("op-0", "a", 2, tolerations=[{"operator": "Exists"}]),
    ]
    assert fates(ask_check(objects, without=("a",))) == ("maybe", ["returns"])
    assert fates(ask_check(objects, outage=("a",))) == ("no", ["no_room"])


@pytest.mark.parametrize(
    ("annotation", "value", "verdict"),
    [
        ("karpenter.sh/do-not-disrupt", "2h", "maybe"),
        ("karpenter.sh/do-not-disrupt", "false", "yes"),
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false", "maybe"),
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true", "yes"),
    ],
)
def test_a_mark_protects_from_a_drain_alone(annotation, value, verdict):
    objects = [host("a"), host("b"), running("web-0", "a", annotations={annotation: value})]
    assert ask_check(objects, without=("a",)).verdict == verdict
    assert ask_check(objects, without=("a",), force=True).verdict == "yes"
    assert ask_check(objects, outage=("a",)).verdict == "yes"


@pytest.mark.parametrize(
    ("spec", "fate", "names"),
    [
        ({"nodeSelector": {HOST: "a"}}, "pinned", "selector"),
        ({"volumes": mounts("on-a")}, "pinned", "claim on-a"),
        ({"volumes": mounts("in-x")}, "no_room", "Insufficient cpu"),
        (
            {"nodeSelector": {ZONE: "y"}, "volumes": mounts("in-x")},
            "pinned",
            "that its volume reaches",
        ),
        ({"affinity": apart(term("other", ZONE))}, "pinned", "anti-affinity"),
        ({"affinity": apart(term("other", HOST))}, "no_room", "anti-affinity"),
    ],
)
def test_a_tie_is_told_from_a_lack_of_room(spec, fate, names):
    objects = [host("a", 4, "x"), host("b", 1, "x"), host("c", 4, "y"), *replicas("other", "bc")]
    for claim, label, value in ("on-a", HOST, "a"), ("in-x", ZONE, "x"):
        objects.append(volume_at(claim, "disk", "1Gi", label, value, phase="Bound"))
        objects.append(volume_claim(claim, "disk", bound_to=claim))
    [pod] = ask_check([*objects, running("web-0", "a", **spec)], without=("a",)).displaced
    assert pod.fate == fate
    assert names in pod.cause


@pytest.mark.parametrize(
    ("toleration", "fate"), [({"tolerationSeconds": 300}, "placed"), ({}, "awaits_fencing")]
)
def test_a_pod_that_tolerates_a_dead_node_for_ever_stays_there(toleration, fate):
    toleration |= {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}
    objects = [host("a"), host("b"), running("web-0", "a", tolerations=[toleration])]
    assert fates(ask_check(objects, outage=("a",)))[1] == [fate]


def test_a_dead_zone_holds_up_a_spread_until_its_nodes_are_deleted():
    objects = [host(zone, 4, zone) for zone in "abc"]
    objects += replicas("web", "abc", topologySpreadConstraints=[spread("web", ZONE)])
    assert fates(ask_check(objects, without=("c",))) == ("no", ["pinned"])
    found = ask_check(objects, outage=("c",))
    assert fates(found) == ("maybe", ["awaits_fencing"])
    assert [each.partition(":")[0] for each in found.depends_on] == ["fencing"]


@pytest.mark.parametrize(("key", "fate"), [("pods", "placed"), ("count/pods", "awaits_fencing")])
def test_a_quota_lets_go_of_a_pod_on_a_dead_node_but_not_of_its_object(key, fate):
    objects = [host("a"), host("b"), running("web-0", "a"), quota({key: "1"}, {key: "1"})]
    assert fates(ask_check(objects, outage=("a",)))[1] == [fate]


def test_a_group_restarts_whole_and_awaits_fencing_whole():
    marks = {"metadata": {"labels": {f"{LWS}/name": "llm", f"{LWS}/group-key": "g"}}}
    pods = [merged(each, marks) for each in replicas("llm", "ab", 4, owner="StatefulSet")]
    objects = [host("a"), host("b"), host("c"), *pods]
    found = ask_check(objects, without=("a",))
    assert fates(found) == ("yes", ["placed", "placed"])
    assert [each.workload for each in found.down] == ["LeaderWorkerSet/llm"]
    assert fates(ask_check(objects, outage=("a",))) == ("maybe", ["awaits_fencing"] * 2)


def test_one_empty_node_is_enough_for_unlike_pods_on_full_nodes():
    objects = [*pool("abc"), *replicas("large", "abc", 3), *replicas("small", "abc")]
    found = ask_check(objects, roll=("pool=p",))
    assert fates(found) == ("maybe", ["waits"] * 6)
    assert (found.roll.rounds, found.roll.least_surge) == (3, 1)
    found = ask_check(objects, roll=("pool=p",), max_surge=1)
    assert found.verdict == "yes"
    assert "nodes are added for the surge: 1 like a" in found.assumes


def test_a_pending_pod_takes_the_surge_node():
    objects = [*pool("ab"), *replicas("web", "ab", 4), running("batch-0", None, 4)]
    found = ask_check(objects, roll=("pool=p",), max_surge=1)
    assert (found.verdict, found.roll.least_surge) == ("maybe", 2)


def test_two_nodes_at_once_need_a_surge_of_two():
    objects = [*pool("abcde"), *replicas("web", "abcde", 4)]
    found = ask_check(objects, roll=("pool=p",), max_surge=1, max_unavailable=2)
    assert (found.verdict, found.roll.rounds, found.roll.least_surge) == ("maybe", 3, 2)


def test_the_largest_node_decides_a_roll():
    objects = [host("a", 8, labels=POOL), *pool("bc", 2), *replicas("web", "aaa", 2)]
    assert ask_check(objects, roll=("pool=p",)).verdict == "maybe"
    assert ask_check(objects[:-1], roll=("pool=p",)).verdict == "yes"


def test_a_full_pool_cannot_roll_if_a_node_has_more_pods_than_the_budget_allows():
    objects = [*pool("abc"), *replicas("web", "aabbcc", 2)]
    tight = ask_check([*objects, budget("web", maxUnavailable=1)], roll=("pool=p",))
    assert (tight.verdict, tight.displaced[0].fate, tight.roll.least_surge) == ("no", "blocked", 1)
    loose = ask_check([*objects, budget("web", maxUnavailable=2)], roll=("pool=p",))
    assert fates(loose) == ("maybe", ["waits"] * 6)


def test_a_local_volume_goes_with_its_replaced_node():
    objects = [*pool("ab"), running("db-0", "a", owner="StatefulSet", volumes=mounts("data"))]
    objects += (
        volume_at("v", "local", "1Gi", HOST, "a"),
        volume_claim("data", "local", bound_to="v"),
    )
    found = ask_check(objects, roll=("pool=p",))
    assert (fates(found), found.roll.least_surge) == (("no", ["pinned"]), None)


def test_a_release_needs_its_room_throughout_a_roll():
    objects = [*pool("ab"), running("web-0", "a", 2)]
    logs = deployment("logs", cpu="100m", kind="DaemonSet")
    assert ask_check(objects, logs, deployment("api", 1), roll=("pool=p",)).verdict == "yes"
    assert ask_check(objects, deployment("api", 2, 2), roll=("pool=p",)).verdict == "maybe"
    assert ask_check(objects, deployment("api", 4, 2), roll=("pool=p",)).verdict == "no"


def test_preemption_spares_the_pods_that_a_budget_holds():
    urgent = workload("PriorityClass", "urgent", {}, "scheduling.k8s.io/v1") | {"value": 10}
    objects = [host("a"), host("b"), running("low-0", "a", 4), running("mid-0", "b", 4, priority=5)]
    new = deployment("new", 1, 4, priorityClassName="urgent")
    assert [each.node for each in ask_check(objects, urgent, new).placement] == ["a"]
    held = ask_check([*objects, budget("low", minAvailable=1)], urgent, new)
    assert [each.node for each in held.placement] == ["b"]


def test_fit_says_that_it_takes_a_blocked_drain_to_end():
    objects = [host("a"), host("b"), running("web-0", "a"), budget("web", minAvailable=1)]
    found = ask_fit(objects, deployment("new"), without=("a",))
    assert found.replicas == 3
    assert any("default/web-0 goes, though the disruption budget" in a for a in found.assumes)


def test_exempt_pods_are_left_out_of_the_series_and_not_of_the_verdict():
    exempt = [{"namespace": "default", "selector": "app=ci"}, {"namespace": "other"}]
    objects = [host("a", 8), host("b", 1), *replicas("ci", "aa", 2), *replicas("web", "aa", 2)]
    for given, pods, down in ([], 4, 2), (exempt, 2, 1):
        worst = losses(report_of(objects, lossExempt=given), [HOST]).losses[0]
        assert (worst.verdict, worst.fates, worst.down) == ("no", {"no_room": pods}, down)


@pytest.mark.parametrize(
    ("entry", "says"), [("{}", "needs a namespace"), ("{selector: a b}", "is not key=value")]
)
def test_a_bad_exemption_is_refused(tmp_path, entry, says):
    (tmp_path / "config").write_text(f"lossExempt: [{entry}]")
    with pytest.raises(InputError, match=says):
        load_config(tmp_path / "config")


@pytest.mark.parametrize(
    ("flags", "code", "says"),
    [
        (
            "--without a",
            1,
            "No: in the drain of a, 1 pod can never be evicted\ndefault/web-0 on a:",
        ),
        ("--outage a --add-like b=2", 0, "It assumes that nodes are added: 2 like b"),
        ("--roll b", 0, "The roll takes 1 round of 1 node."),
        ("--without a --max-surge 1", 2, "need --roll"),
        ("--roll a --max-unavailable 0", 2, "max-unavailable"),
        ("--outage c", 2, "--outage: no node has the name or labels"),
    ],
)
def test_the_command(tmp_path, flags, code, says):
    objects = [host("a"), host("b"), running("web-0", "a"), budget("web", minAvailable=1)]
    (tmp_path / "cluster.json").write_text(json.dumps(listing(objects)))
    done = run("check", "--from", tmp_path / "cluster.json", *flags.split())
    assert done.returncode == code
    assert says in done.stdout + done.stderr


@pytest.mark.parametrize(("dead", "verdict"), [("ab", "yes"), ("abc", "maybe"), ("abcde", "yes")])
def test_no_pod_is_evicted_while_most_but_not_all_of_a_small_zone_is_down(dead, verdict):
    objects = [*(host(name, 4, "x") for name in "abcde"), host("f", 4, "y"), running("web-0", "a")]
    assert ask_check(objects, outage=tuple(dead)).verdict == verdict


def test_a_pod_that_becomes_ready_in_a_roll_may_be_held_on_its_next_node():
    held = budget("web", minAvailable=1, unhealthyPodEvictionPolicy="AlwaysAllow")
    objects = [*pool("abc"), running("web-0", "a", status=UNREADY), held]
    assert ask_check(objects, without=("a",)).verdict == "yes"
    found = ask_check(objects, roll=("pool=p",))
    assert found.verdict == "maybe"
    assert 0 < found.replays.placed < found.replays.run


def test_an_old_pod_keeps_its_size_until_its_round():
    objects = [*pool("ab"), *replicas("db", "ab", 4, owner="StatefulSet")]
    found = ask_check([*objects, deployment("db", 2, 1, kind="StatefulSet")], roll=("pool=p",))
    assert (found.verdict, found.roll.least_surge) == ("maybe", 1)


def test_a_pod_that_is_lost_keeps_its_room_until_its_round():
    objects = [*pool("ab"), running("web-0", "a", 3), running("bare", "b", 2, owner=None)]
    assert ask_check(objects, roll=("pool=p",), force=True).verdict == "maybe"


def test_who_gets_the_last_room_does_not_depend_on_the_order_of_arrival():
    pods = [running(f"{app}-0", "a", owner="StatefulSet") for app in ("db", "queue")]
    objects = [host("a", 2), host("b", 1), *pods]
    answer = ask_check(objects, outage=("a",))
    assert sorted(each.fate for each in answer.displaced) == ["awaits_fencing", "no_room"]
    assert answer == ask_check(objects[::-1], outage=("a",))
