"""Proves that pods lack room even if the autoscalers add all that they may.

New nodes take at most so many pods of each batch. The rest must go on today's nodes, where the
usual proofs apply.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import inf

from msgspec import structs

from exporter.core.model.quantity import ZERO
from exporter.core.pools.groups import PoolState, nodes_within
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.best_case import best_case
from exporter.core.simulation.bounds.room import Shortage
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_changes import HOSTNAME
from exporter.core.simulation.cluster.nodes import millis
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


class Growth:
    def __init__(
        self,
        at_best: Fork,
        scalers: Sequence[Scaler],
        batches: Sequence[Batch],
        others: Sequence[PreparedPod],
    ) -> None:
        """`others` need not be placed, but a node that is added for one may take any pod."""
        self._fork, self._scalers = at_best, scalers
        self._batches = {each: best_case(at_best, each) for each in batches if scalers}
        pods = [*(each.pod for each in self._batches.values()), *others]
        self._is_asked = cache(lambda scaler: any(_would_grow(scaler, pod) for pod in pods))
        self._on_new_nodes = cache(self._most_on_new_nodes)

    def _most_on_new_nodes(self, given: Batch) -> float:
        most: float = 0
        batch = self._batches.get(given)
        for each in self._scalers:
            if batch and not batch.nodes and most < batch.count:
                most += self._most_pods(each, batch)
        return most

    def helps(self, batches: Sequence[Batch]) -> bool:
        return any(map(self._on_new_nodes, batches))

    def is_short(self, ahead: Sequence[Batch]) -> bool:
        """`ahead` is as for Shortage."""
        growing = [each.template for each in filter(self._on_new_nodes, self._batches)]
        rest = []
        for given, batch in self._batches.items():
            if (count := batch.count - self._on_new_nodes(given)) <= 0:
                continue
            rules, pod = batch.template.constraints, batch.pod
            # A pod on a new node may even out a spread, or be the partner of another.
            opened = self._on_new_nodes(given) or any(
                PodMatcher(self._fork, batch.template.namespace, (term,)).selects(each)
                for term in rules.terms()
                for each in growing
            )
            if opened and (rules.spread or rules.affinity):
                free = structs.replace(rules, spread=(), affinity=())
                pod = PreparedPod(self._fork, replace(batch.template, constraints=free))
            rest.append(replace(batch, pod=pod, count=int(count), groups=None))
        lacks_room = bool(rest) and Shortage(self._fork, rest, ahead).is_certain
        return lacks_room or any(self._shortfalls())

    def _most_pods(self, scaler: Scaler, batch: Batch) -> float:
        pod, template = batch.pod, batch.template
        alone = template.constraints.host_ports or any(
            term.topology_key == HOSTNAME
            and PodMatcher(self._fork, template.namespace, (term,)).selects(template)
            for term in template.constraints.anti_affinity
        )

        def copies(each: Candidate) -> int:
            return min(scaler.copies(each, pod), 1 if alone else batch.count)

        requests, left = pod.resources.requests, scaler.surely_left()
        within = (millis(left[name]) // requests[name] for name in left if requests.get(name))
        return self._most(scaler, [pod], copies, min(within, default=inf))

    def _shortfalls(self) -> Iterator[bool]:
        """Of each resource, where several batches share what the pools may add."""
        batches = [each for each in self._batches.values() if not each.nodes]
        if len(batches) < 2:
            return
        highest = max(each.template.outranks for each in batches)
        evicts = highest > self._fork.lowest_priority()
        fork = self._fork.after_preemption(highest) if evicts else self._fork
        for name in sorted(
            {name for each in batches for name in each.pod.resources.never_from_dra}
        ):
            asking = [each for each in batches if name in each.pod.resources.never_from_dra]
            pods = [each.pod for each in asking]
            lacking: float = sum(each.count * each.pod.resources.requests[name] for each in asking)
            for scaler in self._scalers:
                left = scaler.surely_left()
                unseen = millis(left[name]) if name in left else inf
                lacking -= self._most(scaler, pods, _free(name), unseen) if lacking > 0 else 0
            counted: set[str] = set()
            for pod in pods:
                if lacking > 0:
                    counted |= (nodes := pod.open_rooms(fork).keys() - counted)
                    lacking -= sum(fork.node(node).free.get(name, 0) for node in nodes)
            yield lacking > 0

    def _most(
        self,
        scaler: Scaler,
        pods: Sequence[PreparedPod],
        worth: Callable[[Candidate], int],
        unseen: float,
    ) -> float:
        """Of a group's new nodes that could take one of the pods. `unseen` bounds other sizes."""
        self._fork.checkpoint()
        group, left = scaler.group, scaler.surely_left()
        suits = [pod for pod in pods if not scaler.options(pod, later=True).refusal]
        candidates = [
            each
            for pod in suits
            for each in scaler.options(pod, later=True).candidates
            if scaler.copies(each, pod)
        ]
        arriving: float = 0
        for arrival in group.arrivals if suits else ():
            if found := scaler.arriving(arrival):
                takes = any(scaler.copies(found, pod) for pod in suits)
                arriving += arrival.nodes * worth(found) * takes
            elif arrival.size is None and not group.node_pool:
                return inf
        if group.state in (PoolState.STATIC, PoolState.NOT_READY):
            return arriving
        candidates = [each for each in candidates if nodes_within(left, each.size.counted) != 0]
        most: float = 0
        if candidates:
            least = {n: min(each.size.counted.get(n, ZERO) for each in candidates) for n in left}
            nodes = nodes_within(left, least)
            most = inf if nodes is None else nodes * max(map(worth, candidates))
        if any(scaler.may_add_unseen(pod, left, later=True) for pod in suits):
            most = max(most, unseen)
        launching = any(each.size is None for each in group.arrivals)
        asked = most and (launching or self._is_asked(scaler))
        return arriving + (most if asked else 0)


def _free(resource: str) -> Callable[[Candidate], int]:
    return lambda candidate: candidate.empty.free.get(resource, 0)


def _would_grow(scaler: Scaler, pod: PreparedPod) -> bool:
    left = scaler.surely_left()
    return scaler.may_add_unseen(pod, left) or any(
        scaler.would_add(each, pod) and nodes_within(left, each.size.counted) != 0
        for each in scaler.options(pod).candidates
    )
