"""PodTopologySpread: the constraints that say ScheduleAnyway, or else the default ones."""

import math
from collections import Counter
from collections.abc import Sequence

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.placement import PodSelector, tolerated
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, Computed, ScorePlugin
from exporter.core.simulation.scheduler.scores.selected_pods import selected_pods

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
        self._positions = Computed(self._position)
        by_selector: dict[PodSelector, list[int]] = {}
        for index, each in enumerate(self._constraints):
            if each.selector:  # an empty one counts no pod
                by_selector.setdefault(each.selector, []).append(index)
        self._matchers = [
            (PodMatcher(fork, pod.namespace, (AffinityTerm(selector, ""),)), indexes)
            for selector, indexes in by_selector.items()
        ]
        for matcher, indexes in self._matchers:
            for node, selected in selected_pods(fork, matcher):
                self._count(indexes, node, selected, 1)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        for matcher, indexes in self._matchers:
            if matcher.selects(pod):
                self._count(indexes, node, pod, sign)

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        if not self._constraints:
            return 0
        positions = self._positions.of(nodes)
        distinct = [each for each in set(positions) if each]
        scored_nodes = len(nodes) - (positions.count(()) if self._required_keys else 0)
        sums = dict.fromkeys(distinct, 0.0)
        for index, constraint in enumerate(self._constraints):
            by_node = constraint.topology_key == _HOSTNAME
            domains = scored_nodes if by_node else len({each[index] or "" for each in distinct})
            weight, pods_in = math.log(domains + 2), self._pods[index]
            for position in distinct:
                if (found := position[index]) is not None:
                    pods = found if isinstance(found, int) else pods_in[found]
                    sums[position] += pods * weight + (constraint.max_skew - 1)
        raw = {position: int(each + 0.5) for position, each in sums.items()}
        lowest, highest = min(raw.values(), default=0), max(raw.values(), default=0)
        scores: dict[_Position, int] = {(): 0}
        for position, each in raw.items():
            scores[position] = (
                MAX_SCORE * (highest + lowest - each) // highest if highest else MAX_SCORE
            )
        return list(map(scores.__getitem__, positions))

    def _position(self, name: str) -> _Position:
        """Empty for a node that lacks a label of the pod's own constraints, which scores 0."""
        labels = self._fork.node(name).node.labels
        if not self._required_keys <= labels.keys():
            return ()
        keys = (each.topology_key for each in self._constraints)
        return tuple(
            pods[name] if key == _HOSTNAME and key in labels else labels.get(key)
            for key, pods in zip(keys, self._pods, strict=True)
        )

    def _count(self, indexes: list[int], name: str, pod: Pod, sign: int) -> None:
        if pod.terminating:
            return
        node, placement = self._fork.node(name).node, self._placement
        for index in indexes:
            constraint = self._constraints[index]
            if constraint.topology_key == _HOSTNAME:
                self._pods[index][name] += sign
                self._positions.pop(name, None)
            elif (
                self._required_keys <= node.labels.keys()
                and (not constraint.honors_affinity or placement.selects(name, node.labels))
                and (not constraint.honors_taints or tolerated(node.taints, placement.tolerations))
            ):
                self._pods[index][node.labels.get(constraint.topology_key, "")] += sign
