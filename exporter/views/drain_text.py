"""What stops a drain, and which nodes are spare, in words for the terminal and the page alike."""

from exporter.core.simulation.scenarios.blockers import BlockerCause, BudgetCause
from exporter.queries.drains import DrainBlocker, Drains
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
