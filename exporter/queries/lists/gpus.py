"""Which GPU types match?"""

from collections.abc import Sequence

from exporter.queries.gpus import GpuRow
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.sorting import row_keys


def gpu_list(rows: Sequence[GpuRow], given: ListParameters) -> Paged[GpuRow]:
    found = [row for row in rows if given.finds(row.sku, row.resource)]
    return paged(found, given, row_keys(rows), "kind")
