"""We predict N replicas and submit N + 3. The real scheduler must bind N, on the same nodes."""

import json
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.cluster.proofs.product import ask
from tests.cluster.random_clusters import profile_spec, random_cluster
from tests.cluster.scheduling import (
    PRIORITIES,
    install_classes,
    priority_class,
    probe,
    probes_removed_afterwards,
    submit,
)
from tests.support.control_plane import ControlPlane
from tests.support.exporter import metrics
from tests.support.objects import Object

CLUSTERS = int(os.environ.get("FIT_CLUSTERS", "4"))
KINDS = (
    ("v1", "Node"),
    ("v1", "Pod"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
)


def source(cluster: ControlPlane, profiles: list[Object], folder: Path) -> list[object]:
    config = folder / "config.yaml"
    config.write_text(json.dumps({"profiles": profiles}))
    return ["--kubeconfig", cluster.reader_kubeconfig("nodes", "pods"), "--config", config]


def by_node(answer: Object) -> Counter[str]:
    placed = Counter({entry["node"]: entry["replicas"] for entry in answer["nodes"]})
    assert placed.total() == answer["replicas"]
    assert not answer["upper_bound"], answer["unmodelled"]
    return +placed


def schedule(
    cluster: ControlPlane, spec: Object, count: int, meanwhile: Callable[[], None] = lambda: None
) -> Counter[str]:
    """Where the scheduler binds `count` + 3 pods."""
    *first, last = (probe(f"probe-{index}", spec) for index in range(count + 3))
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
    objects = [each for kind in KINDS for each in cluster.api.list(*kind)]

    predictions = []
    for profile in generated.profiles:
        answer = ask(objects, "fit", "--config", str(args[-1]), "--profile", profile["name"])
        assert exported.value("fit_replicas", profile=profile["name"]) == answer["replicas"]
        predictions.append((profile_spec(profile), by_node(answer)))
    spec = generated.manifest | {"priorityClassName": priority_class(min(PRIORITIES))}
    predictions.append((spec, by_node(ask(objects, "fit", manifests=[probe("manifest", spec)]))))

    cluster.start_scheduler()
    for spec, predicted in predictions:
        with probes_removed_afterwards(cluster.api):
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

    cluster.start_scheduler()
    bound = schedule(cluster, profile_spec(profile, preempts=True), predicted, end_victims)
    assert bound.total() == predicted, profile
    record_property("bound", predicted)
    record_property("gained", predicted - int(exported.value("fit_replicas")))
