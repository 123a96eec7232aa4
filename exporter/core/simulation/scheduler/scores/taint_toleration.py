"""TaintToleration: prefers nodes with few untolerated PreferNoSchedule taints."""

from exporter.core.model.placement import Taint
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.scores.interface import (
    MAX_SCORE,
    ScorePlugin,
    Scores,
    among,
    rescored,
)


def _soft_taints(node: SimulatedNode) -> tuple[Taint, ...] | None:
    return tuple(each for each in node.node.taints if each.effect == "PreferNoSchedule") or None


class TaintToleration(ScorePlugin):
    weight = 3

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._tolerations = pod.constraints.placement.tolerations
        taints = fork.per_node_object("PreferNoSchedule", _soft_taints)
        tainted = [(self._count_untolerated(t), nodes) for t, nodes in taints.by_value.items()]
        self._untolerated = among(fork.all_nodes, [(0, ~taints.nodes), *tainted])

    def scores(self, nodes: NodeSet) -> Scores:
        counts = among(nodes, self._untolerated.items())
        highest = max(counts) or 1
        return rescored(counts, lambda count: MAX_SCORE - MAX_SCORE * count // highest)

    def _count_untolerated(self, taints: tuple[Taint, ...]) -> int:
        return sum(not any(each.tolerates(taint) for each in self._tolerations) for taint in taints)
