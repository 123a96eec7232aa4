"""Why pods wait, worked by hand."""

import json
import re
from dataclasses import replace

import pytest

from exporter.core.model.records import Kind
from exporter.queries.explain_pod import explain_pod
from exporter.queries.namespaces import namespaces
from exporter.queries.pending import pending
from exporter.queries.pending_totals import pending_totals
from tests.core.model import Model
from tests.scheduling.asking import HOST, apart, host, report_of, running, term
from tests.support.objects import container, deleted
from tests.support.volume_objects import (
    NO_PROVISIONER,
    csi_node,
    mounts,
    storage_class,
    volume_at,
    volume_claim,
)
from tests.views.in_process import on

TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}
CLUSTER = [
    host("a", 8),
    host("b", 8),
    host("reserved", 16, taints=[TAINT]),
    host("cordoned", 16, unschedulable=True),
    *(running(f"agent-{node}", node, 1, owner="DaemonSet") for node in "ab"),
    running("db-0", "a", 3),  # leaves 4
    running("db-1", "b", 5),  # leaves 2
]


def explained(cpu, **spec):
    return explain_pod(report_of([*CLUSTER, running("p", None, cpu, **spec)]), "default", "p")


@pytest.mark.parametrize(
    ("cpu", "spec", "reason"),
    [
        (1, {"schedulingGates": [{"name": "example.com/wait"}]}, "gated"),
        (4, {}, "fits"),
        (1, {"nodeSelector": {HOST: "cordoned"}}, "no_node"),
        (8, {}, "too_large"),  # the DaemonSet's pod stays
        (1, {"affinity": apart(term("db", HOST))}, "constraint"),
        (7, {}, "exhausted"),
        (6, {}, "fragmented"),
        (4, {"status": {"nominatedNodeName": "a"}}, "fits"),  # that room is kept for it
    ],
)
def test_each_reason(cpu, spec, reason):
    [row] = pending(report_of([*CLUSTER, running("p", None, cpu, **spec)])).pods
    assert row.reason == explained(cpu, **spec).reason == reason


def test_like_pods_differ_by_the_labels_that_a_rule_selects():
    hermit = running("hermit", "a", 0, affinity=apart(term("x", HOST)))
    waiting = [running(f"{app}-0", None, 3) for app in "xy"]
    found = pending(report_of([*CLUSTER, hermit, *waiting]))
    assert {row.name: row.reason for row in found.pods} == {"x-0": "constraint", "y-0": "fits"}


def reasons(objects):
    """As listed, which must be as each pod is explained alone."""
    report = report_of(objects)
    listed = pending(report).pods
    for row in listed:
        alone = explain_pod(report, row.namespace, row.name)
        assert (row.reason, row.unmodelled) == (alone.reason, alone.unmodelled)
    return {row.name: row.reason for row in listed}


def replicas(class_name, **claim):
    for name in "web-0", "web-1":
        yield running(name, None, volumes=mounts(f"data-{name}"))
        yield volume_claim(f"data-{name}", class_name, **claim)


@pytest.mark.parametrize(("lucky", "other"), [("web-0", "web-1"), ("web-1", "web-0")])
def test_like_claims_differ_where_a_volume_is_promised_to_one(lucky, other):
    promise = {"namespace": "default", "name": f"data-{lucky}"}
    objects = [host("a"), storage_class("local", NO_PROVISIONER), *replicas("local")]
    objects.append(volume_at("pv", "local", "1Gi", HOST, "a", claimRef=promise))
    assert reasons(objects) == {lucky: "fits", other: "constraint"}


def test_like_claims_differ_where_a_bound_pod_mounts_one():
    objects = [host("a"), storage_class("csi"), running("old", "a", volumes=mounts("data-web-0"))]
    for_one_pod = replicas("csi", mode="ReadWriteOncePod")
    assert reasons([*objects, *for_one_pod]) == {"web-0": "constraint", "web-1": "fits"}
    one_attachment = [csi_node("a", 1), *replicas("csi")]
    assert reasons([*objects, *one_attachment]) == {"web-0": "fits", "web-1": "constraint"}


def test_an_explanation_has_the_schedulers_counts_the_nearest_misses_and_remedies():
    found = explained(5)
    assert found.nodes_by_reason == {
        "Insufficient cpu": 2,
        "node(s) had untolerated taint(s)": 1,
        "node(s) were unschedulable": 1,
    }
    assert [(miss.node, miss.lacks) for miss in found.nearest_misses] == [
        ("a", {"cpu": 1}),
        ("b", {"cpu": 3}),
    ]
    toleration, request, add = found.remedies  # db-0 has nowhere to go
    assert [(each.key, each.effect) for each in toleration.tolerations] == [("team", "NoSchedule")]
    assert request.requests == {"cpu": 4}
    assert (add.like, add.nodes) == ("a", 1)


def test_no_remedy_shrinks_a_pod_to_its_overhead():
    """The emptiest node has 4 cores."""

    def requests(overhead):
        found = explained(2, overhead={"cpu": overhead})
        return [each.requests for each in found.remedies if each.kind == "request"]

    assert requests("3") == [{"cpu": 4}]
    assert requests("4") == []


SIDECAR = container("proxy", {"cpu": 3}, restartPolicy="Always")
LIMITED = {"name": "app", "resources": {"requests": {"cpu": "5"}, "limits": {"cpu": "10"}}}


@pytest.mark.parametrize(
    ("limit", "spec", "advised"),
    [
        ({"type": "Container", "min": {"cpu": "4"}}, {}, True),
        ({"type": "Container", "min": {"cpu": "4001m"}}, {}, False),
        ({"type": "Container", "min": {"cpu": "4"}}, {"overhead": {"cpu": "1"}}, False),
        ({"type": "Container", "min": {"cpu": "2"}}, {"initContainers": [SIDECAR]}, True),
        ({"type": "Container", "min": {"cpu": "3"}}, {"initContainers": [SIDECAR]}, False),
        ({"type": "Pod", "min": {"cpu": "3"}}, {"initContainers": [SIDECAR]}, True),
        ({"type": "Pod", "min": {"cpu": "5"}}, {}, False),
        ({"type": "Pod", "maxLimitRequestRatio": {"cpu": "2.5"}}, {"containers": [LIMITED]}, True),
        ({"type": "Pod", "maxLimitRequestRatio": {"cpu": "2"}}, {"containers": [LIMITED]}, False),
    ],
)
def test_no_remedy_shrinks_a_pod_below_what_its_limit_range_allows(limit, spec, advised):
    """The emptiest node has 4 cores."""

    def requests(namespace):
        metadata = {"name": "bounds", "namespace": namespace}
        bounds = {"kind": "LimitRange", "metadata": metadata, "spec": {"limits": [limit]}}
        report = report_of([*CLUSTER, bounds, running("p", None, 5, **spec)])
        remedies = explain_pod(report, "default", "p").remedies
        return [each.requests for each in remedies if each.kind == "request"]

    assert requests("default") == [{"cpu": 4}] * advised
    assert requests("other") == [{"cpu": 4}]


def test_a_reason_that_is_not_known_is_marked():
    """The dump has no claims at all, so the one that is named may exist."""
    objects = [*CLUSTER, running("bad", None, "lots"), running("plain", None)]
    objects.append(running("pvc", None, volumes=mounts("data")))
    listed = json.loads(on(objects, "show pending -o json"))["pods"]
    assert {row["name"]: row["unmodelled"] for row in listed} == {
        "bad": ["unreadable requests"],
        "plain": [],
        "pvc": ["unread persistentvolumeclaims"],
    }
    shown = on(objects, "show pending")
    assert re.findall(r"^default +\S+ +(\S+)", shown, re.M) == ["fits?", "fits", "fits?"]
    assert "Not modelled: unreadable requests, unread persistentvolumeclaims" in shown


@pytest.mark.parametrize(("spec", "word"), [({}, "would"), ({"schedulerName": "other"}, "may")])
def test_remedies_promise_nothing_where_something_is_not_modelled(spec, word):
    shown = on([*CLUSTER, running("p", None, 5, **spec)], "explain pod/default/p")
    assert f"Any one of these {word} get it bound" in shown


def test_a_smaller_request_is_in_doubt_while_limit_ranges_are_unread():
    report = report_of([*CLUSTER, running("p", None, 5)])
    report = replace(report, unread=frozenset({Kind.LIMIT_RANGES}))
    assert explain_pod(report, "default", "p").unmodelled == ["unread limitranges"]


@pytest.mark.parametrize("spec", [{}, {"schedulingGates": [{"name": "example.com/wait"}]}])
def test_an_unbound_pod_that_is_being_deleted_does_not_wait(spec):
    objects = [*CLUSTER, deleted(running("p", None, 5, **spec))]
    report = report_of(objects)
    totals, [row] = pending_totals(report), namespaces(report).namespaces
    assert (totals.pending.pods, totals.pods, totals.oldest) == ([], {}, {})
    assert (row.pending_pods, row.gated_pods) == (0, 0)
    found = explain_pod(report, "default", "p")
    assert (found.terminating, found.reason, found.remedies) == (True, None, [])
    assert "default/p is being deleted" in on(objects, "explain pod/default/p")


def test_pending_requested_keeps_a_pod_that_is_being_deleted():
    found = Model(*CLUSTER, deleted(running("p", None, 5))).metrics()
    assert found.value("pending_requested", resource="cpu") == 5


@pytest.mark.parametrize(
    ("cpu", "node", "awaits"), [(3, "a", True), (4, "a", False), (3, "gone", False)]
)
def test_a_nominated_pod_needs_no_remedy_while_its_victims_make_room(cpu, node, awaits):
    """The victim leaves 3 of the 4 cores."""
    objects = [host("a"), running("stays", "a", priority=9), deleted(running("victim", "a", 2))]
    objects.append(running("p", None, cpu, priority=9, status={"nominatedNodeName": node}))
    shown = on(objects, "explain pod/default/p")
    assert f"It is nominated to {node}" in shown
    assert ("waits for the pods that it preempted" in shown) is awaits
    assert ("Add 1 node" in shown) is not awaits


def test_a_cordoned_node_is_not_just_called_not_ready():
    objects = [
        host("a", unschedulable=True),
        running("p", None, tolerations=[{"operator": "Exists"}]),
    ]
    found = explain_pod(report_of(objects), "default", "p")
    assert found.nodes_by_reason == {"node(s) were cordoned, draining or not ready": 1}


def test_a_bound_pod_shows_what_it_holds():
    found = explain_pod(report_of(CLUSTER), "default", "db-1")
    assert (found.node, found.reason, found.requests["cpu"]) == ("b", None, 5)
