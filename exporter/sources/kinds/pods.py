"""Pods. Manifests share their fields and their conversion, which are therefore in `objects`."""

from msgspec.structs import replace

from exporter.core.model.quantity import ONE
from exporter.core.model.records import EVERY_RESOURCE, EffectiveRequests, Kind, Pod
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects import wire
from exporter.sources.objects.constraints import without_pin
from exporter.sources.objects.pods import (
    NEVER_PREEMPTED,
    reads_annotation,
    spec_for_snapshot,
)
from exporter.sources.objects.replicas import Replicas

_EVERYTHING = EffectiveRequests({"pods": ONE}, unreadable=frozenset({EVERY_RESOURCE}))


def _filling_its_node(item: wire.Pod) -> Pod:
    namespace, labels = item.metadata.namespace or "default", item.metadata.labels
    return Pod(namespace, item.spec.node_name, _EVERYTHING, NEVER_PREEMPTED, labels=labels)


def _for_snapshot(item: wire.Pod) -> wire.Pod:
    item = without_pin(item) if item.spec.node_name else item
    return replace(item, spec=spec_for_snapshot(item.spec))


KINDS = (
    SourceKind(
        Kind.PODS,
        "Pod",
        ("v1",),
        wire.Pod,
        Replicas().to_pod,
        gives="the inventory itself",
        namespaced=True,
        field_selector="status.phase!=Succeeded,status.phase!=Failed",
        labels=True,
        owners=True,
        annotations=reads_annotation,
        fallback=_filling_its_node,
        for_snapshot=_for_snapshot,
    ),
)
