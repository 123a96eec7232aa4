"""Which figures are clamped or unknown, and which nodes contradict themselves?"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from exporter.core.inventory.report import Report
from exporter.queries.answer import SortKey
from exporter.queries.clamps import ClampRow, clamp_rows
from exporter.queries.gpus import gpu_problems
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.nodes import NodeRow
from exporter.queries.overview import MissingNode, missing_nodes

UNREADABLE = "unreadable_request"
MISSING_NODE = "missing_node"


class ProblemRow(NamedTuple):
    reason: str  # a clamp's, a GPU problem, UNREADABLE or MISSING_NODE
    node: str | None
    clamp: ClampRow | None = None
    missing: MissingNode | None = None


class ProblemFilter(ListParameters, frozen=True):
    reason: str = ""


@dataclass(frozen=True)
class ProblemList:
    problems: Paged[ProblemRow]
    reasons: dict[str, int]  # of all, the commonest first


def problem_list(report: Report, given: ProblemFilter) -> ProblemList:
    rows = [ProblemRow(row.reason, row.node, row) for row in clamp_rows(report.clamps)]
    rows += (ProblemRow(row.problem, row.node) for row in gpu_problems(report))
    rows += (
        ProblemRow(UNREADABLE, name)
        for name, figures in report.nodes.items()
        if any(line.unreadable for line in figures.lines.values())
    )
    rows += (ProblemRow(MISSING_NODE, row.node, missing=row) for row in missing_nodes(report))
    found = [
        row for row in rows if given.reason in ("", row.reason) and given.finds(row.node or "")
    ]
    keys: dict[str, SortKey[ProblemRow]] = {
        "node": lambda row: row.node or "",
        "reason": lambda row: row.reason,
    }
    reasons = Counter(row.reason for row in rows)
    return ProblemList(paged(found, given, keys, "node"), dict(reasons.most_common()))


def node_problems(node: NodeRow) -> list[ProblemRow]:
    rows = [ProblemRow(row.reason, node.node, row) for row in node.clamps]
    rows += (ProblemRow(problem, node.node) for problem in node.problems)
    if any(line.unreadable for line in node.resources.values()):
        rows.append(ProblemRow(UNREADABLE, node.node))
    return rows
