"""Runs the score plugins of kube-scheduler's default profile, and adds up their weighted scores."""

from collections.abc import Mapping

from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.judged_nodes import JudgedNodes
from exporter.core.simulation.scheduler.scores.balanced_allocation import (
    NodeResourcesBalancedAllocation,
)
from exporter.core.simulation.scheduler.scores.inter_pod_affinity import InterPodAffinity
from exporter.core.simulation.scheduler.scores.interface import Scores, added
from exporter.core.simulation.scheduler.scores.node_affinity import NodeAffinity
from exporter.core.simulation.scheduler.scores.node_resources_fit import NodeResourcesFit
from exporter.core.simulation.scheduler.scores.pod_topology_spread import PodTopologySpread
from exporter.core.simulation.scheduler.scores.taint_toleration import TaintToleration


class Scorer:
    """Serves every replica of a template, until a node is added, removed or changed.

    It must be told of each pod that comes or goes, if that has one of its `needs` or a term that
    selects the template.
    """

    def __init__(self, fork: Fork, pod: PodTemplate, default_spread: PodSelector | None) -> None:
        """`default_spread` is the selector of the ReplicaSet or StatefulSet that owns the pod."""
        self.default_spread = default_spread
        self._plugins = (
            TaintToleration(fork, pod),
            NodeAffinity(fork, pod),
            PodTopologySpread(fork, pod, default_spread),
            InterPodAffinity(fork, pod),
        )
        self.needs = [needs for plugin in self._plugins for needs in plugin.needs]
        fit, balance = NodeResourcesFit(fork, pod), NodeResourcesBalancedAllocation(fork, pod)

        def by_resources(node: SimulatedNode) -> int:
            return fit.score(node.cpu_and_memory) + balance.score(node.cpu_and_memory)

        self._by_resources = JudgedNodes(fork, by_resources)

    def scores(self, nodes: NodeSet) -> tuple[Scores, Mapping[int, NodeSet]]:
        """The two parts of these feasible nodes' totals: that which is relative to the others
        among them, and that of their resources, which has other nodes too."""
        relative, on_every_node = {0: nodes}, 0
        for plugin in self._plugins:
            scores, weight = plugin.scores(nodes), plugin.weight
            if len(scores) == 1:
                on_every_node += weight * next(iter(scores))
            else:
                relative = added(relative, [(weight * n, some) for n, some in scores.items()])
        relative = {score + on_every_node: some for score, some in relative.items()}
        return relative, self._by_resources.by_value(nodes)

    def best(self, nodes: NodeSet) -> NodeSet:
        """Those of them with the highest total."""
        relative, by_resources = self.scores(nodes)
        top, best, ranked = -1, 0, sorted(by_resources, reverse=True)
        for score in sorted(relative, reverse=True):
            for more in ranked:
                if (total := score + more) < top:
                    break
                if both := relative[score] & by_resources[more]:
                    top, best = total, both | best if total == top else both
                    break
        return best

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        """Call it once the fork has gained (+1) or lost (-1) the pod on this node."""
        for plugin in self._plugins:
            plugin.add_pod(node, pod, sign)
