"""DRA objects, and KAI's and Cozystack's custom resources with definitions of our own."""

from tests.support.objects import GPU, Object, node, pod

A10 = "nvidia.com/GA102GL_A10"
DRIVER = "gpu.nvidia.com"


def definition(api_version: str, kind: str, plural: str, scope: str) -> Object:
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


BIND_REQUESTS = definition(
    "scheduling.run.ai/v1alpha2", "BindRequest", "bindrequests", "Namespaced"
)
GPU_CLASSES = definition("cozystack.io/v1alpha1", "GPUClass", "gpuclasses", "Cluster")


def resource_slice(node_name: str, cards: int, generation: int = 1) -> Object:
    card = {
        "attributes": {
            "type": {"string": "gpu"},
            "productName": {"string": "NVIDIA H100 80GB HBM3"},
        },
        "capacity": {"memory": {"value": "81559Mi"}},
    }
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": f"{node_name}-{generation}"},
        "spec": {
            "driver": DRIVER,
            "nodeName": node_name,
            "pool": {"name": node_name, "generation": generation, "resourceSliceCount": 1},
            "devices": [card | {"name": f"gpu-{index}"} for index in range(cards)],
        },
    }


def resource_claim(name: str, namespace: str, pool: str, device: str, **options: bool) -> Object:
    request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER} | options}
    result = {"request": "gpu", "driver": DRIVER, "pool": pool, "device": device} | options
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"devices": {"requests": [request]}},
        "status": {"allocation": {"devices": {"results": [result]}}},
    }


def gpu_class(name: str, resource: str) -> Object:
    source = {"devicePlugin": {"resourceName": resource}}
    return {
        "apiVersion": "cozystack.io/v1alpha1",
        "kind": "GPUClass",
        "metadata": {"name": name},
        "spec": {"vendor": "nvidia", "model": "A10", "mode": "passthrough", "source": source},
    }


def shared_card() -> list[Object]:
    """Node `kai` has two cards. One is the group `g1`: half is held, and pod `next` wants 0.1."""
    labels = {
        "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB",
        "nvidia.com/gpu.count": "2",
        "nvidia.com/gpu.memory": "40960",
    }
    group = {"runai-gpu-group": "g1"}
    reservation = "kai-resource-reservation"
    return [
        node("kai", {GPU: 2}, labels=labels),
        pod("g1", {GPU: 1}, node="kai", namespace=reservation, labels=group | {"app": reservation}),
        pod("half", node="kai", labels=group, annotations={"gpu-fraction": "0.5"}),
        pod("next", annotations={"gpu-fraction": "0.1"}, schedulerName="kai-scheduler"),
    ]


def bind_request() -> Object:
    """Places the pod `next` of `shared_card` on its group."""
    return {
        "apiVersion": "scheduling.run.ai/v1alpha2",
        "kind": "BindRequest",
        "metadata": {"name": "next", "namespace": "default"},
        "spec": {
            "podName": "next",
            "selectedNode": "kai",
            "receivedResourceType": "Fraction",
            "receivedGPU": {"count": 1, "portion": "0.1"},
            "selectedFractionalGpuGroups": [{"id": "g1", "computeSharingMode": "sm-sharing"}],
        },
        "status": {"phase": "Pending"},
    }
