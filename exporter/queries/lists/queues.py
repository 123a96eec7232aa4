"""Which of the waiting Workloads, and which quotas, match?"""

from exporter.core.simulation.admission.kueue.waiting import WaitReason
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.queues import Queues, QuotaRow, WaitingWorkload
from exporter.queries.sorting import row_keys


class QueueFilter(ListParameters, frozen=True):
    namespace: str = ""
    queue: str = ""
    reason: WaitReason | None = None


def workload_list(answer: Queues, given: QueueFilter) -> Paged[WaitingWorkload]:
    found = [
        row
        for row in answer.workloads
        if given.reason in (None, row.reason)
        and given.finds(f"{row.namespace}/{row.name}", row.queue)
    ]
    return paged(found, given, row_keys(found), "age")


def quota_list(answer: Queues, given: QueueFilter) -> list[QuotaRow]:
    return [row for row in answer.queues if given.finds(row.queue, row.cohort or "")]
