"""What stops a drain, and which nodes are spare, in words for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from exporter.core.gpu.vendors import GpuKind
from exporter.core.simulation.scenarios.blockers import BlockerCause, BudgetCause
from exporter.core.simulation.scenarios.spare import Kept
from exporter.queries.drains import DrainBlocker, Drains
from exporter.queries.spare import FreedGpus, Spare, SpareNode
from exporter.views.formatting import plural

BLOCKER_CAUSES = {
    BlockerCause.BUDGET: "a disruption budget refuses the eviction, and kubectl retries for ever",
    BlockerCause.TWO_BUDGETS: "the API server evicts no pod that is under two budgets",
    BlockerCause.NO_CONTROLLER: "kubectl refuses without --force, as the pod would be lost",
    BlockerCause.PROTECTED: "an autoscaler leaves the node alone, though kubectl evicts the pod",
}
BUDGET_CAUSES = {
    BudgetCause.FULL_HEALTH: "it allows no eviction even with every pod healthy",
    BudgetCause.OVERLAP: "another budget selects the same pods",
    BudgetCause.SYNC_FAILED: "it cannot count its pods, as an owner has no scale",
    BudgetCause.UNHEALTHY_PODS: "it allows one again once its pods are healthy",
}
_KEPT = {
    Kept.CONTROL_PLANE: "for the control plane",
    Kept.PODS: "for a pod that a budget holds, is protected, would be lost or would not leave",
    Kept.POOL_MINIMUM: "for a pool's minimum",
    Kept.CHECK: "as the drain would then be no sure yes",
    Kept.ESTIMATE: "by an estimate, as a check of each takes too long: a few more may be spare",
}
_WORKLOADS_NAMED = 4


def blocked_nodes(answer: Drains) -> str:
    nodes = plural(answer.nodes, "node")
    if answer.blocked_nodes:
        return f"A pod would stop the drain of {answer.blocked_nodes} of {nodes}."
    if answer.unmodelled:
        return f"No pod is known to stop the drain of any of {nodes}."
    return f"No pod would stop the drain of any of {nodes}."


def more_pods(row: DrainBlocker) -> str:
    rest = row.pods - len(row.names)
    return f" and {rest} more" if rest else ""


def spare_nodes(answer: Spare) -> str:
    spare = len(answer.nodes)
    nodes = plural(spare + sum(answer.kept.values()), "node")
    if not spare:
        return f"None of {nodes} is known to be spare."
    together = " together" * (spare > 1)
    moving = plural(answer.pods, "pod") if answer.pods else "no pod"
    return f"{spare} of {nodes} could be drained{together}, and {moving} would move."


def consequences(answer: Spare) -> Iterator[str]:
    if answer.gpus:
        worth = "" if answer.hourly_price is None else f", at {price(answer.hourly_price)} an hour"
        yield f"That frees {gpus(answer.gpus)}{worth}."
    if answer.expendable:
        yield f"{plural(answer.expendable, 'expendable pod')} may find no node."


def gpus(rows: Sequence[FreedGpus]) -> str:
    return ", ".join(
        f"{row.gpus} {row.sku}" + f" ({row.kind})" * (row.kind is not GpuKind.CARD) for row in rows
    )


def price(amount: Decimal | None) -> str:
    return "-" if amount is None else f"{amount:,.2f}"


def moves(node: SpareNode) -> str:
    named = [
        f"{each.namespace}/{each.workload.partition('/')[2]}" + f" ({each.pods})" * (each.pods > 1)
        for each in node.moves[:_WORKLOADS_NAMED]
    ]
    rest = len(node.moves) - len(named)
    return ", ".join(named) + f" and {plural(rest, 'other workload')}" * bool(rest)


def kept(why: Kept, nodes: int) -> str:
    return f"{plural(nodes, 'node')} {'stays' if nodes == 1 else 'stay'} {_KEPT[why]}."
