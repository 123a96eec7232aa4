"""What the two resource plugins share: a node's cpu and memory, and a score from those alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.node_info import Line
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.nodes import millis
from exporter.core.simulation.scheduler.scores.interface import Computed, ScorePlugin

_NO_LINE = Line()


class Allocation(NamedTuple):
    """In millicores and bytes."""

    allocatable_cpu: int
    allocatable_memory: int
    requested_cpu: int
    requested_memory: int
    cpu_adjustment: int  # the sum of its pods' RequestAdjustments
    memory_adjustment: int


def _allocation(node: SimulatedNode) -> Allocation:
    cpu, memory = node.lines.get("cpu", _NO_LINE), node.lines.get("memory", _NO_LINE)
    adjustments = [pod.constraints.scoring.bound_adjustment for pod in node.pods.values()]
    return Allocation(
        millis(cpu.allocatable),
        int(memory.allocatable),
        millis(cpu.requested),
        int(memory.requested),
        sum([each.millicores for each in adjustments]),
        sum([each.memory_bytes for each in adjustments]),
    )


class ResourceScore(ScorePlugin):
    """Not normalised, so a node's score holds until its pods change."""

    weight = 1

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._cpu = millis(pod.requests.get("cpu", ZERO))
        self._memory = int(pod.requests.get("memory", ZERO))
        self._allocations: Mapping[str, Allocation] = {}
        self._scores = Computed[str, int](lambda name: self.score(self._allocations[name]))

    def score(self, node: Allocation) -> int:
        raise NotImplementedError

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        self._allocations = self._fork.per_node("cpu and memory", _allocation).by_node
        return self._scores.of(nodes)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        self._scores.pop(node, None)
