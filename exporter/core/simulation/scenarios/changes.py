"""What-ifs about nodes: some are out, or more are added."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.placement import Term
from exporter.core.model.printable import some_of
from exporter.core.model.selector import parse_selector
from exporter.core.simulation.autoscalers.new_nodes import POOL_PREFIX
from exporter.core.simulation.autoscalers.pool_node import pool_node
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_changes import (
    MAX_ADDED_NODES,
    add_node,
    template_like,
)


@dataclass(frozen=True)
class Changes:
    without: tuple[str, ...] = ()  # names of nodes, or selectors
    add_like: tuple[tuple[str, int | None], ...] = ()  # None: the fewest that make it a yes
    within: str = ""
    outage: tuple[str, ...] = ()
    roll: tuple[str, ...] = ()
    max_surge: int = 0
    max_unavailable: int = 1
    force: bool = False
    scales_up: bool = True

    @property
    def added(self) -> Counter[str]:
        """How many like each node, without those whose number is sought."""
        return sum((Counter({name: number or 0}) for name, number in self.add_like), Counter())


def nodes_named(fork: Fork, names_or_selectors: Iterable[str], flag: str) -> list[str]:
    found: set[str] = set()
    for text in names_or_selectors:
        names = names_in(fork, text)
        unknown = next((name for name in names if not fork.has_node(name)), None)
        matching = names or selected_nodes(fork, parse_selector(text, flag))
        if unknown or not matching:
            text = unknown or text
            hint = _nodes_meant(fork, text)
            raise InputError(f"{flag}: no node has the name or labels {excerpt(text)}{hint}")
        found.update(matching)
    return sorted(found)


def names_in(fork: Fork, text: str) -> list[str]:
    """One name or a list of them. Empty if the text is a selector."""
    if fork.has_node(name := text.removeprefix("node/")):
        return [name]
    names = [each.removeprefix("node/") for each in text.replace(",", " ").split()]
    return names if not re.search("[=!<>(]", text) and any(map(fork.has_node, names)) else []


def _nodes_meant(fork: Fork, text: str) -> str:
    """A zone or a pool is often given by its value alone, or under a shortened key."""
    key, _, value = text.rpartition("=")
    labels = {pair for each in fork.nodes().values() for pair in each.node.labels.items()}
    if exact := sorted(f"{name}={each}" for name, each in labels if each == value.strip()):
        return f"; did you mean {some_of(exact, ' or ')}?"
    if not key:
        return did_you_mean(text, fork.nodes())
    if values := sorted(each for name, each in labels if name == key):
        return f"; nodes have {some_of(values)}"
    return did_you_mean(key, sorted({name for name, _ in labels}))


def selected_nodes(fork: Fork, term: Term) -> Collection[str]:
    def matches(node: SimulatedNode) -> bool | None:
        return term.matches(node.name, node.node.labels) or None

    return fork.per_node(term, matches).by_node.keys()


def require_label(fork: Fork, label: str) -> None:
    if label and not fork.domains(label).counts:
        labels = sorted({key for each in fork.nodes().values() for key in each.node.labels})
        hint = did_you_mean(label, labels)
        raise InputError(f"--within: no node has the label {excerpt(label)}{hint}")


def add_like(fork: Fork, name: str, number: int) -> list[str]:
    """Adds ready copies of a node as the inventory has it, with only the pods that come with it."""
    if not (name in fork.report.nodes or name.startswith(POOL_PREFIX)):
        nodes = fork.report.nodes
        pools = {POOL_PREFIX + each.location.pool for each in nodes.values() if each.location.pool}
        hint = did_you_mean(name, [*nodes, *sorted(pools)])
        raise InputError(f"--add-like: no node {excerpt(name)}{hint}")
    earlier = [node for node in fork.changed.values() if node.added]
    if (total := len(earlier) + number) > MAX_ADDED_NODES:
        raise InputError(f"--add-like: {total} is past the limit of {MAX_ADDED_NODES} nodes")
    template = template_like(fork, name) if name in fork.report.nodes else pool_node(fork, name)
    first = 1 + sum(node.origin.name == template.name for node in earlier)
    return [add_node(fork, template, index) for index in range(first, first + number)]


def assumed_nodes(changes: Changes) -> list[str]:
    """Each goes on from "It assumes that"."""
    return [f"nodes are added: {number} like {name}" for name, number in changes.added.items()]
