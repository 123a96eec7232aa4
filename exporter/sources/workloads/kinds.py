"""The table of workload kinds."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects.wire import api_group
from exporter.sources.workloads import apps, batch, knative, kubeflow, lws, ray, volcano
from exporter.sources.workloads.manifest import Manifest
from exporter.sources.workloads.operators import cloudnative_pg, dynamo, kserve, prometheus
from exporter.sources.workloads.unknown import may_make_pods


class WorkloadKind(NamedTuple):
    kind: str
    groups: tuple[str, ...]
    read: Callable[[Manifest], Workload | Iterable[Workload]]
    claims: Callable[[Manifest], Iterable[Document]] = lambda found: ()  # that its pods share

    def workloads(self, found: Manifest) -> Iterable[Workload]:
        made = self.read(found)
        return [made] if isinstance(made, Workload) else made


def _no_template(found: Manifest) -> Workload:
    return found.workload(unmodelled=[Unmodelled.NO_TEMPLATE])


def _unknown(name: str, found: Manifest) -> Workload:
    return found.workload(unmodelled=[Unmodelled.UNKNOWN_KIND.of(name)])


_APPS = ("apps", "extensions")
_KUBEFLOW = ("kubeflow.org",)
_MONITORING = ("monitoring.coreos.com",)
WORKLOAD_KINDS = (
    WorkloadKind("Pod", ("",), apps.pod),
    WorkloadKind("Deployment", _APPS, apps.deployment),
    WorkloadKind("StatefulSet", _APPS, apps.stateful_set),
    WorkloadKind("DaemonSet", _APPS, apps.daemon_set),
    WorkloadKind("ReplicaSet", _APPS, apps.replica_set),
    WorkloadKind("ReplicationController", ("",), apps.replica_set),
    WorkloadKind("Job", ("batch",), batch.job),
    WorkloadKind("CronJob", ("batch",), batch.cron_job),
    WorkloadKind("LeaderWorkerSet", ("leaderworkerset.x-k8s.io",), lws.leader_worker_set),
    WorkloadKind("JobSet", ("jobset.x-k8s.io",), batch.job_set, batch.job_set_claims),
    WorkloadKind("RayCluster", ("ray.io",), ray.cluster),
    WorkloadKind("RayJob", ("ray.io",), ray.job),
    WorkloadKind("RayCronJob", ("ray.io",), ray.cron_job),
    WorkloadKind("RayService", ("ray.io",), ray.service),
    WorkloadKind("PyTorchJob", _KUBEFLOW, kubeflow.pytorch_job),
    WorkloadKind("TFJob", _KUBEFLOW, kubeflow.tf_job),
    WorkloadKind("MPIJob", _KUBEFLOW, kubeflow.mpi_job),
    WorkloadKind("TrainJob", ("trainer.kubeflow.org",), _no_template),
    WorkloadKind("Job", ("batch.volcano.sh",), volcano.job, volcano.claims),
    WorkloadKind("Rollout", ("argoproj.io",), apps.rollout),
    WorkloadKind("Service", ("serving.knative.dev",), knative.service),
    WorkloadKind("Prometheus", _MONITORING, prometheus.prometheus),
    WorkloadKind("Alertmanager", _MONITORING, prometheus.alertmanager),
    WorkloadKind("Cluster", ("postgresql.cnpg.io",), cloudnative_pg.cluster),
    WorkloadKind("InferenceService", ("serving.kserve.io",), kserve.inference_service),
    WorkloadKind("DynamoGraphDeployment", ("nvidia.com",), dynamo.graph_deployment, dynamo.claims),
)


def kind_of(api_version: str, kind: str, value: Any, settings: Settings) -> WorkloadKind | None:
    """None for an object that makes no pods."""
    group = api_group(api_version)
    for row in WORKLOAD_KINDS:
        # Without an apiVersion the first row counts, but a bare Service is the core's.
        if row.kind == kind and (group in row.groups if api_version else kind != "Service"):
            return row
    if not may_make_pods(group, kind, value, settings):
        return None
    has_namesake = any(row.kind == kind for row in WORKLOAD_KINDS)
    name = f"{kind} of {api_version}" if has_namesake and api_version else kind
    return WorkloadKind(kind, (group,), partial(_unknown, name))
