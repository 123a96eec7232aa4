"""Which pending pods, profiles, nodes of a profile, losses and drain blockers match?"""

from collections.abc import Sequence

from exporter.core.inventory.report import Report
from exporter.core.simulation.scenarios.blockers import BlockerCause
from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.queries.answer import SortKey
from exporter.queries.drains import DrainBlocker, Drains
from exporter.queries.fit import Fit, FitSummary, NodeReplicas
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.losses import Loss, Losses
from exporter.queries.pending import Pending, PendingPod
from exporter.queries.sorting import row_keys


class PendingFilter(ListParameters, frozen=True):
    namespace: str = ""
    reason: PendingReason | None = None
    resource: str = ""  # it requests some


def pending_list(answer: Pending, given: PendingFilter) -> Paged[PendingPod]:
    found = [
        pod
        for pod in answer.narrowed(given.namespace, given.reason).pods
        if (not given.resource or given.resource in pod.requests)
        and given.finds(f"{pod.namespace}/{pod.name}", pod.owner or "")
    ]
    return paged(found, given, row_keys(answer.pods), "age")


def profile_list(fits: Sequence[FitSummary], given: ListParameters) -> Paged[FitSummary]:
    """At first those that are short, and then as in the config."""
    keys: dict[str, SortKey[FitSummary]] = {
        "short": lambda row: row.short,
        "name": lambda row: row.profile,
        "replicas": lambda row: row.possible_replicas,
    }
    return paged([row for row in fits if given.finds(row.profile)], given, keys, "short")


def uncounted_profiles(report: Report, fits: Sequence[FitSummary]) -> list[str]:
    """Those whose `like` matches no pod."""
    counted = {row.profile for row in fits}
    return [profile.name for profile in report.settings.profiles if profile.name not in counted]


class ReplicaFilter(ListParameters, frozen=True):
    reason: str = ""


def replica_list(answer: Fit, given: ReplicaFilter) -> Paged[NodeReplicas]:
    found = [
        row
        for row in answer.nodes
        if given.reason in ("", *row.limited_by) and given.finds(row.node)
    ]
    return paged(found, given, row_keys(found), "replicas")


class LossFilter(ListParameters, frozen=True):
    label: str = ""
    verdict: Verdict | None = None


def loss_list(answer: Losses, given: LossFilter) -> Paged[Loss]:
    found = [
        row
        for row in answer.losses
        if given.label in ("", row.label)
        and given.verdict in (None, row.verdict)
        and given.finds(row.value)
    ]
    return paged(found, given, row_keys(found), "verdict")


class BlockerFilter(ListParameters, frozen=True):
    cause: BlockerCause | None = None
    namespace: str = ""
    budget: str = ""


def blocker_list(answer: Drains, given: BlockerFilter) -> Paged[DrainBlocker]:
    found = [
        row
        for row in answer.blockers
        if given.cause in (None, row.cause)
        and given.namespace in ("", row.namespace)
        and given.budget in ("", *row.budgets)
        and given.finds(row.node, row.namespace, *row.names, *row.budgets)
    ]
    return paged(found, given, row_keys(found), "")
