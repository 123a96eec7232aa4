"""How much work waits in Kueue's queues, in all? It has no pods, or only gated ones."""

from collections import Counter
from decimal import Decimal

from exporter.core.inventory.report import Report
from exporter.core.model.queues import QueuedWorkload
from exporter.core.model.records import Amounts, Kind
from exporter.core.model.sums import adjust
from exporter.core.simulation.admission.kueue.pods import queued_pods
from exporter.core.simulation.admission.kueue.queues import requested
from exporter.queries.answer import Answer, by_resource


class Queued(Answer, frozen=True):
    """The Workloads that are not admitted. Their gated pods are not counted as pending too."""

    workloads: int
    gated_pods: int
    requests: dict[str, Decimal]


def queued(report: Report, namespace: str = "") -> Queued | None:
    """None if nothing is."""
    waiting = [
        each
        for each in report.records[Kind.QUEUED_WORKLOADS].values()
        if isinstance(each, QueuedWorkload)
        and not each.admitted
        and namespace in ("", each.namespace)
    ]
    if not waiting:
        return None
    alike, total = Counter(id(each.pod_sets) for each in waiting), Amounts()
    for key, each in {id(each.pod_sets): each for each in waiting}.items():
        adjust(total, {name: amount * alike[key] for name, amount in requested(each).items()}, 1)
    gated = (report.pending_pods[key] for key in queued_pods(report))
    pods = sum(namespace in ("", pod.namespace) for pod in gated)
    return Queued(len(waiting), pods, by_resource(total))
