"""Reads one replica of a workload from its manifest."""

from collections.abc import Iterator

from msgspec.structs import replace

from exporter.core.model.errors import InputError
from exporter.core.model.placement import Placement, Requirement, Term
from exporter.core.model.printable import printable
from exporter.core.model.settings import Profile, Settings
from exporter.sources.formats.reading import read_text
from exporter.sources.formats.schema import Count, Flag, Name, Open, convert
from exporter.sources.formats.yaml_documents import MAX_DOCUMENT_BYTES, Document, all_documents
from exporter.sources.objects import wire
from exporter.sources.objects.placement import to_placement
from exporter.sources.objects.requests import to_requests
from exporter.sources.objects.sharing import is_kai_request
from exporter.sources.workloads.checks import POD_KEYS, checked_pod, refuse_misplaced

# By kind: its API groups, and the way to its pod.
_WORKLOADS = {
    "Pod": (("",), ()),
    "Deployment": (("apps", "extensions"), ("spec", "template")),
    "StatefulSet": (("apps",), ("spec", "template")),
    "ReplicaSet": (("apps", "extensions"), ("spec", "template")),
    "ReplicationController": (("",), ("spec", "template")),
    "Job": (("batch",), ("spec", "template")),
    "CronJob": (("batch",), ("spec", "jobTemplate", "spec", "template")),
}
_BINDING_VOLUMES = (
    "persistentVolumeClaim",
    "ephemeral",
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "gcePersistentDisk",
    "iscsi",
    "portworxVolume",
    "rbd",
    "vsphereVolume",
)
_NAMES_SHOWN = 5


class _Head(Open):
    kind: Name
    api_version: str | None = None


def read_manifest(path: str | bytes, settings: Settings) -> Profile:
    workload = template = _only_workload(path)
    for key in _WORKLOADS[convert(workload, _Head).kind][1]:
        refuse_misplaced(template, *POD_KEYS)
        template = template[key]
    pod = checked_pod(template)
    amounts = to_requests(pod, settings).amounts
    return Profile(
        name=_title(workload),
        requests={name: amount for name, amount in amounts.items() if name != "pods"},
        placement=_pinned(to_placement(pod.spec), pod.spec.node_name),
        labels=pod.metadata.labels,
        priority=pod.spec.priority,
        preempts=template["spec"]["preemptionPolicy"].value != "Never",
        unmodelled=(*_unmodelled(workload, template["spec"], pod), *_ignored(pod.spec, settings)),
    )


def _only_workload(path: str | bytes) -> Document:
    text = read_text(path, MAX_DOCUMENT_BYTES)
    objects = [each for document in all_documents(text) for each in _objects(document)]
    workloads = [each for each in objects if _is_workload(convert(each, _Head))]
    if len(workloads) > 1:
        raise InputError(
            f"{text.name} holds {len(workloads)} workloads ({_titles(workloads)}); give one"
        )
    if not workloads:
        found = f", only {_titles(objects)}" if objects else ""
        raise InputError(f"{text.name} holds no {', '.join(_WORKLOADS)}{found}")
    return workloads[0]


def _objects(found: Document) -> list[Document]:
    if found["kind"].value == "List":
        return list(found["items"])
    return list(found) if isinstance(found.value, list) else [found]


def _is_workload(head: _Head) -> bool:
    groups, _ = _WORKLOADS.get(head.kind, ((), ()))
    return head.api_version.rpartition("/")[0] in groups if head.api_version else bool(groups)


def _title(found: Document) -> str:
    metadata = found["metadata"]
    name = metadata["name"].value or metadata["generateName"].value or "unnamed"
    return f"{convert(found, _Head).kind}/{name}"


def _titles(objects: list[Document]) -> str:
    shown = ", ".join(printable(_title(each)[:100]) for each in objects[:_NAMES_SHOWN])
    return shown + (", ..." if len(objects) > _NAMES_SHOWN else "")


def _pinned(placement: Placement, node: str) -> Placement:
    if not node:
        return placement
    pin = Requirement("metadata.name", "In", (node,))
    if placement.terms is None:
        return replace(placement, terms=(Term(fields=(pin,)),))
    terms = (term for term in placement.terms if term.expressions or term.fields)
    return replace(placement, terms=tuple(replace(t, fields=(*t.fields, pin)) for t in terms))


def pod_affinities(spec: wire.PodSpec) -> tuple[str, ...]:
    """The required rules about other pods, which fit does not model."""
    affinity = spec.affinity or wire.Affinity()
    rules = {"pod affinity": affinity.pod_affinity, "pod anti-affinity": affinity.pod_anti_affinity}
    return tuple(name for name, rule in rules.items() if rule.required)


def _unmodelled(workload: Document, spec: Document, pod: wire.Pod) -> Iterator[str]:
    yield from pod_affinities(pod.spec)
    containers = (*spec["containers"], *spec["initContainers"])
    ports = [port["hostPort"] for each in containers for port in each["ports"]]
    present = {
        "topology spread": any(
            each["whenUnsatisfiable"].value != "ScheduleAnyway"
            for each in spec["topologySpreadConstraints"]
        ),
        "host ports": convert(spec["hostNetwork"], Flag)
        or any(port.value and convert(port, Count) for port in ports),
        "volumes": workload["spec"]["volumeClaimTemplates"].value
        or any(each[k].value is not None for each in spec["volumes"] for k in _BINDING_VOLUMES),
        "resource claims": spec["resourceClaims"].value,
        "runtime class": spec["runtimeClassName"].value and not pod.spec.overhead,
        "another scheduler": spec["schedulerName"].value not in (None, "", "default-scheduler"),
        "scheduling gates": pod.spec.scheduling_gates,
        "GPU fractions": any(map(is_kai_request, pod.metadata.annotations)),
    }
    yield from (name for name, found in present.items() if found)


def _ignored(spec: wire.PodSpec, settings: Settings) -> list[str]:
    asked = [each.resources for each in spec.containers + spec.init_containers]
    asked += [spec.resources] if spec.resources else []
    names = {name for each in asked for name in each.requests | each.limits}
    return [
        f"ignored resource {name}" for name in sorted(names) if settings.scheduler_ignores(name)
    ]
