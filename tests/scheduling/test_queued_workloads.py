"""`check` and `fit` of a workload that Kueue must admit first."""

import pytest

from exporter.core.model.records import Kind
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from tests.core.model import Model, figures
from tests.scheduling.asking import (
    RACK,
    ask_check,
    ask_fit,
    deployment,
    host,
    quota,
    release_of,
    running,
    template,
)
from tests.scheduling.asking import workload as manifest
from tests.support.kueue import GPU, flavor, group, holding, kueue, queue, workload

QUEUED = {"kueue.x-k8s.io/queue-name": "team"}
SPOT = {"key": "spot", "effect": "NoSchedule"}
REQUIRED = {"kueue.x-k8s.io/podset-required-topology": RACK}


def gpu_host(name, tier, rack=None, **more):
    labels = {"tier": tier} | ({RACK: rack} if rack else {})
    return host(name, 64, resources={GPU: 8}, labels=labels, **more)


def job(pods=1, gpus=8, name="train", labels=QUEUED, annotations=None, **more):
    pod = template(name, 0, {GPU: gpus}, restartPolicy="Never", **more)
    pod["metadata"]["annotations"] = annotations or {}
    made = manifest("Job", name, {"parallelism": pods, "template": pod}, "batch/v1")
    made["metadata"]["labels"] = labels
    return made


def full(node):
    return running(f"other-{node}", node, requests={GPU: 8})


NODES = [gpu_host("a1", "a"), gpu_host("a2", "a"), gpu_host("b1", "b", taints=[SPOT])]
BASE = [*NODES, flavor("a"), flavor("b", tolerations=[{"key": "spot", "operator": "Exists"}])]
HELD = holding(workload("held", "team", 8), "a")


def nodes_of(answer):
    return {each.node for each in answer.placement}


def test_the_next_flavor_brings_its_labels_and_tolerations():
    answer = ask_check([*BASE, *queue("team", group(a=8, b=8)), HELD], job())
    assert (answer.verdict, nodes_of(answer)) == ("yes", {"b1"})
    assert "the ClusterQueue team gives Job/default/train the flavor b" in answer.assumes


@pytest.mark.parametrize(("policy", "nodes"), [("MayStopSearch", "a"), ("TryNextFlavor", "b")])
def test_a_queue_borrows_the_first_flavor_unless_told_to_try_the_next(policy, nodes):
    fungibility = {"whenCanBorrow": policy}
    team = queue("team", group(a=0, b=8), cohortName="c", flavorFungibility=fungibility)
    answer = ask_check([*BASE, *team, *queue("other", group(a=8), cohortName="c")], job())
    assert (answer.verdict, {name[0] for name in nodes_of(answer)}) == ("yes", {nodes})


def test_a_wait_is_a_maybe_that_speaks_of_no_preemption():
    answer = ask_check([*BASE, full("a1"), full("a2"), *queue("team", group(a=8)), HELD], job())
    assert (answer.verdict, answer.replays) == ("maybe", None)
    assert answer.unmodelled == [
        f"queue wait: the ClusterQueue team has too little left of {GPU} in the flavor a"
    ]
    assert "preempt" not in " ".join(answer.depends_on)


def test_without_kueues_objects_it_is_a_maybe_that_speaks_of_no_preemption():
    answer = ask_check([*NODES[:1], full("a1")], job())
    assert (answer.verdict, answer.unmodelled) == ("maybe", ["queue"])
    assert "preempt" not in " ".join(answer.depends_on)


@pytest.mark.parametrize(("priority", "marked"), [(-1, True), (0, False)])
def test_preemption_is_named_only_where_there_is_a_victim(priority, marked):
    team = queue("team", group(a=8), preemption={"withinClusterQueue": "LowerPriority"})
    objects = [*BASE, *team, holding(workload("held", "team", 8, priority=priority), "a")]
    for answer in (ask_check(objects, job()), ask_fit(objects, job())):
        assert ("queue preemption in team" in answer.unmodelled) == marked


def test_fair_sharing_is_named_for_one_that_waits():
    team, local = queue("team", group(a=8))
    team["status"] = {"fairSharing": {"weightedShare": 0}}
    assert ask_check([*BASE, team, local], job()).verdict == "yes"
    assert "queue fair sharing in team" in ask_check([*BASE, team, local, HELD], job()).unmodelled


@pytest.mark.parametrize(("flavors", "verdict"), [(["a"], "maybe"), (["b"], "no")])
def test_an_admission_check_on_its_flavor_may_bring_nodes(flavors, verdict):
    checks = {"admissionChecks": [{"name": "provision", "onFlavors": flavors}]}
    team = queue("team", group(a=64, b=8), admissionChecksStrategy=checks)
    answer = ask_check([*BASE, *team], job(4, 16))
    assert answer.verdict == verdict
    assert ("queue admission check provision" in answer.unmodelled) == (verdict == "maybe")


def test_a_missing_local_queue_is_a_no():
    answer = ask_check([*BASE, *queue("other", group(a=8))], job())
    assert answer.verdict == "no"
    assert answer.workloads[0].reasons == ["the LocalQueue default/team does not exist"]


@pytest.mark.parametrize(
    ("groups", "marks"),
    [
        (group(a=16), []),
        (group(a=8), ["queue wait"]),
        (group(a=8, b=8), ["queue flavors of team"]),
    ],
)
def test_a_release_shares_the_quota_with_itself_and_with_work_that_is_about_to_start(groups, marks):
    objects = [*BASE, *queue("team", groups)]
    pods = deployment("serve", 2, 0, requests={GPU: 8}, labels=QUEUED)
    for answer in (
        ask_check(objects, job(), job(name="second")),
        ask_check(objects, pods),
        ask_check([*objects, workload("first", "team", 8)], job()),
    ):
        assert [each.partition(":")[0] for each in answer.unmodelled] == marks
        assert answer.verdict == ("maybe" if marks else "yes")


def test_jobs_that_will_run_in_turn_need_no_room_at_once():
    jobs = [job(name=f"job-{each}") for each in range(5)]
    assert ask_check([*BASE, *queue("team", group(a=8))], *jobs).verdict == "maybe"
    assert ask_check([*BASE, *queue("team", group(a=40))], *jobs).verdict == "no"


def test_applying_a_job_that_kueue_keeps_suspended_is_still_judged():
    live = job(2) | {"metadata": {"name": "train", "namespace": "default", "labels": QUEUED}}
    live["spec"] = live["spec"] | {"suspend": True}
    for suspended in ({}, {"suspend": True}):
        again = job(2)
        again["spec"] |= suspended
        answer = ask_check([*BASE, *queue("team", group(a=8)), live], again)
        assert (answer.verdict, answer.pods) == ("no", 2)


def test_kueue_does_not_see_a_toleration_that_the_api_server_adds():
    taint = {"key": GPU, "effect": "NoSchedule"}
    node = gpu_host("a1", "a", taints=[taint])
    config = {"admission": {"extendedResourceToleration": True}}
    verdicts = []
    for taints in ([], [taint]):
        objects = [node, flavor("a", nodeTaints=taints), *queue("team", group(a=8))]
        report = Model(*objects, **config).inventory.report()
        verdicts.append(check(report, release_of(report, [job()]), Changes()).verdict)
    assert verdicts == ["yes", "no"]


def test_a_job_that_waits_already_is_not_its_own_rival():
    own = workload("job-train", "team", 8, owner="Job/train")
    assert ask_check([*BASE, *queue("team", group(a=8)), own], job()).verdict == "yes"


def test_a_local_queue_named_default_takes_what_names_none():
    objects = [*BASE, *queue("default", group(a=4))]
    answer = ask_check(objects, job(labels={}))
    assert answer.verdict == "no"
    assert "Kueue manages Job/default/train, by the LocalQueue named default" in answer.assumes
    assert ask_check([*BASE, *queue("team", group(a=4))], job(labels={})).verdict == "yes"


def test_local_queues_that_cannot_be_read_rule_out_a_yes():
    model = Model(*BASE)
    model.inventory.set_unread(frozenset({Kind.LOCAL_QUEUES}))
    report = model.inventory.report()
    answer = check(report, release_of(report, [job(labels={})]), Changes())
    assert (answer.verdict, answer.unmodelled) == ("maybe", ["unread localqueues"])
    no_pod = release_of(report, [deployment("web", 0)])
    assert check(report, no_pod, Changes()).verdict == "yes"


def test_a_release_may_bring_its_own_queue_and_keeps_what_is_reserved():
    objects = [*BASE, *queue("team", group(a=8)), HELD]
    assert ask_check(objects, job(), *queue("team", group(a=16))).verdict == "yes"
    assert ask_check(objects, job(), *queue("team", group(a=15))).verdict == "maybe"


def test_an_evicted_pod_that_kueue_admitted_needs_admitting_again():
    managed = running("serve-1", "a1", requests={GPU: 8})
    managed["metadata"]["labels"] |= QUEUED | {"kueue.x-k8s.io/managed": "true"}
    answer = ask_check([*BASE, *queue("team", group(a=8)), managed], without=("a1",))
    assert answer.verdict == "maybe"
    assert answer.unmodelled == ["queue wait: a replacement is queued anew"]


RACKS = [
    kueue("Topology", "racks", levels=[{"nodeLabel": RACK}]),
    flavor("a", topologyName="racks"),
    flavor("b", topologyName="racks"),
    gpu_host("a1", "a", "r1"),
    gpu_host("a2", "a", "r2"),
    gpu_host("a3", "a"),  # in no rack
    gpu_host("b1", "b", "r3"),
    gpu_host("b2", "b", "r3"),
]


def test_a_flavor_whose_topology_has_no_room_is_passed_over():
    answer = ask_check([*RACKS, *queue("team", group(a=99, b=99))], job(2, annotations=REQUIRED))
    assert (answer.verdict, nodes_of(answer)) == ("yes", {"b1", "b2"})


def test_only_the_nodes_and_levels_of_the_topology_count():
    objects = [*RACKS, *queue("team", group(a=99))]
    assert [ask_check(objects, job(pods)).verdict for pods in (2, 3)] == ["yes", "no"]
    [row] = ask_check(objects, job(annotations=dict.fromkeys(REQUIRED, "tier"))).workloads
    assert "has no level tier" in row.reasons[0]
    assert ask_check(objects, job(ports=[80])).unmodelled == ["queue topology"]


@pytest.mark.parametrize(
    ("more", "admits", "cause"),
    [([], 3, "ClusterQueue team"), ([quota({f"requests.{GPU}": "4"})], 2, "exceeded quota")],
)
def test_quota_replicas_is_the_smaller_of_the_namespaces_and_the_queues(more, admits, cause):
    answer = ask_fit([*BASE, *queue("team", group(a=15)), HELD, *more], job(gpus=2))
    assert (answer.replicas, answer.quota_replicas, answer.unmodelled) == (8, admits, [])
    assert cause in answer.quota_refusal


def test_replicas_reach_the_next_flavor_only_if_the_first_has_room_for_its_quota():
    objects = [*BASE, *queue("team", group(a=8, b=8))]
    spilling, stuck = ask_fit(objects, job()), ask_fit([*objects, full("a1"), full("a2")], job())
    assert (spilling.possible_replicas, spilling.unmodelled) == (2, ["queue flavors of team"])
    assert (stuck.replicas, stuck.quota_replicas, stuck.unmodelled) == (0, 2, [])


def test_a_profile_follows_its_queues_quota():
    profile = {"name": "p", "namespace": "default", "requests": {GPU: 4}}
    objects = [*BASE, *queue("default", group(a=12))]
    model = Model(*objects, profiles=[profile])
    assert model.metrics().value("fit_quota_replicas") == 3
    held = holding(workload("held", "default", 9), "a")
    model.put(held)
    assert model.metrics().value("fit_quota_replicas") == 0
    assert model.metrics().inventory() == figures(*objects, held, profiles=[profile]).inventory()
