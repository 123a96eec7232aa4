"""Namespaces, quotas, LimitRanges, and the classes that a pod names."""

from exporter.core.model.placement import Requirement
from exporter.core.model.policies import (
    Limit,
    LimitRange,
    Namespace,
    PriorityClass,
    ResourceQuota,
    RuntimeClass,
)
from exporter.core.model.quantity import as_stored
from exporter.core.model.records import Amounts
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader


def _amounts(quantities: wire.Quantities, place: str, reader: Reader) -> Amounts:
    sizes = {name: reader.size(text, f"{place}[{name}]") for name, text in quantities.items()}
    return {name: as_stored(size) for name, size in sizes.items() if size is not None}


def to_namespace(item: wire.Namespace, settings: Settings) -> Namespace:
    labels = item.metadata.labels | {"kubernetes.io/metadata.name": item.metadata.name}
    return Namespace(labels, invalid=Reader(item).invalid)


def to_quota(item: wire.ResourceQuota, settings: Settings) -> ResourceQuota:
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
    return ResourceQuota(namespace, hard, used, scopes, invalid=reader.invalid)


def to_limit_range(item: wire.LimitRange, settings: Settings) -> LimitRange:
    reader = Reader(item)
    limits = tuple(_limit(each, reader) for each in item.spec.limits)
    return LimitRange(item.metadata.namespace or "default", limits, invalid=reader.invalid)


def _limit(item: wire.LimitRangeItem, reader: Reader) -> Limit:
    least = _amounts(item.min, "spec.limits.min", reader)
    most = _amounts(item.max, "spec.limits.max", reader)
    default = _amounts(item.default, "spec.limits.default", reader)
    request = _amounts(item.default_request, "spec.limits.defaultRequest", reader)
    ratio = _amounts(item.max_limit_request_ratio, "spec.limits.maxLimitRequestRatio", reader)
    if item.type == "Container":
        default = most | default
        request = least | default | request
    return Limit(item.type, least, most, default, request, ratio)


def to_runtime_class(item: wire.RuntimeClass, settings: Settings) -> RuntimeClass:
    reader = Reader(item)
    overhead = _amounts(item.overhead.pod_fixed, "overhead.podFixed", reader)
    scheduling = item.scheduling
    return RuntimeClass(
        overhead, scheduling.node_selector, scheduling.tolerations, invalid=reader.invalid
    )


def to_priority_class(item: wire.PriorityClass, settings: Settings) -> PriorityClass:
    preempts = item.preemption_policy != "Never"
    return PriorityClass(item.value, item.global_default, preempts, invalid=Reader(item).invalid)
