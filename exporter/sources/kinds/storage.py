"""The kinds of the API group storage.k8s.io."""

from sys import intern

from exporter.core.model import volumes as model
from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.placement import Requirement, Term
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind, Record, StorageSegment
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import to_selector
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import read_bytes
from exporter.sources.objects.wire import (
    Expression,
    LabelSelector,
    Object,
    Quantity,
    Wire,
)

_DEFAULT_CLASS_ANNOTATIONS = frozenset(
    {
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    }
)

_driver_sets: Cache[frozenset[str]] = Cache()


class StorageCapacity(Object, frozen=True):
    storage_class_name: str = ""
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None
    node_topology: LabelSelector | None = None


class TopologyTerm(Wire, frozen=True):
    match_label_expressions: tuple[Expression, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: tuple[TopologyTerm, ...] = ()


class VolumeCount(Wire, frozen=True):
    count: int | None = None


class NodeDriver(Wire, frozen=True):
    name: str = ""
    allocatable: VolumeCount | None = None


class CsiNodeSpec(Wire, frozen=True):
    drivers: tuple[NodeDriver, ...] | None = None


class CsiNode(Object, frozen=True):
    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Wire, frozen=True):
    storage_capacity: bool = False
    prevent_pod_scheduling_if_missing: bool = False
    attach_required: bool = True


class CsiDriver(Object, frozen=True):
    spec: CsiDriverSpec = CsiDriverSpec()


class AttachmentSource(Wire, frozen=True):
    persistent_volume_name: str | None = None


class VolumeAttachmentSpec(Wire, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    spec: VolumeAttachmentSpec = VolumeAttachmentSpec()


def to_segment(item: StorageCapacity, settings: Settings) -> Record | None:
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


def to_storage_class(item: StorageClass, settings: Settings) -> model.StorageClass:
    metadata = item.metadata
    reader = Reader(item)
    return model.StorageClass(
        provisioner=item.provisioner,
        waits_for_consumer=item.volume_binding_mode == "WaitForFirstConsumer",
        allowed_topologies=tuple(
            Term(tuple(Requirement(e.key, "In", e.values) for e in term.match_label_expressions))
            for term in item.allowed_topologies
        ),
        default=any(metadata.annotations.get(key) == "true" for key in _DEFAULT_CLASS_ANNOTATIONS),
        created=reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp"),
        invalid=reader.invalid,
    )


def to_csi_node(item: CsiNode, settings: Settings) -> model.CsiNode:
    limits = {
        intern(driver.name): driver.allocatable.count
        for driver in item.spec.drivers or ()
        if driver.allocatable and driver.allocatable.count is not None
    }
    drivers = _driver_sets.shared(frozenset(each.name for each in item.spec.drivers or ()))
    return model.CsiNode(limits, drivers, invalid=Reader(item).invalid)


def to_csi_driver(item: CsiDriver, settings: Settings) -> model.CsiDriver:
    spec = item.spec
    return model.CsiDriver(
        spec.storage_capacity,
        spec.prevent_pod_scheduling_if_missing,
        spec.attach_required,
        invalid=Reader(item).invalid,
    )


def to_attachment(item: VolumeAttachment, settings: Settings) -> model.VolumeAttachment:
    spec = item.spec
    return model.VolumeAttachment(
        intern(spec.node_name),
        intern(spec.attacher),
        spec.source.persistent_volume_name or "",
        invalid=Reader(item).invalid,
    )


_COUNTS = "counts of pods that have [volumes](fit.md#volumes)"
KINDS = (
    SourceKind(
        Kind.STORAGE_CAPACITIES,
        "CSIStorageCapacity",
        ("storage.k8s.io/v1",),
        StorageCapacity,
        to_segment,
        gives="what storage classes have free",
        namespaced=True,
    ),
    SourceKind(
        Kind.STORAGE_CLASSES,
        "StorageClass",
        ("storage.k8s.io/v1",),
        StorageClass,
        to_storage_class,
        gives=_COUNTS,
        annotations=one_of(*_DEFAULT_CLASS_ANNOTATIONS),
    ),
    SourceKind(
        Kind.CSI_NODES,
        "CSINode",
        ("storage.k8s.io/v1",),
        CsiNode,
        to_csi_node,
        gives=_COUNTS,
    ),
    SourceKind(
        Kind.CSI_DRIVERS,
        "CSIDriver",
        ("storage.k8s.io/v1",),
        CsiDriver,
        to_csi_driver,
        gives=_COUNTS,
    ),
    SourceKind(
        Kind.VOLUME_ATTACHMENTS,
        "VolumeAttachment",
        ("storage.k8s.io/v1",),
        VolumeAttachment,
        to_attachment,
        gives=_COUNTS,
    ),
)
