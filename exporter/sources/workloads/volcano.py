"""Volcano's Job."""

from collections.abc import Iterator

from msgspec.structs import replace

from exporter.core.model.workloads import Workload
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads.derived import volume_claim
from exporter.sources.workloads.manifest import Manifest, count, having, text, with_claims


def job(found: Manifest) -> Workload:
    spec, pod_sets, needed = found.spec, [], 0
    for index, task in enumerate(spec["tasks"]):
        pod, pods = with_claims(found.pod(task), _volumes(found)), count(task["replicas"], 0)
        name = text(task["name"]) or f"default{index}"
        scheduler = pod.spec.scheduler_name or text(spec["schedulerName"]) or "volcano"
        priority_class = pod.spec.priority_class_name or text(spec["priorityClassName"])
        own = replace(pod.spec, scheduler_name=scheduler, priority_class_name=priority_class)
        labels = {
            "volcano.sh/job-name": found.name,
            "volcano.sh/job-namespace": found.namespace,
            "volcano.sh/queue-name": text(spec["queue"]) or "default",
            "volcano.sh/task-spec": name,
        }
        pod_sets.append(
            found.pod_set(
                replace(pod, spec=own),
                name,
                pods,
                labels=labels,
                replica_labels=("volcano.sh/task-index", "volcano.sh/partition-id"),
            )
        )
        partitions = task["partitionPolicy"]
        least = count(partitions["minPartitions"], 0) * count(partitions["partitionSize"], 0)
        needed += count(task["minAvailable"], least or pods)
    return found.group(
        pod_sets,
        spec["tasks"],
        selector=having("volcano.sh/job-name", found.name),
        gang=(count(spec["minAvailable"], 0) or needed) >= sum(each.count for each in pod_sets),
    )


def claims(found: Manifest) -> Iterator[Document]:
    for name, volume in _volumes(found).items():
        if not volume["volumeClaimName"].value:
            yield volume_claim(volume, found.namespace, name, volume["volumeClaim"])


def _volumes(found: Manifest) -> dict[str, Document]:
    """By the name of the claim, which all its pods share."""
    return {
        text(each["volumeClaimName"]) or f"{found.revision}-pvc-{index}": each
        for index, each in enumerate(found.spec["volumes"])
        if each["volumeClaimName"].value or each["volumeClaim"].value
    }
