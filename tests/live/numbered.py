"""An object of each optional kind that carries a number, and where the exporter's record has it.

The number is in an annotation too. So the API server's lists say what the exporter must hold.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tests.support import dra_objects as dra
from tests.support import kueue, pools
from tests.support import volume_objects as volumes
from tests.support.api import Api
from tests.support.gpu_objects import bind_request, claim, devices, gpu_class, resource_slice
from tests.support.kinds import CUSTOM
from tests.support.objects import GPU, Object, container, definition, segment, volume

NAMES = [f"churn-{index}" for index in range(3)]
FIRST = NAMES[0]
NUMBERS = range(2, 8)  # a gang of one has no record
HAS_CARDS, CARDS = "a-first", NUMBERS.stop
NODE_GROUP = "workers"
API_SERVER_FLAGS = (
    "--feature-gates=DRADeviceTaints=true",
    "--runtime-config=resource.k8s.io/v1alpha3=true",
)
_NUMBER = "example.com/number"
_NO_PODS = "quiet"  # a namespace for what would keep pods out
_STATUS_MAP = "kube-system/cluster-autoscaler-status"
_CLUSTER_WIDE = {"nodepools", "nodeclaims", "gpuclasses"}
_CLUSTER_WIDE |= {"clusterqueues", "cohorts", "resourceflavors", "topologies"}
# 1.34 has no PodGroups, and serves no definition in their group. The proxy leads to this one.
STAND_INS = {"scheduling.k8s.io/v1alpha2": "scheduling.example.com/v1alpha2"}
DEFINED = [*CUSTOM, "podgroups.scheduling.k8s.io"]


class Numbered(NamedTuple):
    build: Callable[[str, int], Object]
    kept: Callable[[Any], object]  # of a record: the number, or a text that ends in it
    mutable: bool = True  # else the API server allows no other number
    numbers: range = NUMBERS


def _object(api_version, kind, name, spec=None, /, **fields):
    specified = {"spec": spec} if spec else {}
    return (
        {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}} | specified | fields
    )


def _policy(kind, name, **spec):
    return _object("v1", kind, name, spec, metadata={"name": name, "namespace": _NO_PODS})


def _template(name, cpu="100m", **spec):
    spec["containers"] = [container("app", {"cpu": cpu})]
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def _workload(kind, name, cpu="100m", **spec):
    spec |= {"selector": {"matchLabels": {"app": name}}, "template": _template(name, cpu)}
    return _object("apps/v1", kind, name, spec)


def _job(name, number):
    spec = {"parallelism": number, "template": _template(name, restartPolicy="Never")}
    return _object("batch/v1", "Job", name, spec)


def _autoscaler(api_version, kind, name, **spec):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return _object(api_version, kind, name, {"scaleTargetRef": target} | spec)


def _budget(name, number):
    spec = {"selector": {"matchLabels": {"app": name}}, "minAvailable": number}
    return _object("policy/v1", "PodDisruptionBudget", name, spec)


def _pod_group(api_version, spec):
    return Numbered(
        lambda name, n: _object(api_version, "PodGroup", name, spec(n)), lambda r: r.min_members
    )


def _quota_of(record):
    return record.quotas[FIRST, GPU].nominal


def _rack(number):
    return [{"matchLabelExpressions": [{"key": "rack", "values": [str(number)]}]}]


KINDS = {
    "persistentvolumes": Numbered(
        lambda name, n: volume(name, "fast", f"{n}Gi"), lambda r: r.size / 2**30
    ),
    "csistoragecapacities": Numbered(
        lambda name, n: segment(name, "slow", f"{n}Gi", {}), lambda r: r.free / 2**30
    ),
    "persistentvolumeclaims": Numbered(
        lambda name, n: volumes.volume_claim(
            name, "fast", annotations={"volume.kubernetes.io/selected-node": f"node-{n}"}
        ),
        lambda r: r.selected_node,
    ),
    "storageclasses": Numbered(
        lambda name, n: volumes.storage_class(name, allowedTopologies=_rack(n)),
        lambda r: r.allowed_topologies[0].expressions[0].values[0],
    ),
    "csinodes": Numbered(
        lambda name, n: volumes.csi_node(name, n, f"driver-{n}"), lambda r: max(r.limits.values())
    ),
    "csidrivers": Numbered(
        lambda name, n: volumes.csi_driver(name, capacity=n == 3),
        lambda r: 3 if r.publishes_capacity else 2,
        numbers=range(2, 4),
    ),
    "volumeattachments": Numbered(
        lambda name, n: volumes.attachment(name, f"node-{n}") | {"metadata": {"name": name}},
        lambda r: r.node,
        mutable=False,
    ),
    "namespaces": Numbered(
        lambda name, n: _object(
            "v1", "Namespace", name, metadata={"name": name, "labels": {"team": str(n)}}
        ),
        lambda r: r.labels["team"],
    ),
    "resourcequotas": Numbered(
        lambda name, n: _policy("ResourceQuota", name, hard={"cpu": n}), lambda r: r.hard["cpu"]
    ),
    "limitranges": Numbered(
        lambda name, n: _policy("LimitRange", name, limits=[{"type": "Pod", "max": {"cpu": n}}]),
        lambda r: r.limits[0].max["cpu"],
    ),
    "runtimeclasses": Numbered(
        lambda name, n: _object(
            "node.k8s.io/v1", "RuntimeClass", name, handler="vm", overhead={"podFixed": {"cpu": n}}
        ),
        lambda r: r.overhead["cpu"],
    ),
    "priorityclasses": Numbered(
        lambda name, n: _object("scheduling.k8s.io/v1", "PriorityClass", name, value=n),
        lambda r: r.value,
        mutable=False,
    ),
    "poddisruptionbudgets": Numbered(_budget, lambda r: r.min_available.number),
    "resourceslices": Numbered(
        lambda name, n: resource_slice(name, f"node-{name[-1]}", devices(n)),
        lambda r: len(r.devices),
    ),
    "resourceclaims": Numbered(
        lambda name, n: claim(name, HAS_CARDS, *(f"gpu-{card}" for card in range(n))),
        lambda r: r.spec.requests[0].alternatives[0].count,
        mutable=False,
    ),
    "deviceclasses": Numbered(
        lambda name, n: dra.device_class(name, f"device.driver == 'driver-{n}'"),
        lambda r: r.selectors[0],
    ),
    "resourceclaimtemplates": Numbered(
        lambda name, n: dra.claim_template(name, dra.ask(n)),
        lambda r: r.spec.requests[0].alternatives[0].count,
        mutable=False,
    ),
    "devicetaintrules": Numbered(
        lambda name, n: dra.taint_rule(name, dra.taint("broken"), pool=f"node-{n}"),
        lambda r: r.target[1],
    ),
    "deployments": Numbered(
        lambda name, n: _workload("Deployment", name, replicas=n), lambda r: r.replicas
    ),
    "statefulsets": Numbered(
        lambda name, n: _workload("StatefulSet", name, replicas=n), lambda r: r.replicas
    ),
    "daemonsets": Numbered(
        lambda name, n: _workload("DaemonSet", name, cpu=f"{n}m"),
        lambda r: r.read().pod_sets[0].template.requests["cpu"] * 1000,
    ),
    "jobs": Numbered(_job, lambda r: r.replicas),
    "horizontalpodautoscalers": Numbered(
        lambda name, n: _autoscaler(
            "autoscaling/v2", "HorizontalPodAutoscaler", name, maxReplicas=n
        ),
        lambda r: r.most,
    ),
    "scaledobjects": Numbered(
        lambda name, n: _autoscaler("keda.sh/v1alpha1", "ScaledObject", name, maxReplicaCount=n),
        lambda r: r.most,
    ),
    "configmaps": Numbered(
        lambda _, n: pools.status_map(pools.node_group(NODE_GROUP, 3, n)),
        lambda r: r.groups[0].max_size,
    ),
    "nodepools": Numbered(
        lambda name, n: pools.node_pool(name, held={"nodes": 3}, limits={"nodes": n}),
        lambda r: r.limits["nodes"],
    ),
    "nodeclaims": Numbered(
        lambda name, n: pools.node_claim(
            name, f"churn-{n - 2}", {"cpu": 4, "memory": "8Gi", "pods": 110}
        ),
        lambda r: int(r.pool[-1]) + 2,
    ),
    "bindrequests": Numbered(
        lambda name, n: bind_request(name, f"node-{n}", {name: "mps"}), lambda r: r.node
    ),
    "gpuclasses": Numbered(
        lambda name, n: gpu_class(name, GPU, model=f"model-{n}") | {"metadata": {"name": name}},
        lambda r: r.model,
    ),
    "clusterqueues": Numbered(
        lambda name, n: kueue.queue(name, kueue.group(**{FIRST: n}), cohortName=FIRST)[0], _quota_of
    ),
    "cohorts": Numbered(
        lambda name, n: kueue.kueue("Cohort", name, resourceGroups=[kueue.group(**{FIRST: n})]),
        _quota_of,
    ),
    "localqueues": Numbered(
        lambda name, n: kueue.kueue("LocalQueue", name, clusterQueue=f"churn-{n - 2}"),
        lambda r: int(r.cluster_queue[-1]) + 2,
    ),
    "resourceflavors": Numbered(
        lambda name, n: kueue.flavor(name, {"kubernetes.io/hostname": f"node-{n}"}),
        lambda r: r.labels["kubernetes.io/hostname"],
    ),
    "topologies": Numbered(
        lambda name, n: kueue.kueue("Topology", name, levels=[{"nodeLabel": f"level-{n}"}]),
        lambda r: r.levels[0],
    ),
    "workloads.kueue.x-k8s.io": Numbered(
        lambda name, n: kueue.workload(name, name, n) | {"metadata": {"name": name}},
        lambda r: r.pod_sets[0].charged[GPU],
    ),
    "podgroups.scheduling.k8s.io": _pod_group(
        STAND_INS["scheduling.k8s.io/v1alpha2"],
        lambda n: {"schedulingPolicy": {"gang": {"minCount": n}}},
    ),
    "podgroups.scheduling.volcano.sh": _pod_group(
        "scheduling.volcano.sh/v1beta1", lambda n: {"minMember": n}
    ),
    "podgroups.scheduling.run.ai": _pod_group(
        "scheduling.run.ai/v2alpha2", lambda n: {"minMember": n}
    ),
}


def numbered(kind: str, name: str, number: int) -> Object:
    item = KINDS[kind].build(name, number)
    item["metadata"].setdefault("annotations", {})[_NUMBER] = str(number)
    return item


def identity(kind: str) -> tuple[str, str]:
    item = KINDS[kind].build(FIRST, NUMBERS[0])
    return item["apiVersion"], item["kind"]


def resource(kind: str) -> str:
    """With its API group, as a role names it."""
    group = identity(kind)[0].rpartition("/")[0]
    return f"{kind.partition('.')[0]}.{group}".rstrip(".")


def definition_of(kind: str) -> Object:
    scope = "Cluster" if kind in _CLUSTER_WIDE else "Namespaced"
    return definition(*identity(kind), kind.partition(".")[0], scope)


def stored(api: Api) -> dict[str, dict[str, int]]:
    """What the API server holds: each kind's numbers, by name."""
    return {
        kind: {
            metadata["name"]: int(metadata["annotations"][_NUMBER])
            for metadata in (each["metadata"] for each in api.list(*identity(kind)))
            if _NUMBER in metadata.get("annotations", ())
        }
        for kind in KINDS
    }


def kept(records) -> dict[str, dict[str, int]]:
    """The same of a report's records."""
    return {
        kind: {
            key.rpartition("/")[2]: int(re.findall(r"([0-9]+)(?:\.0+)?", str(row.kept(record)))[-1])
            for key, record in records[kind].items()
            if key.rpartition("/")[2] in NAMES or key == _STATUS_MAP
        }
        for kind, row in KINDS.items()
    }
