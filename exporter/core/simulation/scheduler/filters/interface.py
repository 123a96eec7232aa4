"""What every filter is: one rule, prepared for one pod template."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.core.model.records import Kind, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet

UNLIMITED = sys.maxsize


class Refusal(NamedTuple):
    reason: str  # the `reason` label of fit_limited_nodes
    message: str  # kube-scheduler's words, or empty for a rule that is only ours
    detail: str = ""  # what those words leave out, such as the name of a missing class

    @property
    def explanation(self) -> str:
        return f"{self.message} ({self.detail})" if self.detail else self.message


class Room(NamedTuple):
    """How many copies of the pod one node takes."""

    copies: int
    refusals: tuple[Refusal, ...]  # what the next copy meets
    certain: int | None = None  # set where fewer may fit, by the order of allocation
    unmodelled: tuple[str, ...] = ()

    @property
    def at_least(self) -> int:
        return self.copies if self.certain is None else self.certain


class PodRefusedError(Exception):
    """No node can take the pod, as when its claim does not exist."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal


@dataclass(frozen=True)
class DomainLimit:
    """A limit that nodes share. A domain is open while `pods` - the lowest `pods` < `max_skew`."""

    refusal: Refusal
    domain_of: Mapping[str, str]  # by node
    pods: Mapping[str, int]  # by domain; 0 where absent, and below 0 for a larger allowance
    max_skew: int
    counts: Callable[[PodTemplate], bool]  # whether such a pod adds to `pods`
    balanced_domains: int = 0  # how many domains the lowest is taken over; with none it is 0
    without_domain: Refusal | None = None  # for a node that is in none; by default it is open
    mutual: bool = False  # this pod also closes its domain to the pods that it counts
    opened_by: Callable[[PodTemplate], bool] | None = None  # whether such a pod opens its domain
    label: str | None = None  # of the nodes, if its values are the domains
    eligible_domains: Collection[str] = ()  # the lowest is taken over these, if they are enough

    def lowest(self, added: Mapping[str, int] | None = None) -> int:
        pods, added = self.pods, added or {}
        if not 0 < self.balanced_domains <= len(pods) + len(added):
            return 0
        domains = pods.keys() | added.keys()
        if len(domains) < self.balanced_domains:
            return 0
        return min(pods.get(domain, 0) + added.get(domain, 0) for domain in domains)

    def refusals(self, nodes: Iterable[str]) -> dict[str, Refusal]:
        """For those of the nodes that it closes now."""
        full, pods, domain_of = self.max_skew + self.lowest(), self.pods, self.domain_of
        found = {}
        for node in nodes:
            if (domain := domain_of.get(node)) is None:
                if self.without_domain:
                    found[node] = self.without_domain
            elif pods.get(domain, 0) >= full:
                found[node] = self.refusal
        return found


class SameDomain(NamedTuple):
    """The first copy chooses a domain, and the others must follow it."""

    refusal: Refusal
    domain_of: Mapping[str, str]  # by node
    known: bool = True  # False where they may be free to go further
    own_copies_only: bool = False  # no other pod leads it, so it does not hold back a single copy


class Filter:
    """Made by a file's `prepare(fork, pod)`, which gives None if the pod has nothing to check.

    It is used for as long as the records of `kinds` stay the same, on any later fork.
    """

    kinds: tuple[Kind, ...] = ()  # the optional kinds that it reads
    pod_fields: tuple[PodField, ...] = ()  # what it reads of running pods
    unmodelled: tuple[str, ...] = ()
    marks_nodes = False  # one node's `unmodelled` can fail the pod on all of them
    spans_nodes = False  # what a pod takes on one node can be missing on another

    @property
    def looks_at_nodes(self) -> bool:
        """Whether `room` can set a limit."""
        return type(self).room is not Filter.room

    def is_outdated(self, fork: Fork) -> bool:
        """Whether the nodes have changed in a way that it cannot follow."""
        return False

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        """For causes that come and go with other pods."""
        return self.unmodelled

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        """None sets no limit. It is cached by node, so it must not look at other nodes' pods."""
        return None

    def only_nodes(self, fork: Fork) -> NodeSet | None:
        """No other node has room. It spares a look at each, for a pod that is held in place."""
        return None

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        return ()

    def same_domain(self, fork: Fork) -> SameDomain | None:
        return None

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        """Notes in the fork which devices or volumes these copies take, before they are placed."""


def unread(fork: Fork, kinds: tuple[Kind, ...]) -> Filter | None:
    """Stands in for a filter that cannot judge, if we may not read one of its kinds."""
    if fork.unread.isdisjoint(kinds):
        return None
    marker = Filter()
    marker.unmodelled = tuple(Unmodelled.UNREAD_KIND.of(k) for k in kinds if k in fork.unread)
    return marker
