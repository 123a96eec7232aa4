"""Namespaces, quotas, LimitRanges, and the classes that a pod names."""

from exporter.core.model import policies as model
from exporter.core.model.placement import Requirement, Toleration
from exporter.core.model.policies import Limit
from exporter.core.model.quantity import as_stored
from exporter.core.model.records import Amounts, Kind
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects.injectors import INJECTORS, injectors_of
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    Object,
    Quantities,
    Wire,
)

_NODE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")


class Namespace(Object, frozen=True):
    pass


class ScopeExpression(Wire, frozen=True):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class ScopeSelector(Wire, frozen=True):
    match_expressions: tuple[ScopeExpression, ...] = ()


class ResourceQuotaSpec(Wire, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector | None = None


class ResourceQuotaStatus(Wire, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class ResourceQuota(Object, frozen=True):
    spec: ResourceQuotaSpec = ResourceQuotaSpec()
    status: ResourceQuotaStatus = ResourceQuotaStatus()


class LimitRangeItem(Wire, frozen=True):
    type: str = ""
    min: Quantities = {}
    max: Quantities = {}
    default: Quantities = {}
    default_request: Quantities = {}
    max_limit_request_ratio: Quantities = {}


class LimitRangeSpec(Wire, frozen=True):
    limits: tuple[LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    spec: LimitRangeSpec = LimitRangeSpec()


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str | None = None


class Overhead(Wire, frozen=True):
    pod_fixed: Quantities = {}


class RuntimeScheduling(Wire, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


def _amounts(quantities: Quantities, place: str, reader: Reader) -> Amounts:
    sizes = {name: reader.size(text, f"{place}[{name}]") for name, text in quantities.items()}
    return {name: as_stored(size) for name, size in sizes.items() if size is not None}


def to_namespace(item: Namespace, settings: Settings) -> model.Namespace:
    labels = item.metadata.labels | {"kubernetes.io/metadata.name": item.metadata.name}
    selectors = (_node_selector(item.metadata.annotations.get(key, "")) for key in _NODE_SELECTORS)
    plugins, projects = selectors
    injectors = injectors_of(item.metadata)
    return model.Namespace(labels, plugins, projects, injectors, invalid=Reader(item).invalid)


def _node_selector(text: str) -> dict[str, str]:
    pairs = (each.partition("=") for each in text.split(",") if each.strip())
    return {key.strip(): value.strip() for key, _, value in pairs}


def to_quota(item: ResourceQuota, settings: Settings) -> model.ResourceQuota:
    spec, status = item.spec, item.status
    reader = Reader(item)
    if status.hard:
        hard = _amounts(status.hard, "status.hard", reader)
        used = _amounts(status.used, "status.used", reader)
    else:
        hard, used = _amounts(spec.hard, "spec.hard", reader), None
    selected = spec.scope_selector.match_expressions if spec.scope_selector else ()
    scopes = (
        *(Requirement(name, "Exists") for name in spec.scopes),
        *(Requirement(each.scope_name, each.operator, each.values) for each in selected),
    )
    namespace = item.metadata.namespace or "default"
    return model.ResourceQuota(namespace, hard, used, scopes, invalid=reader.invalid)


def to_limit_range(item: LimitRange, settings: Settings) -> model.LimitRange:
    reader = Reader(item)
    limits = tuple(_limit(each, reader) for each in item.spec.limits)
    return model.LimitRange(item.metadata.namespace or "default", limits, invalid=reader.invalid)


def _limit(item: LimitRangeItem, reader: Reader) -> Limit:
    minimum = _amounts(item.min, "spec.limits.min", reader)
    maximum = _amounts(item.max, "spec.limits.max", reader)
    default = _amounts(item.default, "spec.limits.default", reader)
    request = _amounts(item.default_request, "spec.limits.defaultRequest", reader)
    ratio = _amounts(item.max_limit_request_ratio, "spec.limits.maxLimitRequestRatio", reader)
    if item.type == "Container":
        default = maximum | default
        request = minimum | default | request
    return Limit(item.type, minimum, maximum, default, request, ratio)


def to_runtime_class(item: RuntimeClass, settings: Settings) -> model.RuntimeClass:
    reader = Reader(item)
    overhead = _amounts(item.overhead.pod_fixed, "overhead.podFixed", reader)
    scheduling = item.scheduling
    return model.RuntimeClass(
        overhead, scheduling.node_selector, scheduling.tolerations, invalid=reader.invalid
    )


def to_priority_class(item: PriorityClass, settings: Settings) -> model.PriorityClass:
    preempts = item.preemption_policy != "Never"
    return model.PriorityClass(
        item.value, item.global_default, preempts, invalid=Reader(item).invalid
    )


_ADMISSION = "what admission adds to a manifest's pods"
KINDS = (
    SourceKind(
        Kind.NAMESPACES,
        "Namespace",
        ("v1",),
        Namespace,
        to_namespace,
        gives="pod affinity terms that select namespaces by label; Pod Security",
        labels=True,
        annotations=one_of(*_NODE_SELECTORS, *INJECTORS),
    ),
    SourceKind(
        Kind.RESOURCE_QUOTAS,
        "ResourceQuota",
        ("v1",),
        ResourceQuota,
        to_quota,
        gives="what a namespace's quotas admit",
        admins_only=True,
        namespaced=True,
    ),
    SourceKind(
        Kind.LIMIT_RANGES,
        "LimitRange",
        ("v1",),
        LimitRange,
        to_limit_range,
        gives=_ADMISSION,
        namespaced=True,
    ),
    SourceKind(
        Kind.RUNTIME_CLASSES,
        "RuntimeClass",
        ("node.k8s.io/v1",),
        RuntimeClass,
        to_runtime_class,
        gives=_ADMISSION,
    ),
    SourceKind(
        Kind.PRIORITY_CLASSES,
        "PriorityClass",
        ("scheduling.k8s.io/v1",),
        PriorityClass,
        to_priority_class,
        gives=_ADMISSION,
    ),
)
