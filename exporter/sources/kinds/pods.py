"""Pods. Manifests share their fields and their conversion, which are therefore in `objects`."""

from msgspec.structs import replace

from exporter.core.model.quantity import ONE
from exporter.core.model.records import EVERY_RESOURCE, EffectiveRequests, Kind, Pod
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects import wire
from exporter.sources.objects.constraints import names_a_disk
from exporter.sources.objects.pods import MIRROR_ANNOTATION, NEVER_PREEMPTED, to_pod
from exporter.sources.objects.sharing import is_used_annotation
from exporter.sources.objects.volumes import CLASS_ANNOTATION

_EVERYTHING = EffectiveRequests({"pods": ONE}, unreadable=frozenset({EVERY_RESOURCE}))


def _filling_its_node(item: wire.Pod) -> Pod:
    namespace, labels = item.metadata.namespace or "default", item.metadata.labels
    return Pod(namespace, item.spec.node_name, _EVERYTHING, NEVER_PREEMPTED, labels=labels)


def spec_for_snapshot(spec: wire.PodSpec) -> wire.PodSpec:
    """Without the ports, mounts and volumes that have no say in scheduling."""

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
        kept = {
            key: text for key, text in claim.metadata.annotations.items() if key == CLASS_ANNOTATION
        }
        claim = replace(claim, metadata=wire.Metadata(annotations=kept))
        return replace(volume, ephemeral=wire.EphemeralVolume(claim))
    if volume.empty_dir or volume.persistent_volume_claim or names_a_disk(volume):
        return replace(volume, name="")
    return None


KINDS = (
    SourceKind(
        Kind.PODS,
        "Pod",
        ("v1",),
        wire.Pod,
        to_pod,
        gives="the inventory itself",
        namespaced=True,
        field_selector="status.phase!=Succeeded,status.phase!=Failed",
        labels=True,
        owners=True,
        annotations=lambda key: key == MIRROR_ANNOTATION or is_used_annotation(key),
        fallback=_filling_its_node,
        for_snapshot=lambda item: replace(item, spec=spec_for_snapshot(item.spec)),
    ),
)
