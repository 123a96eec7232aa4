"""Which running pods a pod's affinity terms or spread constraints select."""

from collections.abc import Mapping
from functools import cache

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.placement import PodSelector
from exporter.core.model.policies import Namespace
from exporter.core.model.records import Kind, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.scheduling.cluster.fork import Fork, SimulatedNode


def labels_match(selector: PodSelector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and all(each.matches(labels.get(each.key)) for each in selector)


def by_domain(pods_by_node: Mapping[str, int], domain_of: Mapping[str, str]) -> dict[str, int]:
    sums: dict[str, int] = {}
    for node, pods in pods_by_node.items():
        if (domain := domain_of.get(node)) is not None:
            sums[domain] = sums.get(domain, 0) + pods
    return sums


class PodMatcher:
    """Selects the pods that match all of `terms`, which a pod in `namespace` has."""

    def __init__(self, fork: Fork, namespace: str, terms: tuple[AffinityTerm, ...]) -> None:
        self.fork, self.namespace, self.terms = fork, namespace, terms
        self._is_wide = any(
            each.namespaces or each.namespace_selector is not None for each in terms
        )

    def selects(self, pod: Pod | PodTemplate) -> bool:
        if pod.namespace != self.namespace and not self._is_wide:
            return False
        return self._covers(pod.namespace) and self._matches(pod.labels)

    def pods_by_node(self, *, terminating: bool = True) -> Mapping[str, int]:
        covers = cache(self._covers) if self._is_wide else None

        def on(node: SimulatedNode) -> int | None:
            if covers:
                pods = [pod for pod in node.pods.values() if covers(pod.namespace)]
            elif (own := self.namespace) in node.namespaces:
                pods = [pod for pod in node.pods.values() if pod.namespace == own]
            else:
                return None
            found = (pod for pod in pods if terminating or not pod.terminating)
            return sum(self._matches(pod.labels) for pod in found) or None

        key = "selected", self.namespace, self.terms, terminating
        return self.fork.per_node(key, on, *self._kinds()).by_node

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
        return all(labels_match(term.selector, labels) for term in self.terms)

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
