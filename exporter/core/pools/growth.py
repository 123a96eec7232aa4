"""How much of a resource pools may yet add on nodes with some labels."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from exporter.core.gpu.vendors import accelerator_of
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.settings import Settings
from exporter.core.pools.groups import Group, NodeSize, PoolState, nodes_within
from exporter.core.pools.ledger import Pool


def may_add(
    pools: Iterable[Pool], labels: Mapping[str, str], resource: str, settings: Settings
) -> Decimal | None:
    """With the nodes that are on their way, and with pools in backoff. None if it is not known."""
    total = ZERO
    for group in (each for pool in pools for each in pool.groups):
        for arrival in group.arrivals:
            total = EXACT.fma(_offered(arrival.size, labels, resource), arrival.nodes, total)
        if group.grows or group.state is PoolState.BACKOFF:
            if (room := _room(group, labels, resource, settings)) is None:
                return None
            total = EXACT.add(total, room)
    return total


def _room(
    group: Group, labels: Mapping[str, str], resource: str, settings: Settings
) -> Decimal | None:
    if not group.sizes:
        differs = any(group.labels.get(key, value) != value for key, value in labels.items())
        lacks = accelerator_of(resource, settings) and not group.may_have_accelerators
        if differs or lacks or group.state is PoolState.AT_LIMIT:
            return ZERO
        return group.left.get(resource)
    most = ZERO
    for size in group.sizes:
        if each := _offered(size, labels, resource):
            if (nodes := nodes_within(group.left, size.counted)) is None:
                return None
            most = max(most, EXACT.multiply(each, nodes))
    return most


def _offered(size: NodeSize | None, labels: Mapping[str, str], resource: str) -> Decimal:
    if size is None or not labels.items() <= size.node.labels.items():
        return ZERO
    return size.node.allocatable.get(resource, ZERO)
