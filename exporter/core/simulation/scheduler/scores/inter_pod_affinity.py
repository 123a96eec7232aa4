"""InterPodAffinity: the pod's preferred terms, and the terms of bound pods that select it."""

from collections import Counter
from collections.abc import Sequence
from itertools import repeat

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.matching import PodMatcher, labels_match
from exporter.core.simulation.scheduler.scores.interface import (
    MAX_SCORE,
    Computed,
    ScorePlugin,
    added,
)

_HARD_POD_AFFINITY_WEIGHT = 1

_HeldTerm = tuple[str, AffinityTerm]  # with the namespace of the bound pod that has it


def _weighted_terms(pod: Pod) -> tuple[tuple[int, AffinityTerm], ...]:
    required, preferred = pod.constraints.affinity, pod.constraints.scoring.pod_affinity
    if not required:
        return preferred
    return (*preferred, *((_HARD_POD_AFFINITY_WEIGHT, term) for term in required))


def _held_terms(node: SimulatedNode) -> frozenset[_HeldTerm] | None:
    pods = node.pods.values()
    held = [(pod.namespace, term) for pod in pods for _, term in _weighted_terms(pod)]
    return frozenset(held) if held else None


class InterPodAffinity(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork, self._pod = fork, pod
        self._weights: dict[str, Counter[str | None]] = {}  # by topology key, then by domain
        self._selects_pod = Computed(self._selects)
        self._own_terms = [
            (weight, term.topology_key, PodMatcher(fork, pod.namespace, (term,)))
            for weight, term in pod.constraints.scoring.pod_affinity
        ]
        for weight, key, matcher in self._own_terms:
            for node, pods in matcher.pods_by_node().items():
                self._add(node, key, weight * pods)
        held = fork.per_node("weighted affinity terms", _held_terms)
        if selecting := set(filter(self._selects_pod.__getitem__, held.counts)):
            for node, terms in held.by_node.items():
                if not selecting.isdisjoint(terms):
                    for bound in fork.node(node).pods.values():
                        self._add_terms_of(node, bound, 1)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        for weight, key, matcher in self._own_terms:
            if matcher.selects(pod):
                self._add(node, key, sign * weight)
        self._add_terms_of(node, pod, sign)

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        if not self._weights:
            return 0
        sums = added(
            map(weights.get, map(self._fork.domains(key).by_node.get, nodes), repeat(0))
            for key, weights in self._weights.items()
        )
        distinct = set(sums)
        lowest, highest = min(distinct), max(distinct)
        if lowest == highest:
            return 0
        scores = {
            each: int(MAX_SCORE * ((each - lowest) / (highest - lowest))) for each in distinct
        }
        return list(map(scores.__getitem__, sums))

    def _add_terms_of(self, node: str, bound: Pod, sign: int) -> None:
        for weight, term in _weighted_terms(bound):
            if self._selects_pod[bound.namespace, term]:
                self._add(node, term.topology_key, sign * weight)

    def _add(self, node: str, key: str, weight: int) -> None:
        if (domain := self._fork.node(node).node.labels.get(key)) is not None:
            if key not in self._weights:
                self._weights[key] = Counter()
            self._weights[key][domain] += weight

    def _selects(self, held: _HeldTerm) -> bool:
        namespace, term = held
        if not labels_match(term.selector, self._pod.labels):  # most end here, without a matcher
            return False
        return PodMatcher(self._fork, namespace, (term,)).selects(self._pod)
