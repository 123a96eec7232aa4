"""Full-size objects, as a cluster with kubelets and controllers holds them.

Each is a function of its index alone. Pods are about 7.5 KB of JSON and nodes about 11 KB.
"""

import hashlib
import uuid
from functools import cache
from random import Random

from tests.support.objects import GPU, Object

PODS_PER_NODE = 30
REPLICAS = 25
NAMESPACES = 200
CREATED = "2025-03-01T12:00:00Z"
GPU_MODELS = (("NVIDIA-H100-80GB-HBM3", 8, 81559), ("NVIDIA-L4", 4, 23034))
CONFIG = {
    "profiles": [
        {"name": "web", "requests": {"cpu": "500m", "memory": "1Gi"}},
        {"name": "inference", "requests": {"cpu": 4, "memory": "16Gi", GPU: 1}},
        {"name": "training", "requests": {"cpu": 32, "memory": "128Gi", GPU: 8}, "priority": 1000},
    ]
}


def node_name(index: int) -> str:
    return f"ip-10-{index // 250}-{index % 250}-17.compute.internal"


def node(index: int) -> Object:
    """One node in five has GPUs."""
    name = node_name(index)
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/nodepool": f"pool-{index % 10}",
        "node.kubernetes.io/instance-type": f"m7i.{16 + index % 2 * 8}xlarge",
        "topology.kubernetes.io/region": "region-1",
        "topology.kubernetes.io/zone": f"region-1{'abc'[index % 3]}",
    }
    cores = 64 + index % 2 * 32
    memory = cores * 4 * 2**20 - index % 97 * 4  # machines of one type differ by a few pages
    capacity = {"cpu": str(cores), "memory": f"{memory}Ki", "pods": "110"}
    capacity |= {"ephemeral-storage": "524275692Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    if index % 5 == 0:
        product, cards, vram = GPU_MODELS[index % 2]
        capacity[GPU] = str(cards)
        labels |= {
            f"{GPU}.product": product,
            f"{GPU}.count": str(cards),
            f"{GPU}.memory": str(vram),
        }
    reserved = {"cpu": f"{cores * 1000 - 230}m", "memory": f"{memory - 3 * 2**20}Ki"}
    times = {"lastHeartbeatTime": CREATED, "lastTransitionTime": CREATED}
    conditions = [
        times | {"type": kind, "status": str(kind == "Ready"), "reason": f"Kubelet{kind}"}
        for kind in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    ]
    metadata = {"labels": labels, "annotations": {"node.alpha.kubernetes.io/ttl": "0"}}
    spec = {"providerID": f"cloud:///region-1/i-{_digest(name)[:17]}"}
    status = {
        "capacity": capacity,
        "allocatable": capacity | reserved,
        "conditions": conditions,
        "addresses": [{"type": "Hostname", "address": name}],
        "nodeInfo": {
            "architecture": "amd64",
            "bootID": _uid(f"boot {name}"),
            "containerRuntimeVersion": "containerd://2.1.4",
            "kernelVersion": "6.12.40",
            "kubeProxyVersion": "",
            "kubeletVersion": "v1.34.3",
            "machineID": _digest(name)[:32],
            "operatingSystem": "linux",
            "osImage": "Linux",
            "systemUUID": _uid(f"system {name}"),
        },
    }
    managed = [
        _managed("kubelet", metadata=metadata, spec=spec),
        _managed("kubelet", status=status),
    ]
    images = [
        {"names": [_image_id(image), _image(image)], "sizeBytes": 50_000_000 + image}
        for image in range(index, index + 39)
    ]
    identity = {"name": name, "uid": _uid(name), "creationTimestamp": CREATED}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": identity | metadata | {"managedFields": managed},
        "spec": spec,
        "status": status | {"images": images},
    }


def pod(index: int, nodes: int) -> Object:
    """A running replica of one of many workloads, spread evenly over `nodes` nodes."""
    template = _workload(index // REPLICAS)
    name = f"{template['metadata']['generateName']}{_digest(str(index))[:8]}"
    address = f"10.{128 + index // 65536}.{index // 256 % 256}.{index % 256}"
    statuses = [
        status | {"containerID": f"containerd://{_digest(name + status['name'])}"}
        for status in template["status"]["containerStatuses"]
    ]
    running = {"podIP": address, "podIPs": [{"ip": address}], "containerStatuses": statuses}
    return template | {
        "metadata": template["metadata"] | {"name": name, "uid": _uid(name)},
        "spec": template["spec"] | {"nodeName": node_name(index % nodes)},
        "status": template["status"] | running,
    }


@cache
def _workload(index: int) -> Object:
    rng = Random(index)
    name, revision = f"service-{index}", _digest(f"revision {index}")[:10]

    def container(title: str, requests: Object, variables: int) -> Object:
        return {
            "name": title,
            "image": _image(index),
            "env": [
                {"name": f"SETTING_{n}", "value": _digest(f"{name} {n}")[:40]}
                for n in range(variables)
            ],
            "resources": {"requests": requests, "limits": {"memory": requests["memory"]}},
            "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
            "imagePullPolicy": "IfNotPresent",
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        }

    requests = {"cpu": f"{rng.randint(1, 39) * 50 + 5}m", "memory": f"{rng.randint(1, 60) * 100}Mi"}
    containers = [container("app", requests, 19)]
    if rng.random() < 0.3:
        containers.append(container("proxy", {"cpu": "100m", "memory": "128Mi"}, 3))
    if rng.random() < 0.02:
        requests["ephemeral-storage"] = "2Gi"
    if index % 40 == 0:
        containers[0]["resources"]["limits"][GPU] = requests[GPU] = "1"
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-{revision}"}
    metadata = {
        "generateName": f"{name}-{revision}-",
        "labels": {"app.kubernetes.io/name": name, "pod-template-hash": revision},
        "annotations": {"checksum/config": _digest(name), "prometheus.io/scrape": "true"},
        "ownerReferences": [owner | {"uid": _uid(name), "controller": True}],
    }
    spec = {
        "containers": containers,
        "volumes": [{"name": "config", "configMap": {"name": name, "defaultMode": 420}}],
        "tolerations": [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        ],
        "dnsPolicy": "ClusterFirst",
        "priority": rng.choice([0, 0, 100, 1000]),
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "serviceAccountName": name,
        "terminationGracePeriodSeconds": 30,
    }
    stages = (
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    )
    status = {
        "phase": "Running",
        "conditions": [
            {"type": stage, "status": "True", "lastTransitionTime": CREATED} for stage in stages
        ],
        "startTime": CREATED,
        "qosClass": "Burstable",
    }
    managed = [
        _managed("kube-controller-manager", metadata=metadata, spec=spec),
        _managed("kubelet", status=status),
    ]
    status["containerStatuses"] = [
        {
            "name": each["name"],
            "image": each["image"],
            "imageID": _image_id(index),
            "ready": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": CREATED}},
            "resources": each["resources"],
            "allocatedResources": each["resources"]["requests"],
        }
        for each in containers
    ]
    placed = {"namespace": f"team-{index % NAMESPACES}", "creationTimestamp": CREATED}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | placed | {"managedFields": managed},
        "spec": spec,
        "status": status,
    }


def _managed(manager: str, **parts: Object) -> Object:
    entry = {"manager": manager, "operation": "Update", "apiVersion": "v1", "time": CREATED}
    return entry | {"fieldsType": "FieldsV1", "fieldsV1": _fields(parts)}


def _fields(value: object) -> Object:
    if isinstance(value, dict):
        return {f"f:{key}": _fields(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {
            f'k:{{"{key}":"{item[key]}"}}': {".": {}} | _fields(item)
            for item in value
            for key in ("name", "type")
            if key in item
        }
    return {}


def _image(index: int) -> str:
    return f"registry.example.com/platform/service-{index}:v1.{index % 40}.0"


def _image_id(index: int) -> str:
    return f"registry.example.com/platform/service-{index}@sha256:{_digest(_image(index))}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _uid(text: str) -> str:
    return str(uuid.UUID(_digest(text)[:32]))
