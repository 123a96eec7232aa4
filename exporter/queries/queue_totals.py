"""How many Workloads wait in each queue, since when, for how much, and beside free GPUs?"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from exporter.core.gpu.vendors import accelerator_of
from exporter.core.inventory.report import Report
from exporter.core.model.quantity import ZERO
from exporter.core.simulation.admission.kueue.waiting import WaitReason, kueue_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.queued_room import nodes_have_room
from exporter.queries.queues import Queues, has_queues, queues_in

Labels = tuple[str, str]
_SIZES_TRIED = 5  # of each queue and accelerator, as each takes a look at every node


@dataclass(frozen=True)
class QueueTotals:
    answer: Queues
    workloads: dict[Labels, int]  # by queue and reason
    oldest: dict[Labels, float]  # likewise; Unix time
    requested: dict[Labels, Decimal]  # by queue and resource
    oldest_with_room: dict[Labels, float]  # likewise
    unplaced: dict[str, int]  # by queue


def queue_totals(
    report: Report, checkpoint: Callable[[], None] = lambda: None
) -> QueueTotals | None:
    """None without any object of Kueue's."""
    if not has_queues(report):
        return None
    fork = Fork(report, checkpoint)
    found = queues_in(fork)
    oldest: dict[Labels, float] = {}
    requested: dict[Labels, Decimal] = {}
    for row in found.workloads:
        if row.since is not None:
            key = row.queue, row.reason.value
            oldest[key] = min(row.since, oldest.get(key, row.since))
        for name, amount in row.requests.items():
            requested[row.queue, name] = requested.get((row.queue, name), ZERO) + amount
    covered = {row.resource for row in found.queues}  # a tenant can make up any other name
    real = covered.union(report.offered_resources())
    return QueueTotals(
        found,
        dict(sorted(Counter((row.queue, row.reason.value) for row in found.workloads).items())),
        dict(sorted(oldest.items())),
        {key: n for key, n in sorted(requested.items()) if key[1] in real},
        dict(sorted(_oldest_with_room(fork, found))),
        dict(sorted(Counter(row.queue for row in found.unplaced).items())),
    )


def _oldest_with_room(fork: Fork, found: Queues) -> Iterator[tuple[Labels, float]]:
    kueue, has_room = kueue_of(fork), dict[object, bool]()
    free = {
        (row.flavor, row.resource): row.available
        for row in found.flavors
        if row.available and accelerator_of(row.resource, fork.settings)
    }
    waiting = (row for row in found.workloads if row.reason is WaitReason.QUOTA and row.since)
    for queue, members in groupby(waiting if free else (), lambda row: row.queue):
        rows, spec = sorted(members, key=lambda row: row.since or 0), kueue.queues.by_name[queue]
        for resource in {key.resource for key in spec.quotas if key in free}:
            most = sum(free.get(key, ZERO) for key in spec.quotas if key.resource == resource)
            tried: set[object] = set()
            for row in (row for row in rows if 0 < row.requests.get(resource, 0) <= most):
                workload = kueue.queues.workloads[f"{row.namespace}/{row.name}"]
                tried.add(same := (id(workload.pod_sets), spec.groups))
                if len(tried) > _SIZES_TRIED:
                    break
                if same not in has_room:
                    has_room[same] = nodes_have_room(fork, kueue, workload)
                if has_room[same] and row.since:
                    yield (queue, resource), row.since
                    break
