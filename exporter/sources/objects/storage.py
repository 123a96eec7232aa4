"""The kinds of the API group storage.k8s.io."""

from decimal import Decimal
from sys import intern

from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.placement import Requirement, Term
from exporter.core.model.quantity import ZERO, as_scheduled
from exporter.core.model.records import Record, StorageSegment
from exporter.core.model.settings import Settings
from exporter.core.model.volumes import CsiDriver, CsiNode, StorageClass, VolumeAttachment
from exporter.sources.objects import wire
from exporter.sources.objects.placement import to_selector
from exporter.sources.objects.values import Reader

DEFAULT_CLASS_ANNOTATIONS = frozenset(
    {
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    }
)


def read_bytes(text: str | None, place: str, reader: Reader) -> Decimal:
    return as_scheduled("storage", reader.size(text, place) or ZERO)


def to_segment(item: wire.StorageCapacity, settings: Settings) -> Record | None:
    reader = Reader(item)
    free = largest = read_bytes(item.capacity, "capacity", reader)
    if item.maximum_volume_size is not None:
        largest = read_bytes(item.maximum_volume_size, "maximumVolumeSize", reader)
    if (item.capacity is None and not largest) or not item.storage_class_name:
        return reader.only_invalid()
    labels = item.node_topology.match_labels if item.node_topology else {}
    node = next((labels[key] for key in sorted(labels) if NODE_NAME_LABEL.fullmatch(key)), "")
    if settings.excludes(node):
        return None
    # To the scheduler, a segment without a topology is reachable from no node.
    reachable = ZERO if item.node_topology is None else free
    return StorageSegment(
        item.storage_class_name,
        None if item.capacity is None else reachable,
        node,
        topology=to_selector(item.node_topology),
        largest_volume=largest,
        invalid=reader.invalid,
    )


def to_storage_class(item: wire.StorageClass, settings: Settings) -> StorageClass:
    metadata = item.metadata
    reader = Reader(item)
    return StorageClass(
        provisioner=item.provisioner,
        waits_for_consumer=item.volume_binding_mode == "WaitForFirstConsumer",
        allowed_topologies=tuple(
            Term(tuple(Requirement(e.key, "In", e.values) for e in term.match_label_expressions))
            for term in item.allowed_topologies
        ),
        default=any(metadata.annotations.get(key) == "true" for key in DEFAULT_CLASS_ANNOTATIONS),
        created=reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp"),
        invalid=reader.invalid,
    )


def to_csi_node(item: wire.CsiNode, settings: Settings) -> CsiNode:
    limits = {
        intern(driver.name): driver.allocatable.count
        for driver in item.spec.drivers or ()
        if driver.allocatable and driver.allocatable.count is not None
    }
    return CsiNode(limits, invalid=Reader(item).invalid)


def to_csi_driver(item: wire.CsiDriver, settings: Settings) -> CsiDriver:
    return CsiDriver(item.spec.storage_capacity, invalid=Reader(item).invalid)


def to_attachment(item: wire.VolumeAttachment, settings: Settings) -> VolumeAttachment:
    spec = item.spec
    return VolumeAttachment(
        intern(spec.node_name),
        intern(spec.attacher),
        spec.source.persistent_volume_name or "",
        invalid=Reader(item).invalid,
    )
