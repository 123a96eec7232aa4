"""What is wrong, and what is left? The overview, with what the first page sets beside it."""

from dataclasses import dataclass

from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.report import Report
from exporter.core.model.notices import Notice
from exporter.core.model.records import Kind
from exporter.core.simulation.scenarios.pending import waiting_pods
from exporter.queries.fit import FitSummary
from exporter.queries.gpus import GpuRow
from exporter.queries.health import misspelt_resources
from exporter.queries.lists.problems import ProblemFilter, ProblemList, problem_list
from exporter.queries.nodes import NodeRow, fullest_nodes
from exporter.queries.overview import ClusterResource, Overview, overview

_FULLEST_SHOWN = 6


@dataclass(frozen=True)
class GpuTotal:
    kind: GpuKind
    usable: int
    total: int


@dataclass(frozen=True)
class Summary:
    cluster: Overview
    nodes: int
    resources: dict[str, ClusterResource]  # without GPUs, whose one name may mix cards and slices
    gpus: GpuTotal | None  # of cards, else of the first kind that there is
    pending_pods: int
    problems: ProblemList
    short: list[FitSummary]
    misspelt: list[Notice]
    invalid: dict[Kind, int]
    fullest: list[NodeRow]


def summary(report: Report, fits: list[FitSummary]) -> Summary:
    cluster = overview(report, fits)
    accelerators = {row.resource for row in cluster.gpus}
    return Summary(
        cluster=cluster,
        nodes=len(report.nodes),
        resources={
            row.resource: row
            for row in cluster.resources_in_use
            if row.resource not in accelerators
        },
        gpus=_first_kind(cluster.gpus),
        pending_pods=len(waiting_pods(report)),
        problems=problem_list(report, ProblemFilter()),
        short=[row for row in fits if row.short],
        misspelt=misspelt_resources(report),
        invalid=dict(+report.invalid),
        fullest=fullest_nodes(report, _FULLEST_SHOWN).nodes,
    )


def _first_kind(rows: list[GpuRow]) -> GpuTotal | None:
    if not rows:
        return None
    alike = [row for row in rows if row.kind is rows[0].kind]
    return GpuTotal(rows[0].kind, sum(row.usable for row in alike), sum(row.total for row in alike))
