"""The PersistentVolumes that exist already, and that an unbound claim may take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from exporter.core.model.placement import Term
from exporter.core.model.records import Kind, Record, Volume
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import labels_match
from exporter.core.simulation.scheduler.filters.interface import Refusal
from exporter.core.simulation.scheduler.filters.volumes.claims import Claim
from exporter.core.simulation.scheduler.filters.volumes.topology import ByTopology, selectors_of


@dataclass(eq=False)
class VolumeGroup:
    """The unbound volumes of one class that have the same node affinity."""

    volumes: dict[str, Volume] = field(default_factory=dict)


class StaticVolumes:
    """Of one class."""

    def __init__(self, volumes: Mapping[str, Volume]) -> None:
        groups: dict[tuple[Term, ...] | None, VolumeGroup] = {}
        for name, volume in volumes.items():
            groups.setdefault(volume.node_affinity, VolumeGroup()).volumes[name] = volume
        self.volumes = volumes
        self.prebound = {volume.claim: name for name, volume in volumes.items() if volume.claim}
        self.drivers = {volume.driver for volume in volumes.values()}
        self.groups = ByTopology(
            (selector, group)
            for affinity, group in groups.items()
            for selector in selectors_of(affinity)
        )

    def matching_volumes(self, claim: Claim) -> frozenset[str]:
        """On any node. A volume that is pre-bound to the claim rules out the others."""
        request = claim.request

        def satisfies(volume: Volume) -> bool:
            return (
                volume.size >= request.size
                and volume.volume_mode == request.volume_mode
                and volume.attributes_class == request.attributes_class
            )

        if (prebound := self.prebound.get(claim.key)) and satisfies(self.volumes[prebound]):
            return frozenset({prebound})
        return frozenset(
            name
            for name, volume in self.volumes.items()
            if not volume.claim
            and satisfies(volume)
            and request.access_modes <= volume.access_modes
            and labels_match(request.selector or (), volume.labels)
        )


_NONE = StaticVolumes({})


def static_volumes(fork: Fork, class_name: str) -> StaticVolumes:
    return fork.index(_by_class, Kind.PERSISTENT_VOLUMES).get(class_name, _NONE)


def _by_class(volumes: Mapping[str, Record]) -> dict[str, StaticVolumes]:
    by_class: dict[str, dict[str, Volume]] = {}
    for name, each in volumes.items():
        if isinstance(each, Volume) and each.available and not each.terminating:
            by_class.setdefault(each.storage_class, {})[name] = each
    return {name: StaticVolumes(found) for name, found in by_class.items()}


class VolumeAccess(NamedTuple):
    """How one node can serve a pod's unbound claims."""

    groups: frozenset[VolumeGroup]
    provisioning: tuple[Refusal | None, ...]  # for each claim: what stops it, or None


@dataclass(eq=False)
class SharedVolumes:
    """Nodes that compete for the same volumes."""

    nodes: dict[str, VolumeAccess]
    groups: set[VolumeGroup]

    @cached_property
    def is_uniform(self) -> bool:
        """All have the same volumes to choose from, so it does not matter which node takes one."""
        return len(set(self.nodes.values())) == 1


def shared_volumes(access: Mapping[str, VolumeAccess]) -> list[SharedVolumes]:
    """Joins the nodes that reach a group in common, also by way of a third."""
    joined: dict[VolumeGroup, SharedVolumes] = {}
    for name, each in access.items():
        parts = {joined[group] for group in each.groups if group in joined}
        parts.add(SharedVolumes({name: each}, set(each.groups)))
        whole = max(parts, key=lambda part: len(part.nodes))
        for part in parts - {whole}:
            whole.nodes.update(part.nodes)
            whole.groups.update(part.groups)
            joined.update(dict.fromkeys(part.groups, whole))
        joined.update(dict.fromkeys(each.groups, whole))
    return [each for each in dict.fromkeys(joined.values()) if len(each.nodes) > 1]
