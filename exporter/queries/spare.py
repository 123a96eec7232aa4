"""Which nodes could be given back, and what would move?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from decimal import Decimal

from msgspec.structs import astuple

from exporter.core.gpu.prices import hourly_price
from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Pod
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.workloads import workload_name
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.spare import Kept, SpareSearch
from exporter.garbage import collecting_seldom
from exporter.queries.answer import Answer, share
from exporter.queries.health import misspelt_prices
from exporter.queries.node_selection import OfNodes, selected_nodes
from exporter.queries.question import Context, Question
from exporter.queries.sorting import sorted_answer


class FreedGpus(Answer, frozen=True):
    """GPUs of one type, in any state."""

    sku: str
    kind: GpuKind
    gpus: int


class MovedPods(Answer, frozen=True):
    """The pods of one workload that are made again elsewhere."""

    namespace: str
    workload: str  # KIND/NAME
    pods: int


class SpareNode(Answer, frozen=True):
    """One node that could go, with the pods that would move."""

    node: str
    pool: str
    pods: int
    hourly_price: Decimal | None  # by gpuPrices
    gpus: list[FreedGpus]
    moves: list[MovedPods]


class Spare(Answer, frozen=True):
    """Nodes that could all be drained together, the dearest first, and their sums."""

    nodes: list[SpareNode]
    pods: int
    hourly_price: Decimal | None
    gpus: list[FreedGpus]
    kept: dict[Kept, int]  # the other nodes, by why they stay
    unmodelled: list[str] = []  # what has kept some node
    assumes: list[str] = []
    expendable: int = 0  # of the pods: those below expendableBelowPriority need not find a node


@collecting_seldom()
def spare(
    report: Report, among: Collection[str], checkpoint: Callable[[], None] = lambda: None
) -> Spare:
    if marks := gaps.marks(report):
        return Spare([], 0, None, [], {Kept.CHECK: len(among)}, marks, gaps.assumes(report))
    candidates = sorted(among, key=lambda name: _dearest_first(report, report.nodes[name]))
    found = SpareSearch(fork := Fork(report, checkpoint), candidates)
    pods, by_node = found.moving.values(), defaultdict[str, list[Pod]](list)
    for pod in pods:
        by_node[pod.node].append(pod)
    rows = [_row(report, name, by_node[name]) for name in candidates if name not in found.kept]
    prices = [row.hourly_price for row in rows if row.hourly_price is not None]
    kept = Counter(found.kept.values())
    return Spare(
        rows,
        len(pods),
        sum(prices, ZERO) if prices else None,
        _gpus([report.nodes[row.node] for row in rows]),
        {why: kept[why] for why in Kept if kept[why]},
        list(map(str, found.unmodelled)),
        [*found.assumes, *gaps.assumes(report)],
        sum(is_expendable(fork, pod.priority) for pod in pods),
    )


def _dearest_first(report: Report, node: NodeFigures) -> tuple[object, ...]:
    """By price, GPUs and cores. Of like nodes the emptiest, which leaves room for more to go."""
    used = max((share(e.requested, e.allocatable) for e in node.lines.values()), default=0)
    cores = node.node.allocatable.get("cpu", ZERO)
    cards = sum(each.gpus for each in _cards(node))
    return -(_price(report, node) or 0), not node.has_gpus, -cards, -round(cores), used, node.name


def _price(report: Report, node: NodeFigures) -> Decimal | None:
    prices = (hourly_price(report.settings, *astuple(each)) for each in _gpus([node]))
    parts = [each for each in prices if each is not None]
    return sum(parts, ZERO) if parts else None


def _cards(node: NodeFigures) -> list[FreedGpus]:
    return [each for each in _gpus([node]) if each.kind in (GpuKind.CARD, GpuKind.DRA)]


def _gpus(nodes: list[NodeFigures]) -> list[FreedGpus]:
    units = Counter[tuple[str, GpuKind]]()
    for row in (row for node in nodes for row in node.ledger):
        units[row.sku, row.kind] += sum(row.states)
    return [FreedGpus(*key, gpus) for key, gpus in units.most_common() if gpus]


def _row(report: Report, name: str, pods: list[Pod]) -> SpareNode:
    node = report.nodes[name]
    workloads = Counter(filter(None, map(workload_name, pods)))
    moves = [MovedPods(each.namespace, each.title, n) for each, n in sorted(workloads.items())]
    return SpareNode(
        name, node.location.pool, len(pods), _price(report, node), _gpus([node]), moves
    )


def _ask(context: Context, given: OfNodes) -> Spare:
    among = selected_nodes(context, given).nodes
    for warning in misspelt_prices(context.report()):
        context.warn(warning)
    return sorted_answer(spare(context.report(), among, context.checkpoint), given)


SPARE = Question("spare", OfNodes, Spare, _ask, simulates=True)
