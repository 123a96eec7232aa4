"""Which pods `fit --make-room` and a pending pod's remedies may move."""

import pytest

from exporter.queries.explain_pod import explain_pod
from tests.scheduling.asking import (
    ask_fit,
    deployment,
    host,
    quota,
    report_of,
    running,
    template,
    workload,
)
from tests.scheduling.test_drain_blockers import PROTECTED, budget
from tests.support.objects import pod


def job(name, **spec):
    made = workload(
        "Job", name, {"template": template(name, restartPolicy="Never")} | spec, "batch/v1"
    )
    made["metadata"]["namespace"] = "default"
    return made


def two(**more):
    return [running(f"x-{each}", "a", **more) for each in range(2)]


CASES = {
    "nothing": (two(), True),
    "a budget that lets one go at a time": ([*two(), budget("x", maxUnavailable=1)], True),
    "a Job that outlives both": (
        [*two(owner="Job"), job("x", backoffLimit=2, parallelism=2)],
        True,
    ),
    "a Job that outlives one": (
        [*two(owner="Job"), job("x", backoffLimit=1, parallelism=2)],
        False,
    ),
    "a budget that allows none": ([*two(), budget("x", minAvailable=2)], False),
    "two budgets": ([*two(), *(budget(name, "x", minAvailable=0) for name in "yz")], False),
    "an unreadable budget": ([*two(), budget("x", minAvailable="most")], False),
    "do-not-disrupt": (two(annotations=PROTECTED), False),
    "safe-to-evict": (
        two(annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}),
        False,
    ),
    "a quota that is overdrawn": (
        [
            *two(namespace="full"),
            quota({"pods": "1"}) | {"metadata": {"name": "q", "namespace": "full"}},
        ],
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_pods_that_may_be_evicted_and_come_back_are_moved(case):
    """A pod of 4 cores fits only on a, once both its pods have gone to b."""
    objects, movable = CASES[case]
    objects = [host("a", 4), host("b", 3), *objects]
    moves = ask_fit(objects, deployment("large", cpu=4), make_room=True).moves
    assert [(each.source, each.to) for each in moves or ()] == [("a", "b")] * 2 * movable

    explained = explain_pod(report_of([*objects, pod("large", {"cpu": 4})]), "default", "large")
    assert ("move" in [each.kind for each in explained.remedies]) == movable
