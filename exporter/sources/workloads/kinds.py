"""The table of workload kinds."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.objects.wire import api_group
from exporter.sources.workloads import apps, batch, ray
from exporter.sources.workloads.manifest import Manifest

Read = Callable[[Manifest], Workload]


class WorkloadKind(NamedTuple):
    kind: str
    groups: tuple[str, ...]
    read: Read


def _no_template(found: Manifest) -> Workload:
    return found.workload(unmodelled=[Unmodelled.NO_TEMPLATE])


def _unknown(found: Manifest) -> Workload:
    return found.workload(unmodelled=[Unmodelled.UNKNOWN_KIND.of(found.kind)])


_APPS = ("apps", "extensions")
_KUBEFLOW = ("kubeflow.org",)
WORKLOAD_KINDS = (
    WorkloadKind("Pod", ("",), apps.pod),
    WorkloadKind("Deployment", _APPS, apps.deployment),
    WorkloadKind("StatefulSet", _APPS, apps.stateful_set),
    WorkloadKind("DaemonSet", _APPS, apps.daemon_set),
    WorkloadKind("ReplicaSet", _APPS, apps.replica_set),
    WorkloadKind("ReplicationController", ("",), apps.replica_set),
    WorkloadKind("Job", ("batch",), batch.job),
    WorkloadKind("CronJob", ("batch",), batch.cron_job),
    WorkloadKind("LeaderWorkerSet", ("leaderworkerset.x-k8s.io",), batch.leader_worker_set),
    WorkloadKind("JobSet", ("jobset.x-k8s.io",), batch.job_set),
    WorkloadKind("RayCluster", ("ray.io",), ray.cluster),
    WorkloadKind("RayJob", ("ray.io",), ray.job),
    WorkloadKind("RayService", ("ray.io",), ray.service),
    WorkloadKind("PyTorchJob", _KUBEFLOW, partial(batch.training_job, "pytorchReplicaSpecs", 1)),
    WorkloadKind("TFJob", _KUBEFLOW, partial(batch.training_job, "tfReplicaSpecs", 1)),
    WorkloadKind("MPIJob", _KUBEFLOW, partial(batch.training_job, "mpiReplicaSpecs", 0)),
    WorkloadKind("TrainJob", ("trainer.kubeflow.org",), _no_template),
    WorkloadKind("Job", ("batch.volcano.sh",), batch.volcano_job),
    WorkloadKind("Rollout", ("argoproj.io",), apps.rollout),
    WorkloadKind("Service", ("serving.knative.dev",), apps.knative_service),
)
# These hold a pod's spec and make no pod.
_INERT = ("PodTemplate", "ControllerRevision", "CustomResourceDefinition")


def reader_of(api_version: str, kind: str, value: Any) -> Read | None:
    """None for an object that makes no pods."""
    for row in WORKLOAD_KINDS:
        # Without an apiVersion the first row counts, but a bare Service is the core's.
        in_group = api_group(api_version) in row.groups if api_version else kind != "Service"
        if row.kind == kind and in_group:
            return row.read
    return _unknown if kind not in _INERT and _holds_containers(value) else None


def _holds_containers(value: Any) -> bool:
    if isinstance(value, dict):
        containers = value.get("containers")
        if isinstance(containers, list) and any(isinstance(each, dict) for each in containers):
            return True
        value = list(value.values())
    return isinstance(value, list) and any(map(_holds_containers, value))
