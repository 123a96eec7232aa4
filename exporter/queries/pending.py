"""Which pods wait, and why?"""

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Annotated, Self

from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.pending import PendingReason, diagnoses, waiting_pods
from exporter.queries.answer import Answer, SortKey, by_resource
from exporter.queries.parameters import Flag, OnlyNamespace
from exporter.queries.question import Context, Question
from exporter.queries.queued import Queued, queued
from exporter.queries.sorting import Sorted, resource_keys, sorted_answer


class PendingParameters(Sorted, frozen=True):
    namespace: OnlyNamespace = ""
    reason: Annotated[PendingReason | None, Flag("Only pods that wait for this reason.")] = None


class PendingPod(Answer, frozen=True):
    """A pod that has no node yet."""

    namespace: str
    name: str
    reason: PendingReason
    requests: dict[str, Decimal]
    priority: int
    owner: str | None  # KIND/NAME
    created: float | None  # Unix time
    unmodelled: list[str]  # what puts the reason in doubt
    resource: str | None = None  # this and the pool are where room lacks, if that can be told
    pool: str | None = None

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        requested = {name for row in rows for name in row.requests}
        return resource_keys(requested, lambda row: row.requests) | {
            "pod": lambda row: row.name,
            "age": lambda row: row.created and -row.created,
        }


class Pending(Answer, frozen=True):
    """Every pending pod, the oldest first, and how many have each reason."""

    pods: list[PendingPod]
    reasons: dict[PendingReason, int]
    filtered_out: int = 0  # pods of another namespace or reason than was asked for
    assumes: list[str] = []
    queued: Queued | None = None

    def narrowed(self, namespace: str, reason: str | None = None) -> "Pending":
        pods = [
            pod
            for pod in self.pods
            if namespace in ("", pod.namespace) and reason in (None, pod.reason)
        ]
        return _pending(pods, self.assumes, len(self.pods) - len(pods))


def pending(report: Report, checkpoint: Callable[[], None] = lambda: None) -> Pending:
    if not (pods := waiting_pods(report)):
        return _pending([], gaps.assumes(report))
    found = diagnoses(Fork(report, checkpoint))
    missing = gaps.missing_marks(report)
    in_order = sorted(pods.items(), key=lambda each: (each[1].created or 0, each[0]))
    requests = {  # like pods share their requests, and so do their rows
        id(pod.requests): by_resource(
            {k: v for k, v in pod.requests.amounts.items() if k != "pods"}
        )
        for pod in {id(pod.requests): pod for _, pod in in_order}.values()
    }
    return _pending(
        [
            PendingPod(
                pod.namespace,
                key.removeprefix(f"{pod.namespace}/"),
                found[key].reason,
                requests[id(pod.requests)],
                pod.priority,
                f"{pod.owner.kind}/{pod.owner.name}" if pod.owner else None,
                pod.created,
                [*missing, *found[key].unmodelled],
                found[key].resource or None,
                found[key].pool or None,
            )
            for key, pod in in_order
        ],
        gaps.assumes(report),
    )


def _pending(pods: list[PendingPod], assumes: list[str], filtered_out: int = 0) -> Pending:
    counts = Counter(pod.reason for pod in pods)
    reasons = {reason: counts[reason] for reason in PendingReason if counts[reason]}
    return Pending(pods, reasons, filtered_out, assumes)


def _ask(context: Context, given: PendingParameters) -> Pending:
    found = context.latest(Pending, lambda: pending(context.report(), context.checkpoint))
    found = found.narrowed(given.namespace, given.reason)
    return sorted_answer(replace(found, queued=queued(context.report(), given.namespace)), given)


PENDING = Question("pending", PendingParameters, Pending, _ask, simulates=True)
