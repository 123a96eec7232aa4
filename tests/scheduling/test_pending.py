"""Why pods wait, worked by hand."""

import pytest

from exporter.queries.explain_pod import explain_pod
from exporter.queries.pending import pending
from tests.scheduling.asking import HOST, apart, host, report_of, running, term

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


def test_a_bound_pod_shows_what_it_holds():
    found = explain_pod(report_of(CLUSTER), "default", "db-1")
    assert (found.node, found.reason, found.requests["cpu"]) == ("b", None, 5)
