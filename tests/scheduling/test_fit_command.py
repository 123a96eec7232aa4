"""`fit` as it is typed: several files, a running pod, and unusual kinds and sizes."""

import json

import pytest

from exporter.core.model.errors import InputError
from tests.scheduling.asking import (
    ask_check,
    ask_fit,
    deployment,
    host,
    quota,
    running,
    template,
    workload,
)
from tests.support.objects import listing
from tests.views.in_process import command

CLUSTER = [host("a", 8), host("b", 8), running("web-0", "a", 3)]
UNKNOWN = workload("Trainer", "large", {"template": template("large", 64)}, "example.com/v1")


def typed(tmp_path, *manifests, flags=()):
    for index, manifest in enumerate(manifests):
        (tmp_path / f"{index}.json").write_text(json.dumps(manifest))
        flags = (*flags, "-f", tmp_path / f"{index}.json")
    cluster = json.dumps(listing(CLUSTER)).encode()
    return command("fit", "--from", "-", "-n", "default", "-o", "json", *flags, stdin=cluster)


def test_an_unknown_kind_beside_a_deployment_is_named(tmp_path):
    done = typed(tmp_path, listing([deployment("small"), UNKNOWN]))
    assert done.returncode == 2
    assert "Trainer/large" in done.stderr


def test_two_files_are_one_input(tmp_path):
    found = json.loads(typed(tmp_path, quota({"pods": "3"}), deployment("api")).stdout)
    assert (found["replicas"], found["quota_replicas"]) == (13, 2)
    done = typed(tmp_path, deployment("one"), deployment("two"))
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("Deployment/one", "Deployment/two", "`check`"))


def test_a_volcano_job_gets_a_count(tmp_path):
    tasks = [{"name": "worker", "replicas": 2, "template": template("worker", 2)}]
    job = workload("Job", "train", {"tasks": tasks}, "batch.volcano.sh/v1alpha1")
    found = json.loads(typed(tmp_path, job).stdout)
    assert (found["replicas"], found["pods_per_replica"]) == (3, 2)
    assert found["unmodelled"] == ["another scheduler"]


def test_like_counts_more_of_a_running_pod(tmp_path):
    found = json.loads(typed(tmp_path, flags=("--like", "default/web-0")).stdout)
    assert (found["replicas"], found["replicas_at_least"]) == (3, 3)
    done = typed(tmp_path, flags=("--like", "default/web-1"))
    assert done.returncode == 2
    assert "web-1" in done.stderr


def groups(replicas, size):
    spec = {"size": size, "workerTemplate": template("worker")}
    spec = {"replicas": replicas, "leaderWorkerTemplate": spec}
    return workload("LeaderWorkerSet", "llm", spec, "leaderworkerset.x-k8s.io/v1")


@pytest.mark.parametrize(
    ("manifest", "replicas"),
    [(deployment("api", 10**9), 13), (groups(10**9, 4), 3), (groups(1, 10**9), 0)],
)
def test_a_billion_pods_are_counted_by_fit_and_refused_by_check(manifest, replicas):
    assert ask_fit(CLUSTER, manifest, make_room=True).replicas == replicas
    with pytest.raises(InputError, match="past the limit of 150,000"):
        ask_check(CLUSTER, manifest)
