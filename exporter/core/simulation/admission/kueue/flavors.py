"""Which flavors a queue gives a Workload's pod sets, and what those add to the pods."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from exporter.core.model.placement import Placement, Requirement, Term, untolerated
from exporter.core.model.quantity import ZERO
from exporter.core.model.queues import (
    ClusterQueue,
    FlavorResource,
    QueuedPodSet,
    ResourceFlavor,
    ResourceGroup,
    Topology,
    Usage,
)
from exporter.core.model.records import Amounts
from exporter.core.model.sums import adjust
from exporter.core.model.workloads import PodTemplate
from exporter.core.queues.ledger import Ledger


@dataclass
class Assignment:
    """Where quota is short, it has the flavor that lacks the least."""

    flavors: list[tuple[str, ...]]  # of each pod set
    but: tuple[str, ...] = ()  # the flavors that were left out
    usage: Usage = field(default_factory=dict)
    lacks: Usage = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)  # why no amount of quota would help
    uncovered: bool = False  # one of those is a resource that the queue has no quota for
    choices: list[str] = field(default_factory=list)  # its flavors that were not the only option
    passed_over: bool = False  # one that comes earlier suits it, and lacks quota

    @property
    def fits(self) -> bool:
        return not (self.lacks or self.refusals)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.flavors for name in each))


class _Option(NamedTuple):
    shortage: Decimal  # as a share of what is asked, so that resources can be added up
    borrowing: int
    place: int
    flavor: str
    lacks: Usage


@dataclass(frozen=True)
class Flavors:
    by_name: Mapping[str, ResourceFlavor]
    topologies: Mapping[str, Topology]

    def assign(
        self,
        name: str,
        queue: ClusterQueue,
        ledger: Ledger,
        pod_sets: Sequence[QueuedPodSet],
        uncharged: Collection[str],
        but: tuple[str, ...],
    ) -> Assignment:
        """As Kueue does: in the order of the pod sets, with no going back."""
        found = Assignment([()] * len(pod_sets), but)
        covered = {resource for group in queue.groups for resource in group.resources}
        for places in _grouped(pod_sets):
            members = [pod_sets[place] for place in places]
            asked: Amounts = {}
            for each in members:
                adjust(asked, _charged(each, covered), 1)
            for resource in sorted(asked.keys() - covered - {*uncharged}):
                found.refusals.append(f"it has no quota for {resource}")
                found.uncovered = True
            for group in queue.groups:
                if not (
                    amounts := {each: asked[each] for each in group.resources if each in asked}
                ):
                    continue
                mismatches = {f: self._mismatch(queue, group, f, members) for f in group.flavors}
                suitable = [f for f, why in mismatches.items() if not (why or f in but)]
                if not suitable:
                    found.refusals += (
                        f"the flavor {f} {why or 'was tried'}" for f, why in mismatches.items()
                    )
                    continue
                flavor = _choose(name, queue, ledger, suitable, amounts, found)
                for place in places:
                    own = _charged(pod_sets[place], covered)
                    if not own or not amounts.keys().isdisjoint(own):
                        found.flavors[place] += (flavor,)
        found.refusals = list(dict.fromkeys([*found.refusals, *self._clashes(found.flavors)]))
        return found

    def have_topology(self, names: Iterable[str]) -> bool:
        """Then Kueue looks at nodes, and admits only what they have room for."""
        return any(self.by_name[name].topology for name in names if name in self.by_name)

    def applied(self, template: PodTemplate, names: Sequence[str]) -> PodTemplate:
        """With the flavors' labels and tolerations, and on the nodes of their topology."""
        placement = self._placement(template.constraints.placement, names)
        preempts = template.constraints.preempts and not self.have_topology(names)
        return template.constrained(placement=placement, preempts=preempts)

    def _placement(self, placement: Placement, names: Sequence[str]) -> Placement:
        for flavor in (self.by_name[name] for name in names if name in self.by_name):
            terms = placement.terms
            if topology := self.topologies.get(flavor.topology):
                levels = tuple(Requirement(label, "Exists") for label in topology.levels)
                terms = tuple(Term((*t.expressions, *levels), t.fields) for t in terms or [Term()])
            tolerations = (*placement.tolerations, *flavor.tolerations)
            placement = Placement(placement.node_selector | flavor.labels, terms, tolerations)
        return placement

    def _mismatch(
        self, queue: ClusterQueue, group: ResourceGroup, name: str, pod_sets: Sequence[QueuedPodSet]
    ) -> str:
        if (flavor := self.by_name.get(name)) is None:
            return "does not exist"
        topology = self.topologies.get(flavor.topology)
        for each in pod_sets:
            placement, wanted = each.placement, each.topology
            if (
                wanted
                and not flavor.topology
                and not each.charged.keys().isdisjoint(group.resources)
            ):
                return "has no topology, and the pods ask for one"
            if wanted and wanted.level and topology and wanted.level not in topology.levels:
                return f"has no level {wanted.level} in its topology"
            if flavor.topology and not wanted:
                every = (self.by_name.get(f) for one in queue.groups for f in one.flavors)
                if not all(other and other.topology for other in every):
                    return "is only for pods that ask for a topology"
            if keys := untolerated(flavor.taints, placement.tolerations + flavor.tolerations):
                return f"has the taint {min(keys)}, which the pods do not tolerate"
            if not _agrees(placement, flavor.labels):
                return "does not match the pods' node selector or affinity"
        return ""

    def _clashes(self, assigned: Iterable[tuple[str, ...]]) -> Iterator[str]:
        for names in assigned:
            labels: dict[str, str] = {}
            for key, value in (
                each for name in names for each in self.by_name[name].labels.items()
            ):
                if labels.setdefault(key, value) != value:
                    yield f"the flavors {' and '.join(names)} differ in the label {key}"


def _choose(
    name: str,
    queue: ClusterQueue,
    ledger: Ledger,
    flavors: Sequence[str],
    amounts: Amounts,
    found: Assignment,
) -> str:
    """Adds its usage, and what it lacks, to `found`."""
    options = []
    for place, flavor in enumerate(flavors):
        keys = (FlavorResource(flavor, resource) for resource in amounts)
        needed = {key: found.usage.get(key, ZERO) + amounts[key.resource] for key in keys}
        short = ((key, amount - ledger.available(name, key)) for key, amount in needed.items())
        lacks = {key: amount for key, amount in short if amount > 0}
        shortage = sum((amount / needed[key] for key, amount in lacks.items()), ZERO)
        borrowing = 0
        if queue.avoids_borrowing:
            borrowing = max(ledger.borrowing(name, key, amount) for key, amount in needed.items())
        options.append(_Option(shortage, borrowing, place, flavor, lacks))
        if not (lacks or borrowing):
            break
    best = min(options)
    adjust(found.usage, {FlavorResource(best.flavor, key): n for key, n in amounts.items()}, 1)
    found.lacks |= best.lacks
    found.choices += [best.flavor] * (len(flavors) > 1)
    found.passed_over |= any(each.lacks for each in options)
    return best.flavor


def _charged(pod_set: QueuedPodSet, covered: Collection[str]) -> Amounts:
    if "pods" in covered and pod_set.count:
        return pod_set.charged | {"pods": Decimal(pod_set.count)}
    return pod_set.charged


def _grouped(pod_sets: Sequence[QueuedPodSet]) -> Iterable[list[int]]:
    groups: dict[str | int, list[int]] = {}
    for place, each in enumerate(pod_sets):
        groups.setdefault((each.topology and each.topology.group) or place, []).append(place)
    return groups.values()


def _agrees(placement: Placement, labels: Mapping[str, str]) -> bool:
    """Only the flavor's own keys are tested, so a term that has none of them matches."""
    if any(labels.get(key, value) != value for key, value in placement.node_selector.items()):
        return False
    return not placement.terms or any(
        all(each.matches(labels[each.key]) for each in term.expressions if each.key in labels)
        for term in placement.terms
    )
