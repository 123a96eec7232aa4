"""cluster-autoscaler: a group's next node is a copy of one that it has."""

from collections.abc import Collection
from decimal import Decimal

from exporter.core.model.nodes import is_dead
from exporter.core.model.placement import Taint
from exporter.core.model.pools import NODE_POOL_LABEL, NODES
from exporter.core.model.quantity import ONE
from exporter.core.model.records import Amounts
from exporter.core.model.settings import DEFAULT_POOL_LABELS
from exporter.core.model.workloads import PodTemplate
from exporter.core.pools.groups import NodeSize, PoolState, left_of
from exporter.core.pools.instance_types import ALIASES
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler, Values
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import millis
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_EXPENDABLE_BELOW = -10
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "DeletionCandidateOfClusterAutoscaler",
    *(
        f"{each}-taint.cluster-autoscaler.kubernetes.io/"
        for each in ("ignore", "startup", "status")
    ),
)


class ClusterAutoscaler(Scaler):
    def values(self, label: str, size: NodeSize | None, later: bool) -> Values:
        group = self.group
        if label in group.labels:
            return Values([group.labels[label]])
        if not group.sizes:
            named_otherwise = (
                label in DEFAULT_POOL_LABELS and group.labels.keys() & DEFAULT_POOL_LABELS
            )
            return Values([None], open=not (named_otherwise or label == NODE_POOL_LABEL))
        sizes = [size] if size else group.sizes
        seen = [each.node.labels.get(label) for each in sizes]
        if sizes[0].example or None not in seen:
            return Values(seen)
        # The config need not give the labels that every node has, nor the pool's own.
        if label in self.fork.settings.pool_labels and label != NODE_POOL_LABEL:
            return Values([None, group.pool])
        if label == "kubernetes.io/os":
            return Values(["linux"])
        # Its first node may get more labels, and is then the one that it copies.
        return Values([None], open=later or label in ALIASES.values())

    def taints(self, size: NodeSize | None) -> tuple[Taint, ...]:
        return tuple(
            each
            for each in (size.node.taints if size else ())
            if size and each.key not in size.node.state_taints
            if not each.key.startswith(_PASSING_TAINTS)
        )

    def ignores(self, pod: PodTemplate) -> str:
        if (pod.priority or 0) >= _EXPENDABLE_BELOW:
            return ""
        return f"by default it adds no node for a priority below {_EXPENDABLE_BELOW}"

    def may_add_unseen(self, pod: PreparedPod, left: Amounts, later: bool = False) -> bool:
        unsized = not self.group.sizes and left.get(NODES, ONE) > 0
        return unsized and bool(self.options(pod, later).demands)

    def halt(self, fork: Fork) -> str:
        if _is_unhealthy(fork, fork.report.nodes) or _is_unhealthy(fork, self.group.members):
            return "cluster-autoscaler stops while over 45% of the nodes are not ready"
        return ""

    def surely_left(self) -> Amounts:
        """The nodes that have failed to come are taken off its target again."""
        group = self.group
        if group.state is not PoolState.BACKOFF:
            return group.left
        return left_of(
            group.limits, {NODES: min(group.capacity[NODES], Decimal(len(group.members)))}
        )

    def rank(self, candidate: Candidate, pod: PreparedPod, pods: int) -> tuple[float, ...]:
        """Its default expander: the least CPU and memory that the pods would leave unused."""
        nodes = -(-pods // max(1, self.copies(candidate, pod)))
        capacity, requests = candidate.size.node.capacity, pod.resources.requests
        used = (
            pods * requests.get(name, 0) / (nodes * millis(capacity[name]))
            for name in ("cpu", "memory")
            if capacity.get(name, 0) > 0
        )
        return 1, -sum(used)


def _is_unhealthy(fork: Fork, names: Collection[str]) -> bool:
    dead = fork.per_node("dead", lambda each: is_dead(each.node) or None).by_node
    unready = sum(name in names for name in dead) if len(dead) > 3 else 0
    return unready > 3 and 100 * unready > 45 * len(names)
