"""The queues that hold more than their quota now allows."""

from collections.abc import Mapping

from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.queues import ClusterQueue, Cohort
from exporter.core.model.records import Record
from exporter.core.queues.ledger import Ledger


def overdrawn(cluster_queues: Mapping[str, Record], cohorts: Mapping[str, Record]) -> list[Clamp]:
    """By the queues' own status, so that the work does not grow with the Workloads."""
    queues = {name: each for name, each in cluster_queues.items() if isinstance(each, ClusterQueue)}
    borrowed = {
        key
        for each in queues.values()
        for key, total in each.reserved.items()
        if key not in each.quotas or total > each.quotas[key].nominal
    }
    if not borrowed:
        return []
    known = {name: each for name, each in cohorts.items() if isinstance(each, Cohort)}
    ledger = Ledger(queues, known).reserving({name: each.reserved for name, each in queues.items()})
    return [
        Clamp(ClampReason.QUOTA_OVERDRAWN, key.resource, -free, queue=name, flavor=key.flavor)
        for name in filter(ledger.has, queues)
        for key in borrowed.intersection(queues[name].quotas)
        if (free := ledger.available(name, key)) < 0
    ]
