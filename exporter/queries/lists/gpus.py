"""Which GPU types match?"""

from collections.abc import Sequence

from exporter.core.gpu.vendors import GpuKind
from exporter.queries.gpus import GpuRow
from exporter.queries.lists.paging import ListParameters, Paged, SortKey, paged


def gpu_list(rows: Sequence[GpuRow], given: ListParameters) -> Paged[GpuRow]:
    keys: dict[str, SortKey[GpuRow]] = {
        "kind": lambda row: row.kind is GpuKind.CARD,
        "name": lambda row: row.sku,
        "total": lambda row: row.total,
        "usable": lambda row: row.usable,
    }
    return paged((row for row in rows if given.finds(row.sku, row.resource)), given, keys)
