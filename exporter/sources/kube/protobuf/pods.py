"""The items of a list of pods. What replicas have in common is converted only once."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec.structs import replace

from exporter.sources.kube.protobuf import numbers
from exporter.sources.kube.protobuf.messages import Columns, Decoder, Known, raw_items, timestamp
from exporter.sources.objects import wire
from exporter.sources.objects.constraints import without_pin
from exporter.sources.objects.pods import reads_annotation
from exporter.sources.objects.truncation import MOST

_KNOWN_FOR = 4 * 2**20  # bytes of pods: more than an ordinary page
_LONGEST = "x" * 253

_whole = Decoder(wire.Pod, numbers.POD)
_shared = Decoder(wire.Pod, numbers.SHARED_BY_REPLICAS)
_own = Columns(numbers.OWN_FIELDS)


class Pods:
    """Gives pods that make the same records as those of JSON."""

    def __init__(self, truncate: Callable[[Any], Any]) -> None:
        self._truncate = truncate
        self._known = Known()
        self._known_for = 0
        self._replicas: dict[bytes, wire.Pod | None] = {}

    def decode(self, items: memoryview) -> list[wire.Pod]:
        self._known_for += len(items)
        if self._known_for > _KNOWN_FOR:
            self._known.clear()
            self._replicas, self._known_for = {}, 0
        parts, columns = _shared.trimmed_items(items), _own.decode(items)
        for part in parts:
            if part not in self._replicas:
                self._replicas[part] = self._any_replica(part)
        shared = [self._replicas[part] for part in parts]
        if any(len(each) != len(parts) for each in columns):  # some pod lacks one of the fields
            return [self._whole(each) for each in raw_items(items)]
        raw = cache(lambda: raw_items(items))
        return [
            _with(pod, name, version, timestamp(created), node)
            if pod and node
            else self._whole(raw()[place])
            for place, (pod, name, version, created, node) in enumerate(
                zip(shared, *columns, strict=True)
            )
        ]

    def _whole(self, item: bytes) -> wire.Pod:
        pod: wire.Pod = self._truncate(_whole.decode(item, self._known))
        return pod

    def _any_replica(self, part: bytes) -> wire.Pod | None:
        """For those that are bound. None if it lacks what matters, or may be past the bound."""
        if len(part) > MOST.bytes:
            return None
        pod = without_pin(_shared.decode(part, self._known))
        required = pod.spec.affinity.node_affinity.required if pod.spec.affinity else None
        if (
            any(map(reads_annotation, pod.metadata.annotations))
            or any(each.ephemeral for each in pod.spec.volumes)
            or (required and any(each.match_fields for each in required.node_selector_terms))
        ):
            return None
        pod = replace(pod, metadata=replace(pod.metadata, annotations={}))
        largest = _with(pod, _LONGEST, _LONGEST, _LONGEST, _LONGEST)
        return pod if self._truncate(largest) is largest else None


def _with(pod: wire.Pod, name: str, version: str, created: str | None, node: str) -> wire.Pod:
    metadata = replace(
        pod.metadata, name=name, resource_version=version, creation_timestamp=created
    )
    return replace(pod, metadata=metadata, spec=replace(pod.spec, node_name=node))
