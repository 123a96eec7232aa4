"""NodeAffinity: prefers nodes that match the pod's preferred terms."""

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.judged_nodes import JudgedNodes
from exporter.core.simulation.scheduler.scores.interface import (
    MAX_SCORE,
    ScorePlugin,
    Scores,
    among,
    rescored,
)


class NodeAffinity(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._terms = pod.constraints.scoring.node_affinity
        self._weights = JudgedNodes(fork, self._matching_weight)

    def scores(self, nodes: NodeSet) -> Scores:
        if not self._terms:
            return {0: nodes}
        weights = among(nodes, self._weights.by_value(nodes).items())
        highest = max(weights) or 1
        return rescored(weights, lambda weight: MAX_SCORE * weight // highest)

    def _matching_weight(self, node: SimulatedNode) -> int:
        self._fork.checkpoint()  # a pod may have any number of terms
        labels = node.node.labels
        return sum(weight for weight, term in self._terms if term.matches(node.name, labels))
