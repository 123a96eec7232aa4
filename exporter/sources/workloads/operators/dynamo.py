"""NVIDIA Dynamo's DynamoGraphDeployment. Version v1alpha1 has services, and v1beta1 components."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import apps, lws
from exporter.sources.workloads.derived import (
    Parts,
    claim_volume,
    derived,
    entries,
    merged,
    merged_containers,
    volume_claim,
)
from exporter.sources.workloads.manifest import Manifest, annotation, count, having, text

_GRAPH, _COMPONENT = "nvidia.com/dynamo-graph-deployment-name", "nvidia.com/dynamo-component"
_NOT_COUNTED = ("experimental", "gpuMemoryService", "failover", "checkpoint", "topologyConstraint")


def graph_deployment(found: Manifest) -> Iterator[Workload]:
    services, components = entries(found.spec["services"]), list(found.spec["components"])
    if not (services or components):
        yield found.workload(replicas=0)
    for name, each in services.items():
        yield _component(found, name, each, _service_template(each))
    for each in components:
        yield _component(found, text(each["name"]), each, _component_template(each))


def claims(found: Manifest) -> Iterator[Document]:
    for each in found.spec["pvcs"]:
        if convert(each["create"], Flag):
            spec = {
                "storageClassName": each["storageClass"],
                "accessModes": [each["volumeAccessMode"]],
                "resources": {"requests": {"storage": each["size"]}},
            }
            yield volume_claim(each, found.namespace, text(each["name"]), spec)


def _component(found: Manifest, name: str, given: Document, template: Parts) -> Workload:
    """As it runs without Grove: as a Deployment, or on several nodes as a LeaderWorkerSet."""
    labels = {_GRAPH: found.name, _COMPONENT: name}
    if kind := text(given["type"]) or text(given["componentType"]):
        labels[f"{_COMPONENT}-type"] = kind
    template = merged(template, {"metadata": {"labels": labels}})
    own_name, spec = f"{found.name}-{name.lower()}", entries(given, "replicas")
    if given["multinode"].value is None:
        annotations = derived(given, template)["metadata"]["annotations"]
        strategy = _strategy(
            derived(given, merged(entries(found.spec["annotations"]), annotations))
        )
        deployment = spec | {"template": template, "strategy": strategy}
        made = apps.deployment(found.making("Deployment", own_name, deployment, name))
    else:
        group = {"size": count(given["multinode"]["nodeCount"], 2), "workerTemplate": template}
        groups = spec | {"leaderWorkerTemplate": group}
        made = lws.leader_worker_set(found.making("LeaderWorkerSet", own_name, groups, name))
    left_out = [*entries(given, *_NOT_COUNTED), *entries(found.spec, "topologyConstraint")]
    if any(each["podTemplate"].value for each in given["roles"]):
        left_out.append("roles")
    if annotation(found.document, "nvidia.com/enable-grove").lower() != "false":
        left_out.append("Grove")
    return dataclasses.replace(
        made,
        kind=found.kind,  # what owns its pods varies, so they are found by their labels alone
        selector=(*having(_GRAPH, found.name), *having(_COMPONENT, name)),
        unmodelled=(*made.unmodelled, *map(Unmodelled.OPERATOR.of, dict.fromkeys(left_out))),
    )


def _strategy(annotations: Document) -> Parts:
    rolling = {
        "maxSurge": annotations["nvidia.com/deployment-rolling-update-max-surge"],
        "maxUnavailable": annotations["nvidia.com/deployment-rolling-update-max-unavailable"],
    }
    return {"type": annotations["nvidia.com/deployment-strategy"], "rollingUpdate": rolling}


def _service_template(given: Document) -> Parts:
    pod = given["extraPodSpec"]
    resources = {side: _amounts(given["resources"][side]) for side in ("requests", "limits")}
    main = merged(merged({"name": "main"}, pod["mainContainer"]), {"resources": resources})
    sidecars = [{"name": "sidecar-frontend"}] if given["frontendSidecar"].value else []
    mounted = [claim_volume(each["name"], each["name"]) for each in given["volumeMounts"]]
    own = {
        "containers": [main, *pod["containers"], *sidecars],
        "volumes": [*pod["volumes"], *mounted],
    }
    metadata = merged(entries(given, "labels", "annotations"), given["extraPodMetadata"])
    return {"metadata": metadata, "spec": entries(pod) | own}


def _amounts(given: Document) -> Parts:
    gpus = {text(given["gpuType"]) or "nvidia.com/gpu": given["gpu"]}
    amounts = entries(given, "cpu", "memory") | gpus | entries(given["custom"])
    return {name: each for name, each in amounts.items() if each.value}


def _component_template(given: Document) -> Parts:
    template = given["podTemplate"]
    pod = template["spec"]
    containers = merged_containers([{"name": "main"}], pod["containers"])
    # A mount that names no volume names a claim.
    mains = (each for each in pod["containers"] if each["name"].value == "main")
    mounts = [text(mount["name"]) for each in mains for mount in each["volumeMounts"]]
    mounts.append(text(given["compilationCache"]["pvcName"]))
    volumes: list[Any] = list(pod["volumes"])
    known = {"", "shared-memory", *(text(each["name"]) for each in volumes)}
    volumes += (claim_volume(name, name) for name in dict.fromkeys(mounts) if name not in known)
    own = {"containers": containers, "volumes": volumes}
    return {"metadata": template["metadata"], "spec": entries(pod) | own}
