"""What runs on the benchmark's cluster, and where. The same size always gives the same layout."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from random import Random

from tests.support.objects import GPU, Object

PODS_PER_NODE = 30
NAMESPACES = 120
HOSTNAME, ZONE, POOL = (
    "kubernetes.io/hostname",
    "topology.kubernetes.io/zone",
    "karpenter.sh/nodepool",
)
NAME = "app.kubernetes.io/name"
ZONES = ("region-1a", "region-1b", "region-1c")
GPU_MODELS = (("NVIDIA-H100-80GB-HBM3", 8, 81559), ("NVIDIA-L4", 4, 23034))
TOLERATES_GPUS = {"tolerations": [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]}
# Namespaces of the pods that a measurement adds, and then removes by this prefix.
SCRATCH = "scratch"


@dataclass(frozen=True, eq=False)
class Machine:
    """One in five has GPUs, and is tainted."""

    name: str
    zone: str
    pool: str
    cores: int
    gpu_model: tuple[str, int, int] | None


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    namespace: str
    kind: str = "ReplicaSet"
    replicas: int = 1
    millicores: int = 100
    mebibytes: int = 128
    gpus: int = 0
    host_port: int = 0
    priority: int = 0
    proxy: bool = False
    spec: Object = field(default_factory=dict)  # further fields of the pod's spec


def machine(index: int) -> Machine:
    model = GPU_MODELS[index % 2] if index % 5 == 0 else None
    name = f"ip-10-{index // 250}-{index % 250}-17.compute.internal"
    pool = f"gpu-{index % 2}" if model else f"general-{index % 5}"
    return Machine(name, ZONES[index % 3], pool, 64 + index % 2 * 32, model)


def spread(name: str, key: str = ZONE, when: str = "DoNotSchedule", skew: int = 1) -> Object:
    rule = {"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": when}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {NAME: name}}}]}


def affinity(kind: str, name: str, key: str = HOSTNAME) -> Object:
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {NAME: name}}}
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def one_per_node(name: str) -> Object:
    return affinity("podAntiAffinity", name)


def _on_amd64() -> Object:
    amd64 = {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [amd64]}]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}


def _daemon_sets(nodes: int) -> Iterator[Workload]:
    anywhere = {"tolerations": [{"operator": "Exists"}]}
    for name, port in (("network", 0), ("logs", 0), ("node-metrics", 9100)):
        yield Workload(name, "kube-system", "DaemonSet", nodes, host_port=port, spec=anywhere)


def _drawn(index: int, nodes: int, of: int) -> Workload:
    """Of twenty workloads, eight have no rule. One of no replicas gets a share of what is left."""
    rng = Random(index)
    name = f"service-{index}"
    plain = Workload(
        name,
        f"team-{index * 7 % NAMESPACES}",
        replicas=0,
        millicores=rng.randint(1, 30) * 50 + 5,
        mebibytes=rng.randint(1, 60) * 100,
        priority=rng.choice([0, 0, 100, 1000]),
        proxy=rng.random() < 0.3,
    )
    few = rng.randint(2, max(3, nodes // 20))
    kind = rng.choice(["ReplicaSet", "Job"])
    gpus = rng.choice([1, 1, 2, 4])
    cards = nodes * 0.6 / (of / 20)  # half of the cluster's
    choices = [
        {"gpus": gpus, "replicas": max(1, int(cards / gpus)), "kind": kind, "spec": TOLERATES_GPUS},
        {"kind": "StatefulSet", "replicas": min(few, 30), "spec": one_per_node(name)},
        {"kind": "StatefulSet", "replicas": min(few, 60)},
        {"replicas": few, "spec": one_per_node(name)},
        {"replicas": few, "host_port": 20000 + index},
        {"replicas": few, "spec": {"nodeSelector": {POOL: f"general-{rng.randint(1, 4)}"}}},
        {"replicas": few, "kind": "Job"},
        {"spec": spread(name)},
        {"spec": spread(name, skew=2)},
        {"spec": spread(name, HOSTNAME, "ScheduleAnyway")},
        {"spec": _on_amd64()},
        {"spec": {"tolerations": [{"key": "spot", "operator": "Exists"}]}},
        *[{}] * 8,
    ]
    return replace(plain, **choices[index % 20])


def running(nodes: int) -> list[Workload]:
    """400 workloads at 1,000 nodes and 600 from 1,500 on: many small ones, and a few very large."""
    count = max(20, min(600, nodes * 2 // 5))
    drawn = [*_daemon_sets(nodes), *(_drawn(index, nodes, count) for index in range(count))]
    sized = [each for each in drawn if each.replicas]
    unsized = [each for each in drawn if not each.replicas]
    left = nodes * PODS_PER_NODE - sum(each.replicas for each in sized)
    rng = Random(0)
    weights = [rng.lognormvariate(0, 1.2) for _ in unsized]
    sizes = [int(left * weight / sum(weights)) for weight in weights]
    sizes[0] += left - sum(sizes)
    return sized + [replace(each, replicas=size) for each, size in zip(unsized, sizes, strict=True)]


@cache
def placements(nodes: int) -> list[tuple[Workload, int, Machine]]:
    """Each pod's workload, ordinal and node, within the workload's rules and the node's GPUs."""
    rng = Random(0)
    machines = [*map(machine, range(nodes))]
    free = {each.name: each.cores * 1000 for each in machines}
    cards = {each.name: each.gpu_model[1] if each.gpu_model else 0 for each in machines}
    placed = []
    for workload in running(nodes):
        if workload.kind == "DaemonSet":
            placed += [(workload, ordinal, each) for ordinal, each in enumerate(machines)]
            continue
        pool = workload.spec.get("nodeSelector", {}).get(
            POOL, "gpu" if workload.gpus else "general"
        )
        eligible = [each for each in machines if each.pool.startswith(pool)]
        zones = [[each for each in eligible if each.zone == zone] for zone in ZONES]
        exclusive = workload.host_port or "podAntiAffinity" in workload.spec.get("affinity", {})
        for ordinal in range(workload.replicas):
            candidates = zones[ordinal % 3]
            if workload.gpus:
                candidates = [each for each in candidates if cards[each.name] >= workload.gpus]
            # The emptier of a few, as the scheduler's scoring would have it.
            chosen = max(rng.choices(candidates, k=3), key=lambda each: free[each.name])
            free[chosen.name] -= workload.millicores
            cards[chosen.name] -= workload.gpus
            if exclusive:
                candidates.remove(chosen)
            placed.append((workload, ordinal, chosen))
    return placed


def pending(nodes: int) -> list[Workload]:
    """Two pods a node, of up to 200 workloads, which wait for various reasons."""
    count = min(200, nodes // 5)
    causes = [
        {"spec": {"schedulingGates": [{"name": "example.com/queue"}]}},
        {},  # it fits, and the scheduler has not come to it
        {"spec": {"nodeSelector": {POOL: "retired"}}},
        {"millicores": 200_000},
        {"host_port": 9100},
        {"spec": affinity("podAffinity", "absent", ZONE)},
        {"millicores": 90_000},
        {"gpus": 8, "spec": TOLERATES_GPUS},
    ]
    return [
        replace(
            Workload(f"waiting-{index}", f"{SCRATCH}-{index % 40}", mebibytes=256 + index),
            replicas=nodes * 2 // count,
            **causes[index % len(causes)],
        )
        for index in range(count)
    ]


def profiles(count: int) -> list[Object]:
    """The first three have no rule that looks at other pods. Five of the ten have."""

    def ruled(name: str, namespace: str, cores: float, rules: Object) -> Object:
        requests = {"cpu": cores, "memory": "2Gi"}
        identity = {"name": name, "namespace": namespace, "labels": {NAME: name}}
        return identity | {"requests": requests} | rules

    training = {"cpu": 32, "memory": "128Gi", GPU: 8}
    return [
        {"name": "web", "requests": {"cpu": "500m", "memory": "1Gi"}},
        {"name": "inference", "requests": {"cpu": 4, "memory": "16Gi", GPU: 1}} | TOLERATES_GPUS,
        {"name": "training", "requests": training, "priority": 1000} | TOLERATES_GPUS,
        {"name": "batch", "requests": {"cpu": 8}, "nodeSelector": {POOL: "general-1"}},
        {"name": "cache", "requests": {"cpu": 2, "memory": "64Gi"}} | _on_amd64(),
        # More of two workloads that run, and three new ones.
        ruled("service-3", "team-21", 1, one_per_node("service-3")),
        ruled("service-7", "team-49", 1, spread("service-7")),
        ruled("gateway", "team-0", 2, one_per_node("gateway") | spread("gateway")),
        ruled("queue", "team-0", 4, spread("queue", HOSTNAME, skew=2)),
        ruled("quorum", "team-0", 2, affinity("podAntiAffinity", "quorum", ZONE)),
    ][:count]
