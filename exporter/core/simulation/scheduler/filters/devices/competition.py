"""How many devices one pod can take from another, on whichever nodes they are placed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.devices import Device, DeviceType, ResourceSlice
from exporter.core.model.records import Kind, Record
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.devices.candidates import ClaimRequest, SubRequest


class SelectedDevices(NamedTuple):
    """The devices that one alternative selects, anywhere in the cluster."""

    subrequest: SubRequest
    devices: frozenset[int]  # numbered so that those which no selector can tell apart are one
    counter_drivers: frozenset[str]  # the drivers of those that draw on counters
    shareable: bool
    shared: bool  # several nodes reach one of them

    def competes_with(self, other: "SelectedDevices") -> bool:
        return not (
            self.devices.isdisjoint(other.devices)
            and self.counter_drivers.isdisjoint(other.counter_drivers)
        )


def _distinct_devices(slices: Mapping[str, Record]) -> list[Device]:
    found: dict[tuple[DeviceType, object, bool, bool], Device] = {}
    for resource_slice in slices.values():
        for each in resource_slice.devices if isinstance(resource_slice, ResourceSlice) else ():
            found.setdefault((each.type, each.values, bool(each.node), bool(each.consumes)), each)
    return list(found.values())


def selected_by(fork: Fork, requests: Sequence[ClaimRequest]) -> list[list[SelectedDevices]]:
    """By request. Admin access takes nothing and needs nothing free, so it is left out."""

    def selected(subrequest: SubRequest) -> SelectedDevices:
        fork.checkpoint()
        devices = fork.index(_distinct_devices, Kind.RESOURCE_SLICES)
        own = {number: each for number, each in enumerate(devices) if subrequest.selects(each)}
        return SelectedDevices(
            subrequest,
            frozenset(own),
            frozenset(each.type.driver for each in own.values() if each.consumes),
            any(each.type.shareable for each in own.values()),
            any(not each.node for each in own.values()),
        )

    return [
        [selected(each) for each in request.subrequests if not each.spec.admin_access]
        for request in requests
    ]


def compete_across_nodes(
    own_requests: Sequence[Sequence[SelectedDevices]],
    other_requests: Sequence[Sequence[SelectedDevices]],
) -> bool:
    """Whether the other pod may take, on its own node, what this one needs on another."""
    others = [each for request in other_requests for each in request]
    return any(
        (own.shared or other.shared) and own.competes_with(other)
        for request in own_requests
        for own in request
        for other in others
    )


class DevicesLost(NamedTuple):
    """What each copy of the other pod takes of the devices that one request selects."""

    devices: int
    per_copy: int  # how many of them a copy needs, for this request and those like it
    in_groups: bool  # a constraint groups them, and each one taken may make a group too small

    @property
    def copies(self) -> int:
        return self.devices if self.in_groups else -(-self.devices // self.per_copy)


def devices_lost(
    own_requests: Sequence[Sequence[SelectedDevices]],
    other_requests: Sequence[Sequence[SelectedDevices]],
) -> dict[int, DevicesLost] | None:
    """By the number of each request that the other pod competes with. None if it may cost all."""
    found = {}
    for number, request in enumerate(own_requests):
        competing_by_request = [
            [each for each in other if _competes(each, request)] for other in other_requests
        ]
        if not (competing := [each for other in competing_by_request for each in other]):
            continue
        own = request[0]
        alike = [other for other in own_requests if _competes(own, other)]
        if any(len(other) > 1 or not _select_alike(other[0], own) for other in (request, *alike)):
            return None
        alike_selections = [other[0] for other in alike]
        constrained = any(each.subrequest.constraints for each in alike_selections)
        if not all(map(_takes_whole_devices, alike_selections + competing)) or (
            constrained and not _constrains_only_itself(own, own_requests)
        ):
            return None
        taken = sum(max(map(_device_count, other), default=0) for other in competing_by_request)
        found[number] = DevicesLost(taken, sum(map(_device_count, alike_selections)), constrained)
    return found


def _competes(selected: SelectedDevices, request: Sequence[SelectedDevices]) -> bool:
    return any(map(selected.competes_with, request))


def _select_alike(one: SelectedDevices, other: SelectedDevices) -> bool:
    a, b = one.subrequest.spec, other.subrequest.spec
    return (one.devices, a.tolerations, a.capacity) == (other.devices, b.tolerations, b.capacity)


def _device_count(selected: SelectedDevices) -> int:
    return selected.subrequest.spec.count or 0


def _takes_whole_devices(selected: SelectedDevices) -> bool:
    """Whether it takes a fixed number of devices, and with them nothing else."""
    return bool(_device_count(selected)) and not (selected.shareable or selected.counter_drivers)


def _constrains_only_itself(
    own: SelectedDevices, own_requests: Sequence[Sequence[SelectedDevices]]
) -> bool:
    """Whether its constraints only ask its own devices to match."""
    constraints = own.subrequest.constraints
    others = (each for request in own_requests for each in request if each is not own)
    return not any(each.distinct for each in constraints.values()) and not any(
        each.competes_with(own) or constraints.keys() & each.subrequest.constraints
        for each in others
    )
