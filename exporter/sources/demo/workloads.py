"""The objects that own the demo's pods."""

from collections.abc import Iterable, Iterator

from exporter.sources.demo.build import REVISION, Object, manifest
from exporter.sources.demo.cluster import EXPENDABLE, SERVING, SYSTEM

_PRIORITY_CLASSES = {EXPENDABLE: "expendable", SERVING: "serving", SYSTEM: "system-node-critical"}


def workloads_of(objects: Iterable[Object]) -> Iterator[Object]:
    for priority in (EXPENDABLE, SERVING):
        yield manifest("PriorityClass", _PRIORITY_CLASSES[priority], value=priority)
    owned: dict[tuple[str, str, str], list[Object]] = {}
    for each in objects:
        metadata = each["metadata"]
        for owner in metadata.get("ownerReferences", ()) if each["kind"] == "Pod" else ():
            name = owner["name"].removesuffix(f"-{REVISION}")
            owned.setdefault((owner["kind"], metadata["namespace"], name), []).append(each)
    for (kind, namespace, name), pods in owned.items():
        template, *others = map(_template, pods)
        if all(each == template for each in others):  # else each has a claim or card of its own
            count = {"parallelism" if kind == "Job" else "replicas": len(pods)}
            yield manifest(
                "Deployment" if kind == "ReplicaSet" else kind,
                name,
                {"namespace": namespace},
                apiVersion="batch/v1" if kind == "Job" else "apps/v1",
                spec={"selector": {"matchLabels": {"app": name}}, "template": template} | count,
            )


def _template(pod: Object) -> Object:
    metadata, spec = pod["metadata"], pod["spec"].copy()
    del spec["nodeName"]
    if "priority" in spec:
        spec["priorityClassName"] = _PRIORITY_CLASSES[spec.pop("priority")]
    labels = {key: each for key, each in metadata["labels"].items() if each != REVISION}
    return {
        "metadata": {"labels": labels, "annotations": metadata.get("annotations")},
        "spec": spec,
    }
