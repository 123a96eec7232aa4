"""What one pod makes of each node: found when it is asked for, and kept until the node changes."""

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet, changed_between, move

H = TypeVar("H", bound=Hashable)


class JudgedNodes(Generic[H]):
    def __init__(self, fork: Fork, judge: Callable[[SimulatedNode], H]) -> None:
        self._fork, self._judge = fork, judge
        self._versions = fork.versions
        self._known: NodeSet = 0
        self._values: dict[int, H] = {}  # by the node's number
        self._by_value: dict[H, NodeSet] = {}

    def forget(self) -> None:
        self._known = 0

    def known(self) -> NodeSet:
        if (versions := self._fork.versions) is not self._versions:
            self._known &= ~changed_between(self._versions, versions)
            self._versions = versions
        return self._known

    def by_value(self, nodes: NodeSet) -> Mapping[H, NodeSet]:
        """It judges these nodes, and is right for all that are then `known`."""
        unknown, fork, values = nodes & ~self.known(), self._fork, self._values
        self._known |= nodes
        while unknown:
            number = unknown.bit_length() - 1
            unknown ^= (node := 1 << number)
            old, new = values.get(number), self._judge(fork.node(fork.numbering.names[number]))
            if old != new:
                values[number] = new
                move(self._by_value, node, old, new)
        return self._by_value
