"""What the demo cluster holds, one scene after another."""

import json
from collections.abc import Iterator
from typing import Any

from exporter.sources.demo.budgets import budgets
from exporter.sources.demo.build import (
    GPU,
    GPU_TAINT,
    NODE_GROUP,
    ZONES,
    Object,
    Pool,
    Strings,
    container,
    manifest,
    nvidia_labels,
    pod,
    timestamp,
)
from exporter.sources.demo.pending import pending_pods
from exporter.sources.demo.pools import autoscalers
from exporter.sources.demo.queues import queues

_AMD_GPU = "amd.com/gpu"
_PINNED_CLAIM = "data-prometheus-0"
EXPENDABLE = -10
SERVING = 2000  # a priority above that of the demo's profiles
SYSTEM = 2_000_001_000


def standing_objects() -> Iterator[Object]:
    scenes = (
        _teams,
        _services,
        _training,
        _inference,
        _mig,
        _kai,
        _hami,
        _virtual_machines,
        _dra,
        _storage,
        _quota,
        budgets,
        pending_pods,
        queues,
        autoscalers,
    )
    for scene in scenes:
        for each in scene():
            yield each
            if each["kind"] == "Node":
                node = each["metadata"]["name"]
                yield _daemon("kube-system", "network", node, "100m")
                yield _daemon("monitoring", "agent", node, "50m")


def _daemon(namespace: str, name: str, node: str, cpu: str) -> Object:
    key, owner = f"{namespace}/{name}-{node}", f"DaemonSet/{name}"
    everywhere = [{"operator": "Exists"}]
    return pod(key, node, cpu, "128Mi", owner=owner, priority=SYSTEM, tolerations=everywhere)


def _served(
    key: str,
    node: str,
    cpu: str,
    memory: str,
    devices: Strings | None = None,
    *,
    kind: str = "ReplicaSet",
    **spec: Any,
) -> Object:
    """A replica that its controller would make again. One with GPUs keeps to its pool."""
    app = key.partition("/")[2].rpartition("-")[0]
    pool = node.rpartition("-")[0] if devices else ""
    spec.setdefault("priority", SERVING)
    return pod(key, node, cpu, memory, devices, owner=f"{kind}/{app}", pool=pool, **spec)


def passing_pods() -> Iterator[tuple[Object, bool]]:
    """Pods that come and go, and whether each runs at first. There is room for all at once."""
    for index in range(12):
        key, node = f"ci/build-{index}", f"general-{index % 4 + 1}"
        yield pod(key, node, "2", "6Gi", owner=f"Job/build-{index}"), index % 3 == 0
    for index in range(4):
        key = f"research/sweep-{index}"
        yield (
            pod(key, "h100-4", "16", "128Gi", {GPU: "1"}, owner="Job/sweep", pool="h100"),
            index == 0,
        )
    for index in range(3):
        key, asked = f"research/eval-{index}", {_AMD_GPU: "2"}
        made = pod(key, "mi300x-2", "16", "256Gi", asked, owner="Job/eval", priority=EXPENDABLE)
        yield made, index == 0
    for index in range(3):
        key = f"notebooks/session-{index}"
        yield pod(key, "t4-1", "1", "4Gi", {GPU: "1"}, owner="ReplicaSet/session"), index == 0


def _teams() -> Iterator[Object]:
    teams = {"training": "llm", "research": "llm", "inference": "serving", "notebooks": "science"}
    for namespace, team in teams.items():
        yield manifest("Namespace", namespace, {"labels": {"team": team}})


def _services() -> Iterator[Object]:
    system = Pool("system", 4, 16, taints=({"key": "CriticalAddonsOnly", "effect": "NoSchedule"},))
    critical = [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    for number in (1, 2, 3):
        yield system.node(number)
        key, node = f"kube-system/dns-{number}", f"system-{number}"
        yield _served(key, node, "250m", "256Mi", priority=SYSTEM, tolerations=critical)
    key = "monitoring/prometheus-0"
    disk = [{"name": "data", "persistentVolumeClaim": {"claimName": _PINNED_CLAIM}}]
    yield _served(
        key, "system-1", "2", "10Gi", kind="StatefulSet", tolerations=critical, volumes=disk
    )

    general = Pool("general", 32, 128)
    yield from (general.node(number) for number in (1, 2, 3, 4))
    yield general.node(5, taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}])
    yield general.node(6, ready=False)
    proxy = [container("proxy", "250m", "256Mi") | {"restartPolicy": "Always"}]
    for index in range(17):
        node = f"general-{index % 5 + 1}"
        yield _served(f"shop/web-{index}", node, "3", "8Gi", initContainers=proxy)
    for index in range(3):
        yield _served(
            f"shop/database-{index}", f"general-{index + 1}", "8", "56Gi", kind="StatefulSet"
        )


def _training() -> Iterator[Object]:
    labels = nvidia_labels("NVIDIA-H100-80GB-HBM3", 8, 81559)
    h100 = Pool("h100", 192, 2048, {GPU: "8"}, labels, (GPU_TAINT,))
    yield from (h100.node(number) for number in (1, 3, 4))
    yield h100.node(5, zone=ZONES[2])  # the empty one, where a pod of a lost zone can go
    yield h100.node(2, allocatable={GPU: "7"})  # a GPU has failed under its pod: the one clamp
    yield h100.node(6, unschedulable=True)
    for index in (0, 1):  # one job on two nodes
        key, node = f"training/llm-{index}", f"h100-{index + 1}"
        protected = {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}
        yield _served(key, node, "160", "1600Gi", {GPU: "8"}, kind="Job", metadata=protected)
    # It leaves too little memory beside most of the six free GPUs.
    yield pod("research/preprocess", "h100-3", "64", "2044Gi", {GPU: "2"})
    deleted = {"deletionTimestamp": timestamp("14:30")}
    yield pod("research/finetune", "h100-4", "32", "256Gi", {GPU: "2"}, metadata=deleted)

    labels = {f"{_AMD_GPU}.product-name": "AMD_Instinct_MI300X_OAM", f"{_AMD_GPU}.vram": "192G"}
    mi300x = Pool("mi300x", 96, 1536, {_AMD_GPU: "8"}, labels, (GPU_TAINT | {"key": _AMD_GPU},))
    yield from (mi300x.node(number) for number in (1, 2))
    yield _served("inference/chat-0", "mi300x-1", "80", "1200Gi", {_AMD_GPU: "8"})


def _inference() -> Iterator[Object]:
    labels = nvidia_labels("NVIDIA-L4", 4, 23034)
    l4 = Pool("l4", 48, 192, {GPU: "4"}, labels, (GPU_TAINT,))
    yield l4.node(1)  # the only one that works, so its zone cannot be lost
    yield l4.node(3, ready=False)
    yield Pool("l4", 48, 192, {}, labels, (GPU_TAINT,)).node(2)  # its device plugin never started
    for index in range(3):
        yield _served(f"inference/embed-{index}", "l4-1", "8", "32Gi", {GPU: "1"})

    labels = nvidia_labels("Tesla-T4-SHARED", 2, 15360)
    labels |= {f"{GPU}.replicas": "4", f"{GPU}.sharing-strategy": "time-slicing"}
    yield Pool("t4", 16, 64, {GPU: "8"}, labels, (GPU_TAINT,), NODE_GROUP).node(1)
    for index in range(2):
        key = f"notebooks/course-{index}"
        yield pod(key, "t4-1", "1", "4Gi", {GPU: "1"}, owner="StatefulSet/course")


def _mig() -> Iterator[Object]:
    small, large = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
    labels = nvidia_labels("NVIDIA-A100-SXM4-80GB", 4, 81920)
    labels |= {"nvidia.com/mig.strategy": "mixed", f"{small}.memory": "9728"}
    labels |= {f"{large}.memory": "40192"}
    devices = {GPU: "2", small: "7", large: "2"}
    yield Pool("a100-mig", 48, 576, devices, labels, (GPU_TAINT,)).node(1)
    for index in range(4):
        key = f"inference/rank-{index}"
        yield pod(key, "a100-mig-1", "2", "16Gi", {small: "1"}, owner="ReplicaSet/rank")
    anywhere: Object = {"owner": "ReplicaSet/speech", "tolerations": [{"operator": "Exists"}]}
    yield pod("inference/speech", "a100-mig-1", "8", "64Gi", {large: "1"}, **anywhere)


def _kai() -> Iterator[Object]:
    node, reservation = "a100-kai-1", "kai-resource-reservation"
    labels = nvidia_labels("NVIDIA-A100-SXM4-40GB", 4, 40960)
    yield Pool("a100-kai", 48, 384, {GPU: "4"}, labels, (GPU_TAINT,)).node(1)
    groups = {
        "7f3a9c": ("time-slicing", ("0.5", "0.25")),
        "c41e08": ("sm-sharing", ("0.2", "0.2", "0.2")),
    }
    for group, (mode, portions) in groups.items():
        member = {"runai-gpu-group": group}
        holder = {"labels": member | {"app": reservation}}
        yield pod(f"{reservation}/gpu-{group}", node, "10m", "32Mi", {GPU: "1"}, metadata=holder)
        for index, portion in enumerate(portions):
            name = f"lab-{group}-{index}"
            share = {"labels": member, "annotations": {"gpu-fraction": portion}}
            yield pod(f"notebooks/{name}", node, "2", "16Gi", metadata=share)
            yield manifest(
                "BindRequest",
                name,
                {"namespace": "notebooks"},
                spec={
                    "podName": name,
                    "selectedNode": node,
                    "receivedGPU": {"count": 1, "portion": portion},
                    "selectedFractionalGpuGroups": [{"id": group, "computeSharingMode": mode}],
                },
                status={"phase": "Succeeded"},
            )


def _hami() -> Iterator[Object]:
    ids = ("GPU-5d1f0c2e", "GPU-b8247a91")
    card = {"count": 10, "devmem": 46068, "devcore": 100, "type": "NVIDIA L40S", "health": True}
    register = {"hami.io/node-nvidia-register": json.dumps([card | {"id": each} for each in ids])}
    labels = nvidia_labels("NVIDIA-L40S", 2, 46068)
    yield Pool("l40s-hami", 32, 256, {GPU: "20"}, labels, (GPU_TAINT,)).node(
        1, annotations=register
    )
    for index, (mib, cores) in enumerate(((20000, 40), (12000, 25), (16000, 30))):
        asked = {GPU: "1", "nvidia.com/gpumem": str(mib), "nvidia.com/gpucores": str(cores)}
        given = f"{ids[index % 2]},NVIDIA,{mib},{cores}:;"
        share = {"annotations": {"hami.io/vgpu-devices-allocated": given}}
        key, owner = f"inference/vision-{index}", "ReplicaSet/vision"
        yield pod(key, "l40s-hami-1", "4", "24Gi", asked, metadata=share, owner=owner)


def _virtual_machines() -> Iterator[Object]:
    whole, virtual = "nvidia.com/GA102GL_A10", "nvidia.com/A10-12Q"
    yield Pool("vm-a10", 64, 256, {whole: "4"}).node(1)
    yield Pool("vm-vgpu", 64, 256, {virtual: "8"}).node(1)
    overhead = {"memory": "300Mi"}
    yield pod("tenant-a/vm-render", "vm-a10-1", "16", "64Gi", {whole: "1"}, overhead=overhead)
    for index in range(3):
        key, owner = f"tenant-b/vm-desktop-{index}", "StatefulSet/vm-desktop"
        yield pod(key, "vm-vgpu-1", "4", "16Gi", {virtual: "1"}, owner=owner)
    source = {"devicePlugin": {"resourceName": whole}}
    spec = {"vendor": "nvidia", "model": "A10", "mode": "passthrough", "source": source}
    yield manifest("GPUClass", "a10", spec=spec)


def _dra() -> Iterator[Object]:
    node, driver = "h200-dra-1", "gpu.nvidia.com"
    yield Pool("h200-dra", 96, 1024, taints=(GPU_TAINT,)).node(1)
    card = {
        "attributes": {"type": {"string": "gpu"}, "productName": {"string": "NVIDIA H200"}},
        "capacity": {"memory": {"value": "143771Mi"}},
    }
    devices = [card | {"name": f"gpu-{index}"} for index in range(4)]
    pool = {"name": node, "generation": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
    yield manifest("ResourceSlice", f"{node}-gpus", spec=spec)
    yield pod("inference/long-context", node, "32", "400Gi", priority=SERVING)
    results = [{"driver": driver, "pool": node, "device": f"gpu-{index}"} for index in (0, 1)]
    status = {
        "allocation": {"devices": {"results": results}},
        "reservedFor": [{"resource": "pods", "name": "long-context"}],
    }
    yield manifest("ResourceClaim", "long-context-gpus", {"namespace": "inference"}, status=status)


def _storage() -> Iterator[Object]:
    volumes = {
        "ceph": ("12Ti", "8Ti", "6Ti"),
        "local-nvme": ("2Ti", "2Ti"),
        "block": ("500Gi",) * 3,
    }
    for name, sizes in volumes.items():
        for index, size in enumerate(sizes):
            spec: Object = {"storageClassName": name, "capacity": {"storage": size}}
            if (name, index) == ("block", 0):
                zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ZONES[:1]}
                terms = {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}
                spec["nodeAffinity"] = {"required": terms}
            yield manifest(
                "PersistentVolume", f"{name}-{index}", spec=spec, status={"phase": "Bound"}
            )
    yield manifest(
        "PersistentVolumeClaim",
        _PINNED_CLAIM,
        {"namespace": "monitoring", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        spec={
            "storageClassName": "block",
            "volumeName": "block-0",
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "500Gi"}},
        },
        status={"phase": "Bound"},
    )
    for node, free in (("h100-1", "5Ti"), ("h100-2", "5Ti"), ("h100-3", "7Ti")):
        yield manifest(
            "CSIStorageCapacity",
            f"local-nvme-{node}",
            {"namespace": "kube-system"},
            storageClassName="local-nvme",
            capacity=free,
            nodeTopology={"matchLabels": {"kubernetes.io/hostname": node}},
        )


def _quota() -> Iterator[Object]:
    spec = {"hard": {f"requests.{GPU}": "16"}}
    yield manifest("ResourceQuota", "gpus", {"namespace": "research"}, spec=spec)
    # It came after the pods, which have no limits, so none of them could be made again.
    spec = {"hard": {"limits.memory": "64Gi"}}
    yield manifest("ResourceQuota", "memory", {"namespace": "tenant-b"}, spec=spec)
