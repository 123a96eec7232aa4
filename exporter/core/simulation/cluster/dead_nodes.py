"""What becomes of the pods on a node whose kubelet has stopped, and of those sent there."""

from functools import lru_cache

from exporter.core.model.nodes import CORDON, UNREACHABLE, is_dead
from exporter.core.model.placement import Taint, Toleration, tolerated
from exporter.core.model.records import Pod, PodField
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_changes import stays_with_node

_EVICTING = Taint(UNREACHABLE, effect="NoExecute")
_REPELLING = Taint(UNREACHABLE, effect="NoSchedule")


def dead_nodes(fork: Fork) -> list[SimulatedNode]:
    dead = fork.per_node_object("dead", lambda node: is_dead(node.node) or None)
    return list(map(fork.node, dead.by_node))


@lru_cache(maxsize=256)
def _first_to_tolerate(tolerations: tuple[Toleration, ...]) -> Toleration | None:
    return next((each for each in tolerations if each.tolerates(_EVICTING)), None)


def tolerates_for_ever(fork: Fork, pod: Pod) -> bool:
    first = _first_to_tolerate(pod.constraints.placement.tolerations)
    if first is None or pod.terminating:
        return False
    if PodField.PROTECTION in fork.report.unread_fields:  # nor were the seconds kept
        return not first.key
    return first.toleration_seconds is None


def yet_to_be_evicted(fork: Fork) -> dict[str, Pod]:
    return {
        key: pod
        for node in dead_nodes(fork)
        for key, pod in node.pods.items()
        if not (pod.terminating or stays_with_node(pod) or tolerates_for_ever(fork, pod))
    }


def attracts(node: SimulatedNode, template: PodTemplate) -> bool:
    """The scheduler goes by a node's taints alone, and does not ask whether a pod can start."""
    placement = template.constraints.placement
    taints = _REPELLING, *node.node.taints, *[CORDON] * node.node.unschedulable
    return tolerated(taints, placement.tolerations) and placement.selects(
        node.name, node.node.labels
    )
