"""What can happen to a node in a simulation: it is added, cordoned, or stops dead."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from exporter.core.model.node_info import NodeInfo
from exporter.core.model.nodes import CORDON, NODE_NAME_LABEL, UNREACHABLE
from exporter.core.model.placement import Taint
from exporter.core.model.records import Node, NodeState, Pod
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode

HOSTNAME = "kubernetes.io/hostname"
MAX_ADDED_NODES = 5000


def stays_with_node(pod: Pod) -> bool:
    """A DaemonSet's pod or a static one."""
    return pod.owner is not None and pod.owner.kind in ("DaemonSet", "Node")


def is_evicted(pod: Pod) -> bool:
    """By kubectl drain, which knows no DaemonSet but the built-in one."""
    return not stays_with_node(pod) or bool(pod.owner and pod.owner.custom)


def template_like(fork: Fork, name: str) -> NodeTemplate:
    """A node of the inventory, ready, and with only the pods that come with it."""
    live = SimulatedNode.of(figures := fork.report.nodes[name])
    empty = live.without(
        {key for key, pod in live.pods.items() if pod.terminating or not stays_with_node(pod)}
    )
    taints = tuple(each for each in live.node.taints if each.key not in live.node.state_taints)
    node = structs.replace(
        live.node, state=NodeState.READY, unschedulable=False, taints=taints, state_taints=()
    )
    return NodeTemplate(
        name,
        node,
        empty.lines,
        empty.pods,
        figures.devices,
        figures.hidden_limits,
        fork.csi_node(live),
    )


def template_from(name: str, node: Node, pods: dict[str, Pod]) -> NodeTemplate:
    """A node of which the cluster has no example."""
    info = NodeInfo(name)
    info.set_node(node, lambda resource: False)
    for key, pod in pods.items():
        info.add_pod(key, pod, 1)
    return NodeTemplate(name, node, info.lines(), pods)


def add_node(fork: Fork, template: NodeTemplate, number: int) -> str:
    """Returns its name, which has a space, as no real node's does."""
    name, labels = f"{template.name} (new {number})", template.node.labels
    own = [key for key in labels if labels[key] == template.name and NODE_NAME_LABEL.fullmatch(key)]
    node = structs.replace(template.node, labels=labels | dict.fromkeys((*own, HOSTNAME), name))
    pods = {f"{key} {name}": structs.replace(pod, node=name) for key, pod in template.pods.items()}
    fork.put(SimulatedNode(name, node, pods, {}, template.lines, template))
    return name


def cordon(fork: Fork, name: str) -> None:
    node = fork.node(name).node
    state = NodeState.CORDONED if node.state is NodeState.READY else node.state
    _taint(fork, name, structs.replace(node, state=state, unschedulable=True), CORDON)


def kill(fork: Fork, name: str) -> None:
    """Its kubelet stops, so no pod starts or ends there any more."""
    node = structs.replace(fork.node(name).node, state=NodeState.NOT_READY)
    _taint(fork, name, node, *(Taint(UNREACHABLE, effect=e) for e in ("NoSchedule", "NoExecute")))


def terminate(fork: Fork, pods: Mapping[str, Pod]) -> None:
    """They are deleted, and keep their room."""
    by_node: dict[str, dict[str, Pod]] = {}
    for key, pod in pods.items():
        by_node.setdefault(pod.node, {})[key] = structs.replace(pod, terminating=True, ready=False)
    for name, deleted in by_node.items():
        fork.put(replace(fork.node(name), pods={**fork.node(name).pods, **deleted}))


def fence(fork: Fork, name: str) -> None:
    """A dead Node is deleted. A closed one without pods or labels is the same, and costs less."""
    fork.remove(name, fork.node(name).pods.keys())
    node = structs.replace(fork.node(name).node, state=NodeState.DRAINING, labels={})
    fork.put(replace(fork.node(name), node=node))


def _taint(fork: Fork, name: str, node: Node, *taints: Taint) -> None:
    node = structs.replace(
        node,
        taints=tuple(dict.fromkeys((*node.taints, *taints))),
        state_taints=(*node.state_taints, taints[0].key),
    )
    fork.put(replace(fork.node(name), node=node, nominated={}))
