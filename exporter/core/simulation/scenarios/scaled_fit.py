"""The nodes that pools would add for more and more replicas, until each is at its limit."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.core.pools.groups import nodes_within
from exporter.core.simulation.autoscalers.prospects import Autoscalers
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES, add_node
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


class NewRoom(NamedTuple):
    pools: tuple[str, ...]  # that could add a node for one of the pods
    nodes: list[tuple[Candidate, int]] | None  # None if unbounded or unknown


def new_room(fork: Fork, pods: Sequence[PreparedPod]) -> NewRoom:
    autoscalers = Autoscalers(fork)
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
        if (more := _at_limit(scaler, pods)) is None:
            return NewRoom(pools, None)
        nodes += more
    return NewRoom(pools, nodes)


def _at_limit(scaler: Scaler, pods: Sequence[PreparedPod]) -> list[tuple[Candidate, int]] | None:
    """Of the size that holds the most pods, shared out evenly among its zones."""
    most, best = 0, list[Candidate]()
    for pod in pods if scaler.group.grows else ():
        for each in scaler.options(pod).candidates:
            if each.guessed or scaler.ignores(pod.template) or not scaler.would_add(each, pod):
                continue
            if (nodes := nodes_within(scaler.group.left, each.size.counted)) is None:
                return None
            if (copies := nodes * scaler.copies(each, pod)) > most:
                most, best = copies, [each]
            elif best and copies == most and each.size.counted == best[0].size.counted:
                best.append(each)
    if not any(
        pod.template.constraints.spread or pod.template.constraints.anti_affinity for pod in pods
    ):
        best = best[:1]
    nodes = nodes_within(scaler.group.left, best[0].size.counted) or 0 if best else 0
    return [(each, len(range(index, nodes, len(best)))) for index, each in enumerate(best)]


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
