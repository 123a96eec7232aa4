"""PodTopologySpread: the constraints that say ScheduleAnyway, or else the default ones."""

import math

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.placement import PodSelector, tolerated
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_sets import EVERY_NODE, NodeSet
from exporter.core.simulation.scheduler.scores.interface import (
    MAX_SCORE,
    DomainSums,
    ScorePlugin,
    Scores,
    added,
    rescored,
)

_HOSTNAME = "kubernetes.io/hostname"
_DEFAULT_MAX_SKEWS = {_HOSTNAME: 3, "topology.kubernetes.io/zone": 5}


class PodTopologySpread(ScorePlugin):
    weight = 2

    def __init__(self, fork: Fork, pod: PodTemplate, default_selector: PodSelector | None) -> None:
        self._fork = fork
        self._placement = pod.constraints.placement
        self._constraints = pod.constraints.scoring.spread
        self._required_keys = {each.topology_key for each in self._constraints}
        if default_selector and not (self._constraints or pod.constraints.spread):
            self._constraints = tuple(
                SpreadConstraint(default_selector, key, max_skew)
                for key, max_skew in _DEFAULT_MAX_SKEWS.items()
            )
        self._pods = [DomainSums() for _ in self._constraints]
        self._labelled: list[NodeSet] = []
        self._domains: list[dict[str, NodeSet]] = []  # none for the hostname: each node is its own
        # A node that lacks a label of the pod's own constraints scores 0, and counts for nothing.
        self._scored = EVERY_NODE
        for each in self._constraints:
            values = fork.domains(each.topology_key)
            self._labelled.append(values.nodes)
            self._domains.append({} if each.topology_key == _HOSTNAME else dict(values.by_value))
            if self._required_keys:
                self._scored &= values.nodes
        by_selector: dict[PodSelector, list[int]] = {}
        for index, each in enumerate(self._constraints):
            if each.selector:  # an empty one counts no pod
                by_selector.setdefault(each.selector, []).append(index)
        self._matchers = [
            (PodMatcher(fork, pod.namespace, (AffinityTerm(selector, ""),)), indexes)
            for selector, indexes in by_selector.items()
        ]
        self.needs = [matcher.needs for matcher, _ in self._matchers]
        for matcher, indexes in self._matchers:
            for node, pods in matcher.live_pods_by_node().items():
                self._count(indexes, node, pods)

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        for matcher, indexes in self._matchers:
            if matcher.selects(pod) and not pod.terminating:
                self._count(indexes, node, sign)

    def scores(self, nodes: NodeSet) -> Scores:
        if not (self._constraints and (scored := nodes & self._scored)):
            return {0: nodes}
        sums = {0.0: scored}
        for each, pods, labelled, domains in zip(
            self._constraints, self._pods, self._labelled, self._domains, strict=True
        ):
            if each.topology_key == _HOSTNAME:
                number = scored.bit_count()
            else:  # to lack the label is to have an empty value
                number = sum([bool(scored & some) for name, some in domains.items() if name])
                number += bool(scored & (~labelled | domains.get("", 0)))
            weight, skew = math.log(number + 2), each.max_skew - 1
            terms = [(n * weight + skew, some & labelled) for n, some in pods.by_sum.items()]
            sums = added(sums, [*terms, (0.0, ~labelled)])
        lowest, highest = int(min(sums) + 0.5), int(max(sums) + 0.5)
        if not highest:
            scores = {MAX_SCORE: scored}
        else:
            scores = rescored(
                sums, lambda n: MAX_SCORE * (highest + lowest - int(n + 0.5)) // highest
            )
        if scored != nodes:
            scores[0] = scores.get(0, 0) | nodes ^ scored
        return scores

    def _count(self, indexes: list[int], name: str, pods: int) -> None:
        node, placement = self._fork.node(name).node, self._placement
        for index in indexes:
            constraint = self._constraints[index]
            if constraint.topology_key == _HOSTNAME:
                self._pods[index].add(name, self._fork.numbering.only(name), pods)
            elif (
                self._required_keys <= node.labels.keys()
                and (not constraint.honors_affinity or placement.selects(name, node.labels))
                and (not constraint.honors_taints or tolerated(node.taints, placement.tolerations))
            ):
                domain = node.labels.get(constraint.topology_key, "")
                self._pods[index].add(domain, self._domains[index].get(domain, 0), pods)
