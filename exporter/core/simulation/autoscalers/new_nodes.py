"""A pool's next node, as it would be once it has joined and its DaemonSets' pods run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from exporter.core.inventory.figures import NodeFigures
from exporter.core.model.constraints import Owner
from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.owners import WorkloadObject
from exporter.core.model.placement import Placement, Taint, tolerated
from exporter.core.model.quantity import is_extended
from exporter.core.model.records import Kind, Node, NodeState, Pod, Record, Volume
from exporter.core.pools.groups import Arrival, NodeSize
from exporter.core.pools.instance_types import ZONE
from exporter.core.simulation.autoscalers.demands import is_zone
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import (
    HOSTNAME,
    stays_with_node,
    template_from,
    template_like,
)
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.scheduler.owners import PodOwner, workload_of
from exporter.core.simulation.scheduler.templates import admitted

POOL_PREFIX = "pool/"


@dataclass(eq=False)
class _Example:
    """Equal while `template_like` takes the same from it, the node's object aside."""

    figures: NodeFigures
    csi_node: Record | None

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, _Example) and other.csi_node == self.csi_node):
            return False
        return other.figures is self.figures or other._taken() == self._taken()

    def _taken(self) -> object:
        pods = {key: pod for key, pod in self.figures.pods.items() if stays_with_node(pod)}
        return pods, self.figures.devices, self.figures.hidden_limits


class NewNodes:
    def __init__(self, fork: Fork, replaced: Collection[str] = ()) -> None:
        """`replaced` are DaemonSets whose pods the loop makes itself, as NAMESPACE/NAME."""
        self._fork, self._replaced = fork, replaced
        self._made: dict[object, NodeTemplate] = {}
        self._like: dict[str, NodeTemplate] = {}  # by the example

    @cached_property
    def zones(self) -> dict[str, dict[str, str]]:
        """Each zone that has a node or a volume, and the labels that name it."""
        found = self._fork.index(_zones_of_volumes, Kind.PERSISTENT_VOLUMES).copy()
        for zone, names in self._fork.nodes_by_domain(ZONE).items():
            labels = self._fork.node(names[0]).node.labels
            own = {k: v for k, v in labels.items() if is_zone(k.removesuffix("-id"))}
            found[zone] = found.get(zone, {}) | own
        return dict(sorted(found.items()))

    @cached_property
    def offered(self) -> set[str]:
        """The resources that some node has."""
        return set(self._fork.report.offered_resources())

    def inputs(self, sizes: Sequence[NodeSize], arrivals: Sequence[Arrival]) -> object:
        """All that the templates of these are made from. It is far cheaper than they are."""
        fork = self._fork
        examples = {each.example for each in (*sizes, *(a.size for a in arrivals)) if each}
        made_from = {
            name: _Example(fork.report.nodes[name], fork.records(Kind.CSI_NODES).get(name))
            if name
            else self._daemons
            for name in examples
        }
        return sizes, self.zones, made_from

    def template(
        self, pool: str, size: NodeSize, labels: Mapping[str, str], taints: tuple[Taint, ...]
    ) -> NodeTemplate:
        """`labels` differ from those of the size."""
        key = pool, id(size.node), frozenset(labels.items()), taints
        if key not in self._made:
            self._made[key] = self._template(POOL_PREFIX + pool, size, labels, taints)
        return self._made[key]

    def _template(
        self, name: str, size: NodeSize, given: Mapping[str, str], taints: tuple[Taint, ...]
    ) -> NodeTemplate:
        labels = {
            key: name
            if value and value == size.example and NODE_NAME_LABEL.fullmatch(key)
            else value
            for key, value in size.node.labels.items()
        }
        if zone := given.get(ZONE):
            labels |= {key: zone for key in labels if is_zone(key)} | self.zones.get(zone, {})
        labels |= {**given, HOSTNAME: name}
        healthy = {key: n for key, n in size.node.capacity.items() if is_extended(key)}
        node = structs.replace(
            size.node,
            state=NodeState.READY,
            unschedulable=False,
            state_taints=(),
            allocatable=size.node.allocatable | healthy,
            labels=labels,
            taints=taints,
        )
        if not size.example:
            pods = {key: pod for key, pod in self._daemons.items() if _runs_on(pod, node)}
            return template_from(name, node, self._kept(pods))
        if (like := self._like.get(size.example)) is None:
            like = template_like(self._fork, size.example)
            made = template_from(name, node, self._kept(like.pods))
            like = self._like[size.example] = replace(like, lines=made.lines, pods=made.pods)
        return replace(like, name=name, node=node)

    def _kept(self, pods: Mapping[str, Pod]) -> dict[str, Pod]:
        return {key: pod for key, pod in pods.items() if _daemon_set(pod) not in self._replaced}

    @cached_property
    def _daemons(self) -> dict[str, Pod]:
        """A pod of each DaemonSet, with the rules by which it chooses its nodes."""
        fork, found = self._fork, {}
        for key, record in sorted(fork.records(Kind.DAEMON_SETS).items()):
            if isinstance(record, WorkloadObject) and (
                workload := workload_of(fork, PodOwner("DaemonSet", key, record))
            ):
                template = admitted(fork, workload.pod_sets[0])
                found[key] = record_of(template, Owner("DaemonSet", workload.name))
        running = fork.per_node("daemon sets", _daemon_sets_on)
        # A running pod's node affinity has only its node's name. If it had more, some node that
        # the rest of its rules allow goes without.
        for key in sorted(running.counts.keys() - found.keys()):
            fork.checkpoint()
            name = min(name for name, keys in running.by_node.items() if key in keys)
            pod = next(each for each in fork.node(name).pods.values() if _daemon_set(each) == key)
            rules = structs.replace(pod.constraints.placement, terms=None)
            pod = structs.replace(
                pod, constraints=structs.replace(pod.constraints, placement=rules)
            )
            ready = (e for e in fork.nodes().values() if e.node.state is NodeState.READY)
            if all(key in running.by_node.get(e.name, ()) for e in ready if _runs_on(pod, e.node)):
                found[key] = structs.replace(pod, terminating=False)
        return found


def _zones_of_volumes(volumes: Mapping[str, Record]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for volume in volumes.values():
        for term in (volume.node_affinity or ()) if isinstance(volume, Volume) else ():
            for each in term.expressions:
                for zone in each.values if is_zone(each.key) and each.operator == "In" else ():
                    found.setdefault(zone, {ZONE: zone})[each.key] = zone
    return found


def _daemon_sets_on(node: SimulatedNode) -> frozenset[str] | None:
    return frozenset(filter(None, map(_daemon_set, node.pods.values()))) or None


def _daemon_set(pod: Pod) -> str:
    is_daemon = pod.owner and pod.owner.kind == "DaemonSet"
    return f"{pod.namespace}/{pod.owner.name}" if pod.owner and is_daemon else ""


def _runs_on(pod: Pod, node: Node) -> bool:
    rules: Placement = pod.constraints.placement
    return rules.selects("", node.labels) and tolerated(node.taints, rules.tolerations)
