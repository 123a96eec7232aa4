"""What-ifs about nodes: some are out, or more are added."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.placement import Term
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


def nodes_named(fork: Fork, names_or_selectors: Iterable[str], flag: str) -> list[str]:
    nodes = fork.nodes()
    found: set[str] = set()
    for text in names_or_selectors:
        if (name := text.removeprefix("node/")) in nodes:
            found.add(name)
            continue
        term = parse_selector(text, flag)
        matching = selected_nodes(fork, term)
        if not matching:
            hint = did_you_mean(text, nodes)
            raise InputError(f"{flag}: no node has the name or labels {excerpt(text)}{hint}")
        found.update(matching)
    return sorted(found)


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
        raise InputError(
            f"--add-like: no node {excerpt(name)}{did_you_mean(name, fork.report.nodes)}"
        )
    earlier = [node for node in fork.changed.values() if node.added]
    if (total := len(earlier) + number) > MAX_ADDED_NODES:
        raise InputError(f"--add-like: {total} is past the limit of {MAX_ADDED_NODES} nodes")
    template = template_like(fork, name) if name in fork.report.nodes else pool_node(fork, name)
    first = 1 + sum(node.origin.name == template.name for node in earlier)
    return [add_node(fork, template, index) for index in range(first, first + number)]


def assumed_nodes(changes: Changes) -> list[str]:
    """Each goes on from "It assumes that"."""
    return [f"nodes are added: {number} like {name}" for name, number in changes.add_like if number]
