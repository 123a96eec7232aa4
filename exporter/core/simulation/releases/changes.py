"""What-ifs about nodes: some are out, or more are added."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.records import NodeState, Pod
from exporter.core.model.selector import parse_selector
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.node_unschedulable import CORDON
from exporter.core.simulation.scheduler.templates import is_made_again, stays_with_node

MAX_ADDED_NODES = 5000
_HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class Changes:
    without: tuple[str, ...] = ()  # names of nodes, or selectors
    add_like: tuple[tuple[str, int | None], ...] = ()  # None: the fewest that make it a yes
    within: str = ""


def nodes_named(fork: Fork, names_or_selectors: Iterable[str]) -> list[str]:
    nodes = fork.nodes()
    found: set[str] = set()
    for text in names_or_selectors:
        if (name := text.removeprefix("node/")) in nodes:
            found.add(name)
            continue
        term = parse_selector(text, "--without")
        matching = {name for name, each in nodes.items() if term.matches(name, each.node.labels)}
        if not matching:
            hint = did_you_mean(text, nodes)
            raise InputError(f"--without: no node has the name or labels {excerpt(text)}{hint}")
        found |= matching
    return sorted(found)


def require_label(fork: Fork, label: str) -> None:
    if label and not fork.domains(label).counts:
        labels = sorted({key for each in fork.nodes().values() for key in each.node.labels})
        hint = did_you_mean(label, labels)
        raise InputError(f"--within: no node has the label {excerpt(label)}{hint}")


def take_out(fork: Fork, names: Sequence[str]) -> dict[str, Pod]:
    """Drains the nodes, whose objects stay. Returns the pods that are made again."""
    again: dict[str, Pod] = {}
    ended: set[str] = set()
    for name in names:
        node = fork.node(name)
        leaving = {key: pod for key, pod in node.pods.items() if not stays_with_node(pod)}
        again.update((key, pod) for key, pod in leaving.items() if is_made_again(pod))
        ended.update(leaving)
        taints = (*node.node.taints, CORDON)
        out = structs.replace(
            node.node,
            state=NodeState.NOT_READY,
            unschedulable=True,
            taints=taints,
            state_taints=(*node.node.state_taints, CORDON.key),
        )
        fork.put(replace(node.without(leaving), node=out, nominated={}))
    fork.removed |= ended
    return again


def add_like(fork: Fork, name: str, number: int) -> list[str]:
    """Adds ready copies of a node as the inventory has it, with only the pods that come with it."""
    figures = fork.report.nodes.get(name)
    if figures is None:
        raise InputError(
            f"--add-like: no node {excerpt(name)}{did_you_mean(name, fork.report.nodes)}"
        )
    earlier = [node for node in fork.nodes().values() if node.added]
    if (total := len(earlier) + number) > MAX_ADDED_NODES:
        raise InputError(f"--add-like: {total} is past the limit of {MAX_ADDED_NODES} nodes")
    model = SimulatedNode.of(figures)
    model = model.without(
        {key for key, pod in model.pods.items() if pod.terminating or not stays_with_node(pod)}
    )
    taints = tuple(each for each in model.node.taints if each.key not in model.node.state_taints)
    first = 1 + sum(node.figures is figures for node in earlier)
    # No real node's name has a space.
    added = [f"{name} (new {index})" for index in range(first, first + number)]
    labels = model.node.labels
    own = [key for key in labels if labels[key] == name and NODE_NAME_LABEL.fullmatch(key)]
    for new in added:
        fork.checkpoint()
        node = structs.replace(
            model.node,
            state=NodeState.READY,
            unschedulable=False,
            taints=taints,
            labels=labels | dict.fromkeys((*own, _HOSTNAME), new),
        )
        pods = {f"{key} {new}": structs.replace(pod, node=new) for key, pod in model.pods.items()}
        fork.put(replace(model, name=new, node=node, pods=pods, nominated={}))
    return added
