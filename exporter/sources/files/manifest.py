"""Reads one replica of a workload from its manifest."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec.structs import replace

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.placement import Placement, Requirement, Term
from exporter.core.model.printable import printable
from exporter.core.model.quantity import is_extended
from exporter.core.model.settings import Profile, Settings
from exporter.sources.files.constraints import pod_affinities, read_placement, resource_name
from exporter.sources.files.fields import Field
from exporter.sources.files.reading import read_text
from exporter.sources.files.yaml_documents import MAX_DOCUMENT_BYTES, all_documents
from exporter.sources.objects import wire
from exporter.sources.objects.pods import demand_of
from exporter.sources.objects.sharing import is_kai_request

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
_POD_KEYS = ("containers", "initContainers", "resources", "nodeSelector", "affinity", "tolerations")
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


def read_manifest(path: str, settings: Settings) -> Profile:
    workload = _only_workload(path)
    template = workload
    for key in _WORKLOADS[workload["kind"].name()][1]:
        _refuse_misplaced(template, *_POD_KEYS)
        template = template[key]
    _refuse_misplaced(template, *_POD_KEYS)
    spec = template["spec"]
    pod = _pod(spec)
    amounts = demand_of(pod, settings).amounts
    return Profile(
        name=_title(workload),
        requests={name: amount for name, amount in amounts.items() if name != "pods"},
        placement=_pinned(read_placement(spec), spec["nodeName"].text()),
        labels={key: each.text() for key, each in template["metadata"]["labels"].entries().items()},
        priority=spec["priority"].integer(-(2**31)),
        preempts=spec["preemptionPolicy"].text() != "Never",
        unmodelled=(*_unmodelled(workload, template), *_ignored(pod.spec, settings)),
    )


def _only_workload(path: str) -> Field:
    text = read_text(path, MAX_DOCUMENT_BYTES)
    objects = [
        each for document in all_documents(text) for each in _objects(Field.root(text, document))
    ]
    workloads = [each for each in objects if _is_workload(each)]
    if len(workloads) > 1:
        raise InputError(
            f"{text.name} holds {len(workloads)} workloads ({_titles(workloads)}); give one"
        )
    if not workloads:
        found = f", only {_titles(objects)}" if objects else ""
        raise InputError(f"{text.name} holds no {', '.join(_WORKLOADS)}{found}")
    return workloads[0]


def _objects(found: Field) -> Iterator[Field]:
    if isinstance(found.value, list):
        yield from found.items()
    elif found["kind"].text() == "List":
        yield from found["items"].items()
    else:
        yield found


def _is_workload(found: Field) -> bool:
    groups, _ = _WORKLOADS.get(found["kind"].name(), ((), ()))
    api_version = found["apiVersion"].text().strip()
    return api_version.rpartition("/")[0] in groups if api_version else bool(groups)


def _title(found: Field) -> str:
    metadata = found["metadata"]
    name = metadata["name"].text() or metadata["generateName"].text() or "unnamed"
    return f"{found['kind'].name()}/{name}"


def _titles(objects: list[Field]) -> str:
    shown = ", ".join(printable(_title(each)[:100]) for each in objects[:_NAMES_SHOWN])
    return shown + (", ..." if len(objects) > _NAMES_SHOWN else "")


def _refuse_misplaced(parent: Field, *keys: str) -> None:
    """The API server refuses these slips too. Passing over them would promise too much."""
    for key in keys:
        if parent[key].given:
            raise parent[key].error("does not belong at this level; check its indentation")


def _refuse_misspelt(parent: Field, *keys: str) -> None:
    """Other unknown keys pass, since each Kubernetes release adds some."""
    folded = {key.casefold(): key for key in keys}
    for key, entry in parent.entries().items():
        if key not in keys and (close := get_close_matches(key[:64].casefold(), folded, 1, 0.85)):
            raise entry.error(f"unknown key; did you mean {folded[close[0]]}?")


def _pod(spec: Field) -> wire.Pod:
    _refuse_misspelt(spec, *_POD_KEYS, "topologySpreadConstraints")
    _refuse_misplaced(spec, "nodeAffinity", "podAffinity", "podAntiAffinity", "requests", "limits")
    if not spec["containers"].items():
        raise spec["containers"].error("needs at least one container")
    return wire.Pod(
        spec=wire.PodSpec(
            containers=tuple(map(_container, spec["containers"].items())),
            init_containers=tuple(map(_container, spec["initContainers"].items())),
            resources=_pod_requirements(spec["resources"]) if spec["resources"].given else None,
            overhead=_quantities(spec["overhead"]),
            volumes=tuple(_volume(each["emptyDir"]) for each in spec["volumes"].items()),
        )
    )


def _container(container: Field) -> wire.Container:
    _refuse_misspelt(container, "resources")
    _refuse_misplaced(container, "requests", "limits", "nodeSelector", "affinity", "tolerations")
    return wire.Container(
        name=container["name"].text(),
        resources=_requirements(container["resources"]),
        restart_policy=container["restartPolicy"].choice(
            "Always", "OnFailure", "Never", default=""
        ),
    )


def _requirements(resources: Field) -> wire.Requirements:
    resources.only("requests", "limits", "claims")
    requests, limits = resources["requests"], resources["limits"]
    found = wire.Requirements(_quantities(requests), _quantities(limits))
    for name in sorted(found.requests.keys() & found.limits.keys()):
        request, limit = requests[name].quantity(), limits[name].quantity()
        if request > limit or (request < limit and is_extended(name)):
            rule = "equal" if is_extended(name) else "not exceed"
            raise requests[name].error(f"must {rule} its limit, {found.limits[name]}")
    return found


def _pod_requirements(resources: Field) -> wire.Requirements:
    for side in ("requests", "limits"):
        for name, entry in resources[side].entries().items():
            if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                raise entry.error(f"{excerpt(name)} belongs in a container's resources")
    return _requirements(resources)


def _quantities(amounts: Field) -> wire.Quantities:
    return {
        resource_name(name, each): _quantity(each, name) for name, each in amounts.entries().items()
    }


def _quantity(amount: Field, resource: str = "") -> str:
    amount.quantity(resource)
    return amount.name()


def _volume(empty_dir: Field) -> wire.PodVolume:
    size = empty_dir["sizeLimit"]
    return wire.PodVolume(
        wire.EmptyDir(empty_dir["medium"].text(), _quantity(size) if size.given else None)
    )


def _pinned(placement: Placement, node: str) -> Placement:
    if not node:
        return placement
    pin = Requirement("metadata.name", "In", (node,))
    if placement.terms is None:
        return replace(placement, terms=(Term(fields=(pin,)),))
    terms = (term for term in placement.terms if term.expressions or term.fields)
    return replace(placement, terms=tuple(replace(t, fields=(*t.fields, pin)) for t in terms))


def _unmodelled(workload: Field, template: Field) -> Iterator[str]:
    spec = template["spec"]
    yield from pod_affinities(spec)
    containers = spec["containers"].items() + spec["initContainers"].items()
    present = {
        "topology spread": any(
            each["whenUnsatisfiable"].text() != "ScheduleAnyway"
            for each in spec["topologySpreadConstraints"].items()
        ),
        "host ports": spec["hostNetwork"].boolean()
        or any(
            port["hostPort"].integer(0) for each in containers for port in each["ports"].items()
        ),
        "volumes": workload["spec"]["volumeClaimTemplates"].items()
        or any(each[kind].given for each in spec["volumes"].items() for kind in _BINDING_VOLUMES),
        "resource claims": spec["resourceClaims"].items(),
        "runtime class": spec["runtimeClassName"].text() and not spec["overhead"].entries(),
        "another scheduler": spec["schedulerName"].text() not in ("", "default-scheduler"),
        "scheduling gates": spec["schedulingGates"].items(),
        "GPU fractions": any(map(is_kai_request, template["metadata"]["annotations"].entries())),
    }
    yield from (name for name, found in present.items() if found)


def _ignored(spec: wire.PodSpec, settings: Settings) -> list[str]:
    asked = [each.resources for each in spec.containers + spec.init_containers]
    asked += [spec.resources] if spec.resources else []
    names = {name for each in asked for name in each.requests | each.limits}
    return [f"ignored resource {name}" for name in sorted(names) if settings.ignores(name)]
