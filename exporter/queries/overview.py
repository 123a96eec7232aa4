"""What has the cluster left, and what is wrong with it?"""

from collections import Counter
from decimal import Decimal
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from exporter.core.gpu.selection import Rejected
from exporter.core.inventory.report import Report
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import NodeState
from exporter.queries.answer import Answer, by_resource, share
from exporter.queries.clamps import ClampRow, clamp_rows
from exporter.queries.fit import FitSummary, fit_summaries
from exporter.queries.gpus import (
    GpuProblem,
    GpuRow,
    UnservedRequest,
    gpu_problems,
    gpu_totals,
    unserved_requests,
)
from exporter.queries.node_selection import OfNodes, of_nodes
from exporter.queries.question import Context, Question
from exporter.queries.queued import Queued, queued
from exporter.queries.shapes import ShapeRow, shapes

_NARROWED = "The figures are of the nodes that this picks, but pending demand is the cluster's."


class ClusterResource(Answer, frozen=True):
    """One resource over all nodes. Only ready nodes count as available."""

    resource: str
    capacity: Decimal
    allocatable: Decimal
    requested: Decimal
    available: Decimal
    available_unschedulable: Decimal
    largest_available: Decimal
    pending: Decimal

    @property
    def used(self) -> float:
        return share(self.requested, self.allocatable)

    @property
    def taken(self) -> Decimal:
        """What is requested, without what nodes are overcommitted by."""
        return self.allocatable - self.available - self.available_unschedulable


class MissingNode(Answer, frozen=True):
    """A name that pods are bound to, and that no node has."""

    node: str
    pods: list[str]  # NAMESPACE/NAME


class Overview(Answer, frozen=True):
    """The cluster's totals, what still fits, and every clamp and GPU problem."""

    node_states: dict[str, int]
    resources: list[ClusterResource]
    gpus: list[GpuRow]
    shapes: list[ShapeRow]
    fit: list[FitSummary]
    clamps: list[ClampRow]
    problems: list[GpuProblem]
    unserved: list[UnservedRequest]
    hardware_rejected: str | None
    queued: Queued | None
    missing_nodes: list[MissingNode]
    selector: Annotated[str, Meta(description=_NARROWED)] | UnsetType = UNSET

    @property
    def resources_in_use(self) -> list[ClusterResource]:
        """Leaves out what is zero throughout, such as most clusters' huge pages."""
        return [row for row in self.resources if row.capacity or row.allocatable or row.requested]


def overview(report: Report, fits: list[FitSummary] | None = None) -> Overview:
    states = Counter(figures.node.state for figures in report.nodes.values())
    return Overview(
        node_states={state.value: states[state] for state in NodeState if states[state]},
        resources=[
            ClusterResource(name, *line, report.pending.get(name, ZERO))
            for name, line in by_resource(report.resources).items()
        ],
        gpus=gpu_totals(report),
        shapes=shapes(report).shapes,
        fit=fit_summaries(report) if fits is None else fits,
        clamps=clamp_rows(report.clamps),
        problems=gpu_problems(report),
        unserved=unserved_requests(report),
        hardware_rejected=report.selection.why if isinstance(report.selection, Rejected) else None,
        queued=queued(report),
        missing_nodes=missing_nodes(report),
    )


def missing_nodes(report: Report) -> list[MissingNode]:
    return [MissingNode(name, sorted(pods)) for name, pods in report.missing_nodes.items()]


def _ask(context: Context, given: OfNodes) -> Overview:
    return replace(of_nodes(overview)(context, given), selector=given.selector or UNSET)


OVERVIEW = Question("overview", OfNodes, Overview, _ask)
