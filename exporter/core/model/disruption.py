"""PodDisruptionBudgets, and the API server's answer to an eviction."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod, Record
from exporter.core.model.workloads import Portion


class BudgetStatus(Struct, frozen=True, gc=False):
    expected_pods: int
    desired_healthy: int
    current_healthy: int
    disruptions_allowed: int


class DisruptionBudget(Record, frozen=True):
    namespace: str
    selector: PodSelector | None  # None selects no pod
    min_available: Portion | None = None
    max_unavailable: Portion | None = None
    always_allows_unready: bool = False
    status: BudgetStatus | None = None  # None in a manifest, and until the controller has seen it
    sync_failed: bool = False  # the controller cannot count its pods, and so allows no disruption

    @property
    def states_a_number(self) -> bool:
        return bool(self.min_available or self.max_unavailable)

    def desired_healthy(self, expected_pods: int) -> int:
        if self.max_unavailable:
            return max(0, expected_pods - self.max_unavailable.of(expected_pods, up=True))
        return self.min_available.of(expected_pods, up=True) if self.min_available else 0


@dataclass(eq=False)
class Budget:
    """One budget's status, as an eviction reads it."""

    key: str  # NAMESPACE/NAME
    record: DisruptionBudget
    expected_pods: int
    desired_healthy: int
    current_healthy: int
    disruptions_allowed: int
    sync_failed: bool

    def add_healthy(self, pods: int) -> None:
        """As its controller does, once so many more of its pods are Ready."""
        if not self.sync_failed:
            self.current_healthy += pods
            spare = self.current_healthy - self.desired_healthy
            self.disruptions_allowed = max(0, spare) if self.expected_pods else 0

    def add_expected(self, pods: int) -> None:
        if self.record.states_a_number and not self.sync_failed:
            self.expected_pods += pods
            self.desired_healthy = self.record.desired_healthy(self.expected_pods)
            self.add_healthy(0)

    @property
    def why_exhausted(self) -> str:
        budget = f"the disruption budget {self.key}"
        if self.sync_failed:
            return f"{budget} cannot count its pods (SyncFailed), as an owner has no scale"
        if not self.record.states_a_number:
            return f"{budget} has neither minAvailable nor maxUnavailable, and allows no disruption"
        return f"{budget} needs {self.desired_healthy} healthy pods and has {self.current_healthy}"


class RefusedBy(StrEnum):
    BUDGET = "budget"  # 429, which kubectl retries for ever
    TWO_BUDGETS = "two_budgets"  # 500, which ends the drain


class EvictionRefusal(NamedTuple):
    by: RefusedBy
    budgets: Sequence[Budget]
    message: str


def eviction_refusal(pod: Pod, budgets: Sequence[Budget]) -> EvictionRefusal | None:
    """`budgets` are those that select the pod. The first rule that applies decides."""
    if not (pod.node and pod.started) or pod.terminating or not budgets:
        return None
    if len(budgets) > 1:
        names = " and ".join(each.key for each in budgets[:2])
        message = f"it is under more than one disruption budget: {names}"
        return EvictionRefusal(RefusedBy.TWO_BUDGETS, budgets, message)
    budget = budgets[0]
    if not pod.ready and budget.record.always_allows_unready:
        return None
    if not pod.ready and budget.current_healthy >= budget.desired_healthy > 0:
        return None
    if budget.disruptions_allowed > 0:
        return None
    return EvictionRefusal(RefusedBy.BUDGET, budgets, budget.why_exhausted)
