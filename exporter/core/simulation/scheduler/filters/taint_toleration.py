"""TaintToleration."""

from exporter.core.model.placement import Toleration, untolerated
from exporter.core.model.records import Node
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter, Refusal, Room

_MESSAGE = "node(s) had untolerated taint(s)"
_TAINTED = Room(0, (Refusal("taint", _MESSAGE),))
# A taint that gives the node its state is reported as that state.
_OUT_OF_SERVICE = Room(0, (Refusal("unschedulable", _MESSAGE),))


def taints_in_the_way(node: Node, tolerations: tuple[Toleration, ...]) -> set[str]:
    return untolerated(node.taints, tolerations)


class TaintToleration(Filter):
    def __init__(self, pod: PodTemplate) -> None:
        self._tolerations = pod.constraints.placement.tolerations

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if not (node.node.taints and (keys := taints_in_the_way(node.node, self._tolerations))):
            return None
        return _OUT_OF_SERVICE if keys.issubset(node.node.state_taints) else _TAINTED


def prepare(fork: Fork, pod: PodTemplate) -> Filter:
    return TaintToleration(pod)
