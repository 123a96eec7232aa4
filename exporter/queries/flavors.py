"""How does the quota that was promised on each flavor compare with its nodes?"""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import reduce
from operator import attrgetter

from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.queues import Usage
from exporter.core.model.records import Kind
from exporter.core.pools.growth import may_add
from exporter.core.simulation.admission.kueue.queues import Queues
from exporter.core.simulation.cluster.fork import Fork
from exporter.queries.answer import Answer

_OF_POOLS = (Kind.NODE_POOLS, Kind.NODE_CLAIMS, Kind.AUTOSCALER_STATUS)


class FlavorRow(Answer, frozen=True):
    """One resource of a flavor. Null where the flavor is missing, or the name may be of DRA."""

    flavor: str
    resource: str
    quota: Decimal  # nominal, of all queues and cohorts
    nodes: int | None = None  # the ready ones with its labels
    allocatable: Decimal | None = None
    available: Decimal | None = None
    unbacked: Decimal | None = None  # quota beyond all its nodes, and what pools may add


def flavor_rows(fork: Fork, queues: Queues) -> list[FlavorRow]:
    report, promised = fork.report, Usage()
    if Kind.COHORTS in report.unread - report.listed:
        return []
    for owners in (queues.by_name, queues.cohorts):
        for key, quota in (item for each in owners.values() for item in each.quotas.items()):
            promised[key] = promised.get(key, ZERO) + quota.nominal
    rows, nodes, offered = [], dict[str, list[NodeFigures]](), report.offered_resources()
    for (name, resource), total in sorted(promised.items()):
        fork.checkpoint()
        flavor = queues.flavors.by_name.get(name)
        of_dra = report.records[Kind.RESOURCE_SLICES] and resource not in offered
        if flavor is None or flavor.invalid or of_dra or resource in queues.invented:
            rows.append(FlavorRow(name, resource, total))
            continue
        if name not in nodes:
            nodes[name] = _nodes_with(fork, flavor.labels)
        ready = [each for each in nodes[name] if each.ready]
        allocatable, available = (_sum(ready, resource, f) for f in ("allocatable", "available"))
        beyond = EXACT.subtract(total, _sum(nodes[name], resource, "capacity"))
        unbacked = _beyond_growth(report, flavor.labels, resource, beyond) if beyond > 0 else ZERO
        rows.append(FlavorRow(name, resource, total, len(ready), allocatable, available, unbacked))
    return rows


def _nodes_with(fork: Fork, labels: Mapping[str, str]) -> list[NodeFigures]:
    nodes = fork.report.nodes
    key = next(iter(labels), None)
    names = nodes if key is None else fork.nodes_by_domain(key).get(labels[key], ())
    return [nodes[name] for name in names if labels.items() <= nodes[name].node.labels.items()]


def _sum(nodes: Iterable[NodeFigures], resource: str, field: str) -> Decimal:
    lines = filter(None, (each.lines.get(resource) for each in nodes))
    return reduce(EXACT.add, map(attrgetter(field), lines), ZERO)


def _beyond_growth(
    report: Report, labels: Mapping[str, str], resource: str, amount: Decimal
) -> Decimal | None:
    growth = may_add(report.pools.values(), labels, resource, report.settings)
    if growth is None or not report.unread.isdisjoint(_OF_POOLS):
        return None
    return max(ZERO, EXACT.subtract(amount, growth))
