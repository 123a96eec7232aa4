"""Pods."""

import re
from functools import lru_cache
from sys import intern

from msgspec.structs import replace

from exporter.core.model.constraints import Owner
from exporter.core.model.records import EVERY_RESOURCE, HamiShare, Pod
from exporter.core.model.settings import Settings, without_hami_parameters
from exporter.core.model.workloads import PodTemplate
from exporter.sources.objects import sharing, wire
from exporter.sources.objects.caches import Cache, cache_key
from exporter.sources.objects.constraints import (
    names_a_disk,
    stored_constraints,
    to_constraints,
    without_pin,
)
from exporter.sources.objects.groups import GROUP_ANNOTATIONS, to_membership
from exporter.sources.objects.hami import read_hami_shares
from exporter.sources.objects.injectors import INJECTORS
from exporter.sources.objects.requests import to_requests
from exporter.sources.objects.truncation import truncate
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import CLASS_ANNOTATION

NEVER_PREEMPTED = 2**31
MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
# By annotation, the values that protect a pod. We have no clock, so any duration does.
PROTECTING = {
    "karpenter.sh/do-not-disrupt": re.compile(r"true|[0-9][0-9.hmsun]*[hms]"),
    "karpenter.sh/do-not-evict": re.compile("true"),
    "cluster-autoscaler.kubernetes.io/safe-to-evict": re.compile("false"),
}
_BUILT_IN_GROUPS = ("", "apps", "batch")

_identities: Cache[tuple[dict[str, str], Owner | None]] = Cache()
_labels: Cache[dict[str, str]] = Cache()
_owners: Cache[Owner] = Cache()


@lru_cache(maxsize=1024)
def reads_annotation(key: str) -> bool:
    return (
        key in GROUP_ANNOTATIONS
        or key == MIRROR_ANNOTATION
        or key in PROTECTING
        or sharing.is_used_annotation(key)
    )


def to_pod(item: wire.Pod, settings: Settings) -> Pod | None:
    metadata, spec, status = item.metadata, item.spec, item.status
    node = spec.node_name
    if status.phase in ("Succeeded", "Failed") or settings.excludes(node):
        return None
    requests = to_requests(item, settings)
    reader = Reader(item)
    kai = gpushare_card = None
    hami: tuple[HamiShare, ...] = ()
    for name in requests.unreadable:
        if name != EVERY_RESOURCE:
            reader.reject(f"request for {name}")
    if shares_gpu := sharing.may_share(metadata):
        kai = sharing.read_kai_share(metadata, reader)
        hami = read_hami_shares(item, reader)
        gpushare_card = sharing.read_gpushare_card(metadata, reader)
    labels, owner = _labels_and_owner(metadata)
    if MIRROR_ANNOTATION in metadata.annotations:
        owner = _owners.shared(Owner("Node", node))
    return Pod(
        intern(metadata.namespace or "default"),
        intern(node),
        requests,
        NEVER_PREEMPTED if "spec.priority" in item.unreadable else spec.priority or 0,
        bool(metadata.deletion_timestamp),
        "" if node else status.nominated_node_name,
        kai,
        hami,
        stored_constraints(without_pin(item) if node else item, settings, shares_gpu=shares_gpu),
        labels,
        owner,
        reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp"),
        () if node else tuple(intern(each.name) for each in spec.scheduling_gates),
        _volume_claims(item),
        _resource_claims(item) if spec.resource_claims else (),
        gpushare_card,
        bool(node) and not metadata.deletion_timestamp and _is_ready(status.conditions),
        status.phase != "Pending",
        _protected_by(metadata.annotations),
        bool(spec.volumes) and any(each.empty_dir for each in spec.volumes),
        membership=to_membership(item),
        invalid=reader.invalid,
    )


def to_template(item: wire.Pod, settings: Settings) -> PodTemplate:
    """Of a manifest or a profile. Its namespace and labels are those of `item`."""
    item = truncate(item, trimmed_template)
    spec = item.spec
    constraints = to_constraints(item, settings)
    mounted = (each.persistent_volume_claim for each in spec.volumes)
    requests = to_requests(wire.Pod(spec=spec, unreadable=item.unreadable), settings)
    return PodTemplate(
        requests=without_hami_parameters(requests.amounts),
        constraints=constraints,
        namespace=item.metadata.namespace,
        labels=item.metadata.labels,
        priority=spec.priority,
        volume_claims=tuple(dict.fromkeys(each.claim_name for each in mounted if each)),
        new_volumes=tuple(request for _, request in constraints.ephemeral_volumes),
        resource_claims=constraints.shared_claims,
        new_claims=constraints.claim_templates,
    )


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


def trimmed_template(item: wire.Pod) -> wire.Pod:
    given = item.metadata.annotations
    used = {k: text for k, text in given.items() if k in INJECTORS or sharing.is_used_annotation(k)}
    metadata = replace(item.metadata, annotations=used)
    return replace(item, metadata=metadata, spec=spec_for_snapshot(item.spec))


def _is_ready(conditions: tuple[wire.PodCondition, ...]) -> bool:
    """A pod whose conditions tell nothing, as in a dump written by hand, counts as Ready."""
    for each in conditions:
        if each.type == "Ready" and each.status:
            return each.status.lower() == "true"
    return not any(each.status for each in conditions)


def _protected_by(annotations: dict[str, str]) -> str:
    for key, values in PROTECTING.items() if annotations else ():
        if key in annotations and values.fullmatch(annotations[key]):
            return key
    return ""


def _labels_and_owner(metadata: wire.Metadata) -> tuple[dict[str, str], Owner | None]:
    key = cache_key((metadata.labels, metadata.owner_references))
    if (known := _identities.get(hash(key))) is not None:
        return known
    labels = _labels.shared({intern(name): value for name, value in metadata.labels.items()})
    owner = None
    for each in metadata.owner_references:
        if each.controller:
            custom = wire.api_group(each.api_version) not in _BUILT_IN_GROUPS
            owner = _owners.shared(Owner(intern(each.kind), each.name, custom))
    return _identities.add(key, (labels, owner))


def _volume_claims(item: wire.Pod) -> tuple[str, ...]:
    names = {}
    for volume in item.spec.volumes:
        if volume.persistent_volume_claim:
            names[volume.persistent_volume_claim.claim_name] = True
        elif volume.ephemeral:
            names[f"{item.metadata.name}-{volume.name}"] = True
    return tuple(names)


def _resource_claims(item: wire.Pod) -> tuple[str, ...]:
    claims = item.spec.resource_claims + item.status.resource_claim_statuses
    return tuple(dict.fromkeys(filter(None, (each.resource_claim_name for each in claims))))
