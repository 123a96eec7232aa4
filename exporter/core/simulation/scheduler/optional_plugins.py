"""Admission plugins that a cluster may have on or off, which no object of its API tells.

Where nothing says, the pod is taken at its best, and marked if that makes a difference.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from heapq import nlargest

from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import is_extended
from exporter.core.model.records import Amounts, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.evidence import (
    MOST_EXAMINED,
    Evidence,
    namespace_of,
    opens_a_node,
)

_AKS = ("kubernetes.azure.com/cluster", "kubernetes.azure.com/agentpool")
_GKE_EKS_AKS = (
    "cloud.google.com/gke-nodepool",
    *("eks.amazonaws.com/nodegroup", "eks.amazonaws.com/compute-type"),
    *_AKS,
)
_CONFLICT = "pod node label selector conflicts with its namespace node label selector"


def extended_resource_tolerations(requests: Amounts) -> list[Toleration]:
    return [
        Toleration(name, "Exists", effect="NoSchedule") for name in requests if is_extended(name)
    ]


def extended_resource_toleration(fork: Fork, template: PodTemplate) -> PodTemplate:
    tolerations = extended_resource_tolerations(template.requests)
    # Nodes that a pool has yet to add may have the taint, so a plugin that is on always acts.
    if not set(tolerations).difference(template.constraints.placement.tolerations):
        return template
    is_on = fork.settings.admission.extended_resource_toleration
    if is_on is None:
        is_on = fork.memo(Unmodelled.RESOURCE_TOLERATION, lambda: _tolerates_resources(fork))
    if is_on is None and opens_a_node(fork, template, tolerations):
        return template.tolerating(tolerations).marked([Unmodelled.RESOURCE_TOLERATION.value])
    return template.tolerating(tolerations) if is_on else template


def _tolerates_resources(fork: Fork) -> bool | None:
    for pod in _newest(fork, _has_extended_resources):
        given = set(extended_resource_tolerations(pod.requests.amounts))
        if not given.issubset(pod.constraints.placement.tolerations):
            return False
        if (shown := Evidence.of(fork, pod)) and shown.current and given & set(shown.tolerations):
            return True
    return _has_node_with(fork, _GKE_EKS_AKS) or None


def _has_extended_resources(pod: Pod) -> bool:
    return any(map(is_extended, pod.requests.amounts)) and not pod.invalid


def pod_node_selector(fork: Fork, template: PodTemplate) -> PodTemplate:
    namespace = namespace_of(fork, template)
    template = _selecting(template, namespace.project_selector)
    narrowed = _selecting(template, namespace.node_selector)
    if narrowed == template:
        return template
    is_on = fork.settings.admission.pod_node_selector
    if is_on is None:
        is_on = fork.memo(Unmodelled.NODE_SELECTOR, lambda: _selects_nodes(fork))
    if is_on is None and (narrowed.rejection or _closes_a_node(fork, namespace.node_selector)):
        return template.marked([Unmodelled.NODE_SELECTOR.value])
    return narrowed if is_on else template


def _selecting(template: PodTemplate, selector: dict[str, str]) -> PodTemplate:
    if not selector:
        return template
    placement = template.constraints.placement
    if any(placement.node_selector.get(key, value) != value for key, value in selector.items()):
        return replace(template, rejection=template.rejection or _CONFLICT)
    return template.constrained(placement=placement.selecting(selector))


def _closes_a_node(fork: Fork, selector: dict[str, str]) -> bool:
    nodes = len(fork.nodes())
    return any(fork.domains(key).counts[value] < nodes for key, value in selector.items())


def _selects_nodes(fork: Fork) -> bool | None:
    """A pod without its namespace's selector tells nothing, as it may be the older."""
    for pod in _newest(fork, _has_node_selector):
        wanted = namespace_of(fork, pod).node_selector
        shown = Evidence.of(fork, pod) if wanted else None
        if shown and shown.current and wanted.items() & shown.node_selector.items():
            return True
    return _has_node_with(fork, _AKS) or None


def _has_node_selector(pod: Pod) -> bool:
    return bool(pod.constraints.placement.node_selector)


def _has_node_with(fork: Fork, labels: tuple[str, ...]) -> bool:
    return any(fork.domains(label).by_node for label in labels)


def _newest(fork: Fork, wanted: Callable[[Pod], bool]) -> Iterator[Pod]:
    """Of the inventory's pods, at most one from each node."""

    def newest_on(node: SimulatedNode) -> tuple[float, str] | None:
        pods = {} if node.added else node.origin.pods
        return max(((p.created or 0, key) for key, p in pods.items() if wanted(p)), default=None)

    report = fork.report
    bound = fork.per_node(("newest", wanted), newest_on).by_node
    found = [(*each, name) for name, each in bound.items()]
    found += ((p.created or 0, key, "") for key, p in report.pending_pods.items() if wanted(p))
    for _, key, name in nlargest(MOST_EXAMINED, found):
        yield report.nodes[name].pods[key] if name else report.pending_pods[key]
