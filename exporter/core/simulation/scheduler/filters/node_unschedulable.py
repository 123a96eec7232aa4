"""NodeUnschedulable, and our own stricter rule: only a node that is `ready` counts."""

from exporter.core.model.nodes import CORDON, is_dead
from exporter.core.model.placement import tolerated
from exporter.core.model.records import NodeState
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter, Refusal, Room

_CORDONED = Room(0, (Refusal("unschedulable", "node(s) were unschedulable"),))
_NOT_READY = Room(0, (Refusal("unschedulable", ""),))


class NodeUnschedulable(Filter):
    def __init__(self, pod: PodTemplate) -> None:
        self._tolerates_cordon = tolerated([CORDON], pod.constraints.placement.tolerations)
        self._daemon = pod.daemon

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        state = node.node.state
        if state is NodeState.READY:
            return None
        if node.node.unschedulable and not self._tolerates_cordon:
            return _CORDONED
        return None if self._daemon and not is_dead(node.node) else _NOT_READY


def prepare(fork: Fork, pod: PodTemplate) -> Filter:
    return NodeUnschedulable(pod)
