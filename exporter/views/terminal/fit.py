"""What `fit` prints."""

from itertools import islice

from exporter.queries.fit import Fit
from exporter.views import formatting, scheduling_text
from exporter.views.formatting import plural
from exporter.views.terminal.widgets import Cell, Parts, assumptions, lines, styled, table

_NODES_SHOWN = 15
_TAINTS_SHOWN = 5


def fit(answer: Fit) -> Parts:
    grouped = answer.pods_per_replica > 1
    each = f"Each is {answer.pods_per_replica} pods, which ask for" if grouped else "Each asks for"
    summary: list[Cell] = [
        styled(f"{scheduling_text.headline(answer)}: {answer.profile}", "bold"),
        f"{each}: {formatting.amounts(answer.requests)}",
    ]
    if answer.limited_by_quota:
        summary.append(f"The nodes have room for {answer.replicas}, but: {answer.quota_refusal}")
    elif answer.quota_replicas is not None:
        summary.append(f"The quota admits {answer.quota_replicas}")
    if answer.limited_nodes:
        summary.append(f"What stops the next: {formatting.limits(answer.limited_nodes)}")
    if taints := dict(islice(answer.blocking_taints.items(), _TAINTS_SHOWN)):
        others = len(answer.blocking_taints) - len(taints)
        named = formatting.limits(taints) + f", and {plural(others, 'other taint')}" * bool(others)
        summary.append(f"Room behind taints (see --tolerate): {named}")
    if answer.replicas_after_preemption is not None:
        summary.append(f"After preemption: {answer.replicas_after_preemption}")
    if answer.scalable_pools:
        summary.append(f"After a scale-up: {scheduling_text.after_scale_up(answer)}")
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
            ["NODE", ">PODS" if grouped else ">REPLICAS", "THEN STOPPED BY"],
            ([row.node, row.replicas, ", ".join(row.limited_by)] for row in nodes[:_NODES_SHOWN]),
        )
    if rest := nodes[_NODES_SHOWN:]:
        more = sum(row.replicas for row in rest)
        yield styled(f"and {more} on {plural(len(rest), 'other node')}: -o json lists them", "dim")
    if answer.moves:
        yield styled(f"One more fits after moving {plural(len(answer.moves), 'pod')}:", "bold")
        yield table(["POD", "FROM", "TO"], ([m.pod, m.source, m.to] for m in answer.moves))
    elif answer.make_room:
        yield styled("No moves were found that make room for one more.", "yellow")
    yield from assumptions(answer.assumes)
