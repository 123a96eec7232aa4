"""PodTopologySpread: the constraints that say ScheduleAnyway, or else the default ones."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import repeat

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.placement import PodSelector, tolerated
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, Computed, ScorePlugin

_HOSTNAME = "kubernetes.io/hostname"
_DEFAULT_MAX_SKEWS = {_HOSTNAME: 3, "topology.kubernetes.io/zone": 5}

# What decides a node's score, for each constraint: its domain, or for the hostname the number of
# pods on it. None where it lacks the label. Most nodes share theirs with many others.
_Position = tuple[str | int | None, ...]


class PodTopologySpread(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate, default_selector: PodSelector | None) -> None:
        self._fork = fork
        self._placement = pod.constraints.placement
        self._constraints = pod.constraints.scoring.spread
        self._required_keys = {each.topology_key for each in self._constraints}
        if default_selector and not (self._constraints or pod.constraints.spread):
            self._constraints = tuple(
                SpreadConstraint(default_selector, key, max_skew)
                for key, max_skew in _DEFAULT_MAX_SKEWS.items()
            )
        self._pods: list[Counter[str]] = [Counter() for _ in self._constraints]  # by domain or node
        self._by_key = [
            (each.topology_key, pods)
            for each, pods in zip(self._constraints, self._pods, strict=True)
        ]
        self._positions: dict[_Position, int] = {}  # numbered, which makes them quick to count
        self._numbers = Computed(self._number_of_position)
        by_selector: dict[PodSelector, list[int]] = {}
        for index, each in enumerate(self._constraints):
            if each.selector:  # an empty one counts no pod
                by_selector.setdefault(each.selector, []).append(index)
        self._matchers = [
            (PodMatcher(fork, pod.namespace, (AffinityTerm(selector, ""),)), indexes)
            for selector, indexes in by_selector.items()
        ]
        for matcher, indexes in self._matchers:
            for node, pods in matcher.live_pods_by_node().items():
                self._count(indexes, node, pods)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        for matcher, indexes in self._matchers:
            if matcher.selects(pod) and not pod.terminating:
                self._count(indexes, node, sign)

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        if not self._constraints:
            return 0
        numbers, known = self._numbers.of(nodes), list(self._positions)
        nodes_at = {known[number]: count for number, count in Counter(numbers).items()}
        # A node that lacks a label of the pod's own constraints scores 0, and counts for nothing.
        sums = {each: 0.0 for each in nodes_at if not (self._required_keys and None in each)}
        for index, constraint in enumerate(self._constraints):
            if constraint.topology_key == _HOSTNAME:
                domains = sum(nodes_at[each] for each in sums)
            else:
                domains = len({each[index] or "" for each in sums})
            weight, pods_in = math.log(domains + 2), self._pods[index]
            for position in sums:
                if (found := position[index]) is not None:
                    pods = found if isinstance(found, int) else pods_in[found]
                    sums[position] += pods * weight + (constraint.max_skew - 1)
        raw = {position: int(each + 0.5) for position, each in sums.items()}
        lowest, highest = min(raw.values(), default=0), max(raw.values(), default=0)
        scores = {
            self._positions[position]: (
                MAX_SCORE * (highest + lowest - each) // highest if highest else MAX_SCORE
            )
            for position, each in raw.items()
        }
        return list(map(scores.get, numbers, repeat(0)))

    def _number_of_position(self, name: str) -> int:
        labels = self._fork.node(name).node.labels
        position = tuple(
            [
                pods.get(name, 0) if key == _HOSTNAME and key in labels else labels.get(key)
                for key, pods in self._by_key
            ]
        )
        return self._positions.setdefault(position, len(self._positions))

    def _count(self, indexes: list[int], name: str, pods: int) -> None:
        node, placement = self._fork.node(name).node, self._placement
        for index in indexes:
            constraint = self._constraints[index]
            if constraint.topology_key == _HOSTNAME:
                self._pods[index][name] += pods
                self._numbers.pop(name, None)
            elif (
                self._required_keys <= node.labels.keys()
                and (not constraint.honors_affinity or placement.selects(name, node.labels))
                and (not constraint.honors_taints or tolerated(node.taints, placement.tolerations))
            ):
                self._pods[index][node.labels.get(constraint.topology_key, "")] += pods
