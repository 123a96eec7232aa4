"""How many pods wait for each reason, since when, and for how many accelerators?"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from exporter.core.gpu.vendors import accelerator_of
from exporter.core.inventory.report import Report
from exporter.core.model.quantity import EXACT, ZERO
from exporter.queries.pending import Pending, pending

Labels = tuple[str, str]


@dataclass(frozen=True)
class PendingTotals:
    pending: Pending
    pods: dict[Labels, int]  # by namespace and reason
    oldest: dict[Labels, float]  # likewise; Unix time
    gpus: dict[Labels, Decimal]  # by resource and reason
    shortages: dict[tuple[str, ...], float]  # the oldest, by namespace, reason, resource and pool


def pending_totals(report: Report, checkpoint: Callable[[], None] = lambda: None) -> PendingTotals:
    found = pending(report, checkpoint)
    pods: Counter[Labels] = Counter()
    oldest: dict[Labels, float] = {}
    gpus: dict[Labels, Decimal] = {}
    shortages: dict[tuple[str, ...], float] = {}
    for pod in found.pods:
        checkpoint()
        reason = pod.reason.value
        pods[pod.namespace, reason] += 1
        if pod.created is not None:
            oldest.setdefault((pod.namespace, reason), pod.created)  # they come oldest first
            if pod.resource or pod.pool:
                labels = pod.namespace, reason, pod.resource or "", pod.pool or ""
                shortages.setdefault(labels, pod.created)
        for name, amount in pod.requests.items():
            if amount and accelerator_of(name, report.settings):
                gpus[name, reason] = EXACT.add(gpus.get((name, reason), ZERO), amount)
    return PendingTotals(
        found,
        dict(sorted(pods.items())),
        dict(sorted(oldest.items())),
        dict(sorted(gpus.items())),
        dict(sorted(shortages.items())),
    )
