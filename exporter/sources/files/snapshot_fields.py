"""What a snapshot leaves out beyond what decoding does: all that no figure or filter reads."""

from hashlib import sha256

from msgspec.structs import replace

from exporter.sources.objects import dra, sharing, storage, volumes, wire
from exporter.sources.objects.constraints import names_a_disk
from exporter.sources.objects.pods import MIRROR_ANNOTATION

_ANNOTATIONS = {
    MIRROR_ANNOTATION,
    dra.EXTENDED_RESOURCE_CLAIM,
    *volumes.USED_ANNOTATIONS,
    *storage.DEFAULT_CLASS_ANNOTATIONS,
}
_WITH_LABELS = (wire.Node, wire.Pod, wire.Namespace, wire.PersistentVolume)
_DIGEST = "sha256:"


def cut_down(item: wire.Object) -> wire.Object:
    if isinstance(item, wire.Pod):
        item = replace(item, spec=_pod_spec(item.spec))
    elif isinstance(item, wire.PersistentVolume) and (csi := item.spec.csi):
        csi = replace(csi, volume_handle=_digest(csi.volume_handle))
        item = replace(item, spec=replace(item.spec, csi=csi))
    return replace(item, metadata=_metadata(item))


def _metadata(item: wire.Object) -> wire.Metadata:
    metadata = item.metadata
    owners = metadata.owner_references if isinstance(item, wire.Pod) else ()
    return replace(
        metadata,
        labels=metadata.labels if isinstance(item, _WITH_LABELS) else {},
        annotations={
            key: value
            for key, value in metadata.annotations.items()
            if key in _ANNOTATIONS or sharing.is_used_annotation(key)
        },
        owner_references=tuple(each for each in owners if each.controller),
    )


def _digest(handle: str) -> str:
    """A handle may hold a server's address or a path, and is only compared with other handles."""
    if not handle or handle.startswith(_DIGEST):
        return handle
    return _DIGEST + sha256(handle.encode()).hexdigest()[:32]


def _pod_spec(spec: wire.PodSpec) -> wire.PodSpec:
    def container(each: wire.Container) -> wire.Container:
        return replace(
            each,
            ports=tuple(port for port in each.ports if port.host_port or spec.host_network),
            volume_mounts=tuple(mount for mount in each.volume_mounts if mount.bind_mount_options),
        )

    return replace(
        spec,
        containers=tuple(map(container, spec.containers)),
        init_containers=tuple(map(container, spec.init_containers)),
        volumes=tuple(filter(None, map(_volume, spec.volumes))),
    )


def _volume(volume: wire.PodVolume) -> wire.PodVolume | None:
    if volume.ephemeral:  # its name is part of its claim's
        claim = volume.ephemeral.volume_claim_template
        return replace(
            volume, ephemeral=wire.EphemeralVolume(replace(claim, metadata=_metadata(claim)))
        )
    if volume.empty_dir or volume.persistent_volume_claim or names_a_disk(volume):
        return replace(volume, name="")
    return None
