"""Where a class can make a new volume."""

from collections.abc import Mapping
from decimal import Decimal

from exporter.core.model.records import Kind, Record, StorageSegment
from exporter.core.model.volumes import CsiDriver, StorageClass
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Refusal
from exporter.core.simulation.scheduler.filters.volumes.claims import (
    is_unknown,
    refusal,
    unread_cause,
)
from exporter.core.simulation.scheduler.filters.volumes.topology import ByTopology, reaches

NO_VOLUME = refusal("node(s) didn't find available persistent volumes to bind")
NO_SPACE = refusal("node(s) did not have enough free storage")


def can_provision(storage_class: StorageClass) -> bool:
    return storage_class.provisioner not in ("", "kubernetes.io/no-provisioner")


class _Segments:
    """Of one class."""

    def __init__(self, segments: list[StorageSegment]) -> None:
        self.all = ByTopology(
            (each.topology, each) for each in segments if each.topology is not None
        )
        self.shared = [each for each in segments if not each.node]


class Provisioner:
    def __init__(self, fork: Fork, name: str, storage_class: StorageClass) -> None:
        self._class = storage_class
        self.nodes = len(fork.report.nodes)
        self.unmodelled: list[str] = []
        self._segments: _Segments | None = None
        if not can_provision(storage_class):
            return
        driver = fork.records(Kind.CSI_DRIVERS).get(storage_class.provisioner)
        if Kind.CSI_DRIVERS in fork.unread:
            self.unmodelled.append(unread_cause(Kind.CSI_DRIVERS))
        elif isinstance(driver, CsiDriver) and driver.publishes_capacity:
            if is_unknown(fork, Kind.STORAGE_CAPACITIES):
                self.unmodelled.append(unread_cause(Kind.STORAGE_CAPACITIES))
            else:
                by_class = fork.index(_segments_by_class, Kind.STORAGE_CAPACITIES)
                self._segments = by_class.get(name) or _Segments([])

    @property
    def tracks_capacity(self) -> bool:
        return self._segments is not None

    @property
    def unrestricted(self) -> bool:
        limited = self._class.allowed_topologies or self.tracks_capacity
        return can_provision(self._class) and not limited

    def refusal(self, node: SimulatedNode, size: Decimal) -> Refusal | None:
        topologies = self._class.allowed_topologies or None
        if not can_provision(self._class) or not reaches(topologies, node.node.labels):
            return NO_VOLUME
        if self.tracks_capacity and all(size > each.largest_volume for each in self._reached(node)):
            return NO_SPACE
        return None

    def certain_bytes(self, node: SimulatedNode) -> int:
        """The scheduler subtracts nothing, but the driver stops where its free space ends.

        A node has an even share of a segment that others reach too.
        """
        segments = (each for each in self._reached(node) if each.node or not node.added)
        return max(
            (_free(each) // (1 if each.node else self.nodes) for each in segments), default=0
        )

    def exceeds_a_share(self, size: int) -> bool:
        """Whether so many bytes may take more of a shared segment than one node's share."""
        return self._segments is not None and any(
            each.largest_volume and size * self.nodes > _free(each)
            for each in self._segments.shared
        )

    def _reached(self, node: SimulatedNode) -> list[StorageSegment]:
        # An added node would publish what a node with its template's labels does.
        return self._segments.all.reached_from(node.origin.node.labels) if self._segments else []


def _free(segment: StorageSegment) -> int:
    return int(segment.largest_volume if segment.free is None else segment.free)


def _segments_by_class(segments: Mapping[str, Record]) -> dict[str, _Segments]:
    by_class: dict[str, list[StorageSegment]] = {}
    for each in segments.values():
        if isinstance(each, StorageSegment):
            by_class.setdefault(each.storage_class, []).append(each)
    return {name: _Segments(found) for name, found in by_class.items()}
