"""Verdicts, worked by hand. tests/cluster holds them to the real scheduler."""

import json
import subprocess

import pytest

from exporter.core.model.errors import InputError
from exporter.queries.losses import losses
from tests.scheduling.asking import (
    HOST,
    RACK,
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
from tests.support.exporter import ROOT, run
from tests.support.objects import GPU, listing
from tests.support.programs import program
from tests.support.volume_objects import csi_node, mounts, volume_at, volume_claim

TWO = [host("a", 64, resources={GPU: 8}), host("b", 64, resources={GPU: 8})]


def gpus(name, replicas, each, **more):
    return deployment(name, replicas, requests={GPU: each}, **more)


def unplaced(found):
    return {row.name: row.unplaced for row in found.workloads if row.unplaced}


@pytest.mark.parametrize(
    ("release", "verdict"),
    [
        ([gpus("large", 2, 8), deployment("web", 20)], "yes"),
        ([gpus("large", 1, 8), gpus("small", 1, 1)], "yes"),
        ([gpus("large", 1, 8), gpus("small", 2, 1)], "maybe"),  # scoring puts one on each node
        ([gpus("large", 2, 4), gpus("small", 4, 2)], "maybe"),
        ([gpus("large", 1, 4), gpus("small", 4, 2)], "yes"),  # closing both would take 12 GPUs
        ([gpus("large", 1, 8), gpus("small", 9, 1)], "no"),
        ([gpus("large", 2, 6), gpus("small", 1, 3)], "no"),  # 15 of 16, but no packing
    ],
)
def test_verdicts(release, verdict):
    found = ask_check(TWO, *release)
    assert found.verdict == verdict
    assert bool(found.unplaced) == (verdict == "no")
    assert bool(found.depends_on) == bool(found.replays) == (verdict == "maybe")
    assert any("scores by LeastAllocated" in each for each in found.assumes) == (verdict == "maybe")


def test_what_is_unplaced_is_explained_in_the_schedulers_words():
    tainted = host("c", taints=[{"key": "k", "effect": "NoSchedule"}])
    [row] = ask_check([*TWO, tainted], gpus("large", 3, 8)).workloads
    assert (row.pods, row.unplaced) == (3, 1)
    assert row.reasons == [f"2 Insufficient {GPU}", "1 node(s) had untolerated taint(s)"]


def test_a_pod_may_wait_for_its_partner_in_the_same_release():
    cache = deployment("cache", affinity=beside(term("db", HOST)))
    assert ask_check(TWO, cache).verdict == "no"
    assert ask_check(TWO, cache, deployment("db")).verdict == "yes"


def test_a_gang_is_placed_whole_or_not_at_all():
    group = {"size": 3, "workerTemplate": template("llm", requests={GPU: 4})}
    spec = {"replicas": 2, "leaderWorkerTemplate": group}
    found = ask_check(TWO, workload("LeaderWorkerSet", "llm", spec, "leaderworkerset.x-k8s.io/v1"))
    assert (found.verdict, found.pods, found.unplaced) == ("no", 6, 3)


def test_within():
    racks = [host("a1", 4, "a"), host("a2", 4, "a"), host("b1", 4, "b"), host("b2", 4, "b")]
    assert ask_check(racks, deployment("x", 8), deployment("y", 8), within=ZONE).verdict == "yes"
    assert ask_check(racks, deployment("x", 9), within=ZONE).verdict == "no"


def test_within_does_not_lift_the_topology_that_a_manifest_requires():
    racks = [host(name, 4, "a", labels={RACK: name}) for name in "ab"]
    web = deployment("web", 2, 4)
    required = {"kueue.x-k8s.io/podset-required-topology": RACK}
    web["spec"]["template"]["metadata"]["annotations"] = required
    assert ask_check(racks, web, within=RACK).verdict == "no"
    found = ask_check(racks, web, within=ZONE)
    assert (found.verdict, found.unmodelled) == ("maybe", ["second topology"])
    assert ask_fit(racks, web, within=ZONE).replicas_at_least is None


@pytest.mark.parametrize("ask", [ask_check, ask_fit])
def test_within_a_label_that_no_node_has_is_an_error(ask):
    with pytest.raises(InputError, match=f"no node has the label .*did you mean {ZONE}"):
        ask([host("a", 4, "a")], deployment("web"), within=ZONE[:-1])


def test_a_group_that_is_scaled_to_no_pods_does_not_stop_the_rest():
    roles = {"Worker": {"replicas": 0, "template": template("worker")}}
    idle = workload("PyTorchJob", "idle", {"pytorchReplicaSpecs": roles}, "kubeflow.org/v1")
    found = ask_check(TWO, idle, deployment("web"))
    assert (found.verdict, found.pods) == ("yes", 1)
    with pytest.raises(InputError, match="scaled to none"):
        ask_fit(TWO, idle)


def test_a_daemon_set_wants_every_node_even_a_full_or_cordoned_one():
    nodes = [host("a"), host("b", unschedulable=True), host("c")]
    agent = deployment("agent", kind="DaemonSet")
    found = ask_check(nodes, agent, deployment("web", 3))
    assert (found.verdict, found.pods) == ("yes", 6)
    assert ask_check(nodes, agent, deployment("web", 4)).verdict == "maybe"  # all four on one node
    found = ask_check([*nodes, running("db", "c", 4)], agent)
    assert (found.verdict, found.workloads[0].reasons) == ("no", ["1 Insufficient cpu"])


FULL = [host("a", 4), *(running(f"web-{index}", "a", 2) for index in range(2))]


def test_a_quota_in_the_input_counts_across_workloads():
    found = ask_check(TWO, quota({"requests.cpu": "5"}), deployment("x", 3), deployment("y", 3))
    assert (found.verdict, unplaced(found)) == ("no", {"y": 1})


def test_pods_that_could_evict_others_are_no_certain_no():
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 10}
    high["metadata"] = {"name": "high"}
    found = ask_check(FULL, high, deployment("urgent", 2, 2, priorityClassName="high"))
    assert found.verdict == "maybe"
    assert found.depends_on[0].startswith("preemption")
    assert (
        ask_check(FULL, high, deployment("urgent", 3, 2, priorityClassName="high")).verdict == "no"
    )


def test_an_unknown_kind_with_a_pod_template_is_never_a_yes():
    unknown = workload("Fleet", "big", {"template": template("big")}, "example.com/v1")
    found = ask_check(TWO, deployment("web"), unknown)
    assert found.verdict == "maybe"
    assert "Fleet" in found.unmodelled[0]


def test_the_fewest_nodes_to_add_come_with_their_daemon_pods():
    objects = [host("a", 4), running("agent", "a", 1, owner="DaemonSet")]
    found = ask_check(objects, deployment("web", 10), add_like=(("a", None),))
    assert (found.verdict, found.nodes_to_add) == ("no", 3)  # 3 pods a node
    assert ask_check(objects, deployment("web", 10), add_like=(("a", 3),)).verdict == "yes"
    assert ask_check(objects, deployment("web", 1, 4), add_like=(("a", None),)).nodes_to_add is None


def test_only_pods_with_a_controller_are_placed_again():
    objects = [
        host("a", 8),
        host("b", 2),
        running("web-0", "a", 2),
        running("bare", "a", 2, owner=None),
        running("agent", "a", 2, owner="DaemonSet"),
    ]
    found = ask_check(objects, without=("a",), force=True)
    assert (found.verdict, found.pods) == ("yes", 1)
    assert ask_check(objects, deployment("more"), without=("a",), force=True).verdict == "no"


def test_a_lost_zone_still_counts_for_spread():
    rule = {"topologySpreadConstraints": [spread("web", ZONE)]}
    objects = [host(zone, 8, zone) for zone in "abc"]
    objects += [running(f"web-{zone}", zone, **rule) for zone in "abc"]
    found = ask_check(objects, without=(f"{ZONE}=c",))
    assert (found.verdict, found.unplaced) == ("no", 1)


def test_each_loss_is_a_check_without_it():
    rule = {"affinity": apart(term("db", HOST))}
    objects = [host("a1", 8, "a"), host("a2", 8, "a"), host("b1", 4, "b")]
    objects += [running(f"db-{n}", n, 2, **rule) for n in ("a1", "b1")] + [
        running("web-0", "a2", 6)
    ]
    found = losses(report_of(objects), [ZONE, HOST])
    rows = {row.value: (row.verdict, row.unplaced) for row in found.losses}
    assert rows == {
        "a": ("no", 2),
        "b": ("yes", 0),
        "a1": ("yes", 0),
        "a2": ("yes", 0),
        "b1": ("yes", 0),
    }
    for row in found.losses:
        checked = ask_check(objects, without=(f"{row.label}={row.value}",))
        assert (checked.verdict, checked.unplaced) == (row.verdict, row.unplaced)
    assert found.verdicts[ZONE] == {"yes": 1, "no": 1, "maybe": 0}


def test_too_many_pods_are_refused_before_any_work():
    with pytest.raises(InputError, match="1,000,000,000 pods, past the limit of 150,000"):
        ask_check(TWO, deployment("web", 10**9))


@pytest.mark.parametrize(
    ("release", "code", "begins"),
    [
        ([gpus("large", 2, 8)], 0, "Yes: 2 pods would be placed"),
        ([gpus("large", 3, 8)], 1, "No: 1 of 3 pods would not be placed"),
        ([gpus("large", 1, 8), gpus("small", 2, 1)], 3, "Maybe"),
    ],
)
def test_the_command_leads_with_the_verdict(tmp_path, release, code, begins):
    cluster = [*TWO, running("agent", TWO[0]["metadata"]["name"], 0)]
    (tmp_path / "cluster.json").write_text(json.dumps(listing(cluster)))
    files = []
    for index, manifest in enumerate(release):
        files += ["-f", tmp_path / f"{index}.json"]
        files[-1].write_text(json.dumps(manifest))
    done = run("check", "--from", tmp_path / "cluster.json", *files)
    assert (done.returncode, done.stdout[: len(begins)]) == (code, begins), done.stderr


def test_our_own_chart_is_a_yes():
    rendered = subprocess.run(
        [program("helm"), "template", "inventory", ROOT / "deploy" / "chart"],
        capture_output=True,
        check=True,
    )
    done = run("check", "--demo", "-f", "-", "-o", "json", stdin=rendered.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["pods"] == 1


def test_pods_with_volumes_of_their_own_each_take_an_attach_slot_and_stay_in_their_zone():
    objects = [host("a1", 8, "a"), host("a2", 8, "a"), host("b1", 8, "b"), csi_node("a2", 2)]
    for index in range(3):
        name = f"data-db-{index}"
        objects += [
            running(f"db-{index}", "a1", owner="StatefulSet", volumes=mounts(name)),
            volume_claim(name, "block", bound_to=name),
            volume_at(name, "block", "1Gi", ZONE, "a", phase="Bound"),
        ]
    found = ask_check(objects, without=("a1",))
    assert (found.verdict, found.pods, found.unplaced) == ("no", 3, 1)
    assert [(row.node, row.pods) for row in found.placement] == [("a2", 2)]
    assert ask_check(objects, without=("a1",), add_like=(("a2", 1),)).verdict == "yes"


def test_a_large_cluster_is_searched_to_its_last_node():
    objects = [host(f"n{index}", 1, "ab"[index % 2]) for index in range(260)]
    evenly = deployment("web", 261, topologySpreadConstraints=[spread("web", ZONE)])
    found = ask_check(objects, evenly, deployment("large", 1, 2))
    assert (found.verdict, unplaced(found)) == ("no", {"web": 1, "large": 1})


def test_a_rival_that_is_spread_cannot_crowd_one_zone():
    """Each zone gets one large pod and one small. All three large ones would fill a zone."""
    nodes = [host(zone, 6, zone) for zone in "abc"]
    release = [
        deployment(name, 3, cpu, topologySpreadConstraints=[spread(name, ZONE)])
        for name, cpu in (("large", 2), ("small", 1))
    ]
    assert ask_check(nodes, *release).verdict == "yes"


def test_pods_that_keep_apart_cannot_share_a_node_to_make_room():
    """Only the two single GPUs side by side would leave three pairs."""
    nodes = [host(name, 64, resources={GPU: 4}) for name in "ab"]
    singles = gpus("singles", 2, 1, affinity=apart(term("singles", HOST)))
    assert ask_check(nodes, gpus("pairs", 3, 2), singles).verdict == "no"


@pytest.mark.parametrize("nodes", [30, 210, 900])
def test_a_zone_of_a_nearly_empty_cluster_can_be_lost_at_any_size(nodes):
    """Each node has 12 pods that ask for 5% of it. One workload in three keeps apart by host."""
    objects = [host(f"n{n}", 24, "abc"[n % 3]) for n in range(nodes)]
    replicas = nodes // 5
    for app in range(60):
        rule = {"affinity": apart(term(f"w{app}", HOST))} if app % 3 == 0 else {}
        places = (f"n{(app * replicas + n) % nodes}" for n in range(replicas))
        objects += [running(f"w{app}-{n}", on, "100m", **rule) for n, on in enumerate(places)]
    found = ask_check(objects, without=(f"{ZONE}=a",))
    assert (found.verdict, found.pods) == ("yes", 4 * nodes)


def priority_class(name, value, **more):
    made = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": value}
    return made | {"metadata": {"name": name}} | more


PLACEHOLDERS = [host("a", 4), running("spare-0", "a", 4, priority=-1)]


def test_placeholders_make_way_only_for_a_pod_that_preempts():
    found = ask_check(PLACEHOLDERS, deployment("web"))
    assert (found.verdict, found.preempted) == ("yes", 1)
    patient = priority_class("patient", 5, preemptionPolicy="Never")
    assert (
        ask_check(PLACEHOLDERS, patient, deployment("web", priorityClassName="patient")).verdict
        == "no"
    )


def test_a_placeholder_that_finds_no_node_makes_no_no():
    spare = deployment("spare", 3, 2, priorityClassName="spare")
    found = ask_check([host("a", 4)], priority_class("spare", -1), spare, deployment("web", 1, 2))
    assert (found.verdict, unplaced(found)) == ("yes", {"spare": 2})


def test_preemption_takes_the_lowest_victims_and_spares_those_that_can_stay():
    objects = [host("a", 4), host("b", 4), running("batch-0", "a", 4, priority=-1)]
    objects += [running(f"spare-{n}", "b", 1, priority=-5) for n in range(4)]
    found = ask_check(objects, deployment("web", 1, 2))
    assert ([row.node for row in found.placement], found.preempted) == (["b"], 2)


@pytest.mark.parametrize(
    ("priority", "cpu", "verdict"), [(0, 3, "no"), (-1, 3, "yes"), (0, 5, "yes")]
)
def test_a_pending_pod_goes_first_if_it_has_room_and_the_priority(priority, cpu, verdict):
    objects = [host("a", 4), running("waiting-0", "", cpu, priority=priority)]
    assert ask_check(objects, deployment("web", 1, 2)).verdict == verdict


def test_a_pending_pod_may_take_the_room_that_a_rollout_frees():
    objects = [host("a", 4), running("web-0", "a", 3), running("waiting-0", "", 3)]
    found = ask_check(objects, deployment("web", 1, 3, strategy={"type": "Recreate"}))
    assert (found.verdict, found.replays.placed < found.replays.run) == ("maybe", True)
