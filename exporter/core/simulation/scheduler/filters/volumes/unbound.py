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
    Access,
    StaticVolumes,
    VolumeGroup,
)


class Waiting(NamedTuple):
    claim: Claim
    static: StaticVolumes
    suiting: frozenset[str]  # the volumes that it could take, wherever they are
    provisioner: Provisioner


class Binding(NamedTuple):
    claim: Claim
    volume: str  # empty for one that is provisioned


class Binder:
    """Binds one pod's claims as the scheduler does: the smallest first, each to the smallest."""

    def __init__(self, waiting: Iterable[Waiting]) -> None:
        self.waiting = sorted(
            waiting, key=lambda each: (not each.claim.record.selected_node, each.claim.request.size)
        )
        self.suiting = frozenset[str]().union(*(each.suiting for each in self.waiting))
        self._untouched: dict[Access, tuple[int, Refusal | None]] = {}  # the nodes of a zone agree

    def access(self, node: SimulatedNode) -> Access:
        groups = frozenset(
            group
            for each in self.waiting
            if each.suiting
            for group in each.static.groups.reached_from(node.node.labels)
            if not each.suiting.isdisjoint(group.volumes)
        )
        return Access(groups, tuple(_provisioning(each, node) for each in self.waiting))

    def can_run_out(self, access: Access) -> bool:
        """Whether each copy needs a volume that cannot be provisioned there."""
        stopped = zip(self.waiting, access.provisioning, strict=True)
        return any(refusal and not each.claim.key for each, refusal in stopped)

    def copies(
        self, access: Access, taken: Collection[str], bound: Collection[str]
    ) -> tuple[int, Refusal | None]:
        """How many are served, and what the next one meets."""
        if taken or bound:
            return self._copies(access, taken, bound)
        if access not in self._untouched:
            self._untouched[access] = self._copies(access, (), ())
        return self._untouched[access]

    def _copies(
        self, access: Access, taken: Collection[str], bound: Collection[str]
    ) -> tuple[int, Refusal | None]:
        endless = not self.can_run_out(access)
        for served, outcome in enumerate(self.bind(access, taken, bound)):
            if isinstance(outcome, Refusal):
                return served, outcome
            if endless:
                break
        return UNLIMITED, None

    def bind(
        self, access: Access, taken: Collection[str], bound: Collection[str]
    ) -> Iterator[list[Binding] | Refusal]:
        """For one copy after another, until one is refused. `bound` claims need nothing more."""
        free = _smallest_first(access.groups, taken)
        choices = [filter(each.suiting.__contains__, free) for each in self.waiting]
        used: set[str] = set()
        rows = zip(self.waiting, choices, access.provisioning, strict=True)
        left = [row for row in rows if row[0].claim.key not in bound]
        while True:
            bindings = []
            for each, volumes, refusal in left:
                volume = next((name for name in volumes if name not in used), "")
                if refusal and not volume:
                    yield refusal
                    return
                used.add(volume)
                bindings.append(Binding(each.claim, volume))
            yield bindings
            left = [row for row in left if not row[0].claim.key]

    def indispensable(
        self, accesses: Collection[Access], taken: Collection[str]
    ) -> Iterator[tuple[str, frozenset[str]]]:
        """The class and the choice of each copy's claims that none of these nodes can provision."""
        free = _smallest_first({group for each in accesses for group in each.groups}, taken)
        for index, each in enumerate(self.waiting):
            if not each.claim.key and all(access.provisioning[index] for access in accesses):
                yield each.claim.class_name, each.suiting.intersection(free)

    def most_copies(self, accesses: Collection[Access], taken: Collection[str]) -> int:
        """A bound for nodes that each reach a different part of the same volumes."""
        choices = (len(volumes) for _, volumes in self.indispensable(accesses, taken))
        return min(choices, default=UNLIMITED)

    def compete(self) -> bool:
        """Whether one claim may by chance take the only volume that suits another."""
        return any(
            not first.suiting.isdisjoint(second.suiting)
            and (first.claim.request.selector, first.claim.request.access_modes)
            != (second.claim.request.selector, second.claim.request.access_modes)
            for first, second in combinations(self.waiting, 2)
        )


def bytes_by_class(claims: Iterable[Claim]) -> Mapping[str, int]:
    sizes: dict[str, int] = {}
    for claim in claims:
        sizes[claim.class_name] = sizes.get(claim.class_name, 0) + int(claim.request.size)
    return sizes


def _provisioning(waiting: Waiting, node: SimulatedNode) -> Refusal | None:
    if waiting.claim.record.selected_node not in ("", node.name):
        return NO_VOLUME
    return waiting.provisioner.refusal(node, waiting.claim.request.size)


def _smallest_first(groups: Iterable[VolumeGroup], taken: Collection[str]) -> list[str]:
    volumes = (each for group in groups for each in group.volumes.items() if each[0] not in taken)
    return [name for name, _ in sorted(volumes, key=_size_and_name)]


def _size_and_name(entry: tuple[str, Volume]) -> tuple[Decimal, str]:
    return entry[1].size, entry[0]
