"""Runs the score plugins of kube-scheduler's default profile, and adds up their weighted scores."""

from collections.abc import Sequence
from itertools import repeat
from operator import mul

from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.scores.balanced_allocation import (
    NodeResourcesBalancedAllocation,
)
from exporter.core.simulation.scheduler.scores.inter_pod_affinity import InterPodAffinity
from exporter.core.simulation.scheduler.scores.interface import added
from exporter.core.simulation.scheduler.scores.node_affinity import NodeAffinity
from exporter.core.simulation.scheduler.scores.node_resources_fit import NodeResourcesFit
from exporter.core.simulation.scheduler.scores.pod_topology_spread import PodTopologySpread
from exporter.core.simulation.scheduler.scores.taint_toleration import TaintToleration


class Scorer:
    """Serves every replica of a template, for as long as it is told of each pod that comes or goes.

    Nodes may be added meanwhile. One that is removed must first lose its pods.
    """

    def __init__(self, fork: Fork, pod: PodTemplate, default_spread: PodSelector | None) -> None:
        """`default_spread` is the selector of the ReplicaSet or StatefulSet that owns the pod."""
        self._plugins = (
            TaintToleration(fork, pod),
            NodeAffinity(fork, pod),
            PodTopologySpread(fork, pod, default_spread),
            InterPodAffinity(fork, pod),
            NodeResourcesFit(fork, pod),
            NodeResourcesBalancedAllocation(fork, pod),
        )

    def totals(self, nodes: Sequence[str]) -> list[int]:
        """For each of these feasible nodes. Most scores are relative to the others among them."""
        if not nodes:
            return []
        on_every_node = 0
        columns = []
        for plugin in self._plugins:
            scores, weight = plugin.scores(nodes), plugin.weight
            if isinstance(scores, int):
                on_every_node += weight * scores
            else:
                columns.append(scores if weight == 1 else map(mul, scores, repeat(weight)))
        return added([*columns, repeat(on_every_node)])

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        """Call it once the fork has gained (+1) or lost (-1) any pod on this node."""
        for plugin in self._plugins:
            plugin.add_pod(node, pod, sign)
