"""The proofs trust `settle`, so each assertion here follows it at once."""

from collections import Counter

import pytest

from tests.scheduling.asking import deployment, host, template, workload
from tests.support.api import ApiError
from tests.support.kubelets import is_ready


def by_node(pods):
    return Counter(each["spec"].get("nodeName") for each in pods)


def test_a_rollout_has_ended_or_stalled_once_the_cluster_is_settled(running_cluster):
    api = running_cluster.api
    for kind in ("Deployment", "StatefulSet", "Deployment"):
        api.create(host("a", 8), host("b", 8), deployment("web", 6, kind=kind))
        assert [is_ready(each) for each in running_cluster.settle()] == [True] * 6
        api.replace(deployment("web", 6, kind=kind, labels={"version": "2"}))
        pods = running_cluster.settle()
        assert [each["metadata"]["labels"].get("version") for each in pods] == ["2"] * 6
        assert all(map(is_ready, pods))
        api.replace(deployment("web", 6, 9, kind=kind))
        # A quarter of 6 is a surge of 2, and 1 unavailable.
        assert by_node(running_cluster.settle())[None] == (3 if kind == "Deployment" else 1)
        running_cluster.wipe()
        assert not running_cluster.settle()


def test_a_drain_moves_pods_and_a_budget_counts_the_unready(running_cluster):
    api, kubelets = running_cluster.api, running_cluster.kubelets
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    api.create(host("a"), deployment("web", 3))
    api.create(workload("PodDisruptionBudget", "web", budget, "policy/v1"))
    kubelets.keep_unready = lambda pod: True
    with pytest.raises(ApiError, match="429"):
        api.evict(running_cluster.settle()[0])
    kubelets.reset()
    api.create(host("b"))
    api.patch(
        workload("PodDisruptionBudget", "web", {}, "policy/v1"), {"spec": {"minAvailable": 0}}
    )
    running_cluster.settle()
    done = running_cluster.kubectl("drain", "a")
    assert done.returncode == 0, done.stderr
    assert by_node(running_cluster.settle()) == {"b": 3}


def test_a_pod_stays_terminating_on_a_dead_node_or_while_it_is_held(running_cluster):
    api, kubelets = running_cluster.api, running_cluster.kubelets
    api.create(host("a"), host("b"), host("c"), deployment("logs", kind="DaemonSet"))
    running_cluster.settle()
    kubelets.dead.add("a")
    kubelets.keep_terminating = lambda pod: pod["spec"]["nodeName"] == "b"
    api.delete(deployment("logs", kind="DaemonSet"))
    assert by_node(running_cluster.settle()) == {"a": 1, "b": 1}
    kubelets.reset()
    assert not running_cluster.settle()


def test_a_job_has_made_its_next_pod(running_cluster):
    api = running_cluster.api
    spec = {"completions": 2, "template": template("job", restartPolicy="Never")}
    api.create(host("a"), workload("Job", "job", spec, "batch/v1"))
    [first] = running_cluster.settle()
    api.set_status(first, {"phase": "Succeeded"})
    phases = sorted(each["status"]["phase"] for each in running_cluster.settle())
    assert phases == ["Running", "Succeeded"]
