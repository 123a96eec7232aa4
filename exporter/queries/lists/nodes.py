"""Which nodes are behind a figure, or have this name?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from exporter.core.gpu.ledger import GpuState, LedgerRow
from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.node_info import Line
from exporter.core.model.records import NodeState
from exporter.core.model.selector import parse_selector
from exporter.queries.lists.paging import ListParameters, Paged, paged, resource_columns
from exporter.queries.nodes import NodeRow, node_keys, node_row


class NodeFilter(ListParameters, frozen=True):
    selector: str = ""
    state: NodeState | None = None
    pool: str = ""
    zone: str = ""
    resource: str = ""  # the node has some, and it becomes a column
    gpu: str = ""  # a sku
    gpu_kind: GpuKind | None = None
    gpu_resource: str = ""
    gpu_state: GpuState | None = None
    gpus_per_node: int | None = None  # with `gpu` and `vram_mib`, a shape
    vram_mib: int | None = None
    free: bool = False  # all GPUs of that shape are available


@dataclass(frozen=True)
class NodeList:
    nodes: Paged[NodeRow]
    resources: list[str]  # the columns
    has_gpus: bool  # the cluster has
    units: dict[GpuKind, int]  # in the GPU state that was asked for, on all pages


def node_list(report: Report, given: NodeFilter) -> NodeList:
    found = list(_matching(report, given))

    def gpus(figures: NodeFigures) -> int | None:
        """Kinds do not add up, so this is the node's largest count of one kind."""
        return max(_units(figures, given).values(), default=None)

    units = Counter[GpuKind]()
    for figures in found if given.gpu_state else ():
        units.update(_units(figures, given))
    sorted_by = given.sort.removeprefix("resources.").removesuffix(".available")
    keys = node_keys(report) | {"gpus": gpus}
    return NodeList(
        paged(found, given, keys, "gpus" if given.gpu_state else "name").of(node_row),
        resource_columns(given.resource, sorted_by if sorted_by in report.resources else ""),
        bool(report.gpus),
        dict(+units),
    )


def _matching(report: Report, given: NodeFilter) -> Iterator[NodeFigures]:
    term = parse_selector(given.selector, "selector") if given.selector else None
    asks_gpus = given.gpu or given.gpu_kind or given.gpu_resource or given.gpu_state
    for name, figures in sorted(report.nodes.items()):
        line = figures.lines.get(given.resource)
        if (
            given.state in (None, figures.node.state)
            and given.pool in ("", figures.location.pool)
            and given.zone in ("", figures.location.zone)
            and (not given.resource or line not in (None, Line()))
            and (not given.q or given.finds(name, *figures.location, *_gpu_names(figures)))
            and (term is None or term.matches(name, figures.node.labels))
            and (not asks_gpus or any(_gpu_rows(figures, given)))
            and (given.gpus_per_node is None or _has_shape(figures, given))
        ):
            yield figures


def _gpu_names(figures: NodeFigures) -> Iterator[str]:
    """What its GPUs are called here, and by their vendor."""
    yield from (row.sku for row in figures.ledger)
    yield from (each.product for each in figures.node.gpu_labels)
    yield from (each.model for each in figures.node.hami_cards)


def _gpu_rows(figures: NodeFigures, given: NodeFilter) -> Iterator[LedgerRow]:
    for row in figures.ledger:
        if (
            given.gpu in ("", row.sku)
            and given.gpu_kind in (None, row.kind)
            and given.gpu_resource in ("", row.resource)
            and (getattr(row.states, given.gpu_state) if given.gpu_state else any(row.states))
        ):
            yield row


def _units(figures: NodeFigures, given: NodeFilter) -> Counter[GpuKind]:
    units = Counter[GpuKind]()
    for row in _gpu_rows(figures, given):
        units[row.kind] += getattr(row.states, given.gpu_state or "usable")
    return units


def _has_shape(figures: NodeFigures, given: NodeFilter) -> bool:
    wanted = given.gpu, given.gpus_per_node, given.vram_mib
    return any(
        (shape.type.sku, shape.gpus_per_node, shape.type.vram_mib) == wanted
        and (line.free_nodes or not given.free)
        for shape, line in figures.shapes.items()
    )
