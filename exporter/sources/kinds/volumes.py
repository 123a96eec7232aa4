"""PersistentVolumes and their claims. A claim's fields are in `wire`, as pods embed them."""

from hashlib import sha256
from sys import intern

from msgspec.structs import replace

from exporter.core.model.placement import Term
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind, Volume
from exporter.core.model.settings import Settings
from exporter.core.model.volumes import DRIVER_OF_SOURCE, VolumeClaim
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import to_terms
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import (
    CLASS_ANNOTATION,
    attached_disks,
    read_bytes,
    to_volume_request,
)
from exporter.sources.objects.wire import (
    AttachedDisks,
    NodeSelector,
    Object,
    PersistentVolumeClaim,
    Phase,
    Quantities,
    Wire,
)

_BOUND = "pv.kubernetes.io/bind-completed"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_affinities: Cache[tuple[Term, ...]] = Cache()
_access_modes: Cache[frozenset[str]] = Cache()


class CsiVolume(Wire, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class ClaimReference(Wire, frozen=True):
    namespace: str = ""
    name: str = ""


class VolumeNodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = None


class PersistentVolumeSpec(AttachedDisks, frozen=True):
    storage_class_name: str = ""
    volume_attributes_class_name: str | None = None
    capacity: Quantities = {}
    volume_mode: str = ""
    access_modes: tuple[str, ...] = ()
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeNodeAffinity | None = None
    csi: CsiVolume | None = None


class PersistentVolume(Object, frozen=True):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: Phase = Phase()


def to_volume_claim(item: PersistentVolumeClaim, settings: Settings) -> VolumeClaim:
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


def to_volume(item: PersistentVolume, settings: Settings) -> Volume:
    metadata, spec = item.metadata, item.spec
    reader = Reader(item)
    size = read_bytes(spec.capacity.get("storage"), "spec.capacity[storage]", reader)
    unreadable = any(place.startswith("spec.capacity") for place in reader.invalid)
    required = spec.node_affinity.required if spec.node_affinity else None
    driver, handle = (spec.csi.driver, spec.csi.volume_handle) if spec.csi else ("", "")
    for disk in attached_disks(spec):
        driver, handle = DRIVER_OF_SOURCE[disk.source], disk.name
    claim = spec.claim_ref
    # A manifest's volume has no phase, and becomes Available once it is made.
    available = item.status.phase == "Available" or not (
        item.status.phase or metadata.resource_version
    )
    return Volume(
        storage_class=intern(metadata.annotations.get(CLASS_ANNOTATION, spec.storage_class_name)),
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


def _of_unknown_size(item: PersistentVolume) -> Volume:
    return Volume(item.spec.storage_class_name, None)


def _with_hashed_handle(item: PersistentVolume) -> PersistentVolume:
    """A handle may hold a server's address or a path, and is only compared with other handles."""
    csi = item.spec.csi
    if not (csi and csi.volume_handle) or csi.volume_handle.startswith("sha256:"):
        return item
    digest = "sha256:" + sha256(csi.volume_handle.encode()).hexdigest()[:32]
    return replace(item, spec=replace(item.spec, csi=replace(csi, volume_handle=digest)))


KINDS = (
    SourceKind(
        Kind.PERSISTENT_VOLUMES,
        "PersistentVolume",
        ("v1",),
        PersistentVolume,
        to_volume,
        gives="what storage classes have in use",
        labels=True,
        annotations=one_of(CLASS_ANNOTATION),
        fallback=_of_unknown_size,
        for_snapshot=_with_hashed_handle,
    ),
    SourceKind(
        Kind.VOLUME_CLAIMS,
        "PersistentVolumeClaim",
        ("v1",),
        PersistentVolumeClaim,
        to_volume_claim,
        gives="counts of pods that have [volumes](fit.md#volumes)",
        namespaced=True,
        annotations=one_of(CLASS_ANNOTATION, _BOUND, _SELECTED_NODE),
    ),
)
