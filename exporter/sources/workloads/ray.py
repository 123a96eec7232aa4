"""KubeRay's kinds."""

import dataclasses
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, Update, Workload
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.workloads import checks
from exporter.sources.workloads.derived import derived, entries
from exporter.sources.workloads.manifest import (
    Manifest,
    count,
    having,
    text,
    with_container,
    with_default_port,
    with_init_container,
)

_CLUSTER, _GROUP, _RAY_NODE = "ray.io/cluster", "ray.io/group", "ray.io/is-ray-node"
_COLLECTOR = wire.Requirements({"cpu": "50m", "memory": "64Mi"}, {"cpu": "200m", "memory": "256Mi"})
_AUTOSCALER = wire.Requirements(limits={"cpu": "500m", "memory": "512Mi"})
_WAIT_FOR_HEAD = wire.Requirements(limits={"cpu": "200m", "memory": "256Mi"})
_DEFAULT_LABELS = {
    "app.kubernetes.io/name": "kuberay",
    "app.kubernetes.io/created-by": "kuberay-operator",
}
_INDEXES = (
    "ray.io/worker-group-replica-index",
    "ray.io/worker-group-replica-name",
    "ray.io/replica-host-index",
)
_SUBMITTER = wire.Requirements({"cpu": "500m", "memory": "200Mi"}, {"cpu": "1", "memory": "1Gi"})


def cluster(found: Manifest) -> Workload:
    return found.group(
        list(_pod_sets(found, found.spec, found.name)),
        found.spec,
        replicas=int(not found.suspended(found.spec)),
        selector=having(_CLUSTER, found.name),
        strategy=None
        if text(found.spec["upgradeStrategy"]["type"]) == "Recreate"
        else Update.ON_DELETE,
        role_label=_GROUP,
        unmodelled=_left_out(found.spec),
    )


def service(found: Manifest) -> Workload:
    """By default an upgrade starts a second cluster, so the running one gives up nothing."""
    spec = found.spec["rayClusterConfig"]
    pod_sets = list(_pod_sets(found, spec, found.revision))
    strategy, selector = found.spec["upgradeStrategy"], having(_RAY_NODE, "yes")
    group = partial(
        found.group,
        pod_sets,
        spec,
        replicas=int(not found.suspended(found.spec)),
        unmodelled=_left_out(spec),
    )
    if text(strategy["type"]) == "None":
        return group(selector=selector, strategy=Update.ON_DELETE, role_label=_GROUP)
    if count(strategy["clusterUpgradeOptions"]["maxSurgePercent"], 100) < 100:
        return group(selector=selector).marked(Unmodelled.OPERATOR.of("incremental upgrade"))
    return group()


def cron_job(found: Manifest) -> Workload:
    document = derived(found.spec, {"spec": found.spec["jobTemplate"]})
    made = job(dataclasses.replace(found, document=document))
    return dataclasses.replace(made, replicas=0) if convert(found.spec["suspend"], Flag) else made


def job(found: Manifest) -> Workload:
    spec, mode = found.spec, text(found.spec["submissionMode"]) or "K8sJobMode"
    pod_sets: list[PodSet] = []
    if not spec["clusterSelector"].value:
        pod_sets += _pod_sets(found, spec["rayClusterSpec"], found.revision, mode == "SidecarMode")
    if mode == "K8sJobMode":
        if spec["submitterPodTemplate"].value:
            submitter = found.pod(spec, "submitterPodTemplate")
        else:
            submitter = with_container(wire.Pod(), "ray-job-submitter", _SUBMITTER)
        pod_sets.append(found.pod_set(submitter, "submitter", labels={"job-name": found.name}))
    if not pod_sets:
        return found.workload(unmodelled=[Unmodelled.NO_TEMPLATE])
    replicas, left_out = int(not found.suspended(spec)), _left_out(spec["rayClusterSpec"])
    return found.group(pod_sets, spec, replicas=replicas, unmodelled=left_out)


def _left_out(spec: Document) -> list[str]:
    has_volume = spec["gcsFaultToleranceOptions"]["storage"].value is not None
    return [Unmodelled.OPERATOR.of("the head's volume")] if has_volume else []


def _pod_sets(
    found: Manifest, spec: Document, cluster_name: str, submits: bool = False
) -> Iterator[PodSet]:
    def labels(node_type: str, group: str) -> dict[str, str]:
        return {
            _CLUSTER: cluster_name,
            _RAY_NODE: "yes",
            "ray.io/node-type": node_type,
            _GROUP: group,
        }

    def pod_of(group: Document) -> wire.Pod:
        pod = with_default_port(found.pod(group, own="resources"), group, "metrics", 8080)
        own = {key: text(value) for key, value in entries(group["labels"]).items()}
        metadata = replace(pod.metadata, labels=_DEFAULT_LABELS | pod.metadata.labels | own)
        pod = replace(pod, metadata=metadata)
        if (options := spec["historyServerOptions"]["collectorOptions"]).value is not None:
            pod = with_container(pod, "collector", _resources(options, _COLLECTOR))
        if scheduler := text(found.document["metadata"]["labels"]["ray.io/scheduler-name"]):
            pod = replace(pod, spec=replace(pod.spec, scheduler_name=scheduler))
        return pod

    head = pod_of(spec["headGroupSpec"])
    if convert(spec["enableInTreeAutoscaling"], Flag):
        head = with_container(
            head, "autoscaler", _resources(spec["autoscalerOptions"], _AUTOSCALER)
        )
    if submits:
        head = with_container(head, "ray-job-submitter", _SUBMITTER)
    yield found.pod_set(head, "head", labels=labels("head", "headgroup"))
    for group in spec["workerGroupSpecs"]:
        name = text(group["groupName"])
        wanted = max(count(group["replicas"], 0), count(group["minReplicas"], 0))
        pods = min(wanted, count(group["maxReplicas"], wanted)) * count(group["numOfHosts"], 1)
        if not convert(group["suspend"], Flag):
            worker = with_init_container(pod_of(group), "wait-gcs-ready", _WAIT_FOR_HEAD)
            yield found.pod_set(
                worker, name, pods, labels=labels("worker", name), replica_labels=_INDEXES
            )


def _resources(options: Document, default: wire.Requirements) -> wire.Requirements:
    return checks.resources(options["resources"]) if options["resources"].value else default
