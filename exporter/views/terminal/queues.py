"""What `show queues` and `explain workload/NAMESPACE/NAME` print."""

import time

from exporter.queries.explain_workload import WorkloadExplanation
from exporter.queries.queued import Queued
from exporter.queries.queues import Queues
from exporter.views import formatting, queue_text
from exporter.views.formatting import human, plural
from exporter.views.queue_text import WAIT_REASONS
from exporter.views.terminal.widgets import Cell, Parts, assumptions, lines, styled, table

_ROWS_SHOWN = 30


def queued(total: Queued | None) -> Parts:
    if total:
        yield lines(
            [queue_text.queued(total), styled("`kube-inventory show queues` says why", "dim")]
        )


def queues(answer: Queues, wide: bool = False) -> Parts:
    if not (answer.queues or answer.flavors or answer.workloads or answer.unmodelled):
        yield styled(queue_text.NO_QUEUES)
    if answer.queues:
        yield table(
            ["QUEUE", "COHORT", "FLAVOR", "RESOURCE", ">QUOTA", ">RESERVED", ">AVAILABLE"],
            (
                [
                    row.queue,
                    row.cohort or "-",
                    row.flavor,
                    row.resource,
                    *(human(n, row.resource) for n in (row.quota, row.reserved, row.available)),
                ]
                for row in answer.queues
            ),
        )
    if any(row.cohort for row in answer.queues):
        yield styled(queue_text.SHARED, "dim")
    if answer.flavors:
        yield table(
            ["FLAVOR", "RESOURCE", ">QUOTA", ">NODES", ">ALLOCATABLE", ">FREE"],
            (
                [
                    row.flavor,
                    row.resource,
                    human(row.quota, row.resource),
                    human(row.nodes),
                    *(human(n, row.resource) for n in (row.allocatable, row.available)),
                ]
                for row in answer.flavors
            ),
        )
    yield from _workloads(answer, len(answer.workloads) if wide else _ROWS_SHOWN)
    warnings = [f"{row.queue} {row.inactive}" for row in answer.queues if row.inactive]
    warnings += (f"{row.queue}: {queue_text.debt(row)}" for row in answer.queues if row.clamped)
    warnings += (
        f"{row.namespace}/{row.name} holds quota of {row.queue},"
        f" and no node would take {row.pods} of its pods"
        for row in answer.unplaced
    )
    if warnings:
        yield lines((f"! {each}" for each in dict.fromkeys(warnings)), "yellow")
    if answer.unmodelled:
        yield styled(f"Not known: {', '.join(answer.unmodelled)}", "yellow")
    yield from assumptions(answer.assumes)


def _workloads(answer: Queues, shown: int) -> Parts:
    if not answer.workloads:
        return
    now = time.time()
    yield table(
        ["NAMESPACE", "WORKLOAD", "QUEUE", "REASON", ">AGE", "REQUESTS"],
        (
            [
                row.namespace,
                row.name,
                row.queue or "-",
                styled(f"{row.reason}?", "yellow") if row.unmodelled else row.reason,
                formatting.age(now - row.since) if row.since else "-",
                formatting.amounts(row.requests),
            ]
            for row in answer.workloads[:shown]
        ),
    )
    legend = [f"{n} {reason}: {WAIT_REASONS[reason]}" for reason, n in answer.reasons.items()]
    if rest := answer.workloads[shown:]:
        legend.insert(0, f"and {plural(len(rest), 'other Workload')}: -o wide lists them")
    if causes := dict.fromkeys(c for row in answer.workloads[:shown] for c in row.unmodelled):
        legend.append(f"? is uncertain. Not modelled: {', '.join(causes)}")
    yield lines([*legend, "`kube-inventory explain workload/NAMESPACE/NAME` gives a remedy"], "dim")


def explain_workload(answer: WorkloadExplanation) -> Parts:
    state = "is admitted" if answer.admitted else "is not admitted"
    if answer.reason:
        state = f"waits ({answer.reason}): {answer.cause or WAIT_REASONS[answer.reason]}"
    flavors = f", in {' and '.join(answer.flavors)}" * bool(answer.flavors)
    summary: list[Cell] = [
        styled(f"{answer.namespace}/{answer.name} {state}", "bold"),
        f"It {'holds' if answer.admitted else 'asks for'}: {formatting.amounts(answer.requests)},"
        f" for {plural(answer.pods, 'pod')}{flavors}",
        f"Its queue: {answer.queue or 'none'}, through the LocalQueue {answer.local_queue or '-'}",
    ]
    if answer.nodes_have_room is not None:
        summary.append(queue_text.room(answer))
    if pods := answer.unplaced_pods:
        summary.append(
            f"No node would take {len(pods)} of its pods:"
            f" `kube-inventory explain pod/{answer.namespace}/{pods[0]}` says why"
        )
    if answer.unmodelled:
        summary.append(styled(f"Not modelled: {', '.join(answer.unmodelled)}", "yellow"))
    yield lines(summary)
    if answer.remedies:
        said = (f"  {queue_text.remedy(answer, each)}" for each in answer.remedies)
        yield lines([styled(queue_text.remedies_heading(answer), "bold"), *said])
    yield from assumptions(answer.assumes)
