"""Builders of the autoscalers' objects."""

import gzip
import json

import yaml

from tests.support.kueue import REAL_POLICIES
from tests.support.objects import quantities

VERSION = "karpenter.sh/v1"
POOL, NODE_GROUP = "karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup"
TYPE = "node.kubernetes.io/instance-type"
READY_POOL = {"type": "Ready", "status": "True", "lastTransitionTime": "2025-01-01T00:00:00Z"}
_AWS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}


def real_definitions():
    paths = sorted((REAL_POLICIES / "crds").glob("karpenter.*"))
    return [yaml.load(gzip.decompress(path.read_bytes()), yaml.CSafeLoader) for path in paths]


def requirement(key, operator, *values, **more):
    return {"key": key, "operator": operator, "values": list(values)} | more


def node_pool(name, *requirements, held=None, labels=None, taints=(), conditions=(), **spec):
    """`held` is what counts against its `limits`. By default it is ready."""
    template = {"nodeClassRef": _AWS, "requirements": list(requirements), "taints": list(taints)}
    known = {
        each["type"]: READY_POOL | {"reason": "Said", "message": ""} | each
        for each in (READY_POOL, *conditions)
    }
    return {
        "apiVersion": VERSION,
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"metadata": {"labels": labels or {}}, "spec": template}} | spec,
        "status": {
            "conditions": list(known.values()),
            "resources": quantities({"nodes": 0} | (held or {})),
        },
    }


def node_claim(name, pool, capacity=None, labels=None, **status):
    """With `capacity` it is launched."""
    return {
        "apiVersion": VERSION,
        "kind": "NodeClaim",
        "metadata": {"name": name, "labels": {POOL: pool} | (labels or {})},
        "spec": {"nodeClassRef": _AWS, "requirements": []},
        "status": ({"capacity": quantities(capacity)} if capacity else {}) | status,
    }


def eks_name(group):
    return f"eks-{group}-0ac6d2f4-1b7e-4c52-9d10-5e8f3a7b6c21"


def node_group(name, ready, most, target=None, backoff="", health="Healthy"):
    counts = {"registered": {"total": ready, "ready": ready}}
    sizes = {"maxSize": most, "cloudProviderTarget": ready if target is None else target}
    scale_up = {"status": "Backoff", "backoffInfo": {"errorMessage": backoff}} if backoff else {}
    return {
        "name": name,
        "health": {"status": health, "nodeCounts": counts} | sizes,
        "scaleUp": scale_up,
    }


def status_map(*groups, text=None, **fields):
    content = {"autoscalerStatus": "Running", "nodeGroups": groups} | fields
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": json.dumps(content) if text is None else text},
    }
