"""Finds the nodes that would take a pod now. One search serves all replicas of a template."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_sets import EVERY_NODE, NodeSet, first
from exporter.core.simulation.cluster.pod_index import Needs
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit
from exporter.core.simulation.scheduler.filters.volumes.claims import claim_keys
from exporter.core.simulation.scheduler.judged_nodes import JudgedNodes


class _DomainCounts:
    """A limit's counts, kept current as copies arrive."""

    def __init__(self, fork: Fork, limit: DomainLimit, counts_copies: bool) -> None:
        self._fork, self._limit, self._counts_copies = fork, limit, counts_copies
        self._pods = dict(limit.pods)
        self._lowest = limit.lowest()
        self._domains_by_pods = Counter(limit.pods.values() if limit.balanced_domains else ())
        self._domains_by_pods[0] += max(0, limit.balanced_domains - len(limit.pods))
        self._open: NodeSet | None = None

    def is_open(self, node: str) -> bool:
        if (domain := self._domain_of(node)) is None:
            return self._limit.without_domain is None
        return self._admits(self._pods.get(domain, 0))

    def open_nodes(self) -> NodeSet:
        if self._open is None:
            by_domain, with_domain = self._domains()
            if_empty, unlike_empty = self._admits(0), 0
            for domain, pods in self._pods.items():
                if self._admits(pods) != if_empty:
                    unlike_empty |= by_domain.get(domain, 0)
            self._open = with_domain ^ unlike_empty if if_empty else unlike_empty
            if self._limit.without_domain is None:
                self._open |= ~with_domain
        return self._open

    def _domain_of(self, node: str) -> str | None:
        """The limit's own map of a label follows whichever fork was asked last."""
        if self._limit.label is None:
            return self._limit.domain_of.get(node)
        return self._fork.node(node).node.labels.get(self._limit.label)

    def _domains(self) -> tuple[Mapping[str, NodeSet], NodeSet]:
        """The nodes of each, and those of any."""
        if self._limit.label is None:
            return self._unlabelled_domains
        domains = self._fork.domains(self._limit.label)
        return domains.by_value, domains.nodes

    @cached_property
    def _unlabelled_domains(self) -> tuple[Mapping[str, NodeSet], NodeSet]:
        by_domain = self._fork.numbering.by_value(self._limit.domain_of.items())
        return by_domain, sum(by_domain.values())

    def _admits(self, pods: int) -> bool:
        return pods - self._lowest < self._limit.max_skew

    def add(self, node: str) -> None:
        if not self._counts_copies or (domain := self._domain_of(node)) is None:
            return
        pods = self._pods[domain] = self._pods.get(domain, 0) + 1
        if self._limit.balanced_domains:
            self._domains_by_pods[pods - 1] -= 1
            self._domains_by_pods[pods] += 1
            if not self._domains_by_pods[self._lowest]:
                self._lowest, self._open = self._lowest + 1, None
        if self._open and not self._admits(pods):
            self._open &= ~self._domains()[0][domain]


class Search:
    def __init__(self, fork: Fork, pod: PreparedPod) -> None:
        self.fork, self.pod = fork, pod
        self._fits = JudgedNodes(fork, lambda node: pod.fits_if_eligible(fork, node))
        self._counts: list[_DomainCounts] | None = None
        self._eligible: NodeSet | None = None
        # Where the first copy took a volume or device that the others must reach.
        self._followed: list[tuple[Mapping[str, str], str | None]] | None = None

    def others_changed(self) -> None:
        """Call it once a pod that bears on its limits has come or gone, unless that is a copy."""
        self._counts = None

    def nodes_changed(self) -> None:
        """Call `others_changed` too, if such a pod is on one of them."""
        self._eligible = self._followed = None
        if self._counts or self.pod.spans_nodes:
            self._counts = None
        if self.pod.reserves:
            self._fits.forget()

    def evictions_may_open_a_domain(self) -> bool:
        template, rules = self.pod.template, self.pod.template.constraints
        if rules.affinity or len(self.counts) > len(self._own_rules):
            return True
        return any(each.has_priority_below(template.outranks) for each in self._own_rules)

    @cached_property
    def _own_rules(self) -> list[PodMatcher]:
        namespace, terms = self.pod.template.namespace, self.pod.template.constraints.terms()
        return [PodMatcher(self.fork, namespace, (each,)) for each in terms]

    @property
    def needs(self) -> list[Needs]:
        """Of each kind of pod that its own limits count."""
        if self.pod.spans_nodes:
            return [()]
        claims = claim_keys(self.pod.template)  # one may be for a single pod
        return [*(each.needs for each in self._own_rules), *([[claims]] if claims else ())]

    @property
    def counts(self) -> list[_DomainCounts]:
        if self._counts is None:
            limits, template = self.pod.limits(self.fork), self.pod.template
            self._counts = [_DomainCounts(self.fork, e, e.counts(template)) for e in limits]
        return self._counts

    @property
    def eligible(self) -> NodeSet:
        if self._eligible is None:
            self._eligible = self.pod.eligible_set(self.fork)
        return self._eligible

    def is_open(self, name: str) -> bool:
        """By the rules that span nodes."""
        for each in self.counts:
            if not each.is_open(name):
                return False
        return not self._followed or all(of.get(name) == at for of, at in self._followed)

    def open_nodes(self) -> NodeSet:
        nodes = EVERY_NODE
        for each in self.counts:
            nodes &= each.open_nodes()
        if self._followed:
            numbering = self.fork.numbering
            return numbering.set_of(filter(self.is_open, numbering.names_in(nodes & self.eligible)))
        return nodes

    def feasible(self, nodes: NodeSet, start: int, wanted: int) -> NodeSet:
        """The first so many of these eligible nodes that would take a copy, from that number on."""
        return self._fitting(nodes, wanted, lambda some, most: first(some, start, most))

    def last_feasible(self, nodes: NodeSet) -> NodeSet:
        """The one with the highest number."""
        return self._fitting(nodes, 1, lambda some, most: some and 1 << some.bit_length() - 1)

    def _fitting(
        self, nodes: NodeSet, wanted: int, take: Callable[[NodeSet, int], NodeSet]
    ) -> NodeSet:
        if not (nodes := nodes and nodes & self.open_nodes()):
            return 0
        fits, ahead = self._fits, wanted
        if self.pod.spans_nodes:
            fits.forget()
        unknown = nodes & ~fits.known()
        while True:
            fitting = fits.by_value(judged := take(unknown, ahead)).get(True, 0)
            unknown, ahead = unknown ^ judged, 2 * ahead
            if not (found := take(nodes & fitting | unknown, wanted)) & unknown:
                return found

    def reserve(self, name: str, copies: int = 1) -> None:
        """Call it just before that many copies are put on the node."""
        fork, pod = self.fork, self.pod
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
        if pod.template.constraints.affinity:  # the first opens its domain, and closes the rest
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
