"""Which pending pods a pod that comes or goes may bear on, so that the others need not be told."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.pod_index import (
    Needs,
    affinity_terms,
    least_used,
    needed_labels,
)
from exporter.core.simulation.scheduler.filters.volumes.claims import claim_keys

F = TypeVar("F", bound=Hashable)


class Followers(Generic[F]):
    def __init__(self) -> None:
        # Under the key None are those that follow every pod, and that every term may select.
        self._by_need: dict[Hashable, dict[F, None]] = {}
        self._by_own_label: dict[Hashable, dict[F, None]] = {}
        self._entries: dict[F, list[dict[F, None]]] = {}

    def __contains__(self, follower: F) -> bool:
        return follower in self._entries

    def add(self, follower: F, template: PodTemplate, kinds: Iterable[Needs]) -> None:
        """From now on it follows these kinds of pod, and any whose terms select the template."""
        keys = [key for needs in kinds for key in least_used(self._by_need, needs)]
        entries = [self._by_need.setdefault(key, {}) for key in keys]
        entries += (self._by_own_label.setdefault(k, {}) for k in (None, *template.labels.items()))
        own = self._entries.setdefault(follower, [])
        for each in entries:
            if follower not in each:
                each[follower] = None
                own.append(each)

    def remove(self, follower: F) -> None:
        for each in self._entries.pop(follower):
            del each[follower]

    def of(self, pod: Pod) -> dict[F, None]:
        """All that follow it, and perhaps a few more."""
        found: dict[F, None] = {}
        keys = None, pod.namespace, *pod.labels.items(), *claim_keys(pod)
        for each in filter(None, map(self._by_need.get, keys)):
            found |= each
        if terms := affinity_terms(pod.constraints):
            found |= self.selected_by(terms)
        return found

    def selected_by(self, terms: Iterable[AffinityTerm]) -> dict[F, None]:
        """And perhaps a few more."""
        found: dict[F, None] = {}
        for term in terms:
            for label in least_used(self._by_own_label, needed_labels(term.selector)):
                found |= self._by_own_label.get(label, {})
        return found
