"""Sets of nodes as the bits of an int, so that a step of the scheduler never visits each node."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar
from zlib import crc32

H = TypeVar("H", bound=Hashable)

NodeSet = int  # a negative one is a complement
EVERY_NODE: NodeSet = -1

# Each state that a fork gives a node has a version of its own, and the inventory's is 0.
# Item k is the set of the nodes in whose version bit k is set.
Versions = tuple[NodeSet, ...]


def _shuffled(name: str) -> tuple[int, str]:
    return crc32(name.encode(errors="replace")), name


class Numbering:
    """Gives each node its bit: those of the inventory in an order that mixes zones and pools, and
    then the added ones."""

    def __init__(self, inventory: Collection[str]) -> None:
        self._inventory = list(inventory)
        self._last_versions = Counter[str]()

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._inventory, key=_shuffled)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def only(self, name: str) -> NodeSet:
        if (number := self._numbers.get(name)) is None:
            number = self._numbers[name] = len(self.names)
            self.names.append(name)
        return 1 << number

    def set_of(self, names: Iterable[str]) -> NodeSet:
        nodes = 0
        for name in names:
            nodes |= self.only(name)
        return nodes

    def by_value(self, values: Iterable[tuple[str, H]]) -> dict[H, NodeSet]:
        found: dict[H, NodeSet] = {}
        for name, value in values:
            found[value] = found.get(value, 0) | self.only(name)
        return found

    def names_in(self, nodes: NodeSet) -> list[str]:
        found = []
        while nodes:
            number = nodes.bit_length() - 1
            found.append(self.names[number])
            nodes ^= 1 << number
        return found[::-1]

    def in_turn(self, nodes: NodeSet, start: int) -> Iterator[str]:
        """From that number on, and then those before it."""
        while node := first(nodes, start, 1):
            yield self.names[node.bit_length() - 1]
            nodes ^= node

    def with_change(self, versions: Versions, name: str) -> Versions:
        node, found = self.only(name), []
        version = self._last_versions[name] = self._last_versions[name] + 1
        for nodes in versions + (0,) * (version.bit_length() - len(versions)):
            found.append(nodes if bool(nodes & node) == version & 1 else nodes ^ node)
            version >>= 1
        return tuple(found)


def changed_between(one: Versions, other: Versions) -> NodeSet:
    changed = 0
    for nodes, others in zip_longest(one, other, fillvalue=0):
        if nodes is not others:
            changed |= nodes ^ others
    return changed


def number_at(nodes: NodeSet, index: int, start: int = 0) -> int:
    """Of the node that is so many past the first from `start` on, going round."""
    index = (index + (nodes & ((1 << start) - 1)).bit_count()) % nodes.bit_count()
    number, width = 0, nodes.bit_length()
    while width > 1:
        half = width >> 1
        lower = nodes & ((1 << half) - 1)
        if index < (below := lower.bit_count()):
            nodes, width = lower, half
        else:
            nodes, width, index, number = nodes >> half, width - half, index - below, number + half
    return number


def first(nodes: NodeSet, start: int, wanted: int) -> NodeSet:
    """Up to so many of the nodes, from that number on, going round."""
    if wanted == 1:
        nodes = nodes >> start << start or nodes
        return nodes & -nodes
    if nodes.bit_count() <= wanted:
        return nodes
    end = number_at(nodes, wanted, start)
    return nodes & ((1 << end) - (1 << start) if end > start else ~((1 << start) - (1 << end)))


def move(by_value: dict[H, NodeSet], nodes: NodeSet, old: H | None, new: H | None) -> None:
    """From the set of one value to that of another. None has no set, and no set is empty."""
    if old is not None and (left := by_value.pop(old) ^ nodes):
        by_value[old] = left
    if new is not None:
        by_value[new] = by_value.get(new, 0) | nodes
