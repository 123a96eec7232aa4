"""The pods that would stop a drain now, whatever room the other nodes have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from exporter.core.model.disruption import Budget, RefusedBy
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import is_evicted


class BlockerCause(StrEnum):
    BUDGET = "budget"
    TWO_BUDGETS = "two_budgets"
    NO_CONTROLLER = "no_controller"
    PROTECTED = "protected"


class BudgetCause(StrEnum):
    """Why a budget refuses. Only the last passes without a change to a budget or to replicas."""

    FULL_HEALTH = "full_health"
    OVERLAP = "overlap"
    SYNC_FAILED = "sync_failed"
    UNHEALTHY_PODS = "unhealthy_pods"


class Blocker(NamedTuple):
    cause: BlockerCause
    message: str
    budgets: tuple[Budget, ...] = ()


_NO_CONTROLLER = Blocker(BlockerCause.NO_CONTROLLER, "no controller would make it again")


def blocker_of(budgets: Budgets, pod: Pod) -> Blocker | None:
    """By the first cause that applies."""
    if pod.terminating or not is_evicted(pod):
        return None
    if refusal := budgets.refusal(pod):
        two = refusal.by is RefusedBy.TWO_BUDGETS
        cause = BlockerCause.TWO_BUDGETS if two else BlockerCause.BUDGET
        return Blocker(cause, refusal.message, tuple(refusal.budgets[:2]))
    if pod.owner is None:
        return _NO_CONTROLLER
    if pod.protected_by:
        return Blocker(BlockerCause.PROTECTED, f"it is marked {pod.protected_by}")
    return None


def blockers(fork: Fork, budgets: Budgets) -> Iterator[tuple[str, Pod, Blocker]]:
    """With each pod's key."""
    for node in fork.nodes().values():
        fork.checkpoint()
        for key, pod in node.pods.items():
            if blocker := blocker_of(budgets, pod):
                yield key, pod, blocker


def budget_causes(
    fork: Fork, budgets: Budgets, found: Sequence[Blocker]
) -> dict[Budget, BudgetCause]:
    """Of each budget that is named. One that also refuses by itself has that cause."""
    causes = {budget: BudgetCause.OVERLAP for each in found for budget in each.budgets}
    refusing = {each.budgets[0] for each in found if each.cause is BlockerCause.BUDGET}
    live = _live_pods(fork, budgets, {each.record.namespace for each in refusing})
    for budget in refusing:
        # With a plain minAvailable, expectedPods has finished pods too, which never get healthy.
        least = budget.record.min_available
        at_full_health = live[budget] if least and not least.percent else budget.expected_pods
        if budget.sync_failed:
            causes[budget] = BudgetCause.SYNC_FAILED
        elif budget.expected_pods and at_full_health > budget.desired_healthy:
            causes[budget] = BudgetCause.UNHEALTHY_PODS
        else:
            causes[budget] = BudgetCause.FULL_HEALTH
    return causes


def _live_pods(fork: Fork, budgets: Budgets, namespaces: set[str]) -> Counter[Budget]:
    nodes = fork.nodes().values() if namespaces else ()
    live = Counter[Budget]()
    for pods in (fork.report.pending_pods, *(node.pods for node in nodes)):
        fork.checkpoint()
        for pod in pods.values():
            if pod.namespace in namespaces and not pod.terminating:
                live.update(budgets.of(pod))
    return live
