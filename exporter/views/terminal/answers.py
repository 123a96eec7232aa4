"""What `fit`, `explain` and `request` print."""

import json
import re
from itertools import islice

from exporter.queries.documents import Document
from exporter.views import formatting
from exporter.views.formatting import exact, plural
from exporter.views.terminal import tables
from exporter.views.terminal.tables import Parts
from exporter.views.terminal.widgets import Cell, lines, table, text

_NODES_SHOWN = 15
_TAINTS_SHOWN = 5
_FIGURE_WIDTH = 8
_ROOM_FOR_FIGURES = 47


def fit(document: Document) -> Parts:
    replicas = document["replicas"]
    headline = f"{replicas} more {'fits' if replicas == 1 else 'fit'}"
    if document["upper_bound"]:
        headline = f"At most {headline} (an upper bound)"
    summary: list[Cell] = [
        text(f"{headline}: {document['profile']}", "bold"),
        f"Each asks for: {formatting.amounts(document['requests'])}",
    ]
    if document["limited_nodes"]:
        summary.append(f"What stops the next: {formatting.limits(document['limited_nodes'])}")
    if taints := dict(islice(document["blocking_taints"].items(), _TAINTS_SHOWN)):
        summary.append(f"Room behind taints (see --tolerate): {formatting.limits(taints)}")
    if document["replicas_after_preemption"] is not None:
        summary.append(f"After preemption: {document['replicas_after_preemption']}")
    warnings = [
        f"No node has {name}" + (f"; did you mean {close}?" if close else "")
        for name, close in document["unknown_resources"].items()
    ]
    warnings += [f"No GPU class {name} is on offer" for name in document["unknown_classes"]]
    if document["unmodelled"]:
        warnings.append(f"Not modelled: {', '.join(document['unmodelled'])}")
    yield lines([*summary, *(text(warning, "yellow") for warning in warnings)])

    if nodes := document["nodes"]:
        yield table(
            ["NODE", ">REPLICAS", "THEN STOPPED BY"],
            (
                [row["node"], row["replicas"], ", ".join(row["limited_by"])]
                for row in nodes[:_NODES_SHOWN]
            ),
        )
    if rest := nodes[_NODES_SHOWN:]:
        more = sum(row["replicas"] for row in rest)
        yield text(f"and {more} on {plural(len(rest), 'other node')}: -o json lists them", "dim")


def explanation(document: Document) -> Parts:
    place = [document[field] for field in ("pool", "zone", "instance_type") if document[field]]
    yield lines(
        [
            text(f"{document['node']}: {', '.join([document['state'], *place])}", "bold"),
            *(f"taint {formatting.taint(taint)}" for taint in document["taints"]),
        ]
    )
    for shown in _side_by_side(formatting.resources_in_play(document)):
        yield table(["> ", "", *(f">{name}" for name in shown)], _arithmetic(document, shown))
    notes = [
        f"{pod['namespace']}/{pod['name']}: {'; '.join(pod['notes'])}"
        for pod in document["pods"]
        if pod["notes"]
    ]
    notes += map(formatting.nominated, document["nominated"])
    if notes:
        yield lines(notes)
    if troubles := formatting.node_troubles(document):
        yield lines((f"! {trouble}" for trouble in troubles), "yellow")
    if document["gpus"]:
        yield tables.ledger(document["gpus"])
    if document["groups"]:
        yield tables.groups(document["groups"])
    if document["fit"]:
        yield table(
            ["PROFILE", ">FIT", "THEN STOPPED BY"],
            (
                [row["profile"], row["replicas"], ", ".join(row["limited_by"])]
                for row in document["fit"]
            ),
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


def _arithmetic(document: Document, resources: list[str]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for step in formatting.arithmetic(document):
        if step.total or any(name in step.amounts for name in resources):
            style = "bold" if step.total else ""
            figures = (
                exact(step.amounts[name], name) if name in step.amounts else ""
                for name in resources
            )
            rows.append([text(each, style) for each in (step.sign, step.label, *figures)])
    return rows


def resources_block(document: Document) -> str:
    if not document["resources"]:
        return "resources: {}\n"
    block = ["resources:"]
    for side, amounts in document["resources"].items():
        block.append(f"  {side}:")
        for name, count in amounts.items():
            key = name if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/-]*", name) else json.dumps(name)
            block.append(f"    {key}: {count}")
    if "tolerations" in document:
        block.append(f"# In the pod's spec: tolerations: {json.dumps(document['tolerations'])}")
    return "\n".join(block) + "\n"
