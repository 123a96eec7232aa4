"""How many nodes stay open to a pod, wherever the other new pods go. One pass serves many pods.

It is the proof in certainty.py, at prices that do not depend on the pod. All that some nodes have
free of a resource is worth 1. A node is worth its scarcest resource, and a pod its dearest. To
close a node to a pod, others must then be worth more than the node less that pod.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import accumulate

from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.copies.domains import MARGIN
from exporter.core.simulation.bounds.rivalry import contended, eligible_for_any, taken_by
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.nodes import Millis
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit
from exporter.core.simulation.scheduler.filters.node_resources_fit import NodeResourcesFit

_FEW_DOMAINS = 16


class _Supply:
    """Some nodes, and the pods that may arrive on them."""

    def __init__(
        self, fork: Fork, names: Sequence[str], resources: Iterable[str], arriving: Sequence[Batch]
    ) -> None:
        fork.checkpoint()
        self.names = names
        free = [fork.node(name).free for name in names]
        self._free = amounts = {each: [left.get(each, 0) for left in free] for each in resources}
        self._totals = {each: sum(column) or 1 for each, column in amounts.items()}
        shares = ([n / total for n in amounts[each]] for each, total in self._totals.items())
        self._worths = sorted(map(min, zip(*shares, strict=True)))
        self._sums = [0.0, *accumulate(self._worths)]
        reaches = eligible_for_any(fork, names)
        pods = [(each.count + each.spare, each.pod) for each in arriving if reaches(each.pod)]
        self._pods = sum(count for count, _ in pods)
        self._spent = sum(count * self._worth(pod.resources.requests) for count, pod in pods)

    def _worth(self, requests: Millis) -> float:
        return max([requests.get(each, 0) / total for each, total in self._totals.items()])

    def open_nodes(self, requests: Millis, wanted: int) -> int:
        """At least, once the arriving pods have closed as many as they can: the cheapest."""
        own, sums = self._worth(requests) * (1 + MARGIN), self._sums
        small = bisect_left(self._worths, own)
        others = len(self._worths) - small
        closed = bisect_right(
            range(1, min(others, self._pods) + 1),
            self._spent + MARGIN,
            key=lambda number: sums[small + number] - sums[small] - number * own,
        )
        if not others - closed < wanted <= len(self.names) - self._pods:
            return others - closed
        # These prices slight a node that is rich only in what is scarce, such as GPUs.
        fits = (map(amount.__le__, self._free[each]) for each, amount in requests.items())
        return sum(map(all, zip(*fits, strict=True))) - self._pods


class Headroom:
    def __init__(self, fork: Fork, arriving: Sequence[Batch], closed: Collection[str] = ()) -> None:
        self._fork, self._arriving, self._closed = fork, arriving, closed
        self._supplies: dict[Hashable, list[_Supply]] = {}
        self._are_hosts: dict[int, tuple[bool, object]] = {}
        self._repelling = [
            (each, term.topology_key, PodMatcher(fork, each.template.namespace, (term,)))
            for each in arriving
            for term in each.template.constraints.anti_affinity
        ]

    @classmethod
    def where_it_pays(cls, fork: Fork, arriving: Sequence[Batch]) -> "Headroom | None":
        """For a few pods, a look at a few nodes costs less."""
        work = len(arriving) * sum(each.count for each in arriving)
        return cls(fork, arriving) if len(arriving) > 1 and work > len(fork.report.nodes) else None

    def suffices(self, batch: Batch) -> bool:
        """Whether it is placed in any order. It must be one of those that arrive."""
        return not (batch.groups or batch.nodes) and self.keeps_open(batch.pod, 1)

    def keeps_open(self, pod: PreparedPod, nodes: int, lost_domains: int = 0) -> bool:
        """Whether so many stay open to it, in any domain to which its spread may hold it.

        Then no rule of it but that spread reaches beyond one node. So one more such pod closes no
        more than its own node to another.
        """
        fork, rules = self._fork, pod.template.constraints
        fork.checkpoint()
        if pod.refusal or rules.affinity or len(rules.spread) > 1 or not _is_local(pod):
            return False
        limits = pod.limits(fork)
        spread = next((each for each in limits if each.balanced_domains), None)
        supplies = self._supplies_of(pod, spread)
        if not supplies or (spread and len(supplies) < spread.balanced_domains - lost_domains):
            return False
        others = [each for each in limits if each is not spread]
        repelling = [(b, key) for b, key, each in self._repelling if each.selects(pod.template)]
        domains = [each.domain_of for each in others]
        domains += (fork.domains(key).by_node for _, key in repelling)
        if not all(map(self._has_one_node_each, domains)):
            return False
        closing = {batch for batch, _ in repelling}
        for limit in others:
            closing.update(each for each in self._arriving if limit.counts(each.template))
        if contended(pod):
            closing.update(
                each
                for each in self._arriving
                if each.pod is pod or taken_by(fork, pod, each.template)
            )
        nodes += sum(each.count + each.spare for each in closing)
        return all(self._has(each, pod, others, nodes) for each in supplies)

    def _has(
        self, supply: _Supply, pod: PreparedPod, limits: list[DomainLimit], nodes: int
    ) -> bool:
        fork, names = self._fork, supply.names
        nodes += sum(len(each.refusals(names)) for each in limits)
        wanted = nodes + len(names) - supply.open_nodes(pod.resources.requests, nodes)
        filters = [each for each in pod.node_filters if not isinstance(each, NodeResourcesFit)]
        if wanted > len(names) or not filters:
            return wanted <= len(names)
        for node in map(fork.node, names):
            rooms = [room for each in filters if (room := each.room(fork, node))]
            if any(room.unmodelled for room in rooms):
                return False
            if not (wanted := wanted - all(room.at_least for room in rooms)):
                return True
        return False

    def _supplies_of(self, pod: PreparedPod, spread: DomainLimit | None) -> list[_Supply]:
        """One for each domain of the spread, as any may come to be the emptiest."""
        fork, requests = self._fork, pod.resources.requests
        if spread and spread.balanced_domains > _FEW_DOMAINS:
            return []
        only = pod.only_nodes(fork)
        label = pod.template.constraints.spread[0].topology_key if spread else None
        if (same := (pod.eligibility_key, tuple(requests), only, label)) not in self._supplies:
            ineligible, by_domain = pod.ineligible(fork), dict[str, list[str]]()
            for name in fork.nodes() if only is None else fork.numbering.names_in(only):
                domain = spread.domain_of.get(name) if spread else ""
                if domain is None or name in ineligible or name in self._closed:
                    continue
                # What a nominated pod leaves free depends on who asks.
                if not (node := fork.node(name)).nominated and node.free.keys() >= requests.keys():
                    by_domain.setdefault(domain, []).append(name)
            self._supplies[same] = [
                _Supply(fork, names, requests, self._arriving) for names in by_domain.values()
            ]
        return self._supplies[same]

    def _has_one_node_each(self, domain_of: Mapping[str, str]) -> bool:
        if (known := self._are_hosts.get(id(domain_of))) is None:
            distinct = len(set(domain_of.values())) == len(domain_of)
            known = self._are_hosts[id(domain_of)] = distinct, domain_of
        return known[0]


def _is_local(pod: PreparedPod) -> bool:
    """Whether what it asks for lies on its own node, and is there for any pod."""
    resources = pod.resources
    from_dra = resources.never_from_dra != resources.requests
    return bool(resources.requests) and not (pod.template.daemon or pod.spans_nodes or from_dra)
