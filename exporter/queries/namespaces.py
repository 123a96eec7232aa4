"""Who holds what, who waits for what, and what do their quotas allow?"""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Self

from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.report import Report
from exporter.core.model.placement import Requirement
from exporter.core.model.policies import ResourceQuota
from exporter.core.model.records import Amounts, Kind, Pod
from exporter.core.model.sums import adjust
from exporter.core.simulation.scenarios.pending import waiting_pods
from exporter.queries.answer import Answer, SortKey, by_resource
from exporter.queries.gpus import HeldGpus
from exporter.queries.parameters import OnlyNamespace
from exporter.queries.question import Context, Question
from exporter.queries.sorting import Sorted, resource_keys, sorted_answer


class NamespacesParameters(Sorted, frozen=True):
    namespace: OnlyNamespace = ""


class QuotaRow(Answer, frozen=True):
    """One ResourceQuota. `used` is its status, which counts pending pods too; null without one."""

    name: str
    scopes: list[str]
    hard: dict[str, Decimal]
    used: dict[str, Decimal] | None


class NamespaceRow(Answer, frozen=True):
    """What a namespace's pods hold and wait for. Quotas are null where they could not be read."""

    namespace: str
    requested: dict[str, Decimal]
    gpus: list[HeldGpus]
    pending_pods: int
    pending: dict[str, Decimal]
    gated_pods: int
    quotas: list[QuotaRow] | None

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        requested = {"pods", *(name for row in rows for name in row.requested)}
        return resource_keys(requested, lambda row: row.requested) | {
            "gpu": lambda row: _most_of_one_kind(row.gpus),
            "pending": lambda row: row.pending_pods + row.gated_pods,
        }


class Namespaces(Answer, frozen=True):
    """Every namespace that has pods, GPUs or a quota."""

    namespaces: list[NamespaceRow]
    filtered_out: int = 0  # namespaces other than the one that was asked for


def namespaces(report: Report, only: str = "") -> Namespaces:
    gpus: dict[str, list[HeldGpus]] = defaultdict(list)
    for holder, amount in report.holdings.items():
        gpus[holder.namespace].append(HeldGpus(*holder, amount))
    unbound: dict[str, list[Pod]] = defaultdict(list)
    for pod in waiting_pods(report).values():
        unbound[pod.namespace].append(pod)
    quotas: dict[str, list[QuotaRow]] = defaultdict(list)
    for key, quota in sorted(report.records.get(Kind.RESOURCE_QUOTAS, {}).items()):
        if isinstance(quota, ResourceQuota):
            quotas[quota.namespace].append(_quota_row(key.partition("/")[2], quota))
    quotas_known = Kind.RESOURCE_QUOTAS not in report.unread

    def row(name: str) -> NamespaceRow:
        waiting = [pod for pod in unbound[name] if not pod.gated]
        pending: Amounts = {}
        for pod in waiting:
            adjust(pending, pod.requests.amounts, 1)
        return NamespaceRow(
            namespace=name,
            requested=by_resource(report.namespaces.get(name, {})),
            gpus=gpus[name],
            pending_pods=len(waiting),
            pending=by_resource(pending),
            gated_pods=len(unbound[name]) - len(waiting),
            quotas=quotas[name] if quotas_known else None,
        )

    names = sorted({*report.namespaces, *gpus, *unbound, *quotas})
    rows = [row(name) for name in names if only in ("", name)]
    return Namespaces(rows, len(names) - len(rows))


def _most_of_one_kind(held: Sequence[HeldGpus]) -> Decimal | int:
    """Cards, slices and slots do not add up."""
    return max(sum(each.gpus for each in held if each.kind is kind) for kind in GpuKind)


def _quota_row(name: str, quota: ResourceQuota) -> QuotaRow:
    used = None if quota.used is None else by_resource(quota.used)
    return QuotaRow(name, list(map(_scope, quota.scopes)), by_resource(quota.hard), used)


def _scope(scope: Requirement) -> str:
    if scope.operator == "Exists":
        return scope.key
    return f"{scope.key} {scope.operator} {','.join(scope.values)}".rstrip()


def _ask(context: Context, given: NamespacesParameters) -> Namespaces:
    return sorted_answer(namespaces(context.report(), given.namespace), given)


NAMESPACES = Question("namespaces", NamespacesParameters, Namespaces, _ask)
