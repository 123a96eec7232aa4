"""How much of each storage class is left."""

from decimal import Decimal
from functools import reduce
from typing import NamedTuple

from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Amounts, StorageSegment, Volume
from exporter.core.model.sums import RowSums, Sign, update_index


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
        self._published_free: Amounts = {}  # remembered until the class's segments change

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
                by_node[segment.node] = max(by_node.get(segment.node, ZERO), segment.free or ZERO)
            shared = by_node.pop("", ZERO)
            self._published_free[name] = max(shared, reduce(EXACT.add, by_node.values(), ZERO))
        return self._published_free[name]
