"""Deployments, StatefulSets, DaemonSets and Jobs."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from exporter.core.model.errors import InputError
from exporter.core.model.owners import WATCHED_WORKLOADS, JobState, Progress, WorkloadObject
from exporter.core.model.records import Record
from exporter.core.model.settings import Settings
from exporter.core.model.workloads import Workload
from exporter.sources.formats.reading import Text
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.lenient import decode_leniently
from exporter.sources.objects.pods import trimmed_template
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import CLASS_ANNOTATION
from exporter.sources.objects.wire import Wire
from exporter.sources.workloads import apps, batch
from exporter.sources.workloads.digests import as_text, template_digest
from exporter.sources.workloads.manifest import Manifest
from exporter.sources.workloads.pod_security import failed_checks

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_READERS = {
    "Deployment": apps.deployment,
    "StatefulSet": apps.stateful_set,
    "DaemonSet": apps.daemon_set,
    "Job": batch.job,
}
_JOB_ENDS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
_NEW_REPLICA_SET = re.compile(r'(?:ReplicaSet|replica set) "[^"]*-([^"-]{1,63})"')
_NO_TEMPLATE = Raw()


class RollingUpdate(Wire, frozen=True):
    max_unavailable: int | str | None = None
    max_surge: int | str | None = None
    partition: int | None = None


class Strategy(Wire, frozen=True):
    type: str = ""
    rolling_update: RollingUpdate | None = None


class Ordinals(Wire, frozen=True):
    start: int = 0


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = "True"
    message: str = ""


class FailureRule(Wire, frozen=True):
    action: str = ""
    on_pod_conditions: tuple[Condition, ...] = ()


class FailurePolicy(Wire, frozen=True):
    rules: tuple[FailureRule, ...] = ()


class Spec(Wire, frozen=True):
    template: Raw = _NO_TEMPLATE  # gives way to the next two as soon as it is decoded
    pod: wire.Pod | None = msgspec.field(default=None, name="kubeInventoryTemplate")
    digest: str = msgspec.field(default="", name="kubeInventoryDigest")
    replicas: int = 1
    selector: wire.LabelSelector | None = None
    strategy: Strategy | None = None
    paused: bool = False
    update_strategy: Strategy | None = None
    pod_management_policy: str = ""
    ordinals: Ordinals | None = None
    volume_claim_templates: tuple[wire.PersistentVolumeClaim, ...] = ()
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False
    backoff_limit: int | None = None
    backoff_limit_per_index: int | None = None
    pod_failure_policy: FailurePolicy | None = None
    pod_replacement_policy: str = ""


class Status(Wire, frozen=True):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    update_revision: str = ""
    current_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    succeeded: int = 0
    failed: int = 0
    conditions: tuple[Condition, ...] = ()
    new_hash: str = msgspec.field(default="", name="kubeInventoryNewHash")  # from the conditions


class Metadata(wire.Metadata, frozen=True):
    generation: int = 0


class WorkloadWire(wire.Object, frozen=True):
    metadata: Metadata = Metadata()
    spec: Spec = Spec()
    status: Status = Status()


_templates: Cache[tuple[wire.Pod, str]] = Cache()  # most events change only the status
_pod_specs: Cache[wire.PodSpec] = Cache()
_pod = msgspec.json.Decoder(wire.Pod)


def _without_secrets(kind: str, item: WorkloadWire) -> WorkloadWire:
    """Also without the messages of conditions, which may quote the template."""
    spec, status = item.spec, item.status
    ends = [each for each in status.conditions if each.type in _JOB_ENDS and each.status == "True"]
    if ends:  # most are a CronJob's, which have no record
        owned = any(each.controller for each in item.metadata.owner_references)
        spec = Spec(digest=_digest(kind, item) if spec.template and not owned else spec.digest)
    elif spec.template:
        key = f"{kind}/{item.metadata.namespace}/{item.metadata.name}".encode() + spec.template
        pod, digest = _templates.get(hash(key)) or _templates.add(key, _read_template(kind, item))
        claims = tuple(map(_claim_template, spec.volume_claim_templates))
        spec = replace(
            spec, template=_NO_TEMPLATE, pod=pod, digest=digest, volume_claim_templates=claims
        )
    said = (each.message for each in status.conditions if each.type == "Progressing")
    named = _NEW_REPLICA_SET.search(next(said, ""))
    status = replace(
        status,
        conditions=tuple(Condition(each.type) for each in ends),
        new_hash=named[1] if named else status.new_hash,
    )
    return replace(item, spec=spec, status=status)


def _read_template(kind: str, item: WorkloadWire) -> tuple[wire.Pod, str]:
    raw = item.spec.template
    try:
        pod = _pod.decode(raw)
    except (ValueError, RecursionError):
        pod = decode_leniently(raw, wire.Pod)
    with suppress(ValueError, RecursionError):
        pod = replace(pod, failed_checks=failed_checks(msgspec.json.decode(raw)))
    claims = {each.metadata.name for each in item.spec.volume_claim_templates}
    volumes = tuple(each for each in pod.spec.volumes if each.name not in claims)
    pod = trimmed_template(replace(pod, spec=replace(pod.spec, volumes=volumes)))
    return replace(pod, spec=_pod_specs.shared(pod.spec)), _digest(kind, item)


def _digest(kind: str, item: WorkloadWire) -> str:
    metadata = item.metadata
    with suppress(ValueError, RecursionError):
        template = msgspec.json.decode(item.spec.template)
        return template_digest(template, kind, metadata.namespace or "default", metadata.name)
    return ""


def _claim_template(claim: wire.PersistentVolumeClaim) -> wire.PersistentVolumeClaim:
    given = claim.metadata
    kept = {key: text for key, text in given.annotations.items() if key == CLASS_ANNOTATION}
    return wire.PersistentVolumeClaim(wire.Metadata(given.name, annotations=kept), spec=claim.spec)


@dataclass(frozen=True)
class _Stored(Manifest):
    """The API server has checked its template."""

    template: wire.Pod = field(kw_only=True)

    def pod(self, parent: Document, key: str = "template", *, own: str = "") -> wire.Pod:
        return self.template


class _Unconverted(Struct, frozen=True, gc=False):
    """Few workloads are ever asked about, and text is the smallest form to keep the others in."""

    kind: str
    namespace: str
    name: str
    spec: bytes
    pod_spec: wire.PodSpec  # shared with like workloads
    settings: Settings

    def __call__(self) -> Workload | None:
        spec = msgspec.json.decode(self.spec, type=Spec)
        assert spec.pod
        fields = as_text(msgspec.to_builtins(replace(spec, pod=None)))
        document = Document({"spec": fields}, Text(self.kind, b""))
        template = replace(spec.pod, spec=self.pod_spec)
        found = _Stored(
            document, self.kind, self.namespace, self.name, self.settings, template=template
        )
        with suppress(InputError):
            return _READERS[self.kind](found)
        return None


def _to_record(kind: str, item: WorkloadWire, settings: Settings) -> Record | None:
    metadata, spec = item.metadata, item.spec
    finished = bool(item.status.conditions)
    if metadata.deletion_timestamp or (finished and metadata.owner_references):
        return None
    if finished:  # only so as to tell that applying it again starts nothing
        return WorkloadObject(spec.digest, 0, finished=True)
    reader, read = Reader(item), None
    for path in spec.pod.unreadable if spec.pod else ():
        reader.reject(f"spec.template.{path}")
    if spec.pod and spec.pod.spec.containers and not reader.invalid:
        rest = msgspec.json.encode(
            replace(spec, pod=replace(spec.pod, spec=wire.PodSpec()), digest="")
        )
        namespace = metadata.namespace or "default"
        read = _Unconverted(kind, namespace, metadata.name, rest, spec.pod.spec, settings)
    if kind == "Job":
        wanted, job = _pods_wanted(item), _job_state(item)
        return WorkloadObject(spec.digest, wanted, job=job, read=read, invalid=reader.invalid)
    progress = _progress(kind, item)
    return WorkloadObject(spec.digest, spec.replicas, progress, read=read, invalid=reader.invalid)


def _progress(kind: str, item: WorkloadWire) -> Progress | None:
    status = item.status
    if status.observed_generation < item.metadata.generation:
        return Progress()
    if kind == "DaemonSet":
        pods, updated = status.current_number_scheduled, status.updated_number_scheduled
        label = "pod-template-generation", item.metadata.annotations.get(_TEMPLATE_GENERATION, "")
    elif kind == "StatefulSet":
        pods, updated = status.replicas, status.updated_replicas
        label = "controller-revision-hash", status.update_revision
    else:
        pods, updated = status.replicas, status.updated_replicas
        label = "pod-template-hash", status.new_hash
    return None if updated >= pods else Progress(updated, *label)


def _pods_wanted(item: WorkloadWire) -> int:
    spec, succeeded = item.spec, item.status.succeeded
    if spec.suspend or (spec.completions is None and succeeded):
        return 0
    left = spec.parallelism if spec.completions is None else spec.completions - succeeded
    return max(0, min(spec.parallelism, left))


def _job_state(item: WorkloadWire) -> JobState:
    spec, action, earlier = item.spec, "Count", set()
    for rule in spec.pod_failure_policy.rules if spec.pod_failure_policy else ():
        if Condition("DisruptionTarget") in rule.on_pod_conditions:
            action = rule.action
            break
        if not rule.on_pod_conditions:
            earlier.add(rule.action)
    default_limit = 6 if spec.backoff_limit_per_index is None else 2**31 - 1
    return JobState(
        default_limit if spec.backoff_limit is None else spec.backoff_limit,
        item.status.failed,
        spec.backoff_limit_per_index,
        action,
        frozenset(earlier),
        spec.pod_replacement_policy != "Failed" and spec.pod_failure_policy is None,
    )


def _source(kind: str, api_version: str, **more: Any) -> SourceKind:
    return SourceKind(
        WATCHED_WORKLOADS[kind],
        kind,
        (api_version,),
        WorkloadWire,
        partial(_to_record, kind),
        gives="what a release changes, and the pod that replaces an evicted one",
        switch="workloads",
        namespaced=True,
        on_arrival=partial(_without_secrets, kind),
        **more,
    )


KINDS = (
    _source("Deployment", "apps/v1"),
    _source("StatefulSet", "apps/v1"),
    _source("DaemonSet", "apps/v1", annotations=one_of(_TEMPLATE_GENERATION)),
    _source("Job", "batch/v1", owners=True),
)
