"""The pod that a controller would post for a template, and what the API server's reply means."""

import dataclasses
from typing import Any

import msgspec
from msgspec.structs import replace

from exporter.core.model.workloads import POD_NAME, PodSet, PodTemplate, Workload
from exporter.sources.kube.typed_json import typed
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import Parser
from exporter.sources.workloads.admission import Submitted
from exporter.sources.workloads.manifest import pinned

_OWNER_UID = "00000000-0000-0000-0000-000000000000"
_OWNERS = {
    **dict.fromkeys(("Deployment", "Rollout", "ReplicaSet"), ("apps/v1", "ReplicaSet")),
    **dict.fromkeys(("Job", "CronJob"), ("batch/v1", "Job")),
    **{kind: ("apps/v1", kind) for kind in ("StatefulSet", "DaemonSet")},
    "ReplicationController": ("v1", "ReplicationController"),
}
_KUEUE = "kueue.x-k8s.io/"
_NO_IMAGE = "image-of-the-operator"
_pods = Parser(wire.Pod)


def name_of(workload: Workload) -> str:
    """No pod has it, and it is the same each time, as a refusal quotes it."""
    return f"{workload.name[:50].rstrip('-.')}-dry-run"


def pod_to_post(workload: Workload, pod_set: PodSet, submitted: Submitted) -> dict[str, Any]:
    template = typed(submitted.template or {}, "V1PodTemplateSpec")
    given, spec = template.get("metadata") or {}, template.get("spec") or {}
    metadata = {key: given[key] for key in ("labels", "annotations") if key in given}
    metadata |= {"name": name_of(workload), "generateName": f"{name_of(workload)}-"}
    if submitted.is_whole:
        metadata["labels"] = _labels(workload, pod_set) | metadata.get("labels", {})
        if owner := _OWNERS.get(workload.kind):
            name = workload.name if owner[1] == workload.kind else name_of(workload)
            reference = {"name": name, "uid": _OWNER_UID, "controller": True}
            metadata["ownerReferences"] = [{"apiVersion": owner[0], "kind": owner[1]} | reference]
    else:
        # Without the operator's labels: its own webhook would want all that goes with them.
        spec = _with_additions(spec, submitted.pod.spec)
    if submitted.daemon:
        added = msgspec.to_builtins(submitted.pod.spec.tolerations)
        own = spec.get("tolerations", [])
        spec["tolerations"] = [*own, *added[len(own) :]]
    if pod_set.claim_names and submitted.is_whole:
        names = pod_set.claim_names
        claims = pod_set.claims_of(workload.name, workload.ordinals.start)
        spec["volumes"] = [
            *(
                {"name": name, "persistentVolumeClaim": {"claimName": claim}}
                for name, claim in zip(names, claims, strict=True)
            ),
            *(each for each in spec.get("volumes", ()) if each and each.get("name") not in names),
        ]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _labels(workload: Workload, pod_set: PodSet) -> dict[str, str]:
    """With the controller's. A name that was to be generated is no valid value yet."""
    labels = {key: value[:63].rstrip("-.") for key, value in pod_set.template.labels.items()}
    if workload.kind == "StatefulSet":
        first = str(workload.ordinals.start)
        labels |= dict.fromkeys(pod_set.replica_labels, first)
        labels[POD_NAME] = f"{workload.name}-{first}"
    return labels


def _with_additions(spec: dict[str, Any], known: wire.PodSpec) -> dict[str, Any]:
    """The containers that an operator adds borrow what we do not know from the first."""
    first: dict[str, Any] = next(filter(None, spec.get("containers", ())), {})
    borrowed = {"image": _NO_IMAGE} | {
        k: first[k] for k in ("image", "securityContext") if k in first
    }
    lists = {}
    for key, wanted in (
        ("containers", known.containers),
        ("initContainers", known.init_containers),
    ):
        given = [each for each in spec.get(key, ()) if each]
        added = ({"name": c.name, "resources": msgspec.to_builtins(c.resources)} for c in wanted)
        lists[key] = [{"image": borrowed["image"]} | each for each in given]
        lists[key] += [borrowed | each for each in added][len(given) :]
    return spec | lists


def admitted_pod(reply: bytes, posted: Any, pod_set: PodSet, submitted: Submitted) -> PodTemplate:
    """Nothing but what scheduling reads is decoded."""
    stored, ours = _pods.object(reply), submitted.pod
    spec, labels = stored.spec, stored.metadata.labels
    if submitted.is_whole:
        volumes = tuple(each for each in spec.volumes if each.name not in pod_set.claim_names)
        spec = pinned(replace(spec, volumes=volumes))
    else:
        spec = _with_what_was_not_posted(pinned(spec), ours.spec)
    if not (spec.priority_class_name or ours.spec.priority is not None):
        spec = replace(spec, priority=None)  # as where admission is modelled
    # Kueue's own admission is simulated, so its gates are no doubt.
    gates = (each for each in spec.scheduling_gates if not each.name.startswith(_KUEUE))
    spec = replace(spec, scheduling_gates=tuple(gates))
    sent = posted["metadata"].get("labels", {})
    changed = {key: value for key, value in labels.items() if sent.get(key) != value}
    metadata = replace(
        ours.metadata,
        labels=ours.metadata.labels | changed,
        annotations=stored.metadata.annotations,
    )
    pod = wire.Pod(metadata, stored.unreadable, spec)
    return dataclasses.replace(submitted, pod=pod).as_written()


def _with_what_was_not_posted(spec: wire.PodSpec, known: wire.PodSpec) -> wire.PodSpec:
    """The ports, claims and scheduler that an operator gives the pod."""
    ports = {each.name: each.ports for each in known.containers}
    containers = (replace(c, ports=(*c.ports, *ports.get(c.name, ()))) for c in spec.containers)
    names = {each.name for each in spec.volumes}
    return replace(
        spec,
        containers=tuple(containers),
        volumes=(*spec.volumes, *(each for each in known.volumes if each.name not in names)),
        scheduler_name=known.scheduler_name or spec.scheduler_name,
    )
