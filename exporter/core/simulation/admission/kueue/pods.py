"""Which Workload a pod is of."""

from collections.abc import Mapping

from exporter.core.inventory.report import Report
from exporter.core.model.constraints import Owner
from exporter.core.model.queues import QueuedWorkload
from exporter.core.model.records import Kind, Pod

# Where a pod's own owner is not the Workload's.
_OWNER_LABELS = {"jobset.sigs.k8s.io/jobset-name": "JobSet", "ray.io/cluster": "RayCluster"}


def workloads_of(report: Report, pods: Mapping[str, Pod]) -> dict[str, tuple[str, QueuedWorkload]]:
    """By the pod's key, for those that have one. Older Kueues do not name it on the pod."""
    records = report.records[Kind.QUEUED_WORKLOADS] if pods else {}
    workloads = {key: each for key, each in records.items() if isinstance(each, QueuedWorkload)}
    by_owner = {(each.namespace, each.owner): key for key, each in workloads.items() if each.owner}
    found = {}
    for key, pod in pods.items() if workloads else ():
        owners = (
            Owner("Pod", key.partition("/")[2]),
            pod.owner,
            *(Owner(kind, pod.labels[k]) for k, kind in _OWNER_LABELS.items() if k in pod.labels),
        )
        named = pod.membership and f"{pod.namespace}/{pod.membership.workload}"
        keys = (named, *(by_owner.get((pod.namespace, each)) for each in owners if each))
        if own := next((each for each in keys if each in workloads), None):
            found[key] = own, workloads[own]
    return found


def queued_pods(report: Report) -> dict[str, str]:
    """The gated pods whose Workload is not admitted, each with its key. That counts for them."""
    gated = {key: pod for key, pod in report.pending_pods.items() if pod.gated}
    found = workloads_of(report, gated).items()
    return {pod: key for pod, (key, workload) in found if not workload.admitted}
