"""Where is every GPU?"""

from decimal import Decimal

from exporter.core.gpu.ledger import States
from exporter.core.gpu.problems import Problem
from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.queries.answer import Answer
from exporter.queries.node_selection import OfNodes, selected_nodes
from exporter.queries.parameters import OnlyNamespace
from exporter.queries.question import Context, Question, only_simulated
from exporter.queries.sorting import sorted_answer


class GpusParameters(OfNodes, frozen=True):
    namespace: OnlyNamespace = ""


class GpuRow(Answer, frozen=True):
    """The units of one GPU type by state. The states add up to the total; kinds do not add up."""

    vendor: str
    sku: str
    resource: str
    kind: GpuKind
    total: int
    unadvertised: int
    unhealthy: int
    in_use: int
    terminating: int
    unschedulable: int
    usable: int
    stranded: int


class SharedCard(Answer, frozen=True):
    """One card that pods share, in fractions of it."""

    node: str
    group: str
    mode: str
    requested: Decimal
    available: Decimal
    clamped: Decimal
    available_memory: Decimal | None


class HeldGpus(Answer, frozen=True):
    """The units of one GPU type that a namespace holds."""

    namespace: str
    sku: str
    kind: GpuKind
    gpus: Decimal


class GpuProblem(Answer, frozen=True):
    """A node whose GPU labels and figures contradict each other."""

    node: str
    problem: Problem


class UnservedRequest(Answer, frozen=True):
    """Pending pods that ask for an accelerator that no node has."""

    resource: str
    pods: int


class Gpus(Answer, frozen=True):
    """Every GPU by state, the shared cards, and who holds them."""

    gpus: list[GpuRow]
    groups: list[SharedCard]
    namespaces: list[HeldGpus]
    problems: list[GpuProblem]
    unserved: list[UnservedRequest]


def gpus(report: Report, namespace: str = "") -> Gpus:
    return Gpus(
        gpu_totals(report),
        [card for name in sorted(report.nodes) for card in shared_cards(report.nodes[name])],
        [
            HeldGpus(*holder, amount)
            for holder, amount in report.holdings.items()
            if namespace in ("", holder[0])
        ],
        gpu_problems(report),
        unserved_requests(report),
    )


def gpu_row(vendor: str, sku: str, resource: str, kind: str, states: States) -> GpuRow:
    return GpuRow(vendor, sku, resource, GpuKind(kind), sum(states), **states._asdict())


def gpu_totals(report: Report) -> list[GpuRow]:
    """Summed over pools and zones: cards first, and the largest first."""
    by_type: dict[tuple[str, str, str, str], list[States]] = {}
    for key, states in report.gpus.items():
        if any(states):
            by_type.setdefault(key[:4], []).append(states)
    rows = [
        gpu_row(*key, States(*map(sum, zip(*alike, strict=True)))) for key, alike in by_type.items()
    ]
    return sorted(rows, key=lambda row: (row.kind is not GpuKind.CARD, row.kind, -row.total))


def shared_cards(figures: NodeFigures) -> list[SharedCard]:
    return [
        SharedCard(
            figures.name, name, mode, held, left, clamped, None if size is None else Decimal(size)
        )
        for name, mode, held, left, clamped, size in figures.groups
    ]


def gpu_problems(report: Report) -> list[GpuProblem]:
    names = sorted(name for name, figures in report.nodes.items() if figures.problems)
    return [GpuProblem(name, problem) for name in names for problem in report.nodes[name].problems]


def unserved_requests(report: Report) -> list[UnservedRequest]:
    return [UnservedRequest(name, pods) for name, pods in report.unserved.items()]


def _ask(context: Context, given: GpusParameters) -> Gpus:
    return sorted_answer(gpus(selected_nodes(context, given), given.namespace), given)


GPUS = Question("gpus", GpusParameters, Gpus, _ask, skips=only_simulated)
