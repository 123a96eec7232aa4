"""InterPodAffinity: the pod's own required terms, and the anti-affinity of pods that run."""

from collections.abc import Callable, Iterator, Mapping

from exporter.core.model.constraints import UNKNOWN_TOPOLOGY
from exporter.core.model.records import Kind, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.cluster.matching import (
    HeldTerm,
    PodMatcher,
    TermsByLabel,
    by_domain,
    holding,
)
from exporter.core.simulation.scheduler.filters.interface import (
    DomainLimit,
    Filter,
    Refusal,
    SameDomain,
)

_AFFINITY = Refusal("pod_affinity", "node(s) didn't match pod affinity rules")
_ANTI_AFFINITY = Refusal("pod_anti_affinity", "node(s) didn't match pod anti-affinity rules")
_EXISTING = Refusal("pod_anti_affinity", "node(s) didn't satisfy existing pods anti-affinity rules")


def _never(pod: PodTemplate) -> bool:
    return False


def held_terms(fork: Fork) -> NodeValues[frozenset[HeldTerm]]:
    def on(node: SimulatedNode) -> frozenset[HeldTerm] | None:
        terms = [(ns, term) for ns, rules in node.ruled_pods for term in rules.anti_affinity]
        return frozenset(terms) if terms else None

    return fork.per_node("anti-affinity", on)


class InterPodAffinity(Filter):
    def __init__(self, pod: PodTemplate) -> None:
        self._pod = pod
        self._affinity = pod.constraints.affinity
        self._anti_affinity = pod.constraints.anti_affinity
        self._keys = tuple(dict.fromkeys(term.topology_key for term in self._affinity))
        self.pod_fields = (PodField.DETAILS,) if self._affinity or self._anti_affinity else ()

    def limits(self, fork: Fork) -> list[DomainLimit]:
        return [*self._own_affinity(fork), *self._own_anti_affinity(fork), *self._existing(fork)]

    def same_domain(self, fork: Fork) -> SameDomain | None:
        if not self._affinity or not self._is_first(fork):
            return None
        keys = self._keys
        return SameDomain(_AFFINITY, fork.per_node_object(("all of", keys), _joined(keys)).by_node)

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        pod = self._pod
        own = [self._affinity, *((term,) for term in self._anti_affinity)]
        causes = [
            cause
            for terms in filter(None, own)
            for cause in PodMatcher(fork, pod.namespace, terms).unmodelled()
        ]
        for namespace, term in self._held_against_labels(fork):
            if not term.topology_key:  # unread, so the term may cover any node
                causes.append(Unmodelled.RUNNING_ANTI_AFFINITY)
            elif term.topology_key == UNKNOWN_TOPOLOGY:
                if not pod.namespace or PodMatcher(fork, namespace, (term,)).selects(pod):
                    lost = f"podAntiAffinity in namespace {namespace}"
                    causes.append(Unmodelled.TRUNCATED_POD.of(lost))
            elif term.namespace_selector and Kind.NAMESPACES in fork.unread:
                causes.append(Unmodelled.UNREAD_KIND.of(Kind.NAMESPACES))
            elif not pod.namespace and not PodMatcher(fork, namespace, (term,)).selects(pod):
                causes.append(Unmodelled.RUNNING_ANTI_AFFINITY)
        return tuple(sorted(set(causes)))

    def _partners(self, fork: Fork) -> PodMatcher:
        """A running pod is a partner only if it matches all the terms at once."""
        return PodMatcher(fork, self._pod.namespace, self._affinity)

    def _is_first(self, fork: Fork) -> bool:
        """With no partner yet, a pod that would be its own may go to any domain."""
        partners = self._partners(fork)
        keys = set(self._keys)
        return partners.selects(self._pod) and all(
            keys.isdisjoint(fork.node(name).node.labels) for name in partners.pods_by_node()
        )

    def _own_affinity(self, fork: Fork) -> Iterator[DomainLimit]:
        for key in self._keys:
            partners, domains = self._partners(fork), fork.domains(key)
            joined = by_domain(partners.pods_by_node(), domains.by_node)
            closed = () if self._is_first(fork) else domains.counts.keys() - joined.keys()
            yield DomainLimit(
                _AFFINITY,
                domains.by_node,
                pods=dict.fromkeys(closed, 1),
                max_skew=1,
                counts=_never,
                without_domain=_AFFINITY,
                opened_by=partners.selects,
                label=key,
            )

    def _own_anti_affinity(self, fork: Fork) -> Iterator[DomainLimit]:
        for term in self._anti_affinity:
            matcher = PodMatcher(fork, self._pod.namespace, (term,))
            domain_of = fork.domains(key := term.topology_key).by_node
            pods = by_domain(matcher.pods_by_node(), domain_of)
            counts = matcher.selects
            yield DomainLimit(_ANTI_AFFINITY, domain_of, pods, 1, counts, mutual=True, label=key)

    def _existing(self, fork: Fork) -> Iterator[DomainLimit]:
        """One limit for each node label, however many terms the running pods have."""
        against = frozenset(
            (namespace, term)
            for namespace, term in self._held_against_labels(fork)
            if PodMatcher(fork, namespace, (term,)).selects(self._pod)
        )
        closed: dict[str, dict[str, int]] = {}
        for (key, domain), nodes in _closed_by(fork, against).items() if against else ():
            closed.setdefault(key, {})[domain] = nodes
        for key, pods in sorted(closed.items()):
            yield DomainLimit(_EXISTING, fork.domains(key).by_node, pods, 1, _never, label=key)

    def _held_against_labels(self, fork: Fork) -> list[HeldTerm]:
        return fork.derived(held_terms(fork), TermsByLabel).matching(self._pod.labels)


def _closed_by(fork: Fork, held: frozenset[HeldTerm]) -> Mapping[tuple[str, str], int]:
    """By label and value: the nodes on which a pod has one of these terms for that label."""
    terms = held_terms(fork).by_node

    def on(node: SimulatedNode) -> frozenset[tuple[str, str]] | None:
        labels = node.node.labels
        keys = {term.topology_key for _, term in held.intersection(terms.get(node.name, ()))}
        return frozenset((key, labels[key]) for key in keys if key in labels) or None

    return fork.per_node(("closed by", held), on, needs=holding(held)).counts


def _joined(keys: tuple[str, ...]) -> Callable[[SimulatedNode], str | None]:
    def domain(node: SimulatedNode) -> str | None:
        labels = node.node.labels
        return "/".join(labels[key] for key in keys) if all(k in labels for k in keys) else None

    return domain


def prepare(fork: Fork, pod: PodTemplate) -> Filter:
    return InterPodAffinity(pod)
