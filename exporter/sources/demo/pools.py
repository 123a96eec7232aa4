"""The demo's autoscalers: a pool of Karpenter that grows, and a node group in backoff."""

from collections.abc import Iterator

from exporter.sources.demo.build import GPU, GPU_TAINT, NODE_GROUP, POOL, ZONES, Object, manifest
from exporter.sources.demo.pending import waiting

_AMD_GPU = "amd.com/gpu"
_ZONE, _TYPE = "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"
_STATUS = """\
autoscalerStatus: Running
clusterWide:
  health: {status: Healthy}
nodeGroups:
- name: eks-t4-3c9a71e0-5b2d-4f68-a1c4-8d07e6b5f923
  health:
    status: Healthy
    minSize: 0
    maxSize: 4
    cloudProviderTarget: 1
    nodeCounts:
      registered: {total: 1, ready: 1}
  scaleUp:
    status: Backoff
    backoffInfo: {errorCode: OutOfStock, errorMessage: north-1a has no c16-m64 left}
"""


def autoscalers() -> Iterator[Object]:
    taints, node_type = [GPU_TAINT | {"key": _AMD_GPU}], "c96-m1536"
    template = {
        "nodeClassRef": {"group": "karpenter.example.com", "kind": "NodeClass", "name": "default"},
        "requirements": [{"key": _TYPE, "operator": "In", "values": [node_type]}],
        "taints": taints,
    }
    yield manifest(
        "NodePool",
        "mi300x",
        spec={"template": {"spec": template}, "limits": {_AMD_GPU: "40"}},
        status={
            "conditions": [{"type": "Ready", "status": "True"}],
            "resources": {"cpu": "288", "memory": "4608Gi", "nodes": "3", _AMD_GPU: "24"},
        },
    )
    yield manifest(
        "NodeClaim",
        "mi300x-q7d2k",
        {"labels": {POOL: "mi300x", _TYPE: node_type, _ZONE: ZONES[2]}},
        spec={"taints": taints},
        status={"capacity": {"cpu": "96", "memory": "1536Gi", "pods": "110", _AMD_GPU: "8"}},
    )
    # arriving, and scalable: the node is on its way to the first pod's zone
    for name, since, zone in (("chat-eu", "14:26", ZONES[2]), ("chat-us", "14:28", ZONES[0])):
        key, place = f"inference/{name}", {POOL: "mi300x", _ZONE: zone}
        yield waiting(key, since, "80", "1200Gi", {_AMD_GPU: "8"}, nodeSelector=place)

    namespace = {"namespace": "kube-system"}
    yield manifest("ConfigMap", "cluster-autoscaler-status", namespace, data={"status": _STATUS})
    group = {NODE_GROUP: "t4"}  # pool_limit
    yield waiting("notebooks/workshop", "13:55", "8", "32Gi", {GPU: "8"}, nodeSelector=group)
