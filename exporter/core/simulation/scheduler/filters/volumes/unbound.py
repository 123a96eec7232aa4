"""Claims that wait for their first consumer: each takes a volume that exists, else a new one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from exporter.core.model.records import Volume
from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import UNLIMITED, Refusal
from exporter.core.simulation.scheduler.filters.volumes.claims import Claim
from exporter.core.simulation.scheduler.filters.volumes.provisioning import NO_VOLUME, Provisioner
from exporter.core.simulation.scheduler.filters.volumes.static import (
    StaticVolumes,
    VolumeAccess,
    VolumeGroup,
)


class UnboundClaim(NamedTuple):
    claim: Claim
    static: StaticVolumes
    matching_volumes: frozenset[str]  # the volumes that it could take, wherever they are
    provisioner: Provisioner


class Binding(NamedTuple):
    claim: Claim
    volume: str  # empty for one that is provisioned


class Binder:
    """Binds one pod's claims as the scheduler does: the smallest first, each to the smallest."""

    def __init__(self, unbound: Iterable[UnboundClaim]) -> None:
        self.unbound = sorted(
            unbound, key=lambda each: (not each.claim.record.selected_node, each.claim.request.size)
        )
        self.matching_volumes = frozenset[str]().union(
            *(each.matching_volumes for each in self.unbound)
        )
        self._copies_with_all_free: dict[
            VolumeAccess, tuple[int, Refusal | None]
        ] = {}  # the nodes of a zone agree

    def access(self, node: SimulatedNode) -> VolumeAccess:
        groups = frozenset(
            group
            for each in self.unbound
            if each.matching_volumes
            for group in each.static.groups.reached_from(node.node.labels)
            if not each.matching_volumes.isdisjoint(group.volumes)
        )
        return VolumeAccess(groups, tuple(_provisioning(each, node) for each in self.unbound))

    def needs_static_volume(self, access: VolumeAccess) -> bool:
        """Whether each copy needs a volume that cannot be provisioned there."""
        refusals = zip(self.unbound, access.provisioning, strict=True)
        return any(refusal and not each.claim.key for each, refusal in refusals)

    def copies(
        self, access: VolumeAccess, taken: Collection[str], bound: Collection[str]
    ) -> tuple[int, Refusal | None]:
        """How many copies get their volumes, and why the next does not."""
        if taken or bound:
            return self._copies(access, taken, bound)
        if access not in self._copies_with_all_free:
            self._copies_with_all_free[access] = self._copies(access, (), ())
        return self._copies_with_all_free[access]

    def _copies(
        self, access: VolumeAccess, taken: Collection[str], bound: Collection[str]
    ) -> tuple[int, Refusal | None]:
        can_provision_all = not self.needs_static_volume(access)
        for served, outcome in enumerate(self.bind(access, taken, bound)):
            if isinstance(outcome, Refusal):
                return served, outcome
            if can_provision_all:
                break
        return UNLIMITED, None

    def bind(
        self, access: VolumeAccess, taken: Collection[str], bound: Collection[str]
    ) -> Iterator[list[Binding] | Refusal]:
        """For one copy after another, until one is refused. `bound` claims need nothing more."""
        free = _smallest_first(access.groups, taken)
        choices = [filter(each.matching_volumes.__contains__, free) for each in self.unbound]
        used: set[str] = set()
        rows = zip(self.unbound, choices, access.provisioning, strict=True)
        to_bind = [row for row in rows if row[0].claim.key not in bound]
        while True:
            bindings = []
            for each, volumes, refusal in to_bind:
                volume = next((name for name in volumes if name not in used), "")
                if refusal and not volume:
                    yield refusal
                    return
                used.add(volume)
                bindings.append(Binding(each.claim, volume))
            yield bindings
            to_bind = [row for row in to_bind if not row[0].claim.key]

    def required_volumes(
        self, accesses: Collection[VolumeAccess], taken: Collection[str]
    ) -> Iterator[tuple[str, frozenset[str]]]:
        """For each new claim that none of these nodes can provision: its class and volumes."""
        free = _smallest_first({group for each in accesses for group in each.groups}, taken)
        for index, each in enumerate(self.unbound):
            if not each.claim.key and all(access.provisioning[index] for access in accesses):
                yield each.claim.class_name, each.matching_volumes.intersection(free)

    def max_copies(self, accesses: Collection[VolumeAccess], taken: Collection[str]) -> int:
        """A bound for nodes that each reach a different part of the same volumes."""
        choices = (len(volumes) for _, volumes in self.required_volumes(accesses, taken))
        return min(choices, default=UNLIMITED)

    def claims_compete(self) -> bool:
        """Whether one claim may by chance take the only volume that suits another."""
        return any(
            not first.matching_volumes.isdisjoint(second.matching_volumes)
            and (first.claim.request.selector, first.claim.request.access_modes)
            != (second.claim.request.selector, second.claim.request.access_modes)
            for first, second in combinations(self.unbound, 2)
        )


def bytes_by_class(claims: Iterable[Claim]) -> Mapping[str, int]:
    sizes: dict[str, int] = {}
    for claim in claims:
        sizes[claim.class_name] = sizes.get(claim.class_name, 0) + int(claim.request.size)
    return sizes


def _provisioning(unbound: UnboundClaim, node: SimulatedNode) -> Refusal | None:
    if unbound.claim.record.selected_node not in ("", node.name):
        return NO_VOLUME
    return unbound.provisioner.refusal(node, unbound.claim.request.size)


def _smallest_first(groups: Iterable[VolumeGroup], taken: Collection[str]) -> list[str]:
    volumes = (each for group in groups for each in group.volumes.items() if each[0] not in taken)
    return [name for name, _ in sorted(volumes, key=_size_and_name)]


def _size_and_name(entry: tuple[str, Volume]) -> tuple[Decimal, str]:
    return entry[1].size, entry[0]
