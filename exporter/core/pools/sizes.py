"""The size of a pool's next node, from those that it has, has launched, or is said to make."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from exporter.core.gpu.plugins import plugin_offers
from exporter.core.gpu.problems import Problem
from exporter.core.gpu.shapes import Shape, shapes_on
from exporter.core.gpu.vendors import accelerator_of
from exporter.core.model.node_info import Line
from exporter.core.model.nodes import Location
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Node, NodeState
from exporter.core.model.settings import Settings
from exporter.core.pools.groups import NodeSize


@dataclass(frozen=True)
class Member:
    """A node of the inventory."""

    name: str
    node: Node
    location: Location
    shapes: tuple[Shape, ...]
    problems: tuple[Problem, ...]

    @cached_property
    def as_example(self) -> tuple[Hashable, tuple[object, ...]] | None:
        """Its kind and its flaws. None if it does not show all that the next will have."""
        node, (_, zone, instance_type) = self.node, self.location
        if Problem.NOT_ADVERTISED in self.problems or node.invalid or not node.allocatable:
            return None
        flaws = (
            -len(self.shapes),
            len(self.problems),
            node.state is NodeState.NOT_READY,
            len(node.taints) - sum(each.key in node.state_taints for each in node.taints),
            -(node.created or 0),
            self.name,
        )
        return (instance_type or (node.capacity.get("cpu"), self.shapes), zone), flaws


def live_sizes(members: Iterable[Member]) -> list[NodeSize]:
    """One for each instance type and zone, after its soundest node."""
    best: dict[Hashable, tuple[tuple[object, ...], Member]] = {}
    for member in members:
        if example := member.as_example:
            kind, flaws = example
            if kind not in best or flaws < best[kind][0]:
                best[kind] = flaws, member
    chosen = sorted((member for _, member in best.values()), key=lambda each: each.name)
    return [NodeSize(each.node, each.shapes, each.name) for each in chosen]


def described_size(node: Node, settings: Settings) -> NodeSize:
    lines = {
        name: Line.of(capacity, node.allocatable.get(name, ZERO), ZERO, False)
        for name, capacity in node.capacity.items()
    }
    return NodeSize(node, tuple(shapes_on(plugin_offers(node, lines, (), settings), True)))


def accelerators_in(sizes: Iterable[NodeSize], settings: Settings) -> frozenset[str]:
    return frozenset(
        name
        for size in sizes
        for name, amount in size.node.capacity.items()
        if amount > 0 and accelerator_of(name, settings)
    )
