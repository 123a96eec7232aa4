"""TaintToleration: prefers nodes with few untolerated PreferNoSchedule taints."""

from collections.abc import Sequence

from exporter.core.model.placement import Taint
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, Computed, ScorePlugin


def _soft_taints(node: SimulatedNode) -> tuple[Taint, ...] | None:
    return tuple(each for each in node.node.taints if each.effect == "PreferNoSchedule") or None


class TaintToleration(ScorePlugin):
    weight = 3

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._tolerations = pod.constraints.placement.tolerations
        self._untolerated = Computed(self._count_untolerated)

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        taints = self._fork.per_node_object("PreferNoSchedule", _soft_taints).by_node
        if not taints:
            return MAX_SCORE
        counts = [self._untolerated[taints[name]] if name in taints else 0 for name in nodes]
        highest = max(counts)
        return (
            [MAX_SCORE - MAX_SCORE * each // highest for each in counts] if highest else MAX_SCORE
        )

    def _count_untolerated(self, taints: tuple[Taint, ...]) -> int:
        return sum(not any(each.tolerates(taint) for each in self._tolerations) for taint in taints)
