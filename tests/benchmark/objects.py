"""Full-size objects, as a cluster with kubelets and controllers holds them.

Pods are about 8 KB of JSON and nodes about 11 KB.
"""

import hashlib
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache

from tests.benchmark import workloads
from tests.benchmark.workloads import NAME, ZONE, Machine, Workload
from tests.support.objects import GPU, Object, volume

CREATED = "2025-03-01T12:00:00Z"
# Bulk that the exporter never reads.
_PADDING = {"managedFields", "env", "images", "volumeMounts", "imageID", "containerID"}


def cluster(nodes: int) -> Iterator[Object]:
    """Namespaces, a storage class, nodes, running pods with their owners, and their volumes."""
    for name in sorted({each.namespace for each in workloads.running(nodes)}):
        yield namespace(name)
    yield {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": identity("block"),
        "provisioner": "csi.example.com",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    for value in sorted({each.priority for each in workloads.running(nodes)} - {0}):
        named = {"metadata": identity(f"priority-{value}"), "value": value}
        yield {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"} | named
    yield from map(node, range(nodes))
    for index, workload in enumerate(workloads.running(nodes)):
        yield owner(workload)
        yield from _policies(workload, index)
    for workload, ordinal, machine in workloads.placements(nodes):
        yield pod(workload, ordinal, machine)
        if workload.kind == "StatefulSet":
            yield from _claim_and_volume(workload, ordinal, machine)


def unbound(wanted: list[Workload]) -> Iterator[Object]:
    """Every pod of these workloads as its controller makes it, and their namespaces."""
    yield from map(namespace, sorted({each.namespace for each in wanted}))
    for workload in wanted:
        yield from (pod(workload, ordinal) for ordinal in range(workload.replicas))


def slim(value):
    if isinstance(value, dict):
        return {key: slim(inner) for key, inner in value.items() if key not in _PADDING}
    return [*map(slim, value)] if isinstance(value, list) else value


def namespace(name: str) -> Object:
    metadata = identity(name) | {"labels": {"kubernetes.io/metadata.name": name}}
    status = {"phase": "Active"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata, "status": status}


def node(index: int) -> Object:
    machine = workloads.machine(index)
    name, cores = machine.name, machine.cores
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/nodepool": machine.pool,
        "node.kubernetes.io/instance-type": f"m7i.{cores // 4}xlarge",
        "topology.kubernetes.io/region": "region-1",
        ZONE: machine.zone,
    }
    memory = cores * 4 * 2**20 - index % 97 * 4  # machines of one type differ by a few pages
    capacity = {"cpu": str(cores), "memory": f"{memory}Ki", "pods": "110"}
    capacity |= {"ephemeral-storage": "524275692Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    spec = {"providerID": f"cloud:///region-1/i-{_digest(name)[:17]}"}
    if machine.gpu_model:
        product, cards, vram = machine.gpu_model
        spec["taints"] = [{"key": GPU, "effect": "NoSchedule"}]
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
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": identity(name) | metadata | {"managedFields": managed},
        "spec": spec,
        "status": status | {"images": images},
    }


def pod(workload: Workload, ordinal: int, machine: Machine | None = None) -> Object:
    """A replica that runs on `machine`, or else is pending."""
    template = _template(workload)
    metadata, spec = template["metadata"], template["spec"]
    suffix = _digest(f"{workload.name} {ordinal}")
    name = metadata["generateName"] + suffix[:8]
    labels, spec = {}, _with_token(spec, f"kube-api-access-{suffix[8:13]}")
    if workload.kind == "StatefulSet":
        name = f"{workload.name}-{ordinal}"
        labels["statefulset.kubernetes.io/pod-name"] = name
        labels["apps.kubernetes.io/pod-index"] = str(ordinal)
        data = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}
        spec = spec | {"hostname": name, "volumes": [*spec["volumes"], data]}
    elif workload.kind == "Job":
        labels["batch.kubernetes.io/job-completion-index"] = str(ordinal)
    elif workload.kind == "DaemonSet":
        field = {"key": "metadata.name", "operator": "In", "values": [machine.name]}
        terms = {"nodeSelectorTerms": [{"matchFields": [field]}]}
        pinned = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        spec = spec | {"affinity": {"nodeAffinity": pinned}}
    metadata = metadata | identity(name) | {"labels": metadata["labels"] | labels}
    created = datetime.fromisoformat(CREATED) + timedelta(seconds=int(suffix[13:18], 16))
    metadata["creationTimestamp"] = created.strftime("%Y-%m-%dT%H:%M:%SZ")
    if machine is None:
        return template | {"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}

    address = "10.{}.{}.{}".format(*bytes.fromhex(suffix[:6]))
    statuses = [
        status | {"containerID": f"containerd://{_digest(name + status['name'])}"}
        for status in template["status"]["containerStatuses"]
    ]
    running = {"podIP": address, "podIPs": [{"ip": address}], "containerStatuses": statuses}
    return template | {
        "metadata": metadata
        | {"annotations": metadata["annotations"] | {"cni.projectcalico.org/podIP": address}},
        "spec": spec | {"nodeName": machine.name},
        "status": template["status"] | running,
    }


def _with_token(spec: Object, name: str) -> Object:
    """What admission adds for the service account, under a name that differs in each replica."""
    token = {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}
    mount = {"name": name, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    return spec | {
        "volumes": [*spec["volumes"], {"name": name, "projected": {"sources": [token]}}],
        "containers": [
            each | {"volumeMounts": [*each["volumeMounts"], mount]} for each in spec["containers"]
        ],
    }


def deployment(workload: Workload) -> Object:
    """The manifest whose pods are those of `pod`."""
    template = _template(workload)
    labels = {NAME: workload.name}
    spec = {key: value for key, value in template["spec"].items() if key != "priority"}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": workload.name, "namespace": workload.namespace},
        "spec": {
            "replicas": workload.replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
    }


def owner(workload: Workload) -> Object:
    """The object of a workload that runs, with every pod on its present template."""
    template, pods = _template(workload), workload.replicas
    made = deployment(workload)
    revision = template["metadata"]["labels"].get("controller-revision-hash")
    own = ("pod-template-hash", "controller-revision-hash")
    labels = {k: v for k, v in template["metadata"]["labels"].items() if k not in own}
    spec = made["spec"] | {"template": made["spec"]["template"] | {"metadata": {"labels": labels}}}
    status = {"observedGeneration": 1, "replicas": pods, "updatedReplicas": pods}
    if workload.kind == "StatefulSet":
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Gi"}}}
        claim = {"metadata": {"name": "data"}, "spec": claim | {"storageClassName": "block"}}
        spec |= {"volumeClaimTemplates": [claim], "podManagementPolicy": "Parallel"}
        status |= {"currentRevision": revision, "updateRevision": revision}
    elif workload.kind == "DaemonSet":
        del spec["replicas"]
        status |= {"currentNumberScheduled": pods, "updatedNumberScheduled": pods}
    elif workload.kind == "Job":
        spec |= {"parallelism": spec.pop("replicas"), "backoffLimit": 100_000}
        made["apiVersion"], status = "batch/v1", {"active": pods}
    metadata = made["metadata"] | identity(workload.name) | {"generation": 1}
    metadata["managedFields"] = [_managed("helm", spec=spec)]
    kind = "Deployment" if workload.kind == "ReplicaSet" else workload.kind
    return made | {"kind": kind, "metadata": metadata, "spec": spec, "status": status}


def _policies(workload: Workload, index: int) -> Iterator[Object]:
    """Half of the services have a disruption budget, and a quarter of them an autoscaler."""
    metadata, pods = identity(workload.name) | {"namespace": workload.namespace}, workload.replicas
    if workload.kind in ("ReplicaSet", "StatefulSet") and index % 2 and pods:
        status = {"currentHealthy": pods, "desiredHealthy": pods - 1, "expectedPods": pods}
        yield {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": metadata | {"generation": 1},
            "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {NAME: workload.name}}},
            "status": status | {"disruptionsAllowed": 1, "observedGeneration": 1},
        }
    if workload.kind == "ReplicaSet" and index % 4 == 0:
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": workload.name}
        yield {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": metadata,
            "spec": {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 2 * pods + 1},
        }


def _claim_and_volume(workload: Workload, ordinal: int, machine: Machine) -> Iterator[Object]:
    name = f"data-{workload.name}-{ordinal}"
    volume_name = f"pvc-{_uid(name)}"
    claim = identity(name) | {"namespace": workload.namespace}
    yield {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": claim | {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "100Gi"}},
            "storageClassName": "block",
            "volumeName": volume_name,
        },
        "status": {"phase": "Bound"},
    }
    zone = {"key": ZONE, "operator": "In", "values": [machine.zone]}
    yield volume(
        volume_name,
        "block",
        "100Gi",
        claimRef={key: claim[key] for key in ("name", "namespace", "uid")},
        nodeAffinity={"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}},
    ) | {"metadata": identity(volume_name)}


@cache
def _template(workload: Workload) -> Object:
    name, revision = workload.name, _digest(f"revision {workload.name}")[:10]
    index = int(revision, 16) % 1000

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

    requests = {"cpu": f"{workload.millicores}m", "memory": f"{workload.mebibytes}Mi"}
    containers = [container("app", requests, 19)]
    if workload.proxy:
        containers.append(container("proxy", {"cpu": "100m", "memory": "128Mi"}, 3))
    if index % 50 == 0:
        requests["ephemeral-storage"] = "2Gi"
    if workload.gpus:
        containers[0]["resources"]["limits"][GPU] = requests[GPU] = str(workload.gpus)
    port = {"containerPort": 8080, "protocol": "TCP"}
    containers[0]["ports"] = [
        port | {"hostPort": workload.host_port} if workload.host_port else port
    ]
    owner_name = f"{name}-{revision}" if workload.kind == "ReplicaSet" else name
    group = "batch" if workload.kind == "Job" else "apps"
    owner = {"apiVersion": f"{group}/v1", "kind": workload.kind, "name": owner_name}
    own_labels = {
        "ReplicaSet": {"pod-template-hash": revision},
        "Job": {
            "batch.kubernetes.io/job-name": name,
            "batch.kubernetes.io/controller-uid": _uid(name),
        },
    }.get(workload.kind, {"controller-revision-hash": revision})
    labels = {
        NAME: name,
        "app.kubernetes.io/version": f"1.{index % 40}.0",
        "team": workload.namespace,
    }
    metadata = {
        "generateName": f"{owner_name}-",
        "labels": labels | own_labels,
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
        "priority": workload.priority,
        "restartPolicy": "Never" if workload.kind == "Job" else "Always",
        "schedulerName": "default-scheduler",
        "serviceAccountName": name,
        "terminationGracePeriodSeconds": 30,
    }
    if workload.priority:
        spec["priorityClassName"] = f"priority-{workload.priority}"
    spec |= workload.spec | {
        "tolerations": spec["tolerations"] + workload.spec.get("tolerations", [])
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
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"namespace": workload.namespace, "managedFields": managed},
        "spec": spec,
        "status": status,
    }


def identity(name: str) -> Object:
    return {"name": name, "uid": _uid(name), "creationTimestamp": CREATED}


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
