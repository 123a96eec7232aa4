"""NodeResourcesBalancedAllocation: prefers nodes whose cpu and memory would be equally full."""

from exporter.core.simulation.cluster.nodes import CpuAndMemory
from exporter.core.simulation.scheduler.scores.interface import MAX_SCORE, ResourceScore

_SCORES_THE_CHANGE_FROM = (1, 36)


def _balance(node: CpuAndMemory, more_cpu: int, more_memory: int) -> int:
    all_cpu, all_memory, used_cpu, used_memory, _, _ = node
    if not (all_cpu and all_memory):
        return MAX_SCORE
    cpu, memory = (used_cpu + more_cpu) / all_cpu, (used_memory + more_memory) / all_memory
    if cpu > 1 or memory > 1:
        cpu, memory = min(1.0, cpu), min(1.0, memory)
    return int((1 - abs(cpu - memory) / 2) * MAX_SCORE)


class NodeResourcesBalancedAllocation(ResourceScore):
    def score(self, node: CpuAndMemory) -> int:
        if not (self._cpu or self._memory):
            return 0
        with_pod = _balance(node, self._cpu, self._memory)
        if self._fork.report.version < _SCORES_THE_CHANGE_FROM:
            return with_pod
        half = MAX_SCORE // 2
        return half + (half + with_pod - _balance(node, 0, 0)) // 2
