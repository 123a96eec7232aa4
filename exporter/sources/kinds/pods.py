"""Pods. Manifests share their fields and their conversion, which are therefore in `objects`."""

from msgspec.structs import replace

from exporter.core.model.quantity import ONE
from exporter.core.model.records import EVERY_RESOURCE, EffectiveRequests, Kind, Pod
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects import wire
from exporter.sources.objects.groups import GROUP_ANNOTATIONS
from exporter.sources.objects.pods import (
    MIRROR_ANNOTATION,
    NEVER_PREEMPTED,
    PROTECTING,
    spec_for_snapshot,
    to_pod,
)
from exporter.sources.objects.sharing import is_used_annotation

_EVERYTHING = EffectiveRequests({"pods": ONE}, unreadable=frozenset({EVERY_RESOURCE}))


def _filling_its_node(item: wire.Pod) -> Pod:
    namespace, labels = item.metadata.namespace or "default", item.metadata.labels
    return Pod(namespace, item.spec.node_name, _EVERYTHING, NEVER_PREEMPTED, labels=labels)


KINDS = (
    SourceKind(
        Kind.PODS,
        "Pod",
        ("v1",),
        wire.Pod,
        to_pod,
        gives="the inventory itself",
        namespaced=True,
        field_selector="status.phase!=Succeeded,status.phase!=Failed",
        labels=True,
        owners=True,
        annotations=lambda key: (
            key in GROUP_ANNOTATIONS
            or key == MIRROR_ANNOTATION
            or key in PROTECTING
            or is_used_annotation(key)
        ),
        fallback=_filling_its_node,
        for_snapshot=lambda item: replace(item, spec=spec_for_snapshot(item.spec)),
    ),
)
