"""What one pod's devices can cost another pod, wherever the two go."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.devices import Device, DeviceType, ResourceSlice
from exporter.core.model.records import Kind, Record
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.devices.candidates import Choice, ClaimRequest


class Wanted(NamedTuple):
    """The devices that one alternative selects, anywhere in the cluster."""

    choice: Choice
    devices: frozenset[int]  # numbered so that those which no selector can tell apart are one
    counter_drivers: frozenset[str]  # the drivers of those that draw on counters
    shareable: bool
    shared: bool  # several nodes reach one of them

    def competes_with(self, other: "Wanted") -> bool:
        return not (
            self.devices.isdisjoint(other.devices)
            and self.counter_drivers.isdisjoint(other.counter_drivers)
        )


def _distinct_devices(slices: Mapping[str, Record]) -> list[Device]:
    found: dict[tuple[DeviceType, object, bool, bool], Device] = {}
    for piece in slices.values():
        for each in piece.devices if isinstance(piece, ResourceSlice) else ():
            found.setdefault((each.type, each.values, bool(each.node), bool(each.consumes)), each)
    return list(found.values())


def wanted_by(fork: Fork, needs: Sequence[ClaimRequest]) -> list[list[Wanted]]:
    """By need. Admin access takes nothing and needs nothing free, so it is left out."""

    def wanted(choice: Choice) -> Wanted:
        fork.checkpoint()
        devices = fork.index(_distinct_devices, Kind.RESOURCE_SLICES)
        own = {number: each for number, each in enumerate(devices) if choice.selects(each)}
        return Wanted(
            choice,
            frozenset(own),
            frozenset(each.type.driver for each in own.values() if each.consumes),
            any(each.type.shareable for each in own.values()),
            any(not each.node for each in own.values()),
        )

    return [
        [wanted(choice) for choice in need.choices if not choice.asked.admin_access]
        for need in needs
    ]


def share_devices(mine: Sequence[Sequence[Wanted]], theirs: Sequence[Sequence[Wanted]]) -> bool:
    """Whether the other pod may take, on its own node, what this one needs on another."""
    others = [each for need in theirs for each in need]
    return any(
        (own.shared or other.shared) and own.competes_with(other)
        for need in mine
        for own in need
        for other in others
    )


class Taken(NamedTuple):
    """What one of the other pod takes from the devices that one request could have had."""

    devices: int
    per_copy: int  # how many of them a copy needs, for this request and those like it
    in_groups: bool  # a constraint parts them into groups, and each one taken may spoil another

    @property
    def copies(self) -> int:
        return self.devices if self.in_groups else -(-self.devices // self.per_copy)


def taken_from(
    mine: Sequence[Sequence[Wanted]], theirs: Sequence[Sequence[Wanted]]
) -> dict[int, Taken] | None:
    """By the number of each request that the other pod competes with. None if it may cost all."""
    found = {}
    for number, request in enumerate(mine):
        rivals = [[each for each in other if _competes(each, request)] for other in theirs]
        if not (competing := [each for other in rivals for each in other]):
            continue
        own = request[0]
        alike = [other for other in mine if _competes(own, other)]
        if any(len(other) > 1 or not _same(other[0], own) for other in (request, *alike)):
            return None
        near = [other[0] for other in alike]
        constrained = any(each.choice.constraints for each in near)
        if not all(map(_is_plain, near + competing)) or (constrained and not _alone(own, mine)):
            return None
        taken = sum(max(map(_devices, other), default=0) for other in rivals)
        found[number] = Taken(taken, sum(map(_devices, near)), constrained)
    return found


def _competes(wanted: Wanted, need: Sequence[Wanted]) -> bool:
    return any(map(wanted.competes_with, need))


def _same(one: Wanted, other: Wanted) -> bool:
    a, b = one.choice.asked, other.choice.asked
    return (one.devices, a.tolerations, a.capacity) == (other.devices, b.tolerations, b.capacity)


def _devices(wanted: Wanted) -> int:
    return wanted.choice.asked.count or 0


def _is_plain(wanted: Wanted) -> bool:
    """Whether it takes a fixed number of devices, and with them nothing else."""
    return bool(_devices(wanted)) and not (wanted.shareable or wanted.counter_drivers)


def _alone(own: Wanted, mine: Sequence[Sequence[Wanted]]) -> bool:
    """Whether its constraints only ask its own devices to match."""
    constraints = own.choice.constraints
    others = (each for need in mine for each in need if each is not own)
    return not any(each.distinct for each in constraints.values()) and not any(
        each.competes_with(own) or constraints.keys() & each.choice.constraints for each in others
    )
