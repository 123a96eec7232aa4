"""PersistentVolumes and CSIStorageCapacity objects."""

import re
from decimal import Decimal

from exporter.core.model.quantity import ZERO, as_scheduled
from exporter.core.model.records import Record, StorageSegment, Volume
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader

# Each CSI driver has its own topology key: topology.topolvm.io/node, openebs.io/nodename, ...
_NODE_KEY = re.compile(r"(?:.*[/.])?(?:node|node-?name|node-?id|host|hostname)", re.IGNORECASE)


def _bytes(text: str | None, place: str, reader: Reader) -> Decimal:
    return as_scheduled("storage", reader.size(text, place) or ZERO)


def to_volume(item: wire.PersistentVolume, settings: Settings) -> Record | None:
    reader = Reader(item)
    size = _bytes(item.spec.capacity.get("storage"), "spec.capacity[storage]", reader)
    if not item.spec.storage_class_name:
        return reader.only_invalid()
    unreadable = any(place.startswith("spec.capacity") for place in reader.invalid)
    requested = ZERO if item.status.phase == "Available" else None if unreadable else size
    return Volume(item.spec.storage_class_name, requested, invalid=reader.invalid)


def to_segment(item: wire.StorageCapacity, settings: Settings) -> Record | None:
    reader = Reader(item)
    free = _bytes(item.capacity, "capacity", reader)
    if item.capacity is None or not item.storage_class_name:
        return reader.only_invalid()
    labels = item.node_topology.match_labels if item.node_topology else {}
    node = next((labels[key] for key in sorted(labels) if _NODE_KEY.fullmatch(key)), "")
    if settings.excludes(node):
        return None
    # To the scheduler, a segment without a topology is reachable from no node.
    reachable = ZERO if item.node_topology is None else free
    return StorageSegment(item.storage_class_name, reachable, node, invalid=reader.invalid)
