"""NodeVolumeLimits: how many volumes each CSI driver can attach to a node."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from exporter.core.model.records import Kind, Pod, PodField, Record, Volume
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.volumes import (
    DRIVER_OF_PROVISIONER,
    DRIVER_OF_SOURCE,
    CsiDriver,
    CsiNode,
    VolumeAttachment,
    VolumeClaim,
)
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.storage_classes import class_name, storage_class
from exporter.core.simulation.scheduler.filters.contention import Contended, Need
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    Filter,
    Room,
    unread,
)
from exporter.core.simulation.scheduler.filters.volumes.claims import (
    claim_keys,
    claims_of,
    refusal,
)
from exporter.core.simulation.scheduler.filters.volumes.static import static_volumes

VolumeId = tuple[str, str]  # driver, handle

_COUNTED_KINDS = (
    Kind.VOLUME_ATTACHMENTS,
    Kind.VOLUME_CLAIMS,
    Kind.PERSISTENT_VOLUMES,
    Kind.STORAGE_CLASSES,
)
_REFUSALS = (refusal("node(s) exceed max volume count"),)
# Copies that share a volume share its slot. Counting each spare slot as this many copies tells
# how many volumes of other pods it takes to close the node.
_ALL_COPIES = 2**31


class NodeVolumeLimits(Contended):
    kinds = (Kind.CSI_NODES, Kind.CSI_DRIVERS, *_COUNTED_KINDS)
    pod_fields = (PodField.DETAILS,)

    def __init__(self, fork: Fork, pod: PodTemplate, drivers: set[str]) -> None:
        self._required = sorted(
            name
            for name in (() if Kind.CSI_NODES in fork.report.absent else drivers)
            if isinstance(found := fork.records(Kind.CSI_DRIVERS).get(name), CsiDriver)
            and found.required_on_node
        )
        self.drivers = drivers = drivers & fork.index(_limited_drivers, Kind.CSI_NODES)
        self._shared = _shared_volumes(fork, pod)
        self._new_per_copy = _new_volumes(fork, pod)
        # A claim counts under its class's driver until it is bound, and then under its volume's.
        if any(
            (driver := _provisioner(fork, claim.class_name)) in drivers
            and static_volumes(fork, claim.class_name).drivers - {driver}
            for claim in claims_of(fork, pod)
            if not claim.record.volume
        ):
            self.unmodelled = (Unmodelled.OTHER_DRIVER,)

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        csi_node = fork.csi_node(node)
        if csi_node and csi_node.invalid:
            return Room(UNLIMITED, (), None, (Unmodelled.UNREADABLE_VOLUME.of(Kind.CSI_NODES),))
        installed = csi_node.drivers if isinstance(csi_node, CsiNode) else ()
        for name in self._required if csi_node or not node.added else ():
            if name not in installed:
                return Room(0, (refusal(f"{name} CSI driver is not installed on the node"),))
        if not isinstance(csi_node, CsiNode) or self.drivers.isdisjoint(csi_node.limits):
            return None
        mounted, attached = fork.index(_AttachedVolumes, *_COUNTED_KINDS).on(fork, node)
        new = Counter(driver for driver, _ in self._shared - mounted)
        copies = UNLIMITED
        for driver in self.drivers & csi_node.limits.keys():
            free = csi_node.limits[driver] - attached[driver] - new[driver]
            if each := self._new_per_copy[driver]:
                copies = min(copies, max(0, free) // each)
            elif new[driver]:
                copies = min(copies, max(0, free + 1) * _ALL_COPIES)
        return None if copies == UNLIMITED else Room(copies, _REFUSALS)

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        has_volumes = other.volume_claims or other.new_volumes or other.constraints.disks
        if not (has_volumes and self.drivers):
            return 0
        other_volumes = _new_volumes(fork, other)
        other_volumes.update(driver for driver, _ in _shared_volumes(fork, other) - self._shared)
        lost = (
            -(-other_volumes[driver] // self._new_per_copy[driver])
            if self._new_per_copy[driver]
            else other_volumes[driver] * _ALL_COPIES
            for driver in self.drivers & other_volumes.keys()
        )
        return max(lost, default=0)

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        found = []
        for driver in self.drivers & self._new_per_copy.keys():
            free = {}
            for node in map(fork.node, nodes):
                csi_node = fork.csi_node(node)
                if not (isinstance(csi_node, CsiNode) and driver in csi_node.limits):
                    break
                _, attached = fork.index(_AttachedVolumes, *_COUNTED_KINDS).on(fork, node)
                free[node.name] = csi_node.limits[driver] - attached[driver]
            else:
                found.append(Need(("attach slots", driver), self._new_per_copy[driver], free))
        return () if self.unmodelled else found

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        if not self._new_per_copy:
            return
        node = fork.node(node.name)
        attached = Counter(node.volumes.attached)
        attached.update({driver: each * copies for driver, each in self._new_per_copy.items()})
        fork.put(replace(node, volumes=node.volumes._replace(attached=attached)))


class _AttachedVolumes:
    """What is attached to each node, worked out once for all pods."""

    def __init__(self, attachments: Mapping[str, Record], *_: Mapping[str, Record]) -> None:
        self._attachments: dict[str, list[VolumeAttachment]] = {}
        for each in attachments.values():
            if isinstance(each, VolumeAttachment):
                self._attachments.setdefault(each.node, []).append(each)
        self._known: WeakKeyDictionary[SimulatedNode, tuple[set[VolumeId], Counter[str]]]
        self._known = WeakKeyDictionary()

    def on(self, fork: Fork, node: SimulatedNode) -> tuple[set[VolumeId], Counter[str]]:
        """The volumes that its pods mount, and the number in all by driver."""
        if node not in self._known:
            mounted = set(_volumes_of(fork, node.pods.values()))
            volumes = fork.records(Kind.PERSISTENT_VOLUMES)
            leftover = {
                (each.driver, volume.handle)
                for each in self._attachments.get(node.name, ())
                if isinstance(volume := volumes.get(each.volume), Volume) and volume.handle
            }
            # The volumes of a pod that was drained get detached.
            removed_pods = (pod for key, pod in node.origin.pods.items() if key in fork.removed)
            leftover.difference_update(_volumes_of(fork, removed_pods))
            attached = Counter(driver for driver, _ in mounted | leftover)
            attached.update(node.volumes.attached)
            self._known[node] = mounted, attached
        return self._known[node]


def _provisioner(fork: Fork, name: str) -> str:
    provisioner = found.provisioner if (found := storage_class(fork, name)) else ""
    return DRIVER_OF_PROVISIONER.get(provisioner, provisioner)


def _volumes_of(fork: Fork, pods: Iterable[Pod | PodTemplate]) -> Iterator[VolumeId]:
    claims, volumes = fork.records(Kind.VOLUME_CLAIMS), fork.records(Kind.PERSISTENT_VOLUMES)
    for pod in pods:
        for disk in pod.constraints.disks:
            if disk.source in DRIVER_OF_SOURCE:
                yield DRIVER_OF_SOURCE[disk.source], disk.name
        for key in claim_keys(pod) if pod.volume_claims else ():
            if isinstance(claim := claims.get(key), VolumeClaim):
                if isinstance(volume := volumes.get(claim.volume), Volume):
                    yield volume.driver, volume.handle
                else:
                    yield _provisioner(fork, class_name(fork, claim)), f"claim {key}"


def _new_volumes(fork: Fork, pod: PodTemplate) -> Counter[str]:
    claims = claims_of(fork, pod) if pod.new_volumes else ()
    each = Counter(_provisioner(fork, claim.class_name) for claim in claims if not claim.key)
    each.update(driver for driver, _ in _own_volumes(fork, pod))
    return each


def _own_volumes(fork: Fork, pod: PodTemplate) -> set[VolumeId]:
    if not pod.own_claims:
        return set()
    return set(
        _volumes_of(fork, [PodTemplate({}, namespace=pod.namespace, volume_claims=pod.own_claims)])
    )


def _shared_volumes(fork: Fork, pod: PodTemplate) -> set[VolumeId]:
    return set(_volumes_of(fork, [pod])) - _own_volumes(fork, pod)


def _limited_drivers(csi_nodes: Mapping[str, Record]) -> set[str]:
    return {
        name for each in csi_nodes.values() if isinstance(each, CsiNode) for name in each.limits
    }


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.volume_claims or pod.new_volumes or pod.constraints.disks):
        return None
    drivers = {driver for driver, _ in _volumes_of(fork, [pod])} | _new_volumes(fork, pod).keys()
    if drivers <= {"", "kubernetes.io/no-provisioner"}:
        return None
    if marker := unread(fork, (Kind.CSI_NODES,)):
        return marker
    limits = NodeVolumeLimits(fork, pod, drivers)
    if limits.drivers and (marker := unread(fork, _COUNTED_KINDS)):
        limits.unmodelled += marker.unmodelled
    return limits
