"""Kueue's objects at one moment, indexed: who holds which quota, and who waits where."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from exporter.core.model.constraints import Owner
from exporter.core.model.quantity import ZERO
from exporter.core.model.queues import (
    ClusterQueue,
    Cohort,
    FlavorResource,
    LocalQueue,
    QueuedWorkload,
    ResourceFlavor,
    Topology,
    Usage,
)
from exporter.core.model.records import Amounts, Kind, Record
from exporter.core.model.sums import adjust
from exporter.core.queues.ledger import Ledger
from exporter.core.simulation.admission.kueue.flavors import Flavors

R = TypeVar("R", bound=Record)
Records = Mapping[str, Record]

KUEUE_KINDS = (  # in the order of the arguments of Queues
    Kind.CLUSTER_QUEUES,
    Kind.COHORTS,
    Kind.LOCAL_QUEUES,
    Kind.RESOURCE_FLAVORS,
    Kind.TOPOLOGIES,
    Kind.QUEUED_WORKLOADS,
)


class Queues:
    def __init__(
        self,
        cluster_queues: Records,
        cohorts: Records,
        local_queues: Records,
        flavors: Records,
        topologies: Records,
        workloads: Records,
    ) -> None:
        self.by_name = _only(ClusterQueue, cluster_queues)
        self.cohorts = _only(Cohort, cohorts)
        self.local = _only(LocalQueue, local_queues)
        self.flavors = Flavors(_only(ResourceFlavor, flavors), _only(Topology, topologies))
        self.workloads = _only(QueuedWorkload, workloads)
        self.holders: dict[str, list[str]] = {}  # Workloads' keys, by ClusterQueue
        self.waiting: dict[str, list[str]] = {}  # likewise, in the order in which they are tried
        for key, each in sorted(self.workloads.items(), key=_order):
            queue = self.queue_of(each)
            if each.reserved_in:
                self.holders.setdefault(queue, []).append(key)
            if not each.admitted:
                self.waiting.setdefault(queue, []).append(key)
        self.reserved = {name: self._reserved_in(name) for name in self.by_name}
        self.empty = Ledger(self.by_name, self.cohorts)
        self.ledger = self.empty.reserving(self.reserved)
        self._inactive = {name: self._why_inactive(name, q) for name, q in self.by_name.items()}

    def queue_of(self, workload: QueuedWorkload) -> str:
        """Empty where its LocalQueue is missing."""
        local = self.local.get(f"{workload.namespace}/{workload.local_queue}")
        return workload.reserved_in or (local.cluster_queue if local else "")

    def of_owner(self, namespace: str, owner: Owner) -> QueuedWorkload | None:
        return self._by_owner.get((namespace, owner))

    @cached_property
    def _by_owner(self) -> dict[tuple[str, Owner | None], QueuedWorkload]:
        return {(each.namespace, each.owner): each for each in self.workloads.values()}

    def inactive(self, name: str) -> str:
        """Why the ClusterQueue admits nothing."""
        return self._inactive.get(name, "does not exist")

    def _why_inactive(self, name: str, queue: ClusterQueue) -> str:
        """A queue in a dump may have no status to say so."""
        if queue.inactive == "Stopped":
            return "is stopped"
        if not self.ledger.has(name):
            return "is under a cycle of cohorts"
        for flavor in (each for group in queue.groups for each in group.flavors):
            if self.flavors.by_name and flavor not in self.flavors.by_name:
                return f"names the flavor {flavor}, which does not exist"
        return queue.inactive and f"is not active ({queue.inactive})"

    def sharing_with(self, name: str) -> list[str]:
        """The queues of its tree, itself among them."""
        return self._trees[self.ledger.root(name)]

    def is_damaged(self, name: str) -> bool:
        """Whether something unreadable has a say in what the queue has available."""
        return self.ledger.has(name) and self.ledger.root(name) in self._damaged_trees

    @cached_property
    def _trees(self) -> dict[tuple[str, bool], list[str]]:
        trees: dict[tuple[str, bool], list[str]] = {}
        for name in filter(self.ledger.has, self.by_name):
            trees.setdefault(self.ledger.root(name), []).append(name)
        return trees

    @cached_property
    def _damaged_trees(self) -> set[tuple[str, bool]]:
        any_cohort = any(each.invalid for each in self.cohorts.values())
        return {
            root
            for root, names in self._trees.items()
            if (any_cohort and root[1]) or any(self.by_name[name].invalid for name in names)
        }

    @cached_property
    def uncharged(self) -> frozenset[str]:
        """Resources that Kueue's configuration leaves out, as some Workload's totals show."""
        return frozenset(
            name for asked, charged in self._totals() for name in asked - charged - {"pods"}
        )

    @cached_property
    def invented(self) -> frozenset[str]:
        """Resources that it charges and no pod requests: transformations, or DRA's classes."""
        added = frozenset(name for asked, charged in self._totals() for name in charged - asked)
        return added - {"cpu", "memory", "ephemeral-storage"}  # which a LimitRange may add

    def _totals(self) -> Iterator[tuple[set[str], set[str]]]:
        shared = {id(each.pod_sets): each.pod_sets for each in self.workloads.values()}
        for each in (one for pod_sets in shared.values() for one in pod_sets if one.count):
            yield set(each.requests), set(each.charged)

    def _reserved_in(self, name: str) -> Usage:
        """The status may lag behind the Workloads, and a dump may have only one of the two."""
        held: Usage = {}
        for key in self.holders.get(name, ()):
            adjust(held, usage_of(self.workloads[key]), 1)
        stated = self.by_name[name].reserved
        return held | {key: max(total, held.get(key, ZERO)) for key, total in stated.items()}


def requested(workload: QueuedWorkload) -> Amounts:
    total: Amounts = {}
    for each in workload.pod_sets:
        adjust(total, each.charged, 1)
    return total


def usage_of(workload: QueuedWorkload) -> Usage:
    """The quota that it holds."""
    usage: Usage = {}
    for each in workload.pod_sets:
        charged = each.charged | {"pods": Decimal(each.count)}
        held = {FlavorResource(each.flavors.get(name, ""), name): n for name, n in charged.items()}
        adjust(usage, {key: amount for key, amount in held.items() if key.flavor and amount}, 1)
    return usage


def _only(record: type[R], records: Records) -> dict[str, R]:
    return {key: each for key, each in records.items() if isinstance(each, record)}


def _order(item: tuple[str, QueuedWorkload]) -> tuple[int, float, str]:
    key, workload = item
    return -workload.priority, workload.ordered_by, key
