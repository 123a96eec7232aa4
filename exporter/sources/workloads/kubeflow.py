"""Kubeflow's training jobs, whose pods of several roles run together."""

from collections.abc import Iterator

from exporter.core.model.workloads import PodSet, Workload
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.workloads.derived import entries
from exporter.sources.workloads.manifest import (
    Manifest,
    count,
    having,
    text,
    with_default_port,
    with_init_container,
)

_TRAINING = "training.kubeflow.org"
_INDEX, _ROLE, _TYPE = (
    f"{_TRAINING}/{key}" for key in ("replica-index", "job-role", "replica-type")
)
_WAIT_FOR_MASTER = wire.Requirements(
    {"cpu": "50m", "memory": "10Mi"}, {"cpu": "100m", "memory": "20Mi"}
)
_KUBECTL_DELIVERY = wire.Requirements(
    limits={"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
)


def pytorch_job(found: Manifest) -> Workload:
    roles = found.spec["pytorchReplicaSpecs"]
    has_master = "master" in map(str.lower, entries(roles))

    def pod_sets() -> Iterator[PodSet]:
        for role, spec in entries(roles).items():
            pod = with_default_port(found.pod(spec), spec, "pytorchjob-port", 23456)
            if has_master and role.lower() == "worker":
                pod = with_init_container(pod, "init-pytorch", _WAIT_FOR_MASTER)
            yield _pod_set(found, roles, role, pod, count(spec["replicas"], 1))

    elastic = found.spec["elasticPolicy"]["minReplicas"].value is not None
    return _job(found, roles, list(pod_sets()), gang=not elastic)


def tf_job(found: Manifest) -> Workload:
    roles = found.spec["tfReplicaSpecs"]

    def pod_sets() -> Iterator[PodSet]:
        for role, spec in entries(roles).items():
            pod = with_default_port(found.pod(spec), spec, "tfjob-port", 2222)
            yield _pod_set(found, roles, role, pod, count(spec["replicas"], 1))

    return _job(found, roles, list(pod_sets()))


def mpi_job(found: Manifest) -> Workload:
    """Version v1 is the Training Operator's, and the others are the MPI Operator's."""
    roles = found.spec["mpiReplicaSpecs"]

    def pod_sets() -> Iterator[PodSet]:
        for role, spec in entries(roles).items():
            pod, launches = found.pod(spec), role.lower() == "launcher"
            pods = count(spec["replicas"], int(launches))
            if text(found.document["apiVersion"]).endswith("/v1"):
                if launches:
                    pod = with_init_container(pod, "kubectl-delivery", _KUBECTL_DELIVERY)
                yield _pod_set(found, roles, role, pod, pods)
            else:
                labels = _labels(found, "mpi-operator") | {_ROLE: role.lower()}
                yield found.pod_set(pod, role, pods, labels=labels, replica_labels=[_INDEX])

    return _job(found, roles, list(pod_sets()))


def _labels(found: Manifest, operator: str) -> dict[str, str]:
    return {f"{_TRAINING}/job-name": found.name, f"{_TRAINING}/operator-name": operator}


def _pod_set(found: Manifest, roles: Document, role: str, pod: wire.Pod, pods: int) -> PodSet:
    """As the Training Operator labels it. Where no role leads, the first worker does."""
    leading = {"master", "chief", "launcher"}.intersection(map(str.lower, entries(roles)))
    labels = _labels(found, f"{found.kind.lower()}-controller") | {_TYPE: role.lower()}
    if role.lower() in leading:
        labels[_ROLE] = "master"
    differing = [_INDEX] if leading else [_INDEX, _ROLE]
    return found.pod_set(pod, role, pods, labels=labels, replica_labels=differing)


def _job(found: Manifest, roles: Document, pod_sets: list[PodSet], gang: bool = True) -> Workload:
    return found.group(
        pod_sets,
        roles,
        replicas=int(not found.suspended(found.spec["runPolicy"])),
        selector=having(f"{_TRAINING}/job-name", found.name),
        gang=gang,
    )
