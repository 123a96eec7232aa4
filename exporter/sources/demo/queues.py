"""Two teams that share the demo's H100s through a cohort of Kueue's."""

from collections.abc import Iterator

from exporter.sources.demo.build import GPU, POOL, Object, container, manifest, timestamp

_FLAVOR = "h100"
_RESOURCES = ("cpu", "memory", GPU)


def queues() -> Iterator[Object]:
    toleration = {"key": GPU, "operator": "Exists"}
    spec = {"nodeLabels": {POOL: "h100"}, "tolerations": [toleration]}
    yield manifest("ResourceFlavor", _FLAVOR, spec=spec)
    yield manifest("Cohort", "gpu-teams")
    yield from _team("training", "600", "6Ti", {"nominalQuota": "24"})
    yield from _team("research", "300", "3Ti", {"nominalQuota": "8", "lendingLimit": "4"})

    yield _admitted(_workload("training/Job/llm", "06:00", 2, 160, 1600, 8))
    yield _admitted(_workload("research/Pod/preprocess", "08:10", 1, 64, 2044, 2))
    # It holds quota, and no node could ever take its pod.
    yield _admitted(_workload("training/Pod/llm-large", "11:40", 1, 190, 2047, 8))

    # quota: a node is free for it, but research lends only 4 of its idle GPUs
    yield _workload("training/Job/llm-eval", "12:30", 1, 32, 256, 8)
    yield _workload("research/Job/scaling-laws", "13:20", 5, 32, 256, 8)  # never


def _team(name: str, cpu: str, memory: str, gpus: Object) -> Iterator[Object]:
    quotas = ({"nominalQuota": cpu}, {"nominalQuota": memory}, gpus)
    resources = [{"name": key, **each} for key, each in zip(_RESOURCES, quotas, strict=True)]
    group = {"coveredResources": _RESOURCES, "flavors": [{"name": _FLAVOR, "resources": resources}]}
    spec = {"cohortName": "gpu-teams", "namespaceSelector": {}, "resourceGroups": [group]}
    yield manifest("ClusterQueue", name, spec=spec)
    yield manifest("LocalQueue", "gpus", {"namespace": name}, spec={"clusterQueue": name})


def _workload(owner: str, since: str, pods: int, cores: int, memory_gib: int, gpus: int) -> Object:
    """`owner` is NAMESPACE/KIND/NAME."""
    namespace, kind, name = owner.split("/")
    main = container("main", str(cores), f"{memory_gib}Gi", {GPU: str(gpus)})
    metadata = {
        "namespace": namespace,
        "creationTimestamp": timestamp(since),
        "ownerReferences": [{"kind": kind, "name": name, "controller": True}],
    }
    pod_set = {"count": pods, "template": {"spec": {"containers": [main]}}}
    spec = {"queueName": "gpus", "podSets": [pod_set]}
    return manifest("Workload", f"{kind.lower()}-{name}", metadata, spec=spec)


def _admitted(workload: Object) -> Object:
    admission = {
        "clusterQueue": workload["metadata"]["namespace"],
        "podSetAssignments": [{"flavors": dict.fromkeys(_RESOURCES, _FLAVOR)}],
    }
    conditions = [{"type": each, "status": "True"} for each in ("QuotaReserved", "Admitted")]
    return workload | {"status": {"admission": admission, "conditions": conditions}}
