"""What `fit` prints."""

from itertools import islice

from exporter.queries.fit import Fit
from exporter.views import formatting
from exporter.views.formatting import plural
from exporter.views.terminal.widgets import Cell, Parts, lines, styled, table

_NODES_SHOWN = 15
_TAINTS_SHOWN = 5


def fit(answer: Fit) -> Parts:
    replicas = answer.replicas
    headline = f"{replicas} more {'fits' if replicas == 1 else 'fit'}"
    if answer.upper_bound:
        headline = f"At most {headline} (an upper bound)"
    summary: list[Cell] = [
        styled(f"{headline}: {answer.profile}", "bold"),
        f"Each asks for: {formatting.amounts(answer.requests)}",
    ]
    if answer.limited_nodes:
        summary.append(f"What stops the next: {formatting.limits(answer.limited_nodes)}")
    if taints := dict(islice(answer.blocking_taints.items(), _TAINTS_SHOWN)):
        summary.append(f"Room behind taints (see --tolerate): {formatting.limits(taints)}")
    if answer.replicas_after_preemption is not None:
        summary.append(f"After preemption: {answer.replicas_after_preemption}")
    warnings = [
        f"No node has {name}" + (f"; did you mean {close}?" if close else "")
        for name, close in answer.unknown_resources.items()
    ]
    warnings += [f"No GPU class {name} is on offer" for name in answer.unknown_classes]
    if answer.unmodelled:
        warnings.append(f"Not modelled: {', '.join(answer.unmodelled)}")
    yield lines([*summary, *(styled(warning, "yellow") for warning in warnings)])

    if nodes := answer.nodes:
        yield table(
            ["NODE", ">REPLICAS", "THEN STOPPED BY"],
            ([row.node, row.replicas, ", ".join(row.limited_by)] for row in nodes[:_NODES_SHOWN]),
        )
    if rest := nodes[_NODES_SHOWN:]:
        more = sum(row.replicas for row in rest)
        yield styled(f"and {more} on {plural(len(rest), 'other node')}: -o json lists them", "dim")
