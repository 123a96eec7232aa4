"""`show drains` and its series, on clusters whose budgets are worked out by hand."""

import json

import pytest

from exporter.core.model.records import Kind
from exporter.queries.drains import drains
from exporter.views.metrics.exposition import render_once
from tests.core.model import Model, by
from tests.scheduling.asking import host, report_of, running
from tests.support.exporter import Metrics
from tests.support.objects import deleted
from tests.views.in_process import on

PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


def budget(name, app=None, status=None, **spec):
    made = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": app or name}}} | spec,
    }
    return made | ({"status": status} if status else {})


CLUSTER = [
    *(host(name, labels={"pool": "gpu" if name in "ab" else "cpu"}) for name in "abcd"),
    budget("db", minAvailable=2),
    running("db-0", "a", owner="StatefulSet", annotations=PROTECTED),
    running("db-1", "b", owner="StatefulSet"),
    budget("web", maxUnavailable=1),
    budget("web-too", "web", minAvailable=0),
    running("web-0", "b"),
    running("one", "c", owner=None),
    running("two", "c", owner=None, annotations=PROTECTED),
    running("train-0", "c", namespace="ml", annotations=PROTECTED),
    # None of these stops a drain.
    budget("api", maxUnavailable=1),
    running("api-0", "d"),
    running("api-1", "d"),
    budget("agent", minAvailable=1),
    running("agent-d", "d", owner="DaemonSet", annotations=PROTECTED),
    running("etcd-d", "d", owner="Node"),
    deleted(running("gone", "d", owner=None)),
]


def test_each_pod_counts_once_by_its_first_cause():
    model = Model(*CLUSTER)
    found = Metrics(render_once(model.inventory.report(), model.health).decode())
    assert {name: by(found, "node_drain_blockers", "cause", node=name) for name in "abcd"} == {
        "a": {"budget": 1},
        "b": {"budget": 1, "two_budgets": 1},
        "c": {"no_controller": 2, "protected": 1},
        "d": {},
    }
    budgets = by(found, "drain_blocking_budgets", "cause", namespace="default")
    assert budgets == {"full_health": 1, "overlap": 2}


def test_the_table_says_whose_budget_it_is_and_can_be_narrowed():
    text = on(CLUSTER, "show drains")
    assert text.startswith("A pod would stop the drain of 3 of 4 nodes.")
    rows = [line.split() for line in text.splitlines()]
    assert ["a", "budget", "default", "db", "db-0"] in rows
    assert ["b", "two_budgets", "default", "web,", "web-too", "web-0"] in rows

    pool = json.loads(on(CLUSTER, "show drains -l pool=cpu -n ml -o json"))
    assert [(row["node"], row["names"]) for row in pool["blockers"]] == [("c", ["train-0"])]
    assert (pool["nodes"], pool["blocked_nodes"], pool["budgets"]) == (2, 1, [])


def counted(expected, desired, healthy):
    return {"expectedPods": expected, "desiredHealthy": desired, "currentHealthy": healthy}


@pytest.mark.parametrize(
    ("spec", "third", "cause"),
    [
        ({"maxUnavailable": 1}, running("x-2", "a", status=UNREADY), "unhealthy_pods"),
        ({"minAvailable": 2}, running("x-2", None), "unhealthy_pods"),
        ({"maxUnavailable": 0}, running("x-2", "a", status=UNREADY), "full_health"),
        ({"minAvailable": "70%"}, running("x-2", "a"), "full_health"),  # 2.1 is 3
        ({}, running("x-2", "a"), "full_health"),
        ({"maxUnavailable": 1}, running("x-2", "a", owner="Job"), "sync_failed"),
        (
            {"minAvailable": 2, "status": counted(3, 2, 2)},
            running("x-2", "a", status={"phase": "Failed"}),
            "full_health",
        ),
    ],
)
def test_a_budget_that_only_waits_for_its_pods_is_told_from_one_that_never_allows(
    spec, third, cause
):
    objects = [host("a"), running("x-0", "a"), running("x-1", "a"), third, budget("x", **spec)]
    assert [each.cause for each in drains(report_of(objects)).budgets] == [cause]


def test_budgets_that_cannot_be_read_are_named():
    damaged = drains(report_of([host("a"), running("x-0", "a"), budget("x", minAvailable="many")]))
    assert damaged.unmodelled == ["unreadable budget default/x"]

    model = Model(host("a"), running("x-0", "a"))
    model.inventory.set_unread(frozenset([Kind.DISRUPTION_BUDGETS]))
    assert drains(model.inventory.report()).unmodelled == ["unread poddisruptionbudgets"]
