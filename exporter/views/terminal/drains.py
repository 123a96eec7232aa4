"""What `show drains` prints."""

from exporter.queries.drains import Drains
from exporter.views import drain_text
from exporter.views.terminal.widgets import Parts, assumptions, lines, styled, table


def drains(answer: Drains) -> Parts:
    yield styled(drain_text.blocked_nodes(answer), "bold")
    if answer.budgets:
        yield table(
            ["NAMESPACE", "BUDGET", ">HEALTHY", ">NEEDS", ">NODES", "WHY"],
            (
                [
                    row.namespace,
                    row.name,
                    row.current_healthy,
                    row.desired_healthy,
                    row.nodes,
                    drain_text.BUDGET_CAUSES[row.cause],
                ]
                for row in answer.budgets
            ),
        )
    if answer.blockers:
        yield table(
            ["NODE", "CAUSE", "NAMESPACE", "BUDGET", "PODS"],
            (
                [
                    row.node,
                    row.cause,
                    row.namespace,
                    ", ".join(row.budgets) or "-",
                    ", ".join(row.names) + drain_text.more_pods(row),
                ]
                for row in answer.blockers
            ),
        )
        legend = [f"{cause}: {drain_text.BLOCKER_CAUSES[cause]}" for cause in answer.causes]
        yield lines([*legend, "`kube-inventory check --without NODE` also looks for room"], "dim")
    if answer.unmodelled:
        yield styled(f"Not known: {', '.join(answer.unmodelled)}", "yellow")
    yield from assumptions(answer.assumes)
