"""A pod's volumes, and the claims that they may embed."""

from msgspec import field

from exporter.sources.objects.wire.meta import (
    LabelSelector,
    Object,
    Quantity,
    Requirements,
    Wire,
)


class Disk(Wire, frozen=True):
    """The fields that name a disk, of every in-tree source."""

    pd_name: str = ""
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    monitors: tuple[str, ...] = ()
    pool: str = ""
    rbd_image: str = field(default="", name="image")
    read_only: bool = False


class AttachedDisks(Wire, frozen=True):
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    gce_persistent_disk: Disk | None = None
    portworx_volume: Disk | None = None


class VolumeClaimSpec(Wire, frozen=True):
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = ""
    access_modes: tuple[str, ...] = ()
    resources: Requirements = Requirements()
    selector: LabelSelector | None = None


class Phase(Wire, frozen=True):
    phase: str = ""


class PersistentVolumeClaim(Object, frozen=True):
    spec: VolumeClaimSpec = VolumeClaimSpec()
    status: Phase = Phase()


class EmptyDir(Wire, frozen=True):
    medium: str = ""
    size_limit: Quantity | None = None


class ClaimVolume(Wire, frozen=True):
    claim_name: str = ""


class EphemeralVolume(Wire, frozen=True):
    volume_claim_template: PersistentVolumeClaim = PersistentVolumeClaim()


class PodVolume(AttachedDisks, frozen=True):
    name: str = ""
    empty_dir: EmptyDir | None = None
    persistent_volume_claim: ClaimVolume | None = None
    ephemeral: EphemeralVolume | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None
