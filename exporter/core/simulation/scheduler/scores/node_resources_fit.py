"""NodeResourcesFit: prefers the emptiest nodes, or under MostAllocated the fullest."""

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import CpuAndMemory
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, ResourceScore


def _least_allocated(requested: int, allocatable: int) -> int:
    return max(0, allocatable - requested) * MAX_SCORE // allocatable


def _most_allocated(requested: int, allocatable: int) -> int:
    return min(requested, allocatable) * MAX_SCORE // allocatable


class NodeResourcesFit(ResourceScore):
    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        super().__init__(fork, pod)
        scoring = pod.constraints.scoring
        self._cpu += scoring.pending_adjustment.millicores
        self._memory += scoring.pending_adjustment.memory_bytes
        packs = scoring.packs or fork.settings.scoring == "MostAllocated"
        self._strategy = _most_allocated if packs else _least_allocated

    def score(self, node: CpuAndMemory) -> int:
        total = resources = 0
        for requested, allocatable in (
            (node.requested_cpu + node.cpu_adjustment + self._cpu, node.allocatable_cpu),
            (
                node.requested_memory + node.memory_adjustment + self._memory,
                node.allocatable_memory,
            ),
        ):
            if allocatable:
                total += self._strategy(requested, allocatable)
                resources += 1
        return total // resources if resources else 0
