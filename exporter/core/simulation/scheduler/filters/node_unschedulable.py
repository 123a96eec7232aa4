"""NodeUnschedulable, and our own stricter rule for counts: only a node that is `ready` has room."""

from exporter.core.model.nodes import CORDON, is_dead
from exporter.core.model.placement import tolerated
from exporter.core.model.records import NodeState
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter, Refusal, Room

_CORDONED = Room(0, (Refusal("unschedulable", "node(s) were unschedulable"),))
_NOT_READY = Room(0, (Refusal("unschedulable", ""),))


def is_open_if_tolerated(node: SimulatedNode) -> bool:
    """It is cordoned or under pressure, but runs pods, and is not on its way out."""
    state = node.node.state
    if state in (NodeState.READY, NodeState.DRAINING) or is_dead(node.node):
        return False
    return node.node is node.origin.node  # else the question itself has taken it out


class NodeUnschedulable(Filter):
    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._tolerates_cordon = tolerated([CORDON], pod.constraints.placement.tolerations)
        self._daemon = pod.daemon
        self._only_ready = fork.only_ready_nodes

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if node.node.state is NodeState.READY:
            return None
        if node.node.unschedulable and not self._tolerates_cordon:
            return _CORDONED
        if self._daemon:
            return _NOT_READY if is_dead(node.node) else None
        return _NOT_READY if self._only_ready or not is_open_if_tolerated(node) else None


def prepare(fork: Fork, pod: PodTemplate) -> Filter:
    return NodeUnschedulable(fork, pod)
