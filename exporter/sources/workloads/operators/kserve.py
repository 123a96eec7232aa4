"""KServe's InferenceService: a Deployment or a Knative Service for each of its components."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import apps, knative
from exporter.sources.workloads.derived import Parts, claim_volume, entries, merged
from exporter.sources.workloads.manifest import Manifest, annotation, count, text
from exporter.sources.workloads.operators.containers import with_defaults

_SERVING = "serving.kserve.io"
_FROM_RUNTIME = (
    *("model", "huggingface", "lightgbm", "onnx", "paddle", "pmml", "pytorch", "sklearn"),
    *("tensorflow", "triton", "xgboost"),
)
# These are the defaults of KServe's ConfigMap. The first is also what its own runtimes ask for.
_SERVER = {"cpu": "1", "memory": "2Gi"}
_HELPER = {"requests": {"cpu": "100m", "memory": "100Mi"}, "limits": {"cpu": 1, "memory": "1Gi"}}
_MODELCAR = {"limits": {"cpu": "10m", "memory": "15Mi"}}


def inference_service(found: Manifest) -> Iterator[Workload]:
    mode = annotation(found.document, f"{_SERVING}/deploymentMode")
    if mode == "ModelMesh":
        yield found.workload(unmodelled=[Unmodelled.SERVING_RUNTIME])
        return
    for role in ("predictor", "transformer", "explainer"):
        if role == "predictor" or found.spec[role].value is not None:
            yield _component(found, role, mode)


def _component(found: Manifest, role: str, mode: str) -> Workload:
    given = found.spec[role]
    name = "-".join(filter(None, (found.name, text(given["name"]), role)))
    labels = {f"{_SERVING}/inferenceservice": found.name, "component": role}
    inherited = entries(found.document["metadata"], "labels", "annotations")
    metadata = merged(
        merged(inherited, entries(given, "labels", "annotations")), {"labels": labels}
    )
    pod, causes = _pod(given)
    if accelerator := annotation(found.document, f"{_SERVING}/gke-accelerator"):
        pod = merged(pod, {"nodeSelector": {"cloud.google.com/gke-accelerator": accelerator}})
    replicas = count(given["minReplicas"], 1)
    if mode in ("Knative", "Serverless"):
        own = {"annotations": {"autoscaling.knative.dev/min-scale": replicas}}
        template = {"metadata": merged(metadata, own), "spec": pod}
        made = knative.service(found.making("Service", name, {"template": template}, role))
    else:
        own_labels = {"app": f"isvc.{name}"}
        deployment = {
            "selector": {"matchLabels": own_labels},
            "replicas": max(1, replicas),
            "strategy": given["deploymentStrategy"],
            "template": {"metadata": merged(metadata, {"labels": own_labels}), "spec": pod},
        }
        made = apps.deployment(found.making("Deployment", name, deployment, role))
        if mode not in ("Standard", "RawDeployment"):
            causes.append(Unmodelled.OPERATOR.of("deploymentMode"))
    for key, place in (("workerSpec", given), ("canary", found.spec)):
        if role == "predictor" and place[key].value:
            causes.append(Unmodelled.OPERATOR.of(key))
    made = dataclasses.replace(made, unmodelled=(*made.unmodelled, *map(str, causes)))
    stopped = annotation(found.document, f"{_SERVING}/stop").lower() == "true"
    return dataclasses.replace(made, replicas=0, unmodelled=()) if stopped else made


def _pod(given: Document) -> tuple[Parts, list[str]]:
    """A component holds the fields of a pod's spec among its own."""
    causes: list[str] = []
    containers: list[Any] = list(given["containers"])
    if model := next(iter(entries(given, *_FROM_RUNTIME).values()), None):
        causes.append(Unmodelled.SERVING_RUNTIME)
        if len(entries(model["resources"]["requests"], *_SERVER)) < len(_SERVER):
            causes.append(Unmodelled.RUNTIME_REQUESTS)
        server = model
    else:
        server = containers.pop(0) if containers else given["art"]
    resources, clashes = with_defaults(server["resources"], _SERVER, _SERVER)
    if clashes and not model:
        causes.append(Unmodelled.OPERATOR.of("default request above the limit"))
    own = {"name": "kserve-container", "resources": resources}
    containers.insert(0, entries(server) | own)
    if entries(given, "logger", "batcher"):
        containers.append({"name": "agent", "resources": _HELPER})
    volumes: list[Any] = list(given["volumes"])
    init_containers: list[Any] = list(given["initContainers"])
    downloads = server["storage"].value is not None
    for index, uri in enumerate(_storage_uris(given, server)):
        scheme, _, path = uri.partition("://")
        if scheme == "pvc":
            volumes.append(claim_volume(f"kserve-pvc-source-{index}", path.partition("/")[0]))
        elif scheme == "oci":
            containers.append({"name": f"modelcar-{index}", "resources": _MODELCAR})
        else:
            downloads = True
    if downloads:
        init_containers.append({"name": "storage-initializer", "resources": _HELPER})
    lists = {"containers": containers, "initContainers": init_containers, "volumes": volumes}
    return entries(given) | lists, causes


def _storage_uris(given: Document, server: Document) -> list[str]:
    from_env = (each["value"] for each in server["env"] if each["name"].value == "STORAGE_URI")
    uris = (server["storageUri"], *from_env, *(each["uri"] for each in given["storageUris"]))
    return list(filter(None, map(text, uris)))
