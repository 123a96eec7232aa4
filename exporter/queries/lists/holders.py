"""The holders of GPUs, searched and a page at a time."""

from dataclasses import dataclass

from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.report import Report
from exporter.queries.holders import HeldType, HolderRow, Holders, holders
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.sorting import row_keys


class HolderFilter(ListParameters, frozen=True):
    by: str = "namespace"
    namespace: str = ""
    gpu: str = ""  # a sku
    gpu_kind: GpuKind | None = None


@dataclass(frozen=True)
class HolderList:
    answer: Holders
    rows: Paged[HolderRow]
    types: list[HeldType]  # those that were asked for
    groupings: list[str]


def holder_list(report: Report, given: HolderFilter) -> HolderList:
    def is_asked(sku: str, kind: GpuKind) -> bool:
        return given.gpu in ("", sku) and given.gpu_kind in (None, kind)

    answer = holders(
        report,
        given.by,
        lambda each: given.namespace in ("", each.namespace) and is_asked(each.sku, each.kind),
    )
    rows = [row for row in answer.holders if given.finds(row.holder, row.sku, row.node or "")]
    labels = (f"label:{key}" for key in report.settings.namespace_labels)
    return HolderList(
        answer,
        paged(rows, given, row_keys(rows), "gpus"),
        [row for row in answer.types if is_asked(row.sku, row.kind)],
        list(dict.fromkeys(["namespace", "pod", *labels, given.by])),
    )
