"""Each pool's limits and room, and the GPUs that pools may still add."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from exporter.core.gpu.shapes import Shape
from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.notices import Notice
from exporter.core.model.pools import AutoscalerStatus
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.core.pools.cluster_autoscaler import autoscaler_groups
from exporter.core.pools.groups import Autoscaler, Group, PoolState, added_up, nodes_within
from exporter.core.pools.karpenter import karpenter_groups
from exporter.core.pools.sizes import Member


class PoolLine(NamedTuple):
    limit: Decimal | None
    capacity: Decimal
    available: Decimal | None
    clamped: Decimal


@dataclass(frozen=True, eq=False)
class Pool:
    name: str
    groups: tuple[Group, ...]

    @property
    def autoscaler(self) -> Autoscaler:
        return self.groups[0].autoscaler

    @property
    def state(self) -> PoolState:
        return min((each.state for each in self.groups), key=list(PoolState).index)

    @property
    def min_nodes(self) -> int:
        return sum(each.min_nodes for each in self.groups)

    @property
    def arriving(self) -> int:
        return sum(each.arriving for each in self.groups)

    @property
    def members(self) -> set[str]:
        return {name for each in self.groups for name in each.members}

    @property
    def accelerators(self) -> list[str]:
        return sorted({name for each in self.groups for name in each.accelerators})

    @cached_property
    def lines(self) -> dict[str, PoolLine]:
        """By resource. One group's overshoot takes no room from another."""
        limits = added_up(each.limits for each in self.groups)
        capacity = added_up(each.capacity for each in self.groups)
        left = [each.left for each in self.groups]
        available = added_up({name: max(ZERO, n) for name, n in each.items()} for each in left)
        over = added_up({name: n.copy_abs() for name, n in e.items() if n < 0} for e in left)
        return {
            name: PoolLine(
                limits.get(name),
                capacity.get(name, ZERO),
                available.get(name),
                over.get(name, ZERO),
            )
            for name in sorted({*limits, *capacity})
        }

    @cached_property
    def scalable_gpus(self) -> dict[Shape, int | None]:
        """Of each shape that it makes, were it to add that one alone. None for any number."""
        found: dict[Shape, list[int | None]] = {}
        for group in self.groups:
            nodes: dict[Shape, list[int | None]] = {}
            for size in group.sizes:
                for shape in size.shapes:
                    room = nodes_within(group.left, size.counted) if group.grows else 0
                    nodes.setdefault(shape, []).append(room)
            for shape, rooms in nodes.items():
                most = None if None in rooms else max(each or 0 for each in rooms)
                found.setdefault(shape, []).append(most and most * shape.gpus_per_node)
        return {shape: _total(parts) for shape, parts in found.items()}


def pools_of(
    records: Mapping[Kind, Mapping[str, Record]],
    nodes: Sequence[Member],
    overdue: bool,
    settings: Settings,
) -> dict[str, Pool]:
    """`overdue` is for `autoscaler_groups`."""
    status = status_in(records)
    if not (records[Kind.NODE_POOLS] or status or settings.pools):
        return {}
    groups = list(
        karpenter_groups(records[Kind.NODE_POOLS], records[Kind.NODE_CLAIMS], nodes, settings)
    )
    groups += list(autoscaler_groups(status, nodes, overdue, {g.pool for g in groups}, settings))
    by_pool: dict[str, list[Group]] = {}
    for group in groups:
        by_pool.setdefault(group.pool, []).append(group)
    return {name: Pool(name, tuple(by_pool[name])) for name in sorted(by_pool)}


def status_in(records: Mapping[Kind, Mapping[str, Record]]) -> AutoscalerStatus | None:
    found = next(iter(records[Kind.AUTOSCALER_STATUS].values()), None)
    return found if isinstance(found, AutoscalerStatus) else None


def scalable_gpus(pools: Mapping[str, Pool], shape: Shape) -> int | None:
    """None if unbounded or unknown, as where no autoscaler is in sight."""
    if not pools or any(each.has_unknown_gpus for pool in pools.values() for each in pool.groups):
        return None
    return _total([pool.scalable_gpus.get(shape, 0) for pool in pools.values()])


def scalable_gpus_by_sku(
    pools: Mapping[str, Pool], shapes: Iterable[Shape]
) -> dict[str, int | None]:
    """A pool's shapes draw on the same limits, so only the largest room of a type counts."""
    by_sku: dict[str, list[Shape]] = {}
    for shape in shapes:
        by_sku.setdefault(shape.type.sku, []).append(shape)
    return {
        sku: None
        if any(scalable_gpus(pools, shape) is None for shape in alike)
        else sum(max(pool.scalable_gpus.get(e) or 0 for e in alike) for pool in pools.values())
        for sku, alike in sorted(by_sku.items())
    }


def _total(parts: Sequence[int | None]) -> int | None:
    return None if None in parts else sum(each or 0 for each in parts)


def clamps_of(pool: Pool) -> list[Clamp]:
    return [
        Clamp(ClampReason.POOL_OVER_LIMIT, name, line.clamped, pool=pool.name)
        for name, line in pool.lines.items()
        if line.clamped
    ]


def unjoined_warnings(pools: Iterable[Pool]) -> list[Notice]:
    return [
        Notice(
            "warning",
            "a group of cluster-autoscaler cannot be joined to its nodes",
            {"group": group.name, "config": joining_config(group)},
        )
        for pool in pools
        for group in pool.groups
        if group.unjoined
    ]


def joining_config(group: Group) -> str:
    return f"{{poolLabels: [LABEL], pools: {{VALUE: {{group: '{group.name}'}}}}}}"
