"""What the API server makes of a pod before the scheduler sees it. Quota is the core's."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from exporter.core.model.constraints import VolumeRequest
from exporter.core.model.errors import excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.policies import (
    LimitRange,
    Namespace,
    PriorityClass,
    ResourceQuota,
    RuntimeClass,
)
from exporter.core.model.quantity import as_stored, parse_quantity, plain
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.version import ASSUMED_VERSION, Version
from exporter.core.model.workloads import PodTemplate, Records
from exporter.sources.objects import wire
from exporter.sources.objects.pods import to_template
from exporter.sources.workloads import limit_ranger
from exporter.sources.workloads.pod_security import Policy

_SYSTEM_CLASSES = {
    "system-cluster-critical": PriorityClass(2_000_000_000),
    "system-node-critical": PriorityClass(2_000_001_000),
}
_GKE_QUOTA = "kube-system/gcp-critical-pods"
NODE_LOSS_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class _Admitted(NamedTuple):
    given: object
    read: dict[Kind, Mapping[str, Record]]  # a kind's records are a new mapping once changed
    template: PodTemplate


@dataclass(frozen=True)
class Submitted:
    """A pod as its controller hands it to the API server."""

    pod: wire.Pod
    settings: Settings
    claims: tuple[VolumeRequest, ...] = ()  # those that the controller makes for each pod
    unmodelled: tuple[str, ...] = ()
    daemon: bool = False
    is_whole: bool = True  # else an operator makes the pod, and may add what we do not know
    template: Any = dataclasses.field(default=None, repr=False)  # kept only for a dry run
    _last: list[_Admitted] = dataclasses.field(
        default_factory=list, init=False, repr=False, compare=False
    )

    def as_written(self) -> PodTemplate:
        return self._template(self.pod.spec, ())

    def __call__(
        self,
        records: Records,
        unread: Collection[Kind],
        absent: Collection[Kind],
        version: Version = ASSUMED_VERSION,
    ) -> PodTemplate:
        """Admits it. A kind that a dump lacks counts as empty, unless the pod names one of it."""
        given = frozenset(unread), frozenset(absent), version
        for last in self._last:  # each scrape asks again
            if last.given == given and all(records(k) is each for k, each in last.read.items()):
                return last.template
        read: dict[Kind, Mapping[str, Record]] = {}
        admission = _Admission(
            self.pod, lambda kind: read.setdefault(kind, records(kind)), unread, absent
        )
        admission.limit_ranger()
        admission.priority()
        admission.default_tolerations()
        admission.runtime_class()
        admission.pod_security(self.pod.failed_checks, version, is_whole=self.is_whole)
        admission.critical_priority()
        template = self._template(admission.spec, admission.unmodelled)
        template = dataclasses.replace(template, rejection=next(iter(admission.rejections), ""))
        self._last[:] = [_Admitted(given, read, template)]
        return template

    def _template(self, spec: wire.PodSpec, unmodelled: Collection[str]) -> PodTemplate:
        template = to_template(replace(self.pod, spec=spec), self.settings)
        causes = (*template.constraints.unmodelled, *self.unmodelled, *unmodelled)
        return dataclasses.replace(
            template,
            constraints=replace(template.constraints, unmodelled=causes),
            new_volumes=self.claims + template.new_volumes,
            daemon=self.daemon,
        )


class _Admission:
    """One method for each of the API server's plugins, under its name."""

    def __init__(
        self, pod: wire.Pod, records: Records, unread: Collection[Kind], absent: Collection[Kind]
    ) -> None:
        self.spec = pod.spec
        self.rejections: list[str] = []
        self.unmodelled: list[str] = []
        self._namespace = pod.metadata.namespace
        self._records = records
        self._unread = unread
        self._absent = absent

    def limit_ranger(self) -> None:
        if not self._namespace:  # a profile that names none
            return
        ranges = [
            each
            for _, each in sorted(self._records(Kind.LIMIT_RANGES).items())
            if isinstance(each, LimitRange) and each.namespace == self._namespace
        ]
        if Kind.LIMIT_RANGES in self._unread or any(each.invalid for each in ranges):
            self.unmodelled.append(Unmodelled.UNREAD_KIND.of(Kind.LIMIT_RANGES))
        if not ranges:
            return
        self.spec, certain = limit_ranger.with_defaults(self.spec, ranges)
        if certain:
            self.rejections += limit_ranger.violations(self.spec, ranges)
        else:
            self.unmodelled.append(Unmodelled.LIMIT_RANGES.value)

    def priority(self) -> None:
        spec, kind = self.spec, Kind.PRIORITY_CLASSES
        name = spec.priority_class_name
        if not name:
            defaults = [
                (each.value, key)
                for key, each in self._records(kind).items()
                if isinstance(each, PriorityClass) and each.global_default
            ]
            name = min(defaults)[1] if defaults else ""
        if name:
            found = _SYSTEM_CLASSES.get(name) or self._named(kind, "PriorityClass", name)
        else:
            found = None if kind in self._unread or kind in self._absent else PriorityClass(0)
        if found is None:
            return
        policy = "PreemptLowerPriority" if found.preempts else "Never"
        if spec.priority not in (None, found.value):
            self.rejections.append(
                f"priority must be {found.value} or left out; name a priorityClassName instead"
            )
        if spec.preemption_policy not in (None, policy):
            self.rejections.append(
                f"preemptionPolicy must be {policy} or left out; it comes from the PriorityClass"
            )
        if name:
            self.spec = replace(
                spec, priority_class_name=name, priority=found.value, preemption_policy=policy
            )

    def default_tolerations(self) -> None:
        given = self.spec.tolerations
        added = (
            Toleration(key, "Exists", effect="NoExecute", toleration_seconds=300)
            for key in NODE_LOSS_TAINTS
            if not any(each.key in ("", key) and each.effect in ("", "NoExecute") for each in given)
        )
        self.spec = replace(self.spec, tolerations=(*given, *added))

    def runtime_class(self) -> None:
        spec = self.spec
        found = RuntimeClass({}, {}, ())
        if spec.runtime_class_name:
            found = self._named(Kind.RUNTIME_CLASSES, "RuntimeClass", spec.runtime_class_name)
            if found is None:
                return
        given = {
            key: as_stored(parse_quantity(text)) for key, text in (spec.overhead or {}).items()
        }
        if given and given != found.overhead:
            self.rejections.append("overhead must be left out; it comes from the RuntimeClass")
        for key, value in found.node_selector.items():
            if spec.node_selector.get(key, value) != value:
                self.rejections.append(
                    f"nodeSelector {excerpt(key)} differs from the RuntimeClass's"
                )
        self.spec = replace(
            spec,
            overhead={name: plain(size) for name, size in found.overhead.items()} or spec.overhead,
            node_selector=spec.node_selector | found.node_selector,
            tolerations=tuple(dict.fromkeys((*spec.tolerations, *found.tolerations))),
        )

    def pod_security(self, failed_checks: str, version: Version, *, is_whole: bool) -> None:
        if not self._namespace:
            return
        namespace = self._records(Kind.NAMESPACES).get(self._namespace)
        if not isinstance(namespace, Namespace) or namespace.invalid:
            if namespace or Kind.NAMESPACES in self._unread:
                self.unmodelled.append(Unmodelled.UNREAD_KIND.of(Kind.NAMESPACES))
            return
        policy = Policy.of(namespace.labels, version)
        if policy.level == "restricted" and not is_whole and policy.refusal(failed_checks):
            self.unmodelled.append(Unmodelled.POD_SECURITY.value)
            policy = policy._replace(level="baseline")
        if refusal := policy.refusal(failed_checks):
            self.rejections.append(refusal)

    def critical_priority(self) -> None:
        """GKE admits the system's classes only where a quota covers them."""
        name = self.spec.priority_class_name
        if not (name in _SYSTEM_CLASSES and self._namespace):
            return
        if _GKE_QUOTA not in (quotas := self._records(Kind.RESOURCE_QUOTAS)):
            return
        scopes = (
            scope
            for each in quotas.values()
            if isinstance(each, ResourceQuota) and each.namespace == self._namespace
            for scope in each.scopes
        )
        if not any(each.key == "PriorityClass" and each.matches(name) for each in scopes):
            self.rejections.append(
                f"insufficient quota to match these scopes: PriorityClass {name};"
                f" the namespace needs a ResourceQuota like {_GKE_QUOTA}"
            )

    def _named(self, kind: Kind, object_kind: str, name: str) -> Any:
        found = self._records(kind).get(name)
        if found is not None and not found.invalid:
            return found
        if found is not None or kind in self._unread or kind in self._absent:
            self.unmodelled.append(Unmodelled.UNREAD_KIND.of(kind))
        else:
            self.rejections.append(f"{object_kind} {excerpt(name)} not found")
        return None
