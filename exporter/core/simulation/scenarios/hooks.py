"""Which of Helm's hooks run, and what exists by then."""

from collections.abc import Sequence
from dataclasses import replace

from exporter.core.model.owners import WATCHED_WORKLOADS
from exporter.core.model.records import Kind
from exporter.core.model.workloads import Change, Workload
from exporter.core.simulation.cluster.fork import Fork


def operation_of(fork: Fork, others: Sequence[Workload]) -> str:
    """`install` or `upgrade`, by the release's other workloads. Empty if they do not tell."""
    if any(each.change is not Change.NEW for each in others):
        return "upgrade"
    watched = (WATCHED_WORKLOADS.get(each.kind) for each in others if each.digest)
    looked_for = any(kind and kind not in fork.unread for kind in watched)
    return "install" if looked_for or any(each.counterpart for each in others) else ""


def runs(hook: Workload, when: str, operation: str) -> bool:
    return not operation or f"{when}-{operation}" in hook.hooks


def before_the_rest(fork: Fork, hook: Workload, operation: str) -> Workload:
    """It never ends if it needs an object that Helm makes only once it has."""
    for kind, name in hook.made_later:
        exists = operation != "install"  # of the kinds that are not watched, all that is known
        if kind == "PersistentVolumeClaim":
            key, claims = f"{hook.namespace}/{name}", Kind.VOLUME_CLAIMS
            unknown = claims in fork.unread or (exists and claims in fork.report.absent)
            exists = unknown or key in fork.records(claims)
        if not exists:
            return replace(
                hook,
                waits_for=f"the hook needs the {kind} {name}, which Helm makes only after it:"
                " make that a hook with a lower weight, or run this one later",
            )
    return hook
