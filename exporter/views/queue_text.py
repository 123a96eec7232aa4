"""Queues in words, for the terminal and the page alike."""

from exporter.core.simulation.admission.kueue.waiting import WaitReason
from exporter.queries.explain_workload import WorkloadExplanation, WorkloadRemedy
from exporter.queries.queued import Queued
from exporter.queries.queues import QuotaRow
from exporter.views.formatting import amounts, at_least, exact, plural

WAIT_REASONS = {
    WaitReason.INACTIVE: "it or its queue is missing or stopped",
    WaitReason.CHECKS: "it has quota, and awaits an admission check",
    WaitReason.NEVER: "no flavor of its queue could ever hold it",
    WaitReason.BEHIND: "the head of its StrictFIFO queue blocks it",
    WaitReason.QUOTA: "its queue has too little quota left",
    WaitReason.ADMISSIBLE: "its queue has the quota for it now",
}
SHARED = "The queues of one cohort share what is available, so their figures do not add up."
NO_QUEUES = "No queue of Kueue's was found."


def queued(total: Queued) -> str:
    gated = f", with {plural(total.gated_pods, 'gated pod')}" * bool(total.gated_pods)
    return f"Queued: {plural(total.workloads, 'Workload')}{gated}, for {amounts(total.requests)}"


def debt(row: QuotaRow) -> str:
    amount = at_least(row.clamped, row.resource) if row.clamped else "0"
    return f"its quota for {row.resource} in {row.flavor} is overdrawn by {amount}"


def room(answer: WorkloadExplanation) -> str:
    if answer.nodes_have_room:
        return "The nodes of its queue's flavors have room for it now"
    return "No room was found for it on the nodes of its queue's flavors"


def remedies_heading(answer: WorkloadExplanation) -> str:
    if any(each.kind == "head" for each in answer.remedies):
        return "Before it is tried"
    return f"Any one of these {'may' if answer.unmodelled else 'would'} give it the quota"


def remedy(answer: WorkloadExplanation, each: WorkloadRemedy) -> str:
    names = ", ".join(each.workloads)
    match each.kind:
        case "quota":
            more = (f"{exact(n.amount, n.resource)} {n.resource} in {n.flavor}" for n in each.quota)
            return f"Raise the quota of {answer.queue} by {' and '.join(more)}"
        case "end":
            return f"Let {names} end"
        case "head":
            return f"{names} must be admitted, deactivated or outranked"
