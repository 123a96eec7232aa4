"""What has each node left?"""

import heapq
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Annotated, NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from exporter.core.gpu.problems import Problem
from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.node_info import Line
from exporter.core.model.records import NodeState
from exporter.queries.answer import Answer, SortKey, by_resource, share, used_share
from exporter.queries.clamps import ClampRow, clamp_rows
from exporter.queries.gpus import GpuRow, gpu_row
from exporter.queries.node_selection import OfNodes, selected_nodes
from exporter.queries.parameters import Flag
from exporter.queries.question import Context, Question, only_simulated
from exporter.queries.sorting import sorted_rows


class NodesParameters(OfNodes, frozen=True):
    label_columns: Annotated[
        tuple[str, ...], Flag("Node labels to add as columns.", short="-L")
    ] = ()


class NodeResource(Answer, frozen=True):
    """One resource on one node. While a pod's request is unreadable, none is available."""

    capacity: Decimal
    allocatable: Decimal
    requested: Decimal
    available: Decimal
    unreadable: bool

    @property
    def used(self) -> float:
        return used_share(self.available, self.allocatable)


class StrandedBy(Answer, frozen=True):
    """A resource of which a node has too little for its free GPUs."""

    resource: str
    available: Decimal
    per_gpu: Decimal


class FreeGpus(NamedTuple):
    available: int
    used: float


class NodeRow(Answer, frozen=True):
    """One node. Its pool, zone and instance type are empty where no label gives them."""

    node: str
    state: NodeState
    pool: str
    zone: str
    instance_type: str
    resources: dict[str, NodeResource]
    gpus: list[GpuRow]
    problems: list[Problem]
    clamps: list[ClampRow]
    labels: dict[str, str | None] | UnsetType = UNSET  # those that were asked for
    stranded_by: list[StrandedBy] = []

    @property
    def free_gpus(self) -> FreeGpus | None:
        """Kinds are not added up, so this is of the node's cards, else of its commonest kind."""
        if not self.gpus:
            return None
        kind = min(self.gpus, key=lambda row: (row.kind is not GpuKind.CARD, -row.total)).kind
        rows = [row for row in self.gpus if row.kind is kind]
        free = sum(row.usable + row.stranded + row.unschedulable for row in rows)
        return FreeGpus(free, used_share(free, sum(row.total for row in rows)))


class Nodes(Answer, frozen=True):
    """Every node's resources and GPUs."""

    nodes: list[NodeRow]


def _ask(context: Context, given: NodesParameters) -> Nodes:
    labels = [key.strip() for each in given.label_columns for key in each.split(",") if key.strip()]
    report = selected_nodes(context, given)
    by_name = [figures for _, figures in sorted(report.nodes.items())]
    in_order = sorted_rows(by_name, node_keys(report), given.sort, given.reverse)
    return Nodes([node_row(figures, labels) for figures in in_order])


def node_keys(report: Report) -> dict[str, SortKey[NodeFigures]]:
    """Of figures and not of rows, so that a page makes only the rows that it shows."""

    def of_resource(name: str, value: Callable[[Line], float | None]) -> SortKey[NodeFigures]:
        return lambda figures: value(figures.lines[name]) if name in figures.lines else None

    keys: dict[str, SortKey[NodeFigures]] = {
        "name": lambda figures: figures.name,
        "node": lambda figures: figures.name,
        "state": lambda figures: figures.node.state,
        "pool": lambda figures: figures.location.pool or None,
        "zone": lambda figures: figures.location.zone or None,
        "instance_type": lambda figures: figures.location.instance_type or None,
        "gpu": lambda figures: free.used if (free := node_row(figures).free_gpus) else None,
    }
    for name in ("cpu", "memory", *report.resources):
        keys[name] = of_resource(name, lambda line: used_share(line.available, line.allocatable))
        keys[f"resources.{name}.available"] = of_resource(
            name, lambda line: None if line.unreadable else float(line.available)
        )
    return keys


def fullest_nodes(report: Report, count: int) -> Nodes:
    """By the resource with the least left, then by all of them."""

    def emptiness(figures: NodeFigures) -> tuple[float, float, str]:
        lines = figures.lines.values()
        left = [share(line.available, line.allocatable) for line in lines if line.allocatable]
        return min(left, default=1), sum(left) / len(left) if left else 1, figures.name

    fullest = heapq.nsmallest(count, report.nodes.values(), emptiness)
    return Nodes([node_row(figures) for figures in fullest])


def node_row(figures: NodeFigures, labels: Sequence[str] = ()) -> NodeRow:
    return NodeRow(
        figures.name,
        figures.node.state,
        *figures.location,
        {name: NodeResource(*astuple(line)) for name, line in by_resource(figures.lines).items()},
        [gpu_row(*row) for row in figures.ledger if any(row.states)],
        list(figures.problems),
        clamp_rows(figures.clamps),
        {key: figures.node.labels.get(key) for key in labels} or UNSET,
        [
            StrandedBy(name, figures.lines.get(name, Line()).available, per_gpu)
            for name, per_gpu in figures.stranded_by
        ],
    )


NODES = Question("nodes", NodesParameters, Nodes, _ask, skips=only_simulated)
