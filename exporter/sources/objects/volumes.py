"""PersistentVolumes, their claims, and the disks that a pod names itself."""

from collections.abc import Iterator
from sys import intern

from exporter.core.model.constraints import Disk, VolumeRequest
from exporter.core.model.placement import Term
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Volume
from exporter.core.model.settings import Settings
from exporter.core.model.volumes import DRIVER_OF_SOURCE, VolumeClaim
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import is_valid, to_selector, to_terms
from exporter.sources.objects.storage import read_bytes
from exporter.sources.objects.values import Reader

_CLASS = "volume.beta.kubernetes.io/storage-class"  # beats storageClassName
_BOUND = "pv.kubernetes.io/bind-completed"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
USED_ANNOTATIONS = frozenset({_CLASS, _BOUND, _SELECTED_NODE})

_requests: Cache[VolumeRequest] = Cache()
_affinities: Cache[tuple[Term, ...]] = Cache()
_access_modes: Cache[frozenset[str]] = Cache()


def disks_of(volume: wire.PodVolume) -> Iterator[Disk]:
    yield from _attached_disks(volume)
    if iscsi := volume.iscsi:
        yield Disk("iscsi", iscsi.iqn, iscsi.read_only)
    if rbd := volume.rbd:
        for monitor in rbd.monitors:  # one monitor in common makes it the same disk
            yield Disk("rbd", f"{monitor}/{rbd.pool or 'rbd'}/{rbd.rbd_image}", rbd.read_only)


def _attached_disks(volume: wire.AttachedDisks) -> Iterator[Disk]:
    for source, disk in (
        ("awsElasticBlockStore", volume.aws_elastic_block_store),
        ("azureDisk", volume.azure_disk),
        ("cinder", volume.cinder),
        ("gcePersistentDisk", volume.gce_persistent_disk),
        ("portworxVolume", volume.portworx_volume),
    ):
        if disk:
            yield Disk(source, disk.pd_name or disk.volume_id or disk.disk_uri, disk.read_only)


def to_volume_request(claim: wire.PersistentVolumeClaim, reader: Reader) -> VolumeRequest:
    """Of a claim, or of a template for claims."""
    spec = claim.spec
    selector = to_selector(spec.selector)
    if not is_valid(selector):
        reader.reject("spec.selector")
    size = spec.resources.requests.get("storage")
    request = VolumeRequest(
        storage_class=claim.metadata.annotations.get(_CLASS, spec.storage_class_name),
        size=read_bytes(size, "spec.resources.requests[storage]", reader),
        access_modes=frozenset(spec.access_modes),
        volume_mode=spec.volume_mode or "Filesystem",
        selector=selector,
        attributes_class=spec.volume_attributes_class_name or "",
    )
    return _requests.shared(request)


def to_volume_claim(item: wire.PersistentVolumeClaim, settings: Settings) -> VolumeClaim:
    metadata, volume = item.metadata, item.spec.volume_name
    reader = Reader(item)
    return VolumeClaim(
        namespace=intern(metadata.namespace or "default"),
        request=to_volume_request(item, reader),
        volume=volume,
        bound=bool(volume) and _BOUND in metadata.annotations,
        selected_node=intern(metadata.annotations.get(_SELECTED_NODE, "")),
        terminating=bool(metadata.deletion_timestamp),
        lost=item.status.phase == "Lost",
        stored=bool(item.status.phase or metadata.resource_version),
        invalid=reader.invalid,
    )


def to_volume(item: wire.PersistentVolume, settings: Settings) -> Volume:
    metadata, spec = item.metadata, item.spec
    reader = Reader(item)
    size = read_bytes(spec.capacity.get("storage"), "spec.capacity[storage]", reader)
    unreadable = any(place.startswith("spec.capacity") for place in reader.invalid)
    required = spec.node_affinity.required if spec.node_affinity else None
    driver, handle = (spec.csi.driver, spec.csi.volume_handle) if spec.csi else ("", "")
    for disk in _attached_disks(spec):
        driver, handle = DRIVER_OF_SOURCE[disk.source], disk.name
    claim = spec.claim_ref
    # A manifest's volume has no phase, and becomes Available once it is made.
    available = item.status.phase == "Available" or not (
        item.status.phase or metadata.resource_version
    )
    return Volume(
        storage_class=intern(metadata.annotations.get(_CLASS, spec.storage_class_name)),
        requested=ZERO if item.status.phase == "Available" else None if unreadable else size,
        size=size,
        available=available,
        terminating=bool(metadata.deletion_timestamp),
        claim=f"{claim.namespace}/{claim.name}" if claim else "",
        labels=metadata.labels,
        node_affinity=_affinities.shared(to_terms(required)) if required else None,
        access_modes=_access_modes.shared(frozenset(spec.access_modes)),
        volume_mode=intern(spec.volume_mode or "Filesystem"),
        attributes_class=spec.volume_attributes_class_name or "",
        driver=intern(driver),
        handle=handle,
        invalid=reader.invalid,
    )
