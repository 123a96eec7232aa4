"""Builders of the demo's objects."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from zlib import crc32

Object = dict[str, Any]
Strings = dict[str, str]

GPU = "nvidia.com/gpu"
GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
POOL = "karpenter.sh/nodepool"
REVISION = "6c8f7d"
NODE_GROUP = "eks.amazonaws.com/nodegroup"
ZONES = ("north-1a", "north-1b", "north-1c")
_STARTED = datetime.now(UTC)


def timestamp(time_of_day: str, days_ago: int = 0) -> str:
    """On the demo's clock, which shows 14:30 when the demo starts."""
    hours, minutes = map(int, time_of_day.split(":"))
    moment = _STARTED + timedelta(days=-days_ago, hours=hours - 14, minutes=minutes - 30)
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def manifest(kind: str, name: str, metadata: Object | None = None, **fields: Any) -> Object:
    return {"kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def nvidia_labels(product: str, count: int, vram_mib: int) -> Strings:
    return {f"{GPU}.product": product, f"{GPU}.count": str(count), f"{GPU}.memory": str(vram_mib)}


@dataclass(frozen=True)
class Pool:
    name: str
    cores: int
    memory_gib: int
    devices: Strings = field(default_factory=dict)
    labels: Strings = field(default_factory=dict)
    taints: tuple[Strings, ...] = ()
    label: str = POOL

    def node(
        self,
        number: int,
        *,
        allocatable: Strings | None = None,
        annotations: Strings | None = None,
        ready: bool = True,
        zone: str = "",
        **spec: Any,
    ) -> Object:
        name = f"{self.name}-{number}"
        labels = self.labels | {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            self.label: self.name,
            "topology.kubernetes.io/zone": zone or ZONES[(number - 1) % len(ZONES)],
            "node.kubernetes.io/instance-type": f"c{self.cores}-m{self.memory_gib}",
        }
        capacity = self.devices | {
            "cpu": str(self.cores),
            "memory": f"{self.memory_gib}Gi",
            "ephemeral-storage": "500Gi",
            "pods": "110",
        }
        less_reserved = {
            "cpu": f"{self.cores * 1000 - 200}m",
            "memory": f"{self.memory_gib - 2}Gi",
            "ephemeral-storage": "450Gi",
        }
        created = f"2025-03-{number + 2:02}T09:00:00Z"
        return manifest(
            "Node",
            name,
            {"labels": labels, "annotations": annotations or {}, "creationTimestamp": created},
            spec={"taints": self.taints} | spec,
            status={
                "capacity": capacity,
                "allocatable": capacity | less_reserved | (allocatable or {}),
                "conditions": [{"type": "Ready", "status": "True" if ready else "Unknown"}],
            },
        )


def container(name: str, cpu: str, memory: str, devices: Strings | None = None) -> Object:
    return {
        "name": name,
        "resources": {"requests": {"cpu": cpu, "memory": memory} | (devices or {})},
    }


def pod(
    key: str,
    node: str,
    cpu: str,
    memory: str,
    devices: Strings | None = None,
    *,
    metadata: Object | None = None,
    owner: str = "",
    pool: str = "",
    **spec: Any,
) -> Object:
    """`key` is namespace/name, and `owner` KIND/NAME. Without a node the pod is pending."""
    namespace, name = key.split("/")
    created = timestamp("08:00", days_ago=crc32(namespace.encode()) % 28 + 2)
    metadata = {"namespace": namespace, "creationTimestamp": created, **(metadata or {})}
    if owner:
        kind, app = owner.split("/")
        metadata["labels"] = {"app": app} | metadata.get("labels", {})
        controller = app
        if kind == "ReplicaSet":
            controller, metadata["labels"]["pod-template-hash"] = f"{app}-{REVISION}", REVISION
        metadata["ownerReferences"] = [{"kind": kind, "name": controller, "controller": True}]
    if pool:
        spec["nodeSelector"] = {POOL: pool}
    if devices:  # as the ExtendedResourceToleration admission plugin would
        keys = dict.fromkeys(GPU if each.startswith("nvidia.com/") else each for each in devices)
        spec.setdefault("tolerations", [{"key": each, "operator": "Exists"} for each in keys])
    return manifest(
        "Pod",
        name,
        metadata,
        spec={"nodeName": node, "containers": [container("main", cpu, memory, devices)]} | spec,
        status={"phase": "Running" if node else "Pending"},
    )
