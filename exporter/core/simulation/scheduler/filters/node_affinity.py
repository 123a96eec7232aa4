"""NodeAffinity: the node selector and required node affinity."""

from exporter.core.model.placement import Placement
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter, Refusal, Room

NOT_NAMED = "node(s) didn't satisfy plugin(s) [NodeAffinity]"
_UNMATCHED = Room(0, (Refusal("selector", "node(s) didn't match Pod's node affinity/selector"),))


class NodeAffinity(Filter):
    def __init__(self, placement: Placement) -> None:
        self._selects = placement.selects

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        return None if self._selects(node.name, node.node.labels) else _UNMATCHED


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    placement = pod.constraints.placement
    unconstrained = not placement.node_selector and placement.terms is None
    return None if unconstrained else NodeAffinity(placement)


def named_nodes(placement: Placement) -> set[str] | None:
    """Where every term names nodes, the scheduler runs its filters on those alone."""
    names: set[str] = set()
    for term in placement.terms or ():
        named = [set(each.values) for each in term.fields if each.operator == "In"]
        if not named:
            return None
        names |= set.intersection(*named)
    return names if placement.terms else None
