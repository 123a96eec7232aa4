"""The nodes that pools would add for more and more replicas, until each is at its limit."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import NamedTuple

from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import Kind
from exporter.core.pools.groups import left_of, nodes_within
from exporter.core.simulation.autoscalers.prospects import Autoscalers, prospects, takes
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.bounds.copies.domains import at_most
from exporter.core.simulation.bounds.copies.like_nodes import LikeNodes, MoreNodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES, add_node
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit

_Nodes = list[tuple[Candidate, int]]  # with the number of each


class Scaled(NamedTuple):
    pools: tuple[str, ...]  # that could add a node for one of the pods
    nodes: _Nodes | None  # None if unbounded or unknown
    replicas: int | None  # None if they must be counted with each of the nodes added


class _OfPool(NamedTuple):
    could_add: bool
    nodes: _Nodes | None


class ScaledFit:
    """For one profile. A pool's new nodes are found again once it, or the pods' limits, change."""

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
        self._by_pool: dict[tuple[object, ...], _OfPool] = {}  # by the versions of its scalers
        self._nodes: _Nodes | None = None
        self._more: int | MoreNodes | None = None

    def count(
        self,
        fork: Fork,
        autoscalers: Autoscalers,
        limits_of: Mapping[PreparedPod, Sequence[DomainLimit]],
        now: int,
    ) -> Scaled:
        if not autoscalers.scalers:
            return Scaled((), None, None)
        limits = [limits_of[pod] for pod in self._pods]
        inputs = (
            [[*map(_state, each)] for each in limits],
            self._like and self._like.fixed,
            fork.records(Kind.NAMESPACES),  # the terms of a new node's own pods may select by them
        )
        known = self._by_pool if inputs == self._inputs and not self._is_never_kept else {}
        by_pool = {}
        for scalers in autoscalers.by_pool.values():
            versions = tuple([each.version for each in scalers])
            by_pool[versions] = known.get(versions) or _of_pool(fork, scalers, self._pods)
        if by_pool.keys() != known.keys():
            parts = [each.nodes for each in by_pool.values()]
            nodes = None if None in parts else [each for part in parts for each in part or ()]
            self._more = None if nodes is None else self._on_new(fork, nodes, limits[0])
            self._inputs, self._by_pool, self._nodes = inputs, by_pool, nodes
        pools = tuple(compress(autoscalers.by_pool, [each.could_add for each in by_pool.values()]))
        if not (self._like and isinstance(self._more, MoreNodes)):
            replicas = now + self._more if isinstance(self._more, int) else None
            return Scaled(pools, self._nodes, replicas)
        rooms, _, on_groups = self._like.groups(limits[0], self._more)
        open_rooms = {name: room.copies for name, room in rooms.items() if room.copies}
        most = at_most(open_rooms, on_groups, self._pods[0].template)
        return Scaled(pools, self._nodes, max(now, most.copies))

    def _on_new(
        self, fork: Fork, nodes: _Nodes, limits: Sequence[DomainLimit]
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
    """All by which it could let a pod onto a new node or not."""
    balanced = limit.balanced_domains, set(limit.eligible_domains)
    return limit.refusal, limit.label, dict(limit.pods), limit.max_skew, balanced


def _of_pool(fork: Fork, scalers: Sequence[Scaler], pods: Sequence[PreparedPod]) -> _OfPool:
    hopes = [each for pod in pods for each in prospects(scalers, fork, pod) if each.is_hopeful]
    if not hopes:
        return _OfPool(False, [])
    if not all(each.sized for each in hopes):
        return _OfPool(True, None)
    nodes: _Nodes = []
    for scaler in scalers:
        arrivals = ((scaler.arriving(each), each.nodes) for each in scaler.group.arrivals)
        nodes += ((each, number) for each, number in arrivals if each)
        if (more := _at_limit(fork, scaler, pods)) is None:
            return _OfPool(True, None)
        nodes += more
    return _OfPool(True, nodes)


def _at_limit(fork: Fork, scaler: Scaler, pods: Sequence[PreparedPod]) -> _Nodes | None:
    """Of the size that holds the most pods, shared out among its zones, and then of the next."""
    choices = [
        (each, pod)
        for pod in (pods if scaler.group.grows else ())
        if not scaler.ignores(pod.template)
        for each in scaler.options(pod).candidates
        if not each.guessed and scaler.would_add(each, pod)
    ]
    left, found = scaler.group.left, _Nodes()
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


def grown(fork: Fork, nodes: _Nodes) -> Fork | None:
    """None if they are too many to add."""
    earlier = sum(node.added for node in fork.changed.values())
    if earlier + sum(number for _, number in nodes) > MAX_ADDED_NODES:
        return None
    fork = fork.fork()
    templates = (each.template for each, number in nodes for _ in range(number))
    for number, template in enumerate(templates, earlier + 1):
        add_node(fork, template, number)
    return fork
