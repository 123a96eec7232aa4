"""InterPodAffinity: the pod's preferred terms, and the terms of bound pods that select it."""

from functools import cache

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.matching import HeldTerm, PodMatcher, TermsByLabel, holding
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.cluster.nodes import RuledPod
from exporter.core.simulation.scheduler.scores.interface import (
    MAX_SCORE,
    DomainSums,
    ScorePlugin,
    Scores,
    added,
    rescored,
)

_HARD_POD_AFFINITY_WEIGHT = 1


def _weighted_terms(pod: Pod | RuledPod) -> tuple[tuple[int, AffinityTerm], ...]:
    required, preferred = pod.constraints.affinity, pod.constraints.scoring.pod_affinity
    if not required:
        return preferred
    return (*preferred, *((_HARD_POD_AFFINITY_WEIGHT, term) for term in required))


def _held_terms(node: SimulatedNode) -> frozenset[HeldTerm] | None:
    held = [(pod.namespace, term) for pod in node.ruled_pods for _, term in _weighted_terms(pod)]
    return frozenset(held) if held else None


class InterPodAffinity(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._weights: dict[str, DomainSums] = {}  # by topology key
        self._selects_pod = cache(lambda held: PodMatcher(fork, held[0], held[1:]).selects(pod))
        self._own_terms = [
            (weight, term.topology_key, PodMatcher(fork, pod.namespace, (term,)))
            for weight, term in pod.constraints.scoring.pod_affinity
        ]
        self.needs = [matcher.needs for _, _, matcher in self._own_terms]
        for weight, key, matcher in self._own_terms:
            for node, pods in matcher.pods_by_node().items():
                self._add(node, key, weight * pods)
        held = fork.derived(fork.per_node("weighted affinity terms", _held_terms), TermsByLabel)
        if selecting := list(filter(self._selects_pod, held.matching(pod.labels))):
            for node in fork.numbering.names_in(fork.nodes_with(holding(selecting))):
                for bound in fork.node(node).ruled_pods:
                    self._add_terms_of(node, bound, 1)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        for weight, key, matcher in self._own_terms:
            if matcher.selects(pod):
                self._add(node, key, sign * weight)
        self._add_terms_of(node, pod, sign)

    def scores(self, nodes: NodeSet) -> Scores:
        sums = {0: nodes}
        for weights in self._weights.values():
            sums = added(sums, weights.by_sum.items())
        lowest, highest = min(sums), max(sums)
        if lowest == highest:
            return {0: nodes}
        return rescored(sums, lambda each: int(MAX_SCORE * ((each - lowest) / (highest - lowest))))

    def _add_terms_of(self, node: str, bound: Pod | RuledPod, sign: int) -> None:
        for weight, term in _weighted_terms(bound):
            if self._selects_pod((bound.namespace, term)):
                self._add(node, term.topology_key, sign * weight)

    def _add(self, node: str, key: str, weight: int) -> None:
        if (domain := self._fork.node(node).node.labels.get(key)) is not None:
            if key not in self._weights:
                self._weights[key] = DomainSums()
            self._weights[key].add(domain, self._fork.domains(key).by_value[domain], weight)
