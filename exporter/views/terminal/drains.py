"""What `show drains` and `show spare` print."""

from exporter.queries.drains import Drains
from exporter.queries.spare import Spare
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


def spare(answer: Spare) -> Parts:
    yield lines([styled(drain_text.spare_nodes(answer), "bold"), *drain_text.consequences(answer)])
    if answer.nodes:
        priced = answer.hourly_price is not None
        yield table(
            ["NODE", "POOL", "GPUS", *[">AN HOUR"] * priced, ">PODS", "WHAT MOVES"],
            (
                [
                    row.node,
                    row.pool or "-",
                    drain_text.gpus(row.gpus) or "-",
                    *[drain_text.price(row.hourly_price)] * priced,
                    row.pods,
                    drain_text.moves(row) or "-",
                ]
                for row in answer.nodes
            ),
        )
    if answer.kept:
        yield lines((drain_text.kept(why, n) for why, n in answer.kept.items()), "dim")
    if answer.unmodelled:
        yield styled(f"Not modelled, so kept: {', '.join(answer.unmodelled)}", "yellow")
    yield from assumptions(answer.assumes)
