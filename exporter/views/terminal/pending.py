"""What `show pending` and `explain pod/NAMESPACE/NAME` print."""

import time

from exporter.queries.explain_pod import PodExplanation
from exporter.queries.pending import Pending
from exporter.views import formatting, scheduling_text
from exporter.views.scheduling_text import PENDING_REASONS
from exporter.views.terminal.queues import queued
from exporter.views.terminal.widgets import Cell, Parts, assumptions, lines, styled, table

_CAUSES_SHOWN = 5
_POOLS_SHOWN = 20


def pending(answer: Pending) -> Parts:
    if not answer.pods:
        no_match = f"No pending pod matches, of {answer.filtered_out} in the cluster."
        yield styled(no_match if answer.filtered_out else "No pod is pending.")
        yield from queued(answer.queued)
        yield from assumptions(answer.assumes)
        return
    now = time.time()
    yield table(
        ["NAMESPACE", "POD", "REASON", ">AGE", "REQUESTS"],
        (
            [
                pod.namespace,
                pod.name,
                styled(f"{pod.reason}?", "yellow") if pod.unmodelled else pod.reason,
                formatting.age(now - pod.created) if pod.created else "-",
                formatting.amounts(pod.requests),
            ]
            for pod in answer.pods
        ),
    )
    legend = [f"{n} {reason}: {PENDING_REASONS[reason]}" for reason, n in answer.reasons.items()]
    if causes := list(dict.fromkeys(cause for pod in answer.pods for cause in pod.unmodelled)):
        more = ", ..." * (len(causes) > _CAUSES_SHOWN)
        legend.append(f"? is uncertain. Not modelled: {', '.join(causes[:_CAUSES_SHOWN])}{more}")
    yield lines([*legend, "`kube-inventory explain pod/NAMESPACE/NAME` gives a remedy"], "dim")
    yield from queued(answer.queued)
    yield from assumptions(answer.assumes)


def explain_pod(answer: PodExplanation) -> Parts:
    if answer.reason:
        state = f"is pending ({answer.reason}): {PENDING_REASONS[answer.reason]}"
    else:
        state = f"is on {answer.node}" if answer.node else scheduling_text.BEING_DELETED
    summary: list[Cell] = [
        styled(f"{answer.namespace}/{answer.name} {state}", "bold"),
        f"It {'holds' if answer.node else 'asks for'}: {scheduling_text.pod_requests(answer)}",
        *(f"  {note}" for note in answer.notes),
    ]
    if answer.gpus:
        summary.append(f"GPUs held: {formatting.gpu_shares(answer)}")
    claims = {"Volume claims": answer.volume_claims, "Device claims": answer.resource_claims}
    summary += (f"{kind}: {', '.join(names)}" for kind, names in claims.items() if names)
    summary += answer.causes
    if answer.next_step:
        summary.append(f"Next step: {answer.next_step}")
    if answer.workload:
        summary.append(f"`kube-inventory explain workload/{answer.workload}` says why it is queued")
    if answer.nominated:
        summary.append(scheduling_text.nomination(answer))
    if answer.refusal:
        summary.append("The scheduler tries no node")
    if answer.unmodelled:
        summary.append(styled(f"Not modelled: {', '.join(answer.unmodelled)}", "yellow"))
    yield lines(summary)
    if answer.nodes_by_reason:
        rows = answer.nodes_by_reason.items()
        yield table([f">OF {answer.nodes} NODES", "REASON"], ([n, reason] for reason, n in rows))
    if misses := answer.nearest_misses:
        said = (f"  {miss.node} {scheduling_text.near_miss(miss)}" for miss in misses)
        yield lines([styled("Nearest misses", "bold"), *said])
    if pools := answer.pools:
        said = (f"  {each.pool}: {each.cause}" for each in pools[:_POOLS_SHOWN])
        rest = ["  ...: -o json lists the others"] * (len(pools) > _POOLS_SHOWN)
        yield lines([styled("Pools", "bold"), *said, *rest])
    if answer.remedies:
        said = (f"  {scheduling_text.remedy(each)}" for each in answer.remedies)
        yield lines([styled(scheduling_text.remedies_heading(answer), "bold"), *said])
    yield from assumptions(answer.assumes)
