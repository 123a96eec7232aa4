"""Finds the nodes that would take a pod now. One search serves all replicas of a template."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress, tee

from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher, labels_match
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit
from exporter.core.simulation.scheduler.scores.interface import Computed

PodChange = tuple[str, Pod, int]  # the node, the pod, and +1 or -1


class _DomainCounts:
    """A limit's counts, kept current as copies arrive."""

    def __init__(self, limit: DomainLimit, counts_copies: bool) -> None:
        self._limit, self._counts_copies = limit, counts_copies
        self._added: Counter[str] = Counter()
        self._lowest = limit.lowest()
        self._domains_by_pods = Counter(limit.pods.values() if limit.balanced_domains else ())
        self._domains_by_pods[0] += max(0, limit.balanced_domains - len(limit.pods))

    def is_open(self, node: str) -> bool:
        return self._admits(self._limit.domain_of.get(node))

    def open_among(self, names: Iterable[str]) -> Iterator[str]:
        """Asks once for each domain."""
        names, copy = tee(names)
        domains = map(self._limit.domain_of.get, copy)
        return compress(names, map(Computed(self._admits).__getitem__, domains))

    def _admits(self, domain: str | None) -> bool:
        limit = self._limit
        if domain is None:
            return limit.without_domain is None
        pods = limit.pods.get(domain, 0) + self._added.get(domain, 0)
        return pods - self._lowest < limit.max_skew

    def add(self, node: str) -> None:
        if not self._counts_copies or (domain := self._limit.domain_of.get(node)) is None:
            return
        before = self._limit.pods.get(domain, 0) + self._added[domain]
        self._added[domain] += 1
        if self._limit.balanced_domains:
            self._domains_by_pods[before] -= 1
            self._domains_by_pods[before + 1] += 1
            self._lowest += not self._domains_by_pods[self._lowest]


class Search:
    def __init__(self, fork: Fork, pod: PreparedPod) -> None:
        self.fork, self.pod = fork, pod
        self._counts: list[_DomainCounts] | None = None
        self._fits = Computed[str, bool](lambda name: pod.fits_if_eligible(fork, fork.node(name)))
        # Where the first copy took a volume or device that the others must reach.
        self._followed: list[tuple[Mapping[str, str], str | None]] | None = None

    def others_changed(self, nodes: Iterable[str] | None) -> None:
        """Call it once a pod other than a copy has come or gone: on these nodes, or on any."""
        self._counts = None
        if nodes is None:
            self._fits.clear()
        for name in nodes or ():
            self._fits.pop(name, None)

    def may_be_helped_by(self, changes: Iterable[PodChange]) -> bool:
        """Whether a pod that no node took may find one after these."""
        template, ineligible = self.pod.template, self.pod.ineligible(self.fork)
        if self.pod.spans_nodes:
            return True
        has_claims = bool(template.volume_claims)  # one may be for a single pod
        for node, pod, sign in changes:
            if sign < 0:
                if node not in ineligible or (has_claims and pod.namespace == template.namespace):
                    return True
                for term in pod.constraints.anti_affinity:
                    if labels_match(term.selector, template.labels):
                        return True
            for each in self._own_rules:
                if each.selects(pod):
                    return True
        return False

    def evictions_may_open_a_domain(self) -> bool:
        template, rules = self.pod.template, self.pod.template.constraints
        if rules.affinity or len(self.counts) > len(self._own_rules):
            return True
        counted = (pod for each in self._own_rules for _, pod in each.pods())
        return any(pod.priority < template.outranks for pod in counted)

    @cached_property
    def _own_rules(self) -> list[PodMatcher]:
        namespace, terms = self.pod.template.namespace, self.pod.template.constraints.terms()
        return [PodMatcher(self.fork, namespace, (each,)) for each in terms]

    @property
    def counts(self) -> list[_DomainCounts]:
        if self._counts is None:
            limits, template = self.pod.limits(self.fork), self.pod.template
            self._counts = [_DomainCounts(each, each.counts(template)) for each in limits]
        return self._counts

    def is_open(self, name: str) -> bool:
        """By the rules that span nodes."""
        for each in self.counts:
            if not each.is_open(name):
                return False
        return not self._followed or all(of.get(name) == at for of, at in self._followed)

    def feasible(self, names: Iterable[str]) -> Iterator[str]:
        """`names` are eligible."""
        if self.pod.spans_nodes:
            self._fits.clear()
        for each in self.counts:
            names = each.open_among(names)
        if self._followed:
            names = filter(self.is_open, names)
        return filter(self._fits.__getitem__, names)

    def reserve(self, name: str, copies: int = 1) -> None:
        """Call it just before that many copies are put on the node."""
        fork, pod = self.fork, self.pod
        self._fits.pop(name, None)
        for each in self.counts:
            for _ in range(copies):
                each.add(name)
        if pod.reserves:
            if self._followed is None:
                rules = pod.same_domains(fork)
                self._followed = [(each.domain_of, each.domain_of.get(name)) for each in rules]
            node = fork.node(name)
            for rule in pod.filters:
                rule.reserve(fork, node, copies)
        if (
            pod.template.constraints.affinity
        ):  # the first copy opens its domain, and closes the rest
            self._counts = None


def fill(fork: Fork, pod: PreparedPod, wanted: int, names: Iterable[str]) -> Counter[str]:
    """Puts up to that many copies on these nodes, by the filters alone. Returns them by node.

    It is for counts too large to schedule one by one, and for what must only be possible.
    """
    search, record = Search(fork, pod), record_of(pod.template)
    ineligible, placed = pod.ineligible(fork), Counter[str]()
    nodes = [name for name in names if name not in ineligible]
    in_turn = any(limit.counts(pod.template) for limit in pod.limits(fork))
    while nodes and wanted:
        fork.checkpoint()
        before, with_room = wanted, []
        for name in nodes:
            if not search.is_open(name):
                with_room.append(name)
            elif room := min(wanted, pod.room(fork, fork.node(name)).copies):
                copies = 1 if in_turn else room
                search.reserve(name, copies)
                keys = [f"copy {id(record)} {placed[name] + each}" for each in range(copies)]
                fork.put(fork.node(name).with_copies(keys, record))
                placed[name] += copies
                if not (wanted := wanted - copies):
                    break
                if room > copies and not pod.template.daemon:
                    with_room.append(name)
        nodes = with_room if wanted < before else []
    return placed
