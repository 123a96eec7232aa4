"""PodTopologySpread: the constraints that say DoNotSchedule."""

from collections.abc import Hashable

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.placement import tolerated
from exporter.core.model.records import PodField
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.filters.interface import (
    DomainLimit,
    Filter,
    Refusal,
)

_MESSAGE = "node(s) didn't match pod topology spread constraints"
_SKEWED = Refusal("topology_spread", _MESSAGE)
_NO_LABEL = Refusal("topology_spread", f"{_MESSAGE} (missing required label)")


class PodTopologySpread(Filter):
    pod_fields = (PodField.DETAILS,)

    def __init__(self, pod: PodTemplate) -> None:
        self._pod = pod
        self._spread = pod.constraints.spread
        self._keys = frozenset(each.topology_key for each in pod.constraints.spread)
        self._placement = repr(pod.constraints.placement)

    def limits(self, fork: Fork) -> list[DomainLimit]:
        return [self._limit(fork, each) for each in self._spread]

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        matchers = (self._matcher(fork, each) for each in self._spread)
        return tuple(cause for each in matchers for cause in each.unmodelled())

    def _matcher(self, fork: Fork, constraint: SpreadConstraint) -> PodMatcher:
        # Here, unlike in pod affinity, an empty selector counts no pod.
        term = AffinityTerm(constraint.selector or None, "")
        return PodMatcher(fork, self._pod.namespace, (term,))

    def _limit(self, fork: Fork, constraint: SpreadConstraint) -> DomainLimit:
        matcher = self._matcher(fork, constraint)
        eligible = self._eligible(fork, constraint)
        domains = len(eligible.counts)
        return DomainLimit(
            _SKEWED,
            fork.domains(constraint.topology_key).by_node,
            pods=matcher.live_pods_by_domain(eligible, self._eligible_key(constraint)),
            max_skew=constraint.max_skew + (not matcher.selects(self._pod)),
            counts=matcher.selects,
            balanced_domains=domains if domains >= constraint.min_domains else 0,
            without_domain=_NO_LABEL,
            label=constraint.topology_key,
            eligible_domains=eligible.counts,
        )

    def _eligible(self, fork: Fork, constraint: SpreadConstraint) -> NodeValues[str]:
        """The domain of each node whose pods count. It need not have room, nor be ready."""
        placement = self._pod.constraints.placement

        def domain(simulated: SimulatedNode) -> str | None:
            node = simulated.node
            if (
                self._keys <= node.labels.keys()
                and (
                    not constraint.honors_affinity or placement.selects(simulated.name, node.labels)
                )
                and (not constraint.honors_taints or tolerated(node.taints, placement.tolerations))
            ):
                return node.labels[constraint.topology_key]
            return None

        return fork.per_node_object(self._eligible_key(constraint), domain)

    def _eligible_key(self, constraint: SpreadConstraint) -> Hashable:
        policies = constraint.honors_affinity, constraint.honors_taints
        return "spread", constraint.topology_key, self._keys, policies, self._placement


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    return PodTopologySpread(pod) if pod.constraints.spread else None
