"""Terse builders of objects that a real API server accepts."""

from collections.abc import Mapping, Sequence
from typing import Any

Object = dict[str, Any]
Quantities = Mapping[str, object]

GPU = "nvidia.com/gpu"


def quantities(values: Quantities | None) -> dict[str, str]:
    return {name: str(value) for name, value in (values or {}).items()}


def node(
    name: str,
    resources: Quantities | None = None,
    *,
    capacity: Quantities | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    ready: bool = True,
    **spec: Any,
) -> Object:
    """A node with 8 cores, 32Gi and 110 pods, but for `resources`; `capacity` changes that alone.

    Further keywords, such as `taints` and `unschedulable`, go into its spec.
    """
    allocatable = {"cpu": "8", "memory": "32Gi", "pods": "110"} | quantities(resources)
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": _metadata(name, labels, annotations),
        "spec": spec,
        "status": {
            "capacity": allocatable | quantities(capacity),
            "allocatable": allocatable,
            "conditions": [{"type": "Ready", "status": str(ready)}],
        },
    }


def container(name: str, requests: Quantities | None = None, **fields: Any) -> Object:
    """A container with the limits that the API demands: those of huge pages and devices."""
    wanted = quantities(requests)
    limits = {key: value for key, value in wanted.items() if "/" in key or "hugepages-" in key}
    resources = {"requests": wanted, "limits": limits}
    return {"name": name, "image": "example.invalid/app", "resources": resources} | fields


def sidecar(name: str, requests: Quantities | None = None) -> Object:
    return container(name, requests, restartPolicy="Always")


def pod(
    name: str,
    requests: Quantities | None = None,
    *,
    node: str | None = None,
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    status: Object | None = None,
    **spec: Any,
) -> Object:
    """A pod with one container, `app`, bound if `node` is given.

    Further keywords, such as `initContainers` and `tolerations`, go into its spec.
    """
    binding = {"nodeName": node} if node else {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": _metadata(name, labels, annotations) | {"namespace": namespace},
        "spec": {"containers": [container("app", requests)]} | binding | spec,
    } | ({"status": status} if status else {})


def deleted(item):
    return item | {"metadata": item["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}


def volume(name, storage_class, size, phase="Bound", **spec):
    source = {"csi": {"driver": "csi.example.com", "volumeHandle": name}}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": storage_class,
            "capacity": {"storage": size},
            "accessModes": ["ReadWriteOnce"],
        }
        | source
        | spec,
        "status": {"phase": phase},
    }


def segment(name, storage_class, free, topology):
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "CSIStorageCapacity",
        "metadata": {"name": name, "namespace": "csi"},
        "storageClassName": storage_class,
        "capacity": free,
        "nodeTopology": None if topology is None else {"matchLabels": topology},
    }


def definition(api_version: str, kind: str, plural: str, scope: str) -> Object:
    """A CustomResourceDefinition that takes any fields."""
    group, version = api_version.split("/")
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def listing(items: Sequence[Object]) -> Object:
    """The objects as `kubectl get -o json` prints them."""
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def _metadata(
    name: str, labels: Mapping[str, str] | None, annotations: Mapping[str, str] | None
) -> Object:
    return {"name": name, "labels": dict(labels or {}), "annotations": dict(annotations or {})}
