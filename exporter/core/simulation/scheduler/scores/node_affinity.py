"""NodeAffinity: prefers nodes that match the pod's preferred terms."""

from collections.abc import Sequence

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, Computed, ScorePlugin


class NodeAffinity(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._terms = pod.constraints.scoring.node_affinity
        self._weights = Computed(self._matching_weight)

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        if not self._terms:
            return 0
        weights = self._weights.of(nodes)
        highest = max(weights)
        return [MAX_SCORE * each // highest for each in weights] if highest else 0

    def _matching_weight(self, name: str) -> int:
        self._fork.checkpoint()  # a pod may have any number of terms
        labels = self._fork.node(name).node.labels
        return sum(weight for weight, term in self._terms if term.matches(name, labels))
