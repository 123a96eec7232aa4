"""NodeResourcesFit: prefers the emptiest nodes, or under MostAllocated the fullest."""

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import CpuAndMemory
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, ResourceScore


def _least_allocated(requested: int, allocatable: int) -> int:
    return (allocatable - requested) * MAX_SCORE // allocatable if requested < allocatable else 0


def _most_allocated(requested: int, allocatable: int) -> int:
    return requested * MAX_SCORE // allocatable if requested < allocatable else MAX_SCORE


class NodeResourcesFit(ResourceScore):
    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        super().__init__(fork, pod)
        scoring = pod.constraints.scoring
        self._cpu += scoring.pending_adjustment.millicores
        self._memory += scoring.pending_adjustment.memory_bytes
        packs = scoring.packs or fork.settings.scoring == "MostAllocated"
        self._strategy = _most_allocated if packs else _least_allocated

    def score(self, node: CpuAndMemory) -> int:
        """The mean over those of the two resources that the node has."""
        cpu, memory, used_cpu, used_memory, cpu_adjustment, memory_adjustment = node
        total = self._strategy(used_cpu + cpu_adjustment + self._cpu, cpu) if cpu else 0
        if memory:
            total += self._strategy(used_memory + memory_adjustment + self._memory, memory)
        return total // 2 if cpu and memory else total
