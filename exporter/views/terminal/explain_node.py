"""What `explain NODE` prints."""

from exporter.queries.explain_node import NodeExplanation
from exporter.views import formatting
from exporter.views.formatting import exact
from exporter.views.terminal import tables
from exporter.views.terminal.widgets import Cell, Parts, lines, styled, table

_FIGURE_WIDTH = 8
_ROOM_FOR_FIGURES = 47


def explain_node(answer: NodeExplanation) -> Parts:
    place = filter(None, (answer.pool, answer.zone, answer.instance_type))
    yield lines(
        [
            styled(f"{answer.node}: {', '.join([answer.state, *place])}", "bold"),
            *(f"taint {formatting.taint(taint)}" for taint in answer.taints),
        ]
    )
    for shown in _side_by_side(answer.resources_in_use):
        yield table(["> ", "", *(f">{name}" for name in shown)], _arithmetic(answer, shown))
    notes = [
        f"{pod.namespace}/{pod.name}: {'; '.join(pod.notes)}" for pod in answer.pods if pod.notes
    ]
    notes += map(formatting.nominated, answer.nominated)
    if notes:
        yield lines(notes)
    if warnings := formatting.node_warnings(answer):
        yield lines((f"! {warning}" for warning in warnings), "yellow")
    if answer.gpus:
        yield tables.ledger(answer.gpus)
    if holders := [pod for pod in answer.pods if pod.gpus]:
        yield table(
            ["POD", "GPUS HELD"],
            ([f"{pod.namespace}/{pod.name}", formatting.gpu_shares(pod)] for pod in holders),
        )
    if answer.groups:
        yield tables.shared_cards(answer.groups)
    if answer.fit:
        yield table(
            ["PROFILE", ">FIT", "THEN STOPPED BY"],
            ([row.profile, row.replicas, ", ".join(row.limited_by)] for row in answer.fit),
        )


def _side_by_side(resources: list[str]) -> list[list[str]]:
    """Groups whose columns leave room for the rows' names in a terminal of 80."""
    groups: list[list[str]] = []
    room = 0
    for name in resources:
        width = max(len(name), _FIGURE_WIDTH) + 2
        if width > room:
            groups.append([])
            room = _ROOM_FOR_FIGURES
        groups[-1].append(name)
        room -= width
    return groups


def _arithmetic(answer: NodeExplanation, resources: list[str]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for step in answer.arithmetic:
        if step.total or any(name in step.amounts for name in resources):
            style = "bold" if step.total else ""
            figures = (
                exact(step.amounts[name], name) if name in step.amounts else ""
                for name in resources
            )
            rows.append([styled(each, style) for each in (step.sign, step.label, *figures)])
    return rows
