"""How much of each storage class is left."""

from collections.abc import Collection
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.placement import PodSelector
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Amounts, Node, StorageSegment, Volume
from exporter.core.model.sums import RowSums, Sign, keep, update_index


class StorageLine(NamedTuple):
    allocatable: Decimal | None  # None where the class's size is unknown
    requested: Decimal
    available: Decimal | None
    clamped: Decimal


class Storage:
    def __init__(self, configured_sizes: Amounts) -> None:
        self.sizes = configured_sizes
        self._volumes: RowSums[str] = RowSums()
        self._segments: dict[str, dict[str, StorageSegment]] = {}
        self._published_free: Amounts = {}  # remembered until segments or nodes change
        self._node_labels: dict[str, dict[str, str]] = {}
        self._nodes_by_label: dict[str, dict[str, list[dict[str, str]]]] = {}  # made when needed

    def add_node(self, name: str, node: Node, sign: Sign) -> None:
        keep(self._node_labels, name, node.labels, sign)
        self._nodes_by_label.clear()
        self._published_free.clear()

    def add_volume(self, volume: Volume, sign: Sign) -> None:
        unreadable = volume.requested is None
        self._volumes.add(volume.storage_class, (volume.requested or ZERO, unreadable), sign)

    def add_segment(self, key: str, segment: StorageSegment, sign: Sign) -> None:
        update_index(self._segments, segment.storage_class, key, segment, sign)
        self._published_free.pop(segment.storage_class, None)

    def clamps(self, name: str) -> list[Clamp]:
        if name in self._segments or not (clamped := self._line(name).clamped):
            return []
        return [Clamp(ClampReason.STORAGE_OVERSOLD, name, clamped)]

    def names(self) -> list[str]:
        return sorted({*self.sizes, *self._segments, *(name for name, _ in self._volumes)})

    def lines(self) -> dict[str, StorageLine]:
        return {name: self._line(name) for name in self.names()}

    def _line(self, name: str) -> StorageLine:
        requested, unreadable = self._volumes.get(name) or (ZERO, ZERO)
        if name in self._segments:
            free = self._free(name)
            return StorageLine(EXACT.add(requested, free), requested, free, ZERO)
        if name not in self.sizes:
            return StorageLine(None, requested, None, ZERO)
        left = EXACT.subtract(self.sizes[name], requested)
        oversold = max(ZERO, left.copy_negate())
        available = ZERO if unreadable else max(ZERO, left)
        return StorageLine(self.sizes[name], requested, available, oversold)

    def _free(self, name: str) -> Decimal:
        """Segments that nodes share may all show one pool, so only per-node ones add up."""
        if name not in self._published_free:
            by_node: Amounts = {}
            for segment in self._segments[name].values():
                if segment.free and self._selects_a_node(segment.topology):
                    by_node[segment.node] = max(by_node.get(segment.node, ZERO), segment.free)
            shared = by_node.pop("", ZERO)
            self._published_free[name] = max(shared, reduce(EXACT.add, by_node.values(), ZERO))
        return self._published_free[name]

    def _selects_a_node(self, topology: PodSelector | None) -> bool:
        """A segment often outlives its node."""
        if not topology:
            return topology is not None
        candidates: Collection[dict[str, str]] = self._node_labels.values()
        for each in topology:
            if each.operator == "In" and len(each.values) == 1:
                nodes = self._by_value(each.key)
                candidates = min(candidates, nodes.get(each.values[0], []), key=len)
        return any(all(e.matches(labels.get(e.key)) for e in topology) for labels in candidates)

    def _by_value(self, key: str) -> dict[str, list[dict[str, str]]]:
        if key not in self._nodes_by_label:
            nodes = self._nodes_by_label[key] = {}
            for labels in self._node_labels.values():
                if key in labels:
                    nodes.setdefault(labels[key], []).append(labels)
        return self._nodes_by_label[key]
