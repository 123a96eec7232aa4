"""Karpenter: it goes by what a NodePool declares, and never by the nodes that the pool has."""

import re
from functools import cached_property

from exporter.core.gpu.vendors import accelerator_of
from exporter.core.model.placement import Requirement, Taint
from exporter.core.model.pools import NODES, NodePool, PoolSettings
from exporter.core.model.quantity import ONE, ZERO, is_extended
from exporter.core.model.records import Amounts
from exporter.core.model.settings import DEFAULT_POOL_LABELS
from exporter.core.model.workloads import PodTemplate
from exporter.core.pools.groups import NodeSize
from exporter.core.pools.instance_types import (
    ALIASES,
    INSTANCE_TYPE,
    ZONE,
    may_have_accelerators,
    may_measure,
    named_values,
    on_key,
)
from exporter.core.pools.karpenter import is_of_type, other_types, requirements_of
from exporter.core.simulation.autoscalers.demands import demands
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler, Values
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_WELL_KNOWN = {
    *ALIASES.values(),
    _CAPACITY_TYPE,
    "node.kubernetes.io/windows-build",
    "topology.k8s.aws/zone-id",
}
_USUAL = {_CAPACITY_TYPE: ("on-demand", "spot"), "kubernetes.io/os": ("linux",)}
_OF_AGENTS = re.compile(r"([\w.-]+\.)?(nvidia\.com|amd\.com|intel\.com|node\.kubernetes\.io)/.+")


class Karpenter(Scaler):
    @cached_property
    def _pool(self) -> NodePool:
        assert self.group.node_pool
        return self.group.node_pool

    @cached_property
    def requirements(self) -> list[Requirement]:  # type: ignore[override]
        return requirements_of(self._pool)

    def _is_well_known(self, label: str) -> bool:
        domain, provider = label.partition("/")[0], self._pool.provider
        own = (provider, provider.replace("karpenter.azure.com", "kubernetes.azure.com"))
        return label in _WELL_KNOWN or (domain in own and label not in DEFAULT_POOL_LABELS)

    def values(self, label: str, size: NodeSize | None, later: bool) -> Values:
        declared = on_key(self.requirements, label)
        sizes = [size] if size else self.group.sizes
        seen = [each.node.labels[label] for each in sizes if label in each.node.labels]
        if not (declared or self._is_well_known(label)):
            unshown = not any(each.example for each in sizes)  # no node shows what agents add
            may_come = unshown or (size is None and _OF_AGENTS.fullmatch(label) is not None)
            return (
                Values([*seen, None], may_come and label not in DEFAULT_POOL_LABELS)
                if later
                else Values([None])
            )
        if size and is_of_type(label):
            is_whole = size.example or size.launched  # the config need not give every label
            lacks_it = is_whole and not size.shapes and re.search("gpu|accelerator", label)
            if seen or lacks_it:
                return Values(seen or [None])
        usual = self._new_nodes.zones if label == ZONE else _USUAL.get(label, ())
        named = named_values(declared)
        if named is None and not self._is_well_known(label):
            return Values([*seen, "any"], open=True)  # it makes one up
        return Values([*seen, *(usual if named is None else named)], open=True)

    def taints(self, size: NodeSize | None) -> tuple[Taint, ...]:
        return self._pool.taints

    def label_refusal(self, label: str) -> str:
        if on_key(self.requirements, label) or self._is_well_known(label):
            return f"it does not allow the {label} that the pod needs"
        return f"it does not declare the label {label}, so Karpenter launches nothing for the pod"

    def ignores(self, pod: PodTemplate) -> str:
        if pod.resource_claims or pod.new_claims:
            return "by default Karpenter launches nothing for a pod with a ResourceClaim"
        for label, least in self._pool.min_values.items():
            counts = []
            for demand in demands(self.fork, pod, ()):
                both = [*demand, *self.requirements]
                keys = {label, INSTANCE_TYPE} if is_of_type(label) else {label}
                named = (named_values(on_key(both, key)) for key in keys)
                counts.append(min((len(each) for each in named if each is not None), default=least))
            if max(counts, default=least) < least:
                return f"it wants a choice of {least} values of {label}, and the pod leaves fewer"
        return ""

    def would_add(self, candidate: Candidate, pod: PreparedPod) -> bool:
        """It does not know the devices that an agent will cut or share out."""
        known = (candidate.size.launched or candidate.size.node).capacity
        extended = {name: n for name, n in pod.template.requests.items() if is_extended(name)}
        offered = all(known.get(name, ZERO) >= n for name, n in extended.items())
        return offered and super().would_add(candidate, pod)

    def may_add_unseen(self, pod: PreparedPod, left: Amounts, later: bool = False) -> bool:
        requests = pod.template.requests | {NODES: ONE}
        for name, amount in left.items():
            if amount < requests.get(name, ZERO) or (amount <= 0 and name in ("cpu", "memory")):
                return False
        extended = [name for name, n in requests.items() if n and is_extended(name)]
        if not all(map(self._may_offer, extended)):
            return False
        accelerated = any(accelerator_of(name, self.fork.settings) for name in extended)
        for demand in self.options(pod, later).demands:
            both = other_types([*demand, *self.requirements], self.group.sizes)
            if (
                named_values(on_key(both, INSTANCE_TYPE)) != []
                and (not accelerated or may_have_accelerators(both))
                and may_measure(both, requests, left)
            ):
                return True
        return False

    def _may_offer(self, resource: str) -> bool:
        return bool(
            accelerator_of(resource, self.fork.settings)
            or resource.startswith("vpc.amazonaws.com/")
            or resource in self._pool.limits
            or resource in self._new_nodes.offered
        )

    def surely_left(self) -> Amounts:
        """Within one batch of pods, it does not count the nodes that it plans."""
        left = self.group.left
        if left.get(NODES, ZERO) > 0:
            most = self.fork.settings.pools.get(self.group.pool, PoolSettings()).max_nodes
            del left[NODES]
            left |= {} if most is None else {NODES: most - self.group.capacity[NODES]}
        return left

    def rank(self, candidate: Candidate, pod: PreparedPod, pods: int) -> tuple[float, ...]:
        """The heaviest pool, then the last by name. It fills a node, and takes the cheapest."""
        by_name = (*(-byte for byte in self.group.name.encode(errors="replace")), 1)
        capacity = candidate.size.node.capacity
        size = (sum(each.gpus_per_node for each in candidate.size.shapes), capacity.get("cpu", 0))
        holds = min(pods, self.copies(candidate, pod))
        return 0, -self._pool.weight, *by_name, -holds, *map(float, size)
