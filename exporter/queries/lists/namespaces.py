"""Which namespaces hold a resource, and with which pods?"""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.report import Report
from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.records import Pod
from exporter.queries.answer import SortKey
from exporter.queries.explain_node import PodRow, pod_row
from exporter.queries.gpus import HeldGpus
from exporter.queries.holders import shares_by_pod
from exporter.queries.lists.paging import ListParameters, Paged, paged, resource_columns
from exporter.queries.namespaces import NamespaceRow, namespaces
from exporter.queries.sorting import resource_keys, row_keys


class NamespaceFilter(ListParameters, frozen=True):
    resource: str = ""  # it holds some, and it becomes a column
    gpu: str = ""  # a sku
    gpu_kind: GpuKind | None = None


@dataclass(frozen=True)
class NamespaceList:
    namespaces: Paged[NamespaceRow]
    resources: list[str]  # the columns
    has_gpus: bool  # the cluster has
    skus: list[str]  # that are held


def namespace_list(report: Report, given: NamespaceFilter) -> NamespaceList:
    def held(row: NamespaceRow) -> list[HeldGpus]:
        """The types that were asked or searched for, the largest first."""
        return [
            each
            for each in _largest_first(row.gpus)
            if given.gpu in ("", each.sku)
            and given.gpu_kind in (None, each.kind)
            and given.finds(row.namespace, each.sku)
        ]

    asks_gpus = given.gpu or given.gpu_kind
    found = [
        replace(row, gpus=held(row))
        for row in namespaces(report).namespaces
        if (given.finds(row.namespace) or held(row))
        and (not given.resource or given.resource in row.requested)
        and (not asks_gpus or held(row))
    ]
    keys = resource_keys(report.resources, lambda row: row.requested) | row_keys(found)
    sorted_by = given.sort if given.sort in report.resources else ""
    return NamespaceList(
        paged(found, given, keys, "gpu" if asks_gpus else given.resource or "cpu"),
        resource_columns("pods", given.resource, sorted_by),
        bool(report.gpus),
        sorted({holder.sku for holder in report.holdings}),
    )


def _largest_first(gpus: list[HeldGpus]) -> list[HeldGpus]:
    return sorted(gpus, key=lambda each: -each.gpus)


class PodFilter(ListParameters, frozen=True):
    resource: str = ""  # it requests some, and it becomes a column


class BoundPod(NamedTuple):
    pod: PodRow
    node: str
    node_is_missing: bool


@dataclass(frozen=True)
class NamespacePods:
    namespace: NamespaceRow
    pods: Paged[BoundPod]
    resources: list[str]  # the columns


def namespace_pods(report: Report, name: str, given: PodFilter) -> NamespacePods:
    rows = {row.namespace: row for row in namespaces(report).namespaces}
    if name not in rows:
        hint = did_you_mean(name, rows)
        raise NotFoundError(f"no namespace {excerpt(name)} has pods or a quota{hint}")
    found = [
        (key, pod)
        for pods in report.bound_pods()
        for key, pod in pods.items()
        if pod.namespace == name
        and (not given.resource or given.resource in pod.requests.amounts)
        and given.finds(key.removeprefix(f"{name}/"), pod.node)
    ]
    found.sort(key=lambda each: each[0])
    names = resource_columns(given.resource, *rows[name].requested)
    keys: dict[str, SortKey[tuple[str, Pod]]] = resource_keys(
        names, lambda each: each[1].requests.amounts
    )
    keys |= {"name": lambda each: each[0], "node": lambda each: each[1].node}
    pods = paged(found, given, keys, given.resource or "cpu")
    shares = shares_by_pod(report, dict(pods.rows))
    others = [each for each in names if each != "pods"][:5]
    sorted_by = given.sort if given.sort in names else ""
    gone = report.missing_nodes
    return NamespacePods(
        replace(rows[name], gpus=_largest_first(rows[name].gpus)),
        pods.of(lambda each: BoundPod(pod_row(*each, shares), each[1].node, each[1].node in gone)),
        resource_columns(*others, sorted_by),
    )
