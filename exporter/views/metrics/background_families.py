"""The families that `serve` works out in the background. Each is absent until the first result."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

from exporter.queries.answer import Dated
from exporter.queries.drains import Drains
from exporter.queries.losses import Losses
from exporter.queries.pending_totals import PendingTotals
from exporter.views.metrics.families import Family, Sample

T = TypeVar("T")


def _once_known(
    name: str, labels: str, help_text: str, samples: Callable[[Dated[T]], Iterable[Sample]]
) -> Family[Dated[T] | None]:
    return Family(name, labels, help_text, lambda known: samples(known) if known else ())


PENDING_FAMILIES: list[Family[Dated[PendingTotals] | None]] = [
    _once_known(
        "pending_pods",
        "namespace reason",
        "Pods that have no node, by the reason that they wait. Present while above 0.",
        lambda known: known.value.pods.items(),
    ),
    _once_known(
        "pending_oldest_timestamp_seconds",
        "namespace reason",
        "The earliest metadata.creationTimestamp among those pods.",
        lambda known: known.value.oldest.items(),
    ),
    _once_known(
        "pending_shortage_oldest_timestamp_seconds",
        "namespace reason resource pool",
        "The same for exhausted, arriving, scalable and pool_limit, by what the pods wait for.",
        lambda known: known.value.shortages.items(),
    ),
    _once_known(
        "pending_gpus",
        "resource reason",
        "Accelerator units that those pods request by resource name. Present while above 0.",
        lambda known: known.value.gpus.items(),
    ),
    _once_known(
        "pending_checked_timestamp_seconds",
        "",
        "The last moment that the reasons are known to be true of.",
        lambda known: [((), known.at)],
    ),
]

LOSS_FAMILIES: list[Family[Dated[Losses] | None]] = [
    _once_known(
        "loss_domains",
        "label verdict",
        "Values of the node label for which `check --outage` says yes, no or maybe.",
        lambda known: [
            ((label, verdict.value), domains)
            for label, verdicts in known.value.verdicts.items()
            for verdict, domains in verdicts.items()
        ],
    ),
    _once_known(
        "loss_unplaced_pods",
        "label value",
        "Pods that would find no node, were those with this value lost. Present while above 0.",
        lambda known: [
            ((loss.label, loss.value), loss.unplaced)
            for loss in known.value.losses
            if loss.unplaced
        ],
    ),
    _once_known(
        "loss_pods",
        "label value fate",
        "Displaced pods of each fate but `placed` and `expendable`, without those of `lossExempt`."
        " Present while above 0.",
        lambda known: [
            ((loss.label, loss.value, fate.value), pods)
            for loss in known.value.losses
            for fate, pods in loss.fates.items()
        ],
    ),
    _once_known(
        "loss_down_workloads",
        "label value",
        "Workloads of two or more replicas that would have none running, and none placed again,"
        " without those of `lossExempt`. Present while above 0.",
        lambda known: [
            ((loss.label, loss.value), loss.down) for loss in known.value.losses if loss.down
        ],
    ),
    _once_known(
        "loss_checked_timestamp_seconds",
        "label",
        "The last moment that the label's verdicts are known to be true of.",
        lambda known: [((label,), known.at) for label in known.value.verdicts],
    ),
]


def _blockers(known: Dated[Drains]) -> Iterable[Sample]:
    pods = Counter[tuple[str, ...]]()
    for row in known.value.blockers:
        pods[row.node, row.cause.value] += row.pods
    return pods.items()


DRAIN_FAMILIES: list[Family[Dated[Drains] | None]] = [
    _once_known(
        "node_drain_blockers",
        "node cause",
        "Pods that would stop a drain now, whatever the room, by their first cause: `budget`,"
        " `two_budgets`, `no_controller` or `protected`. Present while above 0.",
        _blockers,
    ),
    _once_known(
        "drain_blocking_budgets",
        "namespace cause",
        "PodDisruptionBudgets that refuse an eviction now: at `full_health`, by an `overlap`, as"
        " `sync_failed`, or only for `unhealthy_pods`. Present while above 0.",
        lambda known: Counter((b.namespace, b.cause.value) for b in known.value.budgets).items(),
    ),
    _once_known(
        "drain_checked_timestamp_seconds",
        "",
        "The last moment that the drain blockers are known to be true of.",
        lambda known: [((), known.at)],
    ),
]
