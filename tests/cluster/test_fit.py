"""We predict N replicas and submit N + 3. The real scheduler must bind N, on the same nodes."""

import json
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.cluster.random_clusters import profile_spec, random_cluster
from tests.cluster.scheduling import (
    PRIORITIES,
    fresh_scheduler,
    install_classes,
    priority_class,
    probe,
    submit,
)
from tests.support.control_plane import ControlPlane
from tests.support.exporter import metrics, run
from tests.support.objects import Object

CLUSTERS = int(os.environ.get("FIT_CLUSTERS", "4"))


def source(cluster: ControlPlane, profiles: list[Object], folder: Path) -> list[object]:
    config = folder / "config.yaml"
    config.write_text(json.dumps({"profiles": profiles}))
    return ["--kubeconfig", cluster.reader_kubeconfig("nodes", "pods"), "--config", config]


def predict(*args: object) -> Counter[str]:
    done = run("fit", *args, "-o", "json")
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    placed = Counter({entry["node"]: entry["replicas"] for entry in answer["nodes"]})
    assert placed.total() == answer["replicas"]
    assert not answer["upper_bound"]
    return +placed


def schedule(
    cluster: ControlPlane, spec: Object, count: int, meanwhile: Callable[[], None] = lambda: None
) -> Counter[str]:
    """Where the scheduler binds `count` + 3 pods."""
    *first, last = (probe(f"probe-{index}", spec) for index in range(count + 3))
    with fresh_scheduler(cluster):
        submit(cluster.api, first, meanwhile)
        # Alone, so that it cannot be refused for room that another probe held only for a while.
        return submit(cluster.api, [last], meanwhile)


@pytest.mark.parametrize("seed", range(CLUSTERS))
def test_the_scheduler_binds_what_fit_predicts(cluster, tmp_path, seed, record_property):
    generated = random_cluster(seed)
    install_classes(cluster.api)
    generated.create(cluster.api)
    args = source(cluster, generated.profiles, tmp_path)
    exported = metrics(*args)

    for profile in generated.profiles:
        predicted = predict(*args, "--profile", profile["name"])
        assert exported.value("fit_replicas", profile=profile["name"]) == predicted.total()
        assert schedule(cluster, profile_spec(profile), predicted.total()) == predicted, profile
        record_property("bound", predicted.total())

    manifest = tmp_path / "pod.json"
    manifest.write_text(json.dumps(probe("manifest", generated.manifest)))
    predicted = predict(*args, "-f", manifest)
    spec = generated.manifest | {"priorityClassName": priority_class(min(PRIORITIES))}
    assert schedule(cluster, spec, predicted.total()) == predicted, spec
    record_property("bound", predicted.total())


@pytest.mark.parametrize("seed", range(max(1, CLUSTERS // 4)))
@pytest.mark.parametrize("priority", [100, 1000])
def test_the_scheduler_preempts_its_way_to_what_fit_predicts(
    cluster, tmp_path, seed, priority, record_property
):
    generated = random_cluster(seed)
    [profile] = [each for each in generated.profiles if each.get("priority") == priority]
    install_classes(cluster.api)
    generated.create(cluster.api)
    exported = metrics(*source(cluster, [profile], tmp_path))
    predicted = int(exported.value("fit_replicas_after_preemption"))

    def end_victims() -> None:  # as their kubelet would
        for pod in cluster.api.list("v1", "Pod", labelSelector="!probe"):
            if "deletionTimestamp" in pod["metadata"] and pod["spec"]["priority"] < priority:
                cluster.api.delete(pod)

    bound = schedule(cluster, profile_spec(profile, preempts=True), predicted, end_victims)
    assert bound.total() == predicted, profile
    record_property("bound", predicted)
    record_property("gained", predicted - int(exported.value("fit_replicas")))
