"""The nodes that pools would add for more and more replicas, until each is at its limit."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from exporter.core.model.quantity import EXACT
from exporter.core.pools.groups import left_of, nodes_within
from exporter.core.simulation.autoscalers.prospects import Autoscalers, takes
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES, add_node
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


class NewRoom(NamedTuple):
    pools: tuple[str, ...]  # that could add a node for one of the pods
    nodes: list[tuple[Candidate, int]] | None  # None if unbounded or unknown


def new_room(fork: Fork, autoscalers: Autoscalers, pods: Sequence[PreparedPod]) -> NewRoom:
    if not autoscalers.scalers:
        return NewRoom((), None)
    hopes = [each for pod in pods for each in autoscalers.prospects(fork, pod) if each.is_hopeful]
    pools = tuple(sorted({each.pool for each in hopes}))
    if not all(each.sized for each in hopes):
        return NewRoom(pools, None)
    nodes: list[tuple[Candidate, int]] = []
    for scaler in (each for each in autoscalers.scalers if each.group.pool in pools):
        arrivals = ((scaler.arriving(each), each.nodes) for each in scaler.group.arrivals)
        nodes += ((each, number) for each, number in arrivals if each)
        if (more := _at_limit(fork, scaler, pods)) is None:
            return NewRoom(pools, None)
        nodes += more
    return NewRoom(pools, nodes)


def _at_limit(
    fork: Fork, scaler: Scaler, pods: Sequence[PreparedPod]
) -> list[tuple[Candidate, int]] | None:
    """Of the size that holds the most pods, shared out among its zones, and then of the next."""
    choices = [
        (each, pod)
        for pod in (pods if scaler.group.grows else ())
        if not scaler.ignores(pod.template)
        for each in scaler.options(pod).candidates
        if not each.guessed and scaler.would_add(each, pod)
    ]
    left, found = scaler.group.left, list[tuple[Candidate, int]]()
    if any(nodes_within(left, each.size.counted) is None for each, _ in choices):
        return None
    in_turn = any(pod.template.constraints.terms() for pod in pods)

    def nodes(each: Candidate) -> int:
        return nodes_within(left, each.size.counted) or 0

    while choices := [(each, pod) for each, pod in choices if nodes(each)]:
        best, pod = max(choices, key=lambda choice: nodes(choice[0]) * scaler.copies(*choice))
        alike = [
            each for each, of in choices if of is pod and each.size.counted == best.size.counted
        ]
        choices = [(each, of) for each, of in choices if of is not pod or each not in alike]
        if not in_turn:
            alike = list(islice((each for each in alike if takes(fork, each, pod)), 1))
        number = nodes(best) if alike else 0
        found += ((each, len(range(at, number, len(alike)))) for at, each in enumerate(alike))
        left = left_of(
            left, {name: EXACT.multiply(n, number) for name, n in best.size.counted.items()}
        )
    return found


def grown(fork: Fork, nodes: Sequence[tuple[Candidate, int]]) -> Fork | None:
    """None if they are too many to add."""
    earlier = sum(node.added for node in fork.changed.values())
    if earlier + sum(number for _, number in nodes) > MAX_ADDED_NODES:
        return None
    fork = fork.fork()
    templates = (each.template for each, number in nodes for _ in range(number))
    for number, template in enumerate(templates, earlier + 1):
        add_node(fork, template, number)
    return fork


def copies_on(fork: Fork, nodes: Sequence[tuple[Candidate, int]], pod: PreparedPod) -> int:
    """Of a pod whose rules look at one node at a time."""
    copies = 0
    for candidate, number in nodes:
        one = fork.fork()
        copies += number * pod.room(one, one.node(add_node(one, candidate.template, 0))).copies
    return copies
