"""The steps of each controller, worked by hand. tests/cluster holds them to the real ones."""

import pytest

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.check import Check
from tests.scheduling.asking import deployment, host, release_of, report_of, running


def rolling(**limits):
    return {"rollingUpdate": limits}


def old_pods_at_each_pause(kind, replicas, strategy):
    """How many old pods are left whenever the controller waits for its next new one."""
    owner = "StatefulSet" if kind == "StatefulSet" else "ReplicaSet"
    pods = [running(f"web-{n}", "a", owner=owner) for n in range(replicas)]
    manifest = deployment("web", replicas, kind=kind, strategy=strategy)
    if kind == "Rollout":
        manifest["apiVersion"] = "argoproj.io/v1alpha1"
        for each in pods:
            each["metadata"]["labels"]["rollouts-pod-template-hash"] = "5d9c"
    report = report_of([host("a", 64), *pods])
    [rollout] = Check(Baseline(Fork(report)), release_of(report, [manifest]).workloads).rollouts
    [trace] = rollout.traces
    assert (len(trace.created), trace.old_at_end, trace.stall) == (replicas, 0, "")
    return [each.old for each in trace.pauses]


@pytest.mark.parametrize(
    ("kind", "replicas", "strategy", "left"),
    [
        ("Deployment", 3, None, [3, 2, 1]),  # a quarter of 3 rounds down to none
        ("Deployment", 8, None, [6, 5, 4, 3, 2, 1, 0, 0]),
        ("Deployment", 4, rolling(maxUnavailable=3), [1, 0, 0, 0]),
        ("Deployment", 5, rolling(maxUnavailable="50%"), [3, 2, 1, 0, 0]),
        ("Deployment", 3, rolling(maxUnavailable="10%", maxSurge=0), [2, 1, 0]),
        ("Deployment", 3, {"type": "Recreate"}, [0, 0, 0]),
        ("StatefulSet", 3, None, [2, 1, 0]),
        ("Rollout", 4, {"canary": {}}, [3, 2, 1, 0]),
        ("Rollout", 4, {"canary": {"steps": [{"setWeight": 20}, {"pause": {}}]}}, [4, 2, 1, 0]),
        ("Rollout", 3, {"blueGreen": {}}, [3, 3, 3]),
        ("Rollout", 3, {"canary": {"trafficRouting": {}}}, [3, 3, 3]),
        (
            "Rollout",
            4,
            {"canary": {"trafficRouting": {}, "dynamicStableScale": True}},
            [3, 2, 1, 0],
        ),
    ],
)
def test_old_pods_make_way_as_the_strategy_allows(kind, replicas, strategy, left):
    assert old_pods_at_each_pause(kind, replicas, strategy) == left
