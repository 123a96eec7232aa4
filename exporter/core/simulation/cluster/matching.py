"""Which running pods a pod's affinity terms or spread constraints select."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from typing import TypeVar

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.placement import PodSelector
from exporter.core.model.policies import Namespace
from exporter.core.model.records import Kind, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.cluster.pod_index import Label, Needs, least_used, needed_labels

H = TypeVar("H", bound=Hashable)
HeldTerm = tuple[str, AffinityTerm]  # with the namespace of the bound pod that has it
_MATCHES_KEPT = 4096


@lru_cache(maxsize=1024)
def _shared(domain: str, pods: int) -> tuple[str, int]:
    return domain, pods


def labels_match(selector: PodSelector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and all(each.matches(labels.get(each.key)) for each in selector)


def by_domain(pods_by_node: Mapping[str, int], domain_of: Mapping[str, str]) -> dict[str, int]:
    sums: dict[str, int] = {}
    for node, pods in pods_by_node.items():
        if (domain := domain_of.get(node)) is not None:
            sums[domain] = sums.get(domain, 0) + pods
    return sums


def holding(terms: Collection[HeldTerm]) -> Needs:
    """Of the pods that have one of them."""
    return [term for _, term in terms], [namespace for namespace, _ in terms]


class TermsByLabel:
    """Each term is kept under one label that it needs, so a pod is matched against few."""

    def __init__(self, terms: Iterable[HeldTerm]) -> None:
        self._terms: dict[Label | None, list[HeldTerm]] = {}
        for held in terms:
            for label in least_used(self._terms, needed_labels(held[1].selector)):
                self._terms.setdefault(label, []).append(held)

    def matching(self, labels: Mapping[str, str]) -> list[HeldTerm]:
        """Whatever their namespaces."""
        near = filter(None, map(self._terms.get, (None, *labels.items())))
        return [held for each in near for held in each if labels_match(held[1].selector, labels)]


class PodMatcher:
    """Selects the pods that match all of `terms`, which a pod in `namespace` has."""

    def __init__(self, fork: Fork, namespace: str, terms: tuple[AffinityTerm, ...]) -> None:
        self.fork, self.namespace, self.terms = fork, namespace, terms
        self._matched: dict[int, tuple[bool, object]] = {}
        self._is_wide = any(
            each.namespaces or each.namespace_selector is not None for each in terms
        )

    def selects(self, pod: Pod | PodTemplate) -> bool:
        if pod.namespace != self.namespace and not self._is_wide:
            return False
        return self._covers(pod.namespace) and self._matches(pod.labels)

    def pods_by_node(self) -> Mapping[str, int]:
        covers = cache(self._covers) if self._is_wide else None
        return self._per_node("selected", lambda node: len(self._on(node, covers)) or None).by_node

    def pods(self) -> Iterator[tuple[str, Pod]]:
        """The bound ones, with their keys."""

        def keys(node: SimulatedNode) -> tuple[str, ...] | None:
            return tuple([key for key, pod in node.pods.items() if self.selects(pod)]) or None

        for name, found in list(self._per_node("keys", keys).by_node.items()):
            pods = self.fork.node(name).pods
            yield from ((key, pods[key]) for key in found)

    def has_priority_below(self, priority: int) -> bool:
        """Whether it selects such a bound pod."""
        covers = cache(self._covers) if self._is_wide else None

        def lowest(node: SimulatedNode) -> int | None:
            return min([pod.priority for pod in self._on(node, covers)], default=None)

        return any(each < priority for each in self._per_node("priority", lowest).counts)

    def live_pods_by_node(self) -> Mapping[str, int]:
        """Without the terminating ones."""
        covers = cache(self._covers) if self._is_wide else None
        return self._per_node("live", lambda node: self._live_on(node, covers) or None).by_node

    def _live_on(self, node: SimulatedNode, covers: Callable[[str], bool] | None) -> int:
        return sum([not pod.terminating for pod in self._on(node, covers)])

    def live_pods_by_domain(self, domains: NodeValues[str], of: Hashable) -> dict[str, int]:
        """Without the terminating ones. `of` is the key under which `domains` is kept."""
        covers = cache(self._covers) if self._is_wide else None

        def on(node: SimulatedNode) -> tuple[str, int] | None:
            pods = self._live_on(node, covers)
            domain = domains.by_node.get(node.name)
            return _shared(domain, pods) if pods and domain is not None else None

        sums: dict[str, int] = {}
        for (domain, pods), nodes in self._per_node(of, on).counts.items():
            sums[domain] = sums.get(domain, 0) + pods * nodes
        return sums

    def _on(self, node: SimulatedNode, covers: Callable[[str], bool] | None) -> list[Pod]:
        own, pods = self.namespace, node.pods.values()
        if covers:
            return [pod for pod in pods if covers(pod.namespace) and self._matches(pod.labels)]
        if node.name not in self.fork.changed and own not in node.namespaces:
            return []  # which is known from the first selector on
        return [pod for pod in pods if pod.namespace == own and self._matches(pod.labels)]

    def _per_node(self, key: Hashable, on: Callable[[SimulatedNode], H | None]) -> NodeValues[H]:
        key = key, self.namespace, self.terms
        return self.fork.per_node(key, on, *self._kinds(), needs=self.needs)

    @cached_property
    def needs(self) -> Needs:
        labels = [each for term in self.terms for each in needed_labels(term.selector)]
        return labels if self._is_wide else [*labels, [self.namespace]]

    def unmodelled(self) -> list[str]:
        fork = self.fork
        causes = [Unmodelled.UNREAD_KIND.of(kind) for kind in self._kinds() if kind in fork.unread]
        own = [not term.namespaces and term.namespace_selector is None for term in self.terms]
        if not self.namespace and any(own):
            anywhere = tuple(AffinityTerm(term.selector, "", (), ()) for term in self.terms)
            if PodMatcher(fork, "", anywhere).pods_by_node():
                causes.append(Unmodelled.NO_NAMESPACE)
        return causes

    def _kinds(self) -> tuple[Kind, ...]:
        return (Kind.NAMESPACES,) if any(term.namespace_selector for term in self.terms) else ()

    def _matches(self, labels: Mapping[str, str]) -> bool:
        """Replicas share their labels, so a long selector is matched once for them all."""
        if (known := self._matched.get(id(labels))) is None:
            if len(self._matched) >= _MATCHES_KEPT:
                self._matched.clear()
            matches = all(labels_match(term.selector, labels) for term in self.terms)
            known = self._matched[id(labels)] = matches, labels  # held, so that the id is its own
        return known[0]

    def _covers(self, namespace: str) -> bool:
        for term in self.terms:
            if term.namespace_selector is None:
                if namespace not in (term.namespaces or (self.namespace,)):
                    return False
            elif namespace not in term.namespaces and not labels_match(
                term.namespace_selector, self._labels_of(namespace)
            ):
                return False
        return True

    def _labels_of(self, namespace: str) -> Mapping[str, str]:
        record = self.fork.records(Kind.NAMESPACES).get(namespace)
        labels = record.labels if isinstance(record, Namespace) else {}
        return {**labels, "kubernetes.io/metadata.name": namespace}
