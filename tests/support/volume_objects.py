"""Builders of claims, storage classes and CSI objects that a real API server accepts."""

from tests.support.objects import volume

CSI = "csi.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
_STORAGE = "storage.k8s.io/v1"


def claim_spec(storage_class, size="1Gi", mode="ReadWriteOnce", **spec):
    named = {} if storage_class is None else {"storageClassName": storage_class}
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}} | named | spec


def volume_claim(name, storage_class, size="1Gi", *, bound_to=None, annotations=None, **spec):
    """As the API server holds it. Without its `status`, it is a manifest's."""
    annotations = dict(annotations or {})
    if bound_to:
        spec["volumeName"] = bound_to
        annotations["pv.kubernetes.io/bind-completed"] = "yes"
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "namespace": "default", "annotations": annotations},
        "spec": claim_spec(storage_class, size, **spec),
        "status": {"phase": "Bound" if bound_to else "Pending"},
    }


def mounts(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def ephemeral(name, storage_class, size="1Gi", **spec):
    template = {"spec": claim_spec(storage_class, size, **spec)}
    return {"name": name, "ephemeral": {"volumeClaimTemplate": template}}


def volume_at(name, storage_class, size, key, *values, phase="Available", labels=None, **spec):
    """A PersistentVolume for the nodes whose label `key` has one of the values."""
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    affinity = {"required": {"nodeSelectorTerms": [term]}}
    built = volume(name, storage_class, size, phase, nodeAffinity=affinity, **spec)
    built["metadata"]["labels"] = labels or {}
    return built


def storage_class(name, provisioner=CSI, *, waits=True, default=False, **fields):
    annotations = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    return {
        "apiVersion": _STORAGE,
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer" if waits else "Immediate",
    } | fields


def csi_node(name, limit, driver=CSI):
    drivers = [{"name": driver, "nodeID": name, "allocatable": {"count": limit}}]
    return _named("CSINode", name, {"drivers": drivers})


def csi_driver(name=CSI, *, capacity=True):
    return _named("CSIDriver", name, {"storageCapacity": capacity})


def attachment(volume_name, node, driver=CSI):
    spec = {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": volume_name}}
    return _named("VolumeAttachment", f"{volume_name}-{node}", spec)


def _named(kind, name, spec):
    return {"apiVersion": _STORAGE, "kind": kind, "metadata": {"name": name}, "spec": spec}
