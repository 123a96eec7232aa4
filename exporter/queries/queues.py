"""What quota has each queue left, which nodes are behind it, and what waits for it?"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Self

from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind
from exporter.core.simulation.admission.kueue.pods import workloads_of
from exporter.core.simulation.admission.kueue.queues import KUEUE_KINDS, requested
from exporter.core.simulation.admission.kueue.waiting import Kueue, WaitReason, kueue_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.pending import PendingReason, diagnoses
from exporter.queries.answer import Answer, SortKey, by_resource
from exporter.queries.flavors import FlavorRow, flavor_rows
from exporter.queries.parameters import Flag, OnlyNamespace
from exporter.queries.question import Context, Question
from exporter.queries.sorting import Sorted, sorted_answer


class QueuesParameters(Sorted, frozen=True):
    namespace: OnlyNamespace = ""
    queue: Annotated[str, Flag("Only this ClusterQueue.")] = ""


class QuotaRow(Answer, frozen=True):
    """One resource of one flavor. The queues of a cohort share what is available: do not add it."""

    queue: str
    cohort: str | None
    flavor: str
    resource: str
    quota: Decimal  # nominal
    reserved: Decimal
    available: Decimal | None  # borrowing included; null where a cohort is not known
    clamped: Decimal | None  # held beyond what the quota now allows
    inactive: str | None  # why the queue admits nothing


class WaitingWorkload(Answer, frozen=True, gc=False):
    """A Workload that is not admitted."""

    namespace: str
    name: str
    queue: str  # empty where its LocalQueue is missing
    reason: WaitReason
    requests: dict[str, Decimal]  # of all its pods
    priority: int
    since: float | None  # Unix time of its creation, or of its last eviction
    unmodelled: tuple[str, ...]  # what puts the reason in doubt

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        return {"name": lambda row: row.name, "age": lambda row: row.since and -row.since}


class UnplacedWorkload(Answer, frozen=True):
    """An admitted Workload, and how many of its pods no node would take."""

    namespace: str
    name: str
    queue: str
    pods: int


class Queues(Answer, frozen=True):
    """Kueue's quota, each flavor's nodes, and the Workloads that wait, in each queue's order."""

    queues: list[QuotaRow]
    flavors: list[FlavorRow]
    workloads: list[WaitingWorkload]
    reasons: dict[WaitReason, int]
    unplaced: list[UnplacedWorkload]
    unmodelled: list[str]
    assumes: list[str]

    def marked(self, report: Report) -> "Queues":
        """With what is not known now, for an answer that was worked out earlier."""
        return replace(self, unmodelled=marks(report))

    def narrowed(self, namespace: str, queue: str) -> "Queues":
        def keeps(row: WaitingWorkload | UnplacedWorkload) -> bool:
            return namespace in ("", row.namespace) and queue in ("", row.queue)

        rows = [row for row in self.queues if queue in ("", row.queue)]
        named = {row.flavor for row in rows}
        workloads = list(filter(keeps, self.workloads))
        return replace(
            self,
            queues=rows,
            flavors=[row for row in self.flavors if not queue or row.flavor in named],
            workloads=workloads,
            reasons=_reasons(workloads),
            unplaced=list(filter(keeps, self.unplaced)),
        )


def has_queues(report: Report) -> bool:
    return any(report.records[kind] for kind in KUEUE_KINDS)


def marks(report: Report) -> list[str]:
    return [*gaps.marks(report), *gaps.unread_marks(report, KUEUE_KINDS)]


def can_judge(report: Report) -> bool:
    """Without a queue's objects, every Workload would seem to name one that is missing."""
    return (report.unread - report.listed).isdisjoint(KUEUE_KINDS)


def queues(report: Report, checkpoint: Callable[[], None] = lambda: None) -> Queues:
    return queues_in(Fork(report, checkpoint))


def queues_in(fork: Fork) -> Queues:
    report, kueue = fork.report, kueue_of(fork)
    workloads = list(_waiting(fork, kueue)) if can_judge(report) else []
    return Queues(
        list(_quota_rows(report, kueue)),
        flavor_rows(fork, kueue.queues),
        workloads,
        _reasons(workloads),
        list(_unplaced(fork, kueue)),
        marks(report),
        gaps.assumes(report),
    )


def _quota_rows(report: Report, kueue: Kueue) -> Iterator[QuotaRow]:
    found, no_cohorts = kueue.queues, Kind.COHORTS in report.unread - report.listed
    for name, queue in sorted(found.by_name.items()):
        inactive = found.inactive(name)
        known = not (found.is_damaged(name) or (queue.cohort and no_cohorts))
        for key, quota in queue.quotas.items():
            free = found.ledger.available(name, key) if found.ledger.has(name) else ZERO
            yield QuotaRow(
                name,
                queue.cohort or None,
                *key,
                quota.nominal,
                found.reserved[name].get(key, ZERO),
                ZERO if inactive else max(ZERO, free) if known else None,
                max(ZERO, -free) if known else None,
                inactive or None,
            )


def _waiting(fork: Fork, kueue: Kueue) -> Iterator[WaitingWorkload]:
    requests: dict[int, dict[str, Decimal]] = {}  # like Workloads share their rows' too
    for queue in sorted(kueue.queues.waiting):
        for key, wait in kueue.waits_in(queue, fork.checkpoint).items():
            each = kueue.queues.workloads[key]
            if id(each.pod_sets) not in requests:
                requests[id(each.pod_sets)] = by_resource(requested(each))
            yield WaitingWorkload(
                each.namespace,
                key.partition("/")[2],
                queue,
                wait.reason,
                requests[id(each.pod_sets)],
                each.priority,
                each.since,
                wait.unmodelled,
            )


def _reasons(workloads: Sequence[WaitingWorkload]) -> dict[WaitReason, int]:
    counts = Counter(row.reason for row in workloads)
    return {reason: counts[reason] for reason in WaitReason if counts[reason]}


def unplaced_pods(fork: Fork) -> dict[str, list[str]]:
    """By admitted Workload: its pods that no node would take."""
    pods = fork.report.pending_pods
    owners = {pod: key for pod, (key, of) in workloads_of(fork.report, pods).items() if of.admitted}
    found: dict[str, list[str]] = {}
    for pod, each in sorted(diagnoses(fork, owners).items()) if owners else ():
        if pod in owners and each.reason not in (PendingReason.GATED, PendingReason.FITS):
            found.setdefault(owners[pod], []).append(pod)
    return found


def _unplaced(fork: Fork, kueue: Kueue) -> Iterator[UnplacedWorkload]:
    for key, pods in sorted(unplaced_pods(fork).items()):
        each = kueue.queues.workloads[key]
        yield UnplacedWorkload(each.namespace, key.partition("/")[2], each.reserved_in, len(pods))


def _ask(context: Context, given: QueuesParameters) -> Queues:
    found = context.latest(Queues, lambda: queues(context.report(), context.checkpoint))
    names = {row.queue for row in found.queues} | {row.queue for row in found.workloads}
    if given.queue and given.queue not in names:
        hint = did_you_mean(given.queue, names)
        raise NotFoundError(f"no ClusterQueue {excerpt(given.queue)} has quota or work{hint}")
    return sorted_answer(found.narrowed(given.namespace, given.queue), given)


QUEUES = Question("queues", QueuesParameters, Queues, _ask, simulates=True)
