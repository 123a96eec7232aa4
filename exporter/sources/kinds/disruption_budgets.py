"""PodDisruptionBudgets."""

import re

from exporter.core.model import disruption as model
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.core.model.workloads import Portion
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects import wire
from exporter.sources.objects.placement import is_valid, to_selector
from exporter.sources.objects.values import Reader


class Metadata(wire.Metadata, frozen=True):
    generation: int = 0


class BudgetSpec(wire.Wire, frozen=True):
    selector: wire.LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str | None = None


class BudgetStatus(wire.Wire, frozen=True):
    observed_generation: int = 0
    expected_pods: int = 0
    desired_healthy: int = 0
    current_healthy: int = 0
    disruptions_allowed: int = 0
    conditions: tuple[wire.PodCondition, ...] = ()


class PodDisruptionBudget(wire.Object, frozen=True):
    metadata: Metadata = Metadata()
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus | None = None


def _portion(value: int | str | None, place: str, reader: Reader) -> Portion | None:
    if value is None:
        return None
    if match := re.fullmatch(r"([0-9]{1,10})|(100|[0-9]{1,2})%", str(value)):
        return Portion(int(match[1] or match[2]), percent=not match[1])
    reader.reject(place)
    return None


def to_budget(item: PodDisruptionBudget, settings: Settings) -> model.DisruptionBudget:
    spec, given, reader = item.spec, item.status, Reader(item)
    if not is_valid(selector := to_selector(spec.selector)):
        reader.reject("spec.selector")
    if spec.min_available is not None and spec.max_unavailable is not None:
        reader.reject("choice of minAvailable or maxUnavailable")
    failed = bool(given and any(each.reason == "SyncFailed" for each in given.conditions))
    status = None
    current = given and given.observed_generation >= item.metadata.generation
    if given and given != BudgetStatus() and (failed or current):
        status = model.BudgetStatus(
            given.expected_pods,
            given.desired_healthy,
            given.current_healthy,
            0 if failed else given.disruptions_allowed,
        )
    return model.DisruptionBudget(
        item.metadata.namespace or "default",
        selector,
        _portion(spec.min_available, "spec.minAvailable", reader),
        _portion(spec.max_unavailable, "spec.maxUnavailable", reader),
        spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        status,
        failed,
        invalid=reader.invalid,
    )


KINDS = (
    SourceKind(
        Kind.DISRUPTION_BUDGETS,
        "PodDisruptionBudget",
        ("policy/v1",),
        PodDisruptionBudget,
        to_budget,
        gives="which pods a drain may evict",
        namespaced=True,
    ),
)
