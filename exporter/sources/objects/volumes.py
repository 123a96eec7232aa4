"""What pods, claims and PersistentVolumes have in common: disks, and requests for storage."""

from collections.abc import Iterator
from decimal import Decimal

from exporter.core.model.constraints import Disk, VolumeRequest
from exporter.core.model.quantity import ZERO, as_scheduled
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import is_valid, to_selector
from exporter.sources.objects.values import Reader

CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"  # beats storageClassName

_requests: Cache[VolumeRequest] = Cache()


def read_bytes(text: str | None, place: str, reader: Reader) -> Decimal:
    return as_scheduled("storage", reader.size(text, place) or ZERO)


def disks_of(volume: wire.PodVolume) -> Iterator[Disk]:
    yield from attached_disks(volume)
    if iscsi := volume.iscsi:
        yield Disk("iscsi", iscsi.iqn, iscsi.read_only)
    if rbd := volume.rbd:
        for monitor in rbd.monitors:  # one monitor in common makes it the same disk
            yield Disk("rbd", f"{monitor}/{rbd.pool or 'rbd'}/{rbd.rbd_image}", rbd.read_only)


def attached_disks(volume: wire.AttachedDisks) -> Iterator[Disk]:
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
        storage_class=claim.metadata.annotations.get(CLASS_ANNOTATION, spec.storage_class_name),
        size=read_bytes(size, "spec.resources.requests[storage]", reader),
        access_modes=frozenset(spec.access_modes),
        volume_mode=spec.volume_mode or "Filesystem",
        selector=selector,
        attributes_class=spec.volume_attributes_class_name or "",
    )
    return _requests.shared(request)
