"""What may each autoscaler's pool still add?"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Self

from exporter.core.inventory.report import Report
from exporter.core.model.pools import NODES, POOL_KINDS
from exporter.core.pools.groups import Autoscaler, Group, NodeSize, PoolState
from exporter.core.pools.instance_types import INSTANCE_TYPE
from exporter.core.pools.ledger import Pool, joining_config
from exporter.queries.answer import Answer, SortKey, by_resource, share
from exporter.queries.question import Context, Question, only_simulated
from exporter.queries.sorting import Sorted, sorted_answer


class PoolResource(Answer, frozen=True):
    """One resource, or `nodes`. Without a limit, `limit` and `available` are null."""

    limit: Decimal | None
    capacity: Decimal
    available: Decimal | None
    clamped: Decimal

    @property
    def used(self) -> float:
        return share(self.capacity, self.limit) if self.limit else 1.0


class PoolNodeSize(Answer, frozen=True):
    """A kind of node that the pool makes."""

    instance_type: str | None
    allocatable: dict[str, Decimal]
    like: str | None  # a node that has this size; null if a claim or the config tells it


class ScalableGpus(Answer, frozen=True):
    """The GPUs on whole nodes of one shape that the pool may add. Null for any number."""

    sku: str
    gpus_per_node: int
    gpus: int | None


class PoolRow(Answer, frozen=True):
    """One pool. `sizes` is empty while the size of its nodes is unknown."""

    pool: str
    autoscaler: Autoscaler
    state: PoolState
    causes: list[str]  # of the state, in the autoscaler's or the cloud's words
    nodes: int  # that have joined
    min_nodes: int
    arriving_nodes: int
    resources: dict[str, PoolResource]
    sizes: list[PoolNodeSize]
    scalable_gpus: list[ScalableGpus]
    groups: list[str]  # the autoscaler's own names
    config_needed: list[str]  # what would join a group to its nodes, or tell their size

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        return {"used": lambda row: max((each.used for each in row.limited.values()), default=0)}

    @property
    def is_failing(self) -> bool:
        return self.state in (PoolState.BACKOFF, PoolState.NOT_READY)

    @property
    def limited(self) -> dict[str, PoolResource]:
        return {name: each for name, each in self.resources.items() if each.limit is not None}


class Pools(Answer, frozen=True):
    """Every pool of Karpenter and of cluster-autoscaler."""

    pools: list[PoolRow]
    unread: list[str]  # kinds that are forbidden or failing, so pools may be missing


def pools(report: Report) -> Pools:
    unread = [kind.value for kind in POOL_KINDS if kind in report.unread]
    return Pools(list(map(_row, report.pools.values())), unread)


def _row(pool: Pool) -> PoolRow:
    groups = pool.groups
    sizes = {
        each.node.labels.get(INSTANCE_TYPE, each.example): _size(each)
        for group in reversed(groups)
        for each in reversed(group.sizes)
    }
    return PoolRow(
        pool.name,
        pool.autoscaler,
        pool.state,
        list(dict.fromkeys(each.cause for each in groups if each.cause)),
        len(pool.members),
        pool.min_nodes,
        pool.arriving,
        by_resource({name: PoolResource(*line) for name, line in pool.lines.items()}),
        [sizes[name] for name in sorted(sizes)],
        [
            ScalableGpus(shape.type.sku, shape.gpus_per_node, gpus)
            for shape, gpus in pool.scalable_gpus.items()
        ],
        [each.name for each in groups],
        list(dict.fromkeys(filter(None, map(_config_needed, groups)))),
    )


def _size(size: NodeSize) -> PoolNodeSize:
    allocatable = {name: amount for name, amount in size.node.allocatable.items() if amount > 0}
    instance_type = size.node.labels.get(INSTANCE_TYPE)
    return PoolNodeSize(instance_type, by_resource(allocatable), size.example or None)


def _config_needed(group: Group) -> str:
    if group.unjoined:
        return joining_config(group)
    if group.sizes or NODES not in group.capacity:
        return ""
    return f"{{pools: {{'{group.pool}': {{node: {{allocatable: {{cpu: N, memory: N}}}}}}}}}}"


def _ask(context: Context, given: Sorted) -> Pools:
    return sorted_answer(pools(context.report()), given)


POOLS = Question("pools", Sorted, Pools, _ask, skips=only_simulated)
