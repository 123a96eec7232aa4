"""What an autoscaler grows as one: a NodePool, or a node group. A pool has one or several."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from exporter.core.gpu.shapes import Shape
from exporter.core.model.pools import NODES, NodePool
from exporter.core.model.quantity import EXACT, ONE, ZERO
from exporter.core.model.records import Amounts, Node


class Autoscaler(StrEnum):
    KARPENTER = "karpenter"
    CLUSTER_AUTOSCALER = "cluster-autoscaler"


class PoolState(StrEnum):
    """A pool of several groups has the first that any of them has."""

    CAN_GROW = "can_grow"
    BACKOFF = "backoff"
    UNKNOWN = "unknown"
    NOT_READY = "not_ready"
    AT_LIMIT = "at_limit"
    STATIC = "static"


class NodeSize(NamedTuple):
    """One kind of node that a group makes."""

    node: Node  # once it has joined
    shapes: tuple[Shape, ...]
    example: str = ""  # a node of the inventory that is like it
    launched: Node | None = None  # as the cloud describes it, before any agent has run there

    @property
    def counted(self) -> Amounts:
        """Against the limits."""
        return (self.launched or self.node).capacity | {NODES: ONE}


class Arrival(NamedTuple):
    """Nodes that were asked for, and are not ready yet."""

    nodes: int
    size: NodeSize | None
    name: str = ""  # of its Node, once that exists


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    pool: str
    autoscaler: Autoscaler
    state: PoolState
    cause: str = ""  # of the state, in the autoscaler's or the cloud's words
    limits: Amounts = field(default_factory=dict)
    capacity: Amounts = field(default_factory=dict)  # what counts against them
    min_nodes: int = 0
    members: tuple[str, ...] = ()
    sizes: tuple[NodeSize, ...] = ()
    arrivals: tuple[Arrival, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)  # that each new node is sure to have
    accelerators: frozenset[str] = frozenset()  # the resources that its nodes are known to offer
    may_have_accelerators: bool = True
    node_pool: NodePool | None = None
    unjoined: bool = False  # it has nodes, and we cannot tell which

    @property
    def grows(self) -> bool:
        """Now, as far as its limits allow. At one limit it may still add nodes of another kind."""
        return self.state in (PoolState.CAN_GROW, PoolState.AT_LIMIT, PoolState.UNKNOWN)

    @property
    def has_unknown_gpus(self) -> bool:
        """Whether it can add nodes that may have some, of which we know no size."""
        adds = self.state in (PoolState.CAN_GROW, PoolState.UNKNOWN)
        return adds and self.may_have_accelerators and not self.sizes

    @property
    def arriving(self) -> int:
        return sum(each.nodes for each in self.arrivals)

    @property
    def left(self) -> Amounts:
        return left_of(self.limits, self.capacity)


def left_of(limits: Amounts, capacity: Amounts) -> Amounts:
    """Below 0 where the limit is passed."""
    return {name: EXACT.subtract(limit, capacity.get(name, ZERO)) for name, limit in limits.items()}


def nodes_within(left: Amounts, counted: Amounts) -> int | None:
    """How many whole nodes the limits allow. None for any number."""
    if any(amount < 0 for amount in left.values()):
        return 0
    return min(
        (int(EXACT.divide_int(left[name], counted[name])) for name in left if counted.get(name)),
        default=None,
    )


def added_up(parts: Iterable[Amounts]) -> Amounts:
    total: dict[str, Decimal] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = EXACT.add(total.get(name, ZERO), amount)
    return total
