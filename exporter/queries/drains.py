"""Which nodes would stop a drain now, and whose budget or pod is the cause?"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain

from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.model.disruption import Budget
from exporter.core.model.records import Kind, PodField
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.blockers import (
    Blocker,
    BlockerCause,
    BudgetCause,
    blockers,
    budget_causes,
)
from exporter.queries.answer import Answer
from exporter.queries.node_selection import OfNodes, selected_nodes
from exporter.queries.parameters import OnlyNamespace
from exporter.queries.question import Context, Question
from exporter.queries.sorting import sorted_answer

_NAMED_PODS = 5


class DrainsParameters(OfNodes, frozen=True):
    namespace: OnlyNamespace = ""


class DrainBlocker(Answer, frozen=True, gc=False):
    """The pods of one namespace that stop the drain of one node, for one reason."""

    node: str
    cause: BlockerCause
    namespace: str
    pods: int
    names: list[str]  # of the first few
    budgets: list[str]  # by name
    message: str


class BlockingBudget(Answer, frozen=True):
    """A PodDisruptionBudget that refuses an eviction, with the pods and nodes that it holds."""

    namespace: str
    name: str
    cause: BudgetCause
    current_healthy: int
    desired_healthy: int
    pods: int = 0
    nodes: int = 0

    @property
    def is_lasting(self) -> bool:
        return self.cause is not BudgetCause.UNHEALTHY_PODS


class Drains(Answer, frozen=True):
    """What would stop `kubectl drain` now, whatever room the other nodes have."""

    blockers: list[DrainBlocker]
    budgets: list[BlockingBudget]
    nodes: int
    blocked_nodes: int
    causes: dict[BlockerCause, int]  # the nodes that each stops
    unmodelled: list[str] = []  # what may hide more
    assumes: list[str] = []

    def narrowed(self, nodes: Collection[str], namespace: str = "") -> "Drains":
        rows = [r for r in self.blockers if r.node in nodes and namespace in ("", r.namespace)]
        found = _summed(rows, self.budgets, len(nodes))
        return replace(found, unmodelled=self.unmodelled, assumes=self.assumes)

    def marked(self, marks: Sequence[str]) -> "Drains":
        return replace(self, unmodelled=[*marks, *self.unmodelled])


def drains(report: Report, checkpoint: Callable[[], None] = lambda: None) -> Drains:
    fork = Fork(report, checkpoint)
    budgets = Budgets(fork)
    names: dict[tuple[str, str, Blocker], list[str]] = {}
    if PodField.DETAILS not in report.unread_fields:  # else no pod would seem to have a controller
        for key, pod, blocker in blockers(fork, budgets):
            name = key.removeprefix(f"{pod.namespace}/")
            names.setdefault((pod.node, pod.namespace, blocker), []).append(name)
    rows = [
        DrainBlocker(
            node,
            blocker.cause,
            namespace,
            len(pods),
            sorted(pods)[:_NAMED_PODS],
            [_name(each) for each in blocker.budgets],
            blocker.message,
        )
        for (node, namespace, blocker), pods in names.items()
    ]
    rank = {cause: place for place, cause in enumerate(BlockerCause)}
    rows.sort(key=lambda row: (rank[row.cause], row.node, row.namespace, row.names))
    refusing = [
        BlockingBudget(
            each.record.namespace, _name(each), cause, each.current_healthy, each.desired_healthy
        )
        for each, cause in budget_causes(fork, budgets, [key[2] for key in names]).items()
    ]
    namespaces = {"", *(key.partition("/")[0] for key in fork.records(Kind.DISRUPTION_BUDGETS))}
    unmodelled = chain(
        gaps.missing_marks(report),
        report.unread_causes(PodField.DETAILS, PodField.PROTECTION),
        *map(budgets.unmodelled, sorted(namespaces)),
    )
    return replace(
        _summed(rows, refusing, len(report.nodes)),
        unmodelled=list(dict.fromkeys(map(str, unmodelled))),
        assumes=gaps.assumes(report),
    )


def _name(budget: Budget) -> str:
    return budget.key.removeprefix(f"{budget.record.namespace}/")


def _summed(rows: list[DrainBlocker], budgets: Sequence[BlockingBudget], nodes: int) -> Drains:
    held: dict[tuple[str, str], list[DrainBlocker]] = {}
    for row in rows:
        for name in row.budgets:
            held.setdefault((row.namespace, name), []).append(row)
    refusing = [
        replace(each, pods=sum(row.pods for row in own), nodes=len({row.node for row in own}))
        for each in budgets
        if (own := held.get((each.namespace, each.name)))
    ]
    refusing.sort(key=lambda each: (not each.is_lasting, -each.nodes, each.namespace, each.name))
    causes = Counter(cause for cause, _ in dict.fromkeys((row.cause, row.node) for row in rows))
    return Drains(rows, refusing, nodes, len({row.node for row in rows}), dict(causes))


def _ask(context: Context, given: DrainsParameters) -> Drains:
    nodes, report = selected_nodes(context, given).nodes, context.report()
    found = context.latest(Drains, lambda: drains(report, context.checkpoint))
    found = found.narrowed(nodes, given.namespace).marked(gaps.stale_marks(report))
    return sorted_answer(found, given)


DRAINS = Question("drains", DrainsParameters, Drains, _ask, simulates=True)
