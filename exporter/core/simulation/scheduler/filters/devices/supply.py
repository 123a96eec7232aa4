"""The devices that a node can use in a fork, and which of them are allocated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from exporter.core.dra.devices import Devices, PoolDevices
from exporter.core.dra.pool import SHARED
from exporter.core.model.devices import (
    Allocation,
    NodeTerms,
    PoolId,
    ResourceClaim,
    ResourceSlice,
    Share,
)
from exporter.core.model.records import Kind, Record
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.devices.claims import is_still_allocated

Pools = Sequence[PoolDevices]
# The shares in which each device is held. None is the whole device.
SharesByDevice = Mapping[tuple[PoolId, str], Sequence[Share | None]]

_POOL_KINDS = (
    Kind.RESOURCE_SLICES,
    Kind.RESOURCE_CLAIMS,
    Kind.DEVICE_CLASSES,
    Kind.DEVICE_TAINT_RULES,
)


def reaches(terms: NodeTerms, node: SimulatedNode) -> bool:
    return terms is None or any(term.matches(node.name, node.node.labels) for term in terms)


def shared_pools(fork: Fork) -> Pools:
    """The devices that belong to no single node."""
    if not fork.index(_pools_with_shared_devices, Kind.RESOURCE_SLICES):
        return ()
    return fork.index(_shared_devices, *_POOL_KINDS).on(SHARED, fork.report.version)


def _pools_with_shared_devices(slices: Mapping[str, Record]) -> set[PoolId]:
    return {
        each.pool
        for each in slices.values()
        if isinstance(each, ResourceSlice) and any(not device.node for device in each.devices)
    }


def _shared_devices(*kinds: Mapping[str, Record]) -> Devices:
    pools, devices = _pools_with_shared_devices(kinds[0]), Devices()
    for key, record in (pair for records in kinds for pair in records.items()):
        if isinstance(record, ResourceSlice) and record.pool not in pools:
            continue
        if isinstance(record, ResourceClaim) and pools.isdisjoint(a.pool for a in record.devices):
            continue
        devices.add(key, record, 1)
    return devices


def allocations_of(fork: Fork, pools: Pools) -> Iterator[Allocation]:
    """What the inventory's claims hold of these devices, but for those of removed pods."""
    for pool in pools:
        for listed in pool.devices:
            for claim in listed.claims:
                if is_still_allocated(fork, claim):
                    name = listed.device.name
                    yield from (
                        a for a in claim.devices if a.device == name and a.pool == pool.pool
                    )


def allocations_on(fork: Fork, node: SimulatedNode) -> list[Allocation]:
    """Of the node's own devices. An added node has those of its model, all free."""
    return [*(() if node.added else allocations_of(fork, node.device_pools)), *node.devices]


def by_device(allocations: Iterable[Allocation]) -> SharesByDevice:
    shares: dict[tuple[PoolId, str], list[Share | None]] = {}
    for each in allocations:
        shares.setdefault((each.pool, each.device), []).append(each.share)
    return shares
