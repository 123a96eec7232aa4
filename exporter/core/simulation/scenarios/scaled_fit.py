"""The nodes that pools would add for more and more replicas, until each is at its limit."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.quantity import EXACT
from exporter.core.pools.groups import left_of, nodes_within
from exporter.core.simulation.autoscalers.prospects import Autoscalers, takes
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.bounds.copies.domains import at_most
from exporter.core.simulation.bounds.copies.like_nodes import LikeNodes, MoreNodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES, add_node
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit


class NewRoom(NamedTuple):
    pools: tuple[str, ...]  # that could add a node for one of the pods
    nodes: list[tuple[Candidate, int]] | None  # None if unbounded or unknown


class Scaled(NamedTuple):
    pools: tuple[str, ...]
    nodes: list[tuple[Candidate, int]] | None
    replicas: int | None  # None if they must be counted with each of the nodes added


class ScaledFit:
    """For one profile. The new nodes are found again only if the pools or its limits change."""

    def __init__(self, pods: Sequence[PreparedPod], like: LikeNodes | None) -> None:
        """`like` is given where a replica is one pod, and has been counted with it."""
        self._pods = pods
        self._like = None if pods[0].reserves else like
        # Whether a new node takes such a pod depends on more than its limits show.
        self._is_never_kept = any(
            pod.reserves or pod.template.volume_claims or pod.template.constraints.affinity
            for pod in pods
        )
        self._inputs: object = None
        self._room = NewRoom((), None)
        self._more: int | MoreNodes | None = None

    def count(self, fork: Fork, autoscalers: Autoscalers, now: int) -> Scaled:
        if not autoscalers.scalers:
            return Scaled((), None, None)
        limits = [pod.limits(fork) for pod in self._pods]
        states = [[*map(_state, each)] for each in limits]
        inputs = autoscalers.version, states, self._like and self._like.fixed
        if inputs != self._inputs or self._is_never_kept:
            room = _new_room(fork, autoscalers, self._pods)
            self._more = None if room.nodes is None else self._on_new(fork, room.nodes, limits[0])
            self._inputs, self._room = inputs, room
        if not (self._like and isinstance(self._more, MoreNodes)):
            return Scaled(*self._room, now + self._more if isinstance(self._more, int) else None)
        rooms, _, on_groups = self._like.groups(limits[0], self._more)
        open_rooms = {name: room.copies for name, room in rooms.items() if room.copies}
        most = at_most(open_rooms, on_groups, self._pods[0].template)
        return Scaled(*self._room, max(now, most.copies))

    def _on_new(
        self, fork: Fork, nodes: Sequence[tuple[Candidate, int]], limits: Sequence[DomainLimit]
    ) -> int | MoreNodes | None:
        """The copies that they add, or under limits their rooms, from one node of each kind."""
        if not nodes:
            return 0
        pod = self._pods[0]
        if not self._like or pod.same_domains(fork):
            return None
        fork = fork.fork()
        first = 1 + sum(node.added for node in fork.changed.values())
        numbers = {
            add_node(fork, each.template, place): number
            for place, (each, number) in enumerate(nodes, first)
            if number
        }
        rooms = {name: pod.room(fork, fork.node(name)) for name in numbers}
        with_new = pod.limits(fork)
        if not limits:  # a DaemonSet's pod may bring one
            return None if with_new else sum(rooms[n].copies * numbers[n] for n in numbers)
        for each in pod.template.constraints.spread:
            if each.min_domains > 1 and NODE_NAME_LABEL.fullmatch(each.topology_key):
                return None  # it matters how many they are
        return self._like.more(rooms, numbers, with_new)


def _state(limit: DomainLimit) -> object:
    return limit.refusal, dict(limit.pods), limit.max_skew, limit.balanced_domains


def _new_room(fork: Fork, autoscalers: Autoscalers, pods: Sequence[PreparedPod]) -> NewRoom:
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
