"""Terse builders of GPU nodes, DRA objects, and KAI's and Cozystack's custom resources."""

from tests.support.objects import GPU, Object, definition, node, pod

A10 = "nvidia.com/GA102GL_A10"
DRIVER = "gpu.nvidia.com"
H100 = "NVIDIA-H100-80GB-HBM3"

_DRA, _KAI, _COZYSTACK = "resource.k8s.io/v1", "scheduling.run.ai/v1alpha2", "cozystack.io/v1alpha1"
BIND_REQUESTS = definition(_KAI, "BindRequest", "bindrequests", "Namespaced")
GPU_CLASSES = definition(_COZYSTACK, "GPUClass", "gpuclasses", "Cluster")


def gfd(product=H100, count=8, memory=81559, **more):
    """Labels as NVIDIA's feature discovery writes them."""
    values = {"product": product, "count": count, "memory": memory} | more
    return {
        f"{GPU}.{key.replace('_', '-')}": str(value)
        for key, value in values.items()
        if value is not None
    }


def gpu_node(name, count=8, product=H100, memory=81559, **more):
    return node(name, {GPU: count}, labels=gfd(product, count, memory), **more)


def device(name, product="NVIDIA H100 80GB HBM3", memory="81559Mi", fields=None, **attributes):
    values = {"type": "gpu", "productName": product} | attributes
    return {
        "name": name,
        "attributes": {key: {"string": value} for key, value in values.items()},
        "capacity": {"memory": {"value": memory}},
    } | (fields or {})


def devices(count):
    return [device(f"gpu-{index}") for index in range(count)]


def resource_slice(name, node_name, devices, generation=1, driver=DRIVER, **spec):
    pool = {"name": node_name, "generation": generation, "resourceSliceCount": 1}
    return {
        "apiVersion": _DRA,
        "kind": "ResourceSlice",
        "metadata": {"name": name},
        "spec": {"driver": driver, "nodeName": node_name, "pool": pool, "devices": devices} | spec,
    }


def claim(name, pool, *devices, namespace="default", pods=(), **result):
    """A ResourceClaim that holds these devices. Further keywords go into each result."""
    results = [
        {"request": "gpu", "driver": DRIVER, "pool": pool, "device": each} | result
        for each in devices
    ]
    exactly = {"deviceClassName": DRIVER, "count": len(devices)}
    if "adminAccess" in result:
        exactly["adminAccess"] = result["adminAccess"]
    return {
        "apiVersion": _DRA,
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}},
        "status": {
            "allocation": {"devices": {"results": results}},
            "reservedFor": [{"resource": "pods", "name": each} for each in pods],
        },
    }


def gpu_class(name, resource, created="2026-01-01T00:00:00Z", **spec):
    return {
        "apiVersion": _COZYSTACK,
        "kind": "GPUClass",
        "metadata": {"name": name, "creationTimestamp": created},
        "spec": {"source": {"devicePlugin": {"resourceName": resource}}} | spec,
    }


def bind_request(pod, node_name, groups, portion="0.5", phase="Pending", **spec):
    typed = [{"id": name, "computeSharingMode": mode} for name, mode in groups.items()]
    return {
        "apiVersion": _KAI,
        "kind": "BindRequest",
        "metadata": {"name": pod, "namespace": "default"},
        "spec": {
            "podName": pod,
            "selectedNode": node_name,
            "receivedGPU": {"count": len(groups), "portion": portion},
            "selectedFractionalGpuGroups": typed,
        }
        | spec,
        "status": {"phase": phase},
    }


def shared_card() -> list[Object]:
    """Node `kai` has two cards. One is the group `g1`: half is held, and pod `next` wants 0.1."""
    group = {"runai-gpu-group": "g1"}
    reservation = "kai-resource-reservation"
    return [
        gpu_node("kai", 2, "NVIDIA-A100-SXM4-40GB", 40960),
        pod("g1", {GPU: 1}, node="kai", namespace=reservation, labels=group | {"app": reservation}),
        pod("half", node="kai", labels=group, annotations={"gpu-fraction": "0.5"}),
        pod("next", annotations={"gpu-fraction": "0.1"}, schedulerName="kai-scheduler"),
    ]


def next_share() -> Object:
    """Places the pod `next` of `shared_card` on its group."""
    return bind_request("next", "kai", {"g1": "sm-sharing"}, "0.1", receivedResourceType="Fraction")
