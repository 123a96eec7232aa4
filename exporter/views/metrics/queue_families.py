"""The families of Kueue's queues. `serve` works them out in the background."""

from exporter.core.model.quantity import unit_of
from exporter.queries.queue_totals import QueueTotals
from exporter.views.metrics.families import Family


def _queue(field: str, help_text: str) -> Family[QueueTotals]:
    return Family(
        f"queue_{field}",
        "queue flavor resource unit",
        help_text,
        lambda known: [
            ((row.queue, row.flavor, row.resource, unit_of(row.resource)), getattr(row, field))
            for row in known.answer.queues
        ],
    )


def _flavor(field: str, help_text: str) -> Family[QueueTotals]:
    return Family(
        f"flavor_{field}",
        "flavor resource unit",
        help_text,
        lambda known: [
            ((row.flavor, row.resource, unit_of(row.resource)), getattr(row, field))
            for row in known.answer.flavors
        ],
    )


QUEUE_FAMILIES: list[Family[QueueTotals]] = [
    _queue("quota", "The ClusterQueue's nominalQuota."),
    _queue("reserved", "The quota that its Workloads hold, whether or not their pods have nodes."),
    _queue(
        "available",
        "What it could admit now, borrowing included, and never below 0."
        " The queues of one cohort share their free quota: do not add them up.",
    ),
    _queue(
        "clamped",
        "What the clamp removed from queue_available, as after a quota was lowered."
        " The queues of one cohort share this debt: do not add them up.",
    ),
    _flavor("quota", "All nominalQuota on the flavor, of ClusterQueues and of Cohorts."),
    _flavor("allocatable", "What the ready nodes with the flavor's nodeLabels have."),
    _flavor("available", "What those nodes have free. Flavors may share nodes."),
    _flavor(
        "unbacked",
        "Quota beyond the capacity of its nodes, ready or not, and what pools may add.",
    ),
    Family(
        "queued_workloads",
        "queue reason",
        "Workloads that are not admitted, by the reason that they wait. Present while above 0.",
        lambda known: known.workloads.items(),
    ),
    Family(
        "queued_oldest_timestamp_seconds",
        "queue reason",
        "Since when the oldest of those has waited: its creation, or its last eviction.",
        lambda known: known.oldest.items(),
    ),
    Family(
        "queued_requested",
        "queue resource unit",
        "What the Workloads that are not admitted ask for. None of it is in pending_requested.",
        lambda known: [((*key, unit_of(key[1])), each) for key, each in known.requested.items()],
    ),
    Family(
        "queued_with_room_timestamp_seconds",
        "queue resource",
        "Since when a Workload has waited for quota, though nodes have these GPUs free for it.",
        lambda known: known.oldest_with_room.items(),
    ),
    Family(
        "queue_unplaced_workloads",
        "queue",
        "Admitted Workloads with a pod that no node would take. Present while above 0.",
        lambda known: [((queue,), workloads) for queue, workloads in known.unplaced.items()],
    ),
]

QUEUES_CHECKED: Family[float | None] = Family(
    "queue_checked_timestamp_seconds",
    "",
    "The last moment that the series of queues and flavors are known to be true of.",
    lambda at: [((), at)],
)
