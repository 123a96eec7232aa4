"""Gets the cluster's own copy of each workload whose kind is not watched, and compares the two."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field

from exporter.core.model.placement import Requirement
from exporter.core.model.workloads import Counterpart, Release, Workload
from exporter.sources.api_server import ApiServer, Reply, Request
from exporter.sources.workloads.digests import as_text, template_digest

T = TypeVar("T")
Json = dict[str, Any]

_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?v[a-z0-9]+")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
_BUILT_IN_TEMPLATES = {
    ("apps/v1", "ReplicaSet"): ("template",),
    ("v1", "ReplicationController"): ("template",),
    ("batch/v1", "CronJob"): ("jobTemplate", "spec", "template"),
}
_SCALED_IN_PLACE = ("Rollout", "LeaderWorkerSet")  # an operator may put the count in its pods
_ENDS = ("Complete", "Completed", "Succeeded", "Failed")


class _Resource(Struct):
    name: str
    kind: str
    namespaced: bool


class _Discovery(Struct):
    resources: list[_Resource]


class _Schema(Struct, rename="camel"):
    default: Any = None
    properties: "dict[str, _Schema]" = {}
    items: "_Schema | None" = None
    additional_properties: "_Schema | bool" = False
    kinds: list[dict[str, str]] = field(default=[], name="x-kubernetes-group-version-kind")


class _Components(Struct):
    schemas: dict[str, _Schema]


class _OpenApi(Struct):
    components: _Components


class _Name(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def group_path(self) -> str:
        return f"/{'apis' if '/' in self.api_version else 'api'}/{self.api_version}"


def with_counterparts(release: Release, send: ApiServer) -> Release:
    """Nothing is known of an object that the caller may not get."""
    names = list(map(_name_of, release.workloads))
    manifests = {n: each.manifest for n, each in zip(names, release.workloads, strict=True) if n}
    found: dict[_Name | None, Counterpart] = {}
    paths = {}
    groups = _get(send, (each.group_path for each in manifests))
    for name in manifests:
        served = _decoded(groups[name.group_path], _Discovery)
        if resource := _resource(served, name.kind):
            within = f"/namespaces/{name.namespace}" * resource.namespaced
            paths[name] = f"{name.group_path}{within}/{resource.name}/{name.name}"
        elif served or groups[name.group_path].status == 404:
            found[name] = Counterpart(exists=False)
    replies = _get(send, paths.values())
    stored = {}
    for name, path in paths.items():
        if live := _decoded(replies[path], Json):
            stored[name] = live
        elif replies[path].status == 404:
            found[name] = Counterpart(exists=False)
    schemas = _schemas(send, [each for each in stored if each[:2] not in _BUILT_IN_TEMPLATES])
    for name, live in stored.items():
        found[name] = _compared(name, as_text(manifests[name]), live, schemas.get(name[:2]))
    workloads = zip(names, release.workloads, strict=True)
    return replace(
        release, workloads=tuple(replace(w, counterpart=found.get(n)) for n, w in workloads)
    )


def _name_of(workload: Workload) -> _Name | None:
    """None unless each part can stand in a URL."""
    given = workload.manifest
    parts = (_at(given, *path) for path in (["apiVersion"], ["kind"], ["metadata", "name"]))
    version, kind, name = (str(each or "").strip() for each in parts)
    valid = _API_VERSION.fullmatch(version) and all(
        map(_NAME.fullmatch, (name, workload.namespace))
    )
    return _Name(version, kind, workload.namespace, name) if valid else None


def _get(send: ApiServer, paths: Iterable[str]) -> dict[str, Reply]:
    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, send(list(map(Request, distinct))), strict=True))


def _decoded(reply: Reply, shape: type[T]) -> T | None:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(reply.body, type=shape) if reply.status == 200 else None
    return None


def _resource(served: _Discovery | None, kind: str) -> _Resource | None:
    resources = served.resources if served else ()
    return next((each for each in resources if each.kind == kind and "/" not in each.name), None)


def _schemas(send: ApiServer, names: Sequence[_Name]) -> dict[tuple[str, ...], _Schema]:
    """Anyone who may log in may read these, unlike the CustomResourceDefinitions."""
    replies = _get(send, (f"/openapi/v3{each.group_path}" for each in names))
    return {
        (f"{each.get('group')}/{each.get('version')}", each.get("kind", "")): schema
        for document in (_decoded(reply, _OpenApi) for reply in replies.values())
        for schema in (document.components.schemas.values() if document else ())
        for each in schema.kinds
    }


def _compared(name: _Name, given: Json, live: Json, schema: _Schema | None) -> Counterpart:
    replicas = _at(live, "spec", "replicas")
    replicas = replicas if isinstance(replicas, int) else None
    if path := _BUILT_IN_TEMPLATES.get(name[:2]):
        ours, theirs = (
            template_digest(_at(each, "spec", *path), *name[1:]) for each in (given, live)
        )
        return Counterpart(same=theirs.startswith(ours), replicas=replicas)
    specs = [_at(each, "spec") for each in (_defaulted(given, schema), as_text(live))]
    if name.kind not in _SCALED_IN_PLACE:
        replicas = None
    elif all(isinstance(each, dict) for each in specs):
        specs = [each | {"replicas": "", "restartAt": ""} for each in specs]
    managed = [
        _at(each, "fieldsV1", "f:spec") for each in _at(live, "metadata", "managedFields") or ()
    ]
    # Some operators copy these to their pods.
    marks = (
        _at(live, "metadata", part, key) == value
        for part in ("labels", "annotations")
        for key, value in _of_type(_at(given, "metadata", part), dict).items()
    )
    revision = _at(live, "status", "currentPodHash")  # a Rollout's
    return Counterpart(
        same=_is_stored_as(specs[0], specs[1], list(filter(None, managed))) and all(marks),
        replicas=replicas,
        finished=name.kind.endswith(("Job", "JobSet")) and _has_ended(live.get("status")),
        current_pods=(Requirement("rollouts-pod-template-hash", "In", (str(revision),)),)
        if revision
        else (),
    )


def _defaulted(value: Any, schema: _Schema | bool | None) -> Any:
    if not isinstance(schema, _Schema):
        return value
    if isinstance(value, list):
        return [_defaulted(each, schema.items) for each in value]
    if not isinstance(value, dict):
        return value
    fields = schema.properties
    defaults = as_text({key: each.default for key, each in fields.items()})
    return {
        key: _defaulted(each, fields.get(key, schema.additional_properties))
        for key, each in (defaults | value).items()
    }


def _is_stored_as(given: Any, live: Any, managed: Sequence[Mapping[str, Any]]) -> bool:
    """A field that no client manages is a webhook's default. Any other may be about to go."""
    if not (isinstance(given, dict) and isinstance(live, dict) and managed):
        return bool(given == live)
    return given.keys() <= live.keys() and all(
        _is_stored_as(given[key], live[key], [m[f"f:{key}"] for m in managed if m.get(f"f:{key}")])
        if key in given
        else not any(f"f:{key}" in each for each in managed)
        for key in live
    )


def _has_ended(status: Any) -> bool:
    conditions = _of_type(_at(status, "conditions"), list)
    states = [_at(each, "type") for each in conditions if _at(each, "status") == "True"]
    states += _at(status, "jobDeploymentStatus"), _at(status, "state", "phase")  # Ray, Volcano
    return any(each in _ENDS for each in states)


def _of_type(value: Any, shape: type[T]) -> T:
    return value if isinstance(value, shape) else shape()


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
