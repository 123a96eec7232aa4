"""Kueue's quota, who waits and why, and gangs. The figures are worked out from Kueue's rules."""

import json
from decimal import Decimal

import pytest

from exporter.core.model.records import Kind
from exporter.queries.explain_pod import explain_pod
from exporter.queries.explain_workload import explain_workload
from exporter.queries.pending import pending
from exporter.queries.queued import queued
from exporter.queries.queues import queues
from exporter.views.metrics.exposition import render_once
from tests.core.model import Model, by
from tests.scheduling.asking import host, report_of
from tests.support.exporter import Metrics, run
from tests.support.kueue import (
    GPU,
    condition,
    flavor,
    group,
    holding,
    kueue,
    pod_set,
    queue,
    workload,
)
from tests.support.objects import listing, pod


def gpu_host(name, tier="a", gpus=8, **more):
    return host(name, 64, resources={GPU: gpus}, labels={"tier": tier}, **more)


BASE = [gpu_host("n1"), gpu_host("n2"), flavor("a"), flavor("b")]


def series(*objects, model=None):
    model = model or Model(*objects)
    return Metrics(render_once(model.inventory.report(), model.health).decode())


def explained(objects, name="w"):
    return explain_workload(report_of(objects), "default", name)


def owned(made, owner):
    kind, name = owner.split("/")
    made["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return made


def test_a_lowered_quota_is_clamped_and_its_debt_eats_what_another_queue_kept():
    objects = [
        *BASE,
        *queue("over", group(a=2), cohortName="c"),
        *queue("keeps", group(a=(6, None, 1)), cohortName="c"),
        holding(workload("w", "over", 7), "a"),
    ]
    objects[4]["status"] = {
        "flavorsReservation": [{"name": "a", "resources": [{"name": GPU, "total": "7"}]}]
    }
    model = Model(*objects)
    found = series(model=model)
    assert by(found, "queue_available", "queue") == {"keeps": 1}  # 5 kept, less the debt of 7 - 3
    assert by(found, "queue_clamped", "queue") == {"over": 4}
    assert found.value("clamped_values", reason="quota_overdrawn") == 1
    assert model.logged("value clamped")[0]["queue"] == "over"


def test_a_stopped_queue_admits_nothing_and_still_lends():
    stopped = queue("stopped", group(a=8), cohortName="c", stopPolicy="Hold")
    found = series(*BASE, *stopped, *queue("team", group(a=0), cohortName="c"))
    assert by(found, "queue_available", "queue") == {"team": 8}


def test_a_cycle_of_cohorts_admits_nothing():
    cycle = [kueue("Cohort", "x", parentName="y"), kueue("Cohort", "y", parentName="x")]
    objects = [*BASE, *cycle, *queue("team", group(a=8), cohortName="x"), workload("w", "team", 1)]
    assert series(*objects).value("queue_available") == 0
    assert "cycle" in explained(objects).cause


def test_what_rests_on_a_kind_that_cannot_be_read_is_absent():
    teams = [*queue("alone", group(a=8)), *queue("member", group(a=8), cohortName="c")]
    model = Model(*BASE, *teams, workload("w", "member", 9))
    model.forget("Cohort")
    model.inventory.set_unread(frozenset({Kind.COHORTS}))
    found = series(model=model)
    assert [labels["queue"] for labels, _ in found.series("queue_available")] == ["alone"]
    assert found.value("queued_workloads") is found.value("flavor_quota") is None
    assert queues(model.inventory.report()).unmodelled == ["unread cohorts"]


def test_a_flavor_counts_its_ready_nodes_and_its_hardware_counts_all():
    nodes = [gpu_host("n3", unschedulable=True), gpu_host("other", "b")]
    busy = pod("busy", {GPU: 3}, node="n1")
    found = series(*BASE, *nodes, busy, *queue("team", group(a=30, missing=4)))
    figures = ("quota", "allocatable", "available", "unbacked")
    assert [found.value(f"flavor_{each}", flavor="a") for each in figures] == [30, 16, 13, 6]
    assert [found.value(f"flavor_{each}", flavor="missing") for each in figures] == [4, *[None] * 3]
    assert found.value("queue_available") == 0  # one missing flavor stops the whole queue


@pytest.mark.parametrize(("limit", "unbacked"), [(16, 14), (24, 6), (39, 0), (None, None)])
def test_quota_that_a_pool_can_grow_to_has_nodes_behind_it(limit, unbacked):
    nodes = [gpu_host(name) for name in ("n1", "n2")]
    for each in nodes:
        each["metadata"]["labels"]["karpenter.sh/nodepool"] = "gpus"
    pool = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "gpus"},
        "spec": {"limits": {GPU: str(limit)} if limit else {}},
        "status": {"resources": {GPU: "16"}, "conditions": [condition("Ready")]},
    }
    found = series(*nodes, pool, flavor("a"), *queue("team", group(a=30)))
    assert found.value("flavor_unbacked") == unbacked


def test_quota_that_may_stand_for_dra_devices_is_not_said_to_lack_nodes():
    pool = {"name": "n1", "generation": 1}
    spec = {"driver": "gpu.example.com", "nodeName": "n1", "pool": pool, "devices": [{"name": "d"}]}
    devices = {"kind": "ResourceSlice", "metadata": {"name": "s"}, "spec": spec}
    objects = [*BASE, *queue("team", group("example.com/card", a=1))]
    assert series(*objects).value("flavor_unbacked") == 1
    assert series(*objects, devices).value("flavor_unbacked") is None


TAINTED = flavor("b", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])
CHECKED = {"admissionChecks": [{"name": "nodes", "state": "Pending", "message": "private"}]}
WAITS = {
    "deactivated": ([workload("w", "team", 1, active=False)], "inactive", "deactivated"),
    "no LocalQueue": ([workload("w", "teem", 1)], "inactive", "default/teem does not exist"),
    "stopped LocalQueue": (
        [
            kueue("LocalQueue", "q", "default", clusterQueue="team", stopPolicy="Hold"),
            workload("w", "q", 1),
        ],
        "inactive",
        "default/q is stopped",
    ),
    "a check": ([holding(workload("w", "team", 1), "a", False, **CHECKED)], "checks", "nodes"),
    "too large": ([workload("w", "team", 9)], "never", "too little quota"),
    "two sets, too large together": (
        [workload("w", "team", pod_set(5, name="x"), pod_set(5, name="y"))],
        "never",
        "too little quota",
    ),
    "not covered": ([workload("w", "team", pod_set({"cpu": 1}))], "never", "no quota for cpu"),
    "another tier": (
        [workload("w", "team", pod_set(1, nodeSelector={"tier": "b"}))],
        "never",
        "does not match",
    ),
    "a taint": (
        [TAINTED, *queue("q", group(b=8)), workload("w", "q", 1)],
        "never",
        "the taint spot",
    ),
    "no namespace selector": (
        [*queue("q", group(a=8), namespaceSelector=None), workload("w", "q", 1)],
        "never",
        "does not select the namespace",
    ),
    "a topology that no flavor has": (
        [workload("w", "team", pod_set(1) | {"topologyRequest": {"required": "rack"}})],
        "never",
        "has no topology",
    ),
    "taken": (
        [holding(workload("held", "team", 6), "a"), workload("w", "team", 3)],
        "quota",
        "too little left",
    ),
    "a selector by another label": (
        [workload("w", "team", pod_set(8, nodeSelector={"zone": "z"}))],
        "admissible",
        "",
    ),
    "fewer pods will do": (
        [workload("w", "team", pod_set(1, 20) | {"minCount": 8})],
        "admissible",
        "",
    ),
}


@pytest.mark.parametrize(("objects", "reason", "cause"), WAITS.values(), ids=WAITS)
def test_a_workload_has_the_first_reason_that_applies(objects, reason, cause):
    answer = explained([*BASE, *queue("team", group(a=8)), *objects])
    assert (answer.reason, answer.unmodelled) == (reason, [])
    assert cause in (answer.cause or "")


def test_strict_fifo_goes_by_priority_and_then_by_time_and_a_head_that_never_fits_blocks():
    evicted = condition("Evicted", reason="PodsReadyTimeout", minute=30)
    objects = [
        *BASE,
        *queue("team", group(a=8), queueingStrategy="StrictFIFO"),
        workload("urgent", "team", 1, minute=9, priority=5),
        workload("off", "team", 99, minute=1, active=False),
        workload("timed-out", "team", 1, minute=2) | {"status": {"conditions": [evicted]}},
        workload("huge", "team", 99, minute=3),
        workload("w", "team", 1, minute=4),
    ]
    assert [(row.name, row.reason) for row in queues(report_of(objects)).workloads] == [
        ("urgent", "admissible"),
        ("off", "inactive"),
        ("huge", "never"),
        ("w", "behind"),
        ("timed-out", "behind"),
    ]
    assert explained(objects).remedies[0].workloads == ["default/huge"]


@pytest.mark.parametrize(
    ("asked", "in_the_way"), [(3, ["small"]), (5, ["large"]), (8, ["large", "small"])]
)
def test_each_remedy_is_the_least_that_admits_it(asked, in_the_way):
    def cluster(more=0, without=()):
        held = [workload("small", "team", 2), workload("large", "other", 7)]
        return [
            *BASE,
            *queue("team", group(a=(6 + more, 4, 5)), cohortName="c"),
            *queue("other", group(a=4), cohortName="c"),
            *(holding(each, "a") for each in held if each["metadata"]["name"] not in without),
            workload("w", "team", asked + (asked == 8)),
        ]

    raised, ended = explained(cluster()).remedies
    more = int(raised.quota[0].amount)
    assert ended.workloads == [f"default/{name}" for name in in_the_way]
    assert explained(cluster(more)).reason == "admissible"
    assert explained(cluster(more - 1)).reason == "quota"
    assert explained(cluster(without=in_the_way)).reason == "admissible"


def test_kueues_own_totals_count_and_show_what_its_configuration_leaves_out():
    asks = {GPU: 2, "ephemeral-storage": "1Gi"}
    totals = {"resourceRequests": [{"name": "main", "resources": {GPU: "4"}}]}
    tried = workload("tried", "team", pod_set(asks, 2)) | {"status": totals}
    objects = [*BASE, *queue("team", group(a=8)), workload("w", "team", pod_set(asks))]
    assert explained(objects).reason == "never"
    assert explained([*objects, tried]).reason == "admissible"


def test_pods_that_have_succeeded_give_their_quota_back():
    partly = holding(workload("w", "team", pod_set(2, 4)), "a")
    partly["status"]["reclaimablePods"] = [{"name": "main", "count": 3}]
    assert series(*BASE, *queue("team", group(a=8)), partly).value("queue_available") == 6


def test_a_gated_pod_and_its_workload_count_once():
    def gated(name, **more):
        return pod(name, {GPU: 2}, schedulingGates=[{"name": "kueue.x-k8s.io/admission"}], **more)

    members = [gated(name, labels={"kueue.x-k8s.io/pod-group-name": "both"}) for name in "xy"]
    objects = [*BASE, *queue("team", group(a=1)), gated("alone"), gated("unknown"), *members]
    objects += [
        workload("w", "team", 2, owner="Pod/alone"),
        workload("both", "team", pod_set(2, 2)),
    ]
    found, report = series(*objects), report_of(objects)
    assert found.value("queued_requested") == 6
    assert (found.value("pending_pods"), found.value("pending_gpus")) == (1, 2)
    assert [each.name for each in pending(report).pods] == ["unknown"]
    total = queued(report)
    assert (total.workloads, total.gated_pods, total.requests) == (2, 3, {GPU: Decimal(6)})
    assert explain_pod(report, "default", "alone").workload == "default/w"


def test_admitted_work_is_unplaced_only_while_no_node_would_take_a_pod():
    def admitted(name, gpus):
        return holding(workload(f"job-{name}", "team", gpus, owner=f"Job/{name}"), "a")

    named = pod("ray-0", {GPU: 9}, annotations={"kueue.x-k8s.io/workload": "job-ray"})
    pods = [
        owned(pod("big-0", {GPU: 9}), "Job/big"),
        owned(pod("new-0", {GPU: 1}), "Job/new"),
        named,
    ]
    held = [admitted("big", 9), admitted("new", 1), admitted("ray", 9)]
    objects = [*BASE, *queue("team", group(a=32)), *held, *pods, pod("unmanaged", {GPU: 9})]
    assert series(*objects).value("queue_unplaced_workloads", queue="team") == 2
    assert explained(objects, "big").unplaced_pods == ["big-0"]


@pytest.mark.parametrize(("taken", "has_room"), [(0, True), (1, False)])
def test_gpus_idle_for_quota_only_if_the_waiting_pods_fit_on_them(taken, has_room):
    pods = [pod("held", {GPU: 4}, node="n1"), pod("unmanaged", {GPU: taken}, node="n2")]
    work = [holding(workload("held", "team", 4), "a"), workload("w", "team", 8, minute=5)]
    found = series(*BASE, gpu_host("elsewhere", "b"), *queue("team", group(a=8)), *pods, *work)
    since = found.value("queued_oldest_timestamp_seconds")
    assert since == 1767607500
    assert found.value("queued_with_room_timestamp_seconds") == (since if has_room else None)


def test_a_name_that_a_tenant_made_up_makes_no_series():
    asks = pod_set({GPU: 1, "cpu": 1, "made.up/name": 1})
    found = series(*BASE, *queue("team", group(a=8)), workload("w", "team", asks))
    assert by(found, "queued_requested", "resource") == {GPU: 1, "cpu": 1}


def test_nothing_private_and_nothing_of_a_finished_workload_is_kept():
    def private(name):
        made = workload(name, "team", 1)
        template = made["spec"]["podSets"][0]["template"]
        template["spec"]["containers"][0] |= {"env": [{"value": "private"}], "image": "private"}
        template["metadata"] = {"annotations": {"note": "private"}}
        return made | {"status": CHECKED}

    done = private("done") | {"status": {"conditions": [condition("Finished")]}}
    objects = [*BASE, *queue("team", group(a=8)), private("w"), done]
    assert list(report_of(objects).records[Kind.QUEUED_WORKLOADS]) == ["default/w"]
    snapshot = run("snapshot", "--from", "-", stdin=json.dumps(listing(objects))).stdout
    assert "private" not in snapshot and '"done"' not in snapshot and '"w"' in snapshot


def test_a_workload_that_cannot_be_read_is_never_called_admissible():
    many = pod_set(1, tolerations=[{"key": f"k{each}"} for each in range(200)])
    for damaged in (pod_set({GPU: "lots"}), many):
        answer = explained([*BASE, *queue("team", group(a=8)), workload("w", "team", damaged)])
        assert (answer.reason, answer.unmodelled) == ("quota", ["queue with an unreadable value"])


GROUPS = {
    "volcano": ("scheduling.volcano.sh/v1beta1", "scheduling.k8s.io/group-name"),
    "kai": ("scheduling.run.ai/v2alpha2", "pod-group-name"),
    "kubernetes": ("scheduling.k8s.io/v1alpha2", None),
}


def gang(scheduler, least, sizes, bound=()):
    """The reasons of a group's pending pods, on two nodes of 8 GPUs."""
    version, key = GROUPS[scheduler]
    member = {"annotations": {key: "g"}} if key else {"schedulingGroup": {"podGroupName": "g"}}
    spec = {"minMember": least} if key else {"schedulingPolicy": {"gang": {"minCount": least}}}
    objects = [{"apiVersion": version, "kind": "PodGroup", "metadata": {"name": "g"}, "spec": spec}]
    objects += (pod(f"p{n}", {GPU: gpus}, **member) for n, gpus in enumerate(sizes))
    objects += (pod(f"b{n}", {GPU: gpus}, node="n1", **member) for n, gpus in enumerate(bound))
    dump = json.dumps(listing([*BASE[:2], *objects]))
    rows = json.loads(run("show", "pending", "--from", "-", "-o", "json", stdin=dump).stdout)[
        "pods"
    ]
    first = run("explain", "pod/default/p0", "--from", "-", "-o", "json", stdin=dump).stdout
    assert json.loads(first)["reason"] == rows[0]["reason"]
    return [each["reason"] for each in rows]


@pytest.mark.parametrize("scheduler", GROUPS)
def test_a_gang_is_judged_as_a_whole(scheduler):
    assert gang(scheduler, 3, [8, 8, 8]) == ["gang"] * 3
    assert gang(scheduler, 2, [8, 8, 8]) == ["fits"] * 3


@pytest.mark.parametrize(
    ("least", "sizes", "bound", "reasons"),
    [
        (3, [4, 4], [8], "fits fits"),  # a bound member counts
        (3, [4, 4], [], "gang gang"),  # one has not been made
        (3, [1, 1, 9], [], "gang gang too_large"),
        (3, [5, 5, 5], [], "gang gang gang"),  # 15 of 16 GPUs, in the wrong pieces
        (4, [2, 2, 6, 6], [], "fits fits fits fits"),
        (3, [8, 8, 1, 1], [], "fits fits fits fits"),  # one of the large ones may stay out
    ],
)
def test_a_gang_needs_its_minimum(least, sizes, bound, reasons):
    assert gang("volcano", least, sizes, bound) == reasons.split()
