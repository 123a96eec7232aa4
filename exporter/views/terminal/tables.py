"""What `show` and `shape` print: each function draws the answer of the same name."""

from collections import Counter
from decimal import Decimal

from rich.table import Table
from rich.text import Text

from exporter.queries.answer import used_share
from exporter.queries.classes import Classes
from exporter.queries.gpus import GpuRow, Gpus, SharedCard
from exporter.queries.nodes import FreeGpus, NodeResource, NodeRow, Nodes
from exporter.queries.overview import Overview
from exporter.queries.shapes import SelectedShape, Shapes
from exporter.queries.storage import Storage
from exporter.views import formatting
from exporter.views.formatting import human
from exporter.views.terminal.queues import queued
from exporter.views.terminal.widgets import Parts, assumptions, free_bar, lines, styled, table


def overview(answer: Overview) -> Parts:
    yield styled(formatting.node_states(answer.node_states), "bold")
    yield table(
        [
            "RESOURCE",
            ">REQUESTED",
            ">ALLOCATABLE",
            ">AVAILABLE",
            ">ONE NODE",
            ">PENDING" + "*" * bool(answer.selector),
        ],
        (
            [
                row.resource,
                human(row.requested, row.resource),
                human(row.allocatable, row.resource),
                _free(row.available, row.allocatable, row.resource, 8),
                human(row.largest_available, row.resource),
                human(row.pending, row.resource),
            ]
            for row in answer.resources_in_use
        ),
    )
    if answer.selector:
        yield styled("* in the whole cluster: a pending pod is on no node", "dim")
    yield from queued(answer.queued)
    if answer.gpus:
        yield ledger(answer.gpus)
    if answer.fit:
        yield table(
            ["PROFILE", ">FIT", ">PREEMPTING", "WHAT STOPS THE NEXT"],
            (
                [
                    row.profile,
                    f"{'<=' * row.upper_bound}{row.replicas}",
                    human(row.replicas_after_preemption),
                    formatting.limits(row.limited_nodes),
                ]
                for row in answer.fit
            ),
        )
        if causes := dict.fromkeys(cause for row in answer.fit for cause in row.unmodelled):
            yield styled(f"Not modelled: {', '.join(causes)}", "yellow")
        yield from assumptions(answer.fit[0].assumes)
    yield from _warnings(answer)


def _free(free: Decimal | int, whole: Decimal | int, resource: str = "", width: int = 5) -> Text:
    return Text.assemble(f"{human(free, resource)} ", free_bar(used_share(free, whole), width))


def _warnings(answer: Overview | Gpus) -> Parts:
    if found := formatting.warnings(answer):
        yield lines(
            (f"! {node}: {what}" if node else f"! {what}" for node, what in found), "yellow"
        )


def nodes(answer: Nodes, wide: bool = False) -> Parts:
    def free(line: NodeResource | FreeGpus | None, resource: str = "") -> Text:
        if line is None:
            return styled("-")
        return Text.assemble(human(line.available, resource), " ", free_bar(line.used, 5))

    def state(node: NodeRow) -> Text:
        marked = node.clamps or node.problems
        style = "yellow" if marked or node.state != "ready" else ""
        return styled(node.state + "!" * bool(marked), style)

    def more(node: NodeRow) -> list[tuple[str, str | None]]:
        gpus = ", ".join(dict.fromkeys(row.sku for row in node.gpus))
        place = {"POOL": node.pool, "ZONE": node.zone, "TYPE": node.instance_type, "GPU": gpus}
        labels = [
            (key.rpartition("/")[2].upper(), each) for key, each in (node.labels or {}).items()
        ]
        return [*(place.items() if wide else ()), *labels]

    headers = [header for node in answer.nodes[:1] for header, _ in more(node)]
    yield table(
        ["NODE", ">STATE", ">FREE CPU", ">FREE MEMORY", ">FREE GPUS", ">SLOTS", *headers],
        (
            [
                node.node,
                state(node),
                free(node.resources.get("cpu"), "cpu"),
                free(node.resources.get("memory"), "memory"),
                free(node.free_gpus),
                human(slots.available if (slots := node.resources.get("pods")) else None),
                *(value or "-" for _, value in more(node)),
            ]
            for node in answer.nodes
        ),
    )
    if any(node.clamps or node.problems for node in answer.nodes):
        yield styled(
            "! has a clamp or a GPU problem: `kube-inventory explain NODE` says which", "dim"
        )


def ledger(rows: list[GpuRow]) -> Table:
    alike = Counter((row.sku, row.kind) for row in rows)
    return table(
        ["GPU", ">KIND", ">TOTAL", ">IN USE", ">USABLE", "THE REST"],
        (
            [
                row.sku + f" ({row.resource})" * (alike[row.sku, row.kind] > 1),
                row.kind,
                row.total,
                row.in_use,
                _free(row.usable, row.total, width=8),
                lines(
                    f"{units} {state}"
                    for state, units in formatting.by_state(row)
                    if units and state not in ("in_use", "usable")
                ),
            ]
            for row in rows
        ),
    )


def shared_cards(rows: list[SharedCard]) -> Table:
    return table(
        ["NODE", "SHARED CARD", "MODE", ">REQUESTED", ">LEFT", ">MEMORY"],
        (
            [
                row.node,
                row.group,
                row.mode,
                human(row.requested),
                _free(row.available, 1),
                human(row.available_memory, "memory"),
            ]
            for row in rows
        ),
    )


def gpus(answer: Gpus) -> Parts:
    yield ledger(answer.gpus) if answer.gpus else styled("No GPUs.")
    if answer.groups:
        yield shared_cards(answer.groups)
    if rows := answer.namespaces:
        yield table(
            ["NAMESPACE", "GPU", ">KIND", ">HOLDS"],
            ([row.namespace, row.sku, row.kind, human(row.gpus)] for row in rows),
        )
    yield from _warnings(answer)


def shapes(answer: Shapes) -> Parts:
    if not answer.shapes:
        yield styled("No GPUs.")
        return
    scales = any(row.scalable_gpus is not None for row in answer.shapes)
    yield table(
        ["> ", "GPU", ">PER NODE", ">VRAM MiB", ">FREE NODES", ">GPUS", ">AVAILABLE"]
        + [">SCALABLE"] * scales,
        (
            [
                "*" * row.selected,
                styled(row.sku, "bold" if row.selected else ""),
                human(row.gpus_per_node),
                human(row.vram_mib),
                f"{row.free_nodes} of {row.nodes}",
                row.capacity_gpus,
                Text.assemble(f"{row.available_gpus} ", free_bar(row.used, 5)),
                *[human(row.scalable_gpus)] * scales,
            ]
            for row in answer.shapes
        ),
    )
    if any(row.selected for row in answer.shapes):
        yield styled("* the selected shape", "dim")


def selected_shape(answer: SelectedShape) -> Parts:
    if answer.sku is None:
        yield styled("No GPUs.")
        return
    vram = f", {answer.vram_mib} MiB each" if answer.vram_mib else ""
    per_node = f"{answer.gpus_per_node} x " if answer.gpus_per_node else ""
    yield styled(f"{per_node}{answer.sku or 'GPU'}{vram}", "bold")
    meanings = {
        "inventory": "of this type, in any shape",
        "capacity": "on nodes of this shape",
        "available": "free on its ready nodes",
        "budget": "the most to use: --total-gpus, else the capacity up to hardware.budgetCap",
    }
    if answer.scalable_gpus is not None:
        meanings["scalable"] = "on nodes that pools may add"
    yield table(
        ["", ">GPUS", ""],
        ([name, getattr(answer, f"{name}_gpus"), meaning] for name, meaning in meanings.items()),
    )


def classes(answer: Classes) -> Parts:
    if not answer.classes:
        yield styled("No GPU classes.")
        return
    yield table(
        ["CLASS", "RESOURCE", ">ALLOCATABLE", ">AVAILABLE", ">ONE NODE"],
        (
            [
                row.name,
                row.resource + ("" if row.active else " (held by another class)"),
                row.allocatable,
                Text.assemble(f"{row.available} ", free_bar(row.used)),
                row.largest_available,
            ]
            for row in answer.classes
        ),
    )


def storage(answer: Storage) -> Parts:
    if not answer.storage:
        yield styled("No storage classes, or no access to PersistentVolumes.")
        return
    yield table(
        ["CLASS", ">SIZE", ">REQUESTED", ">AVAILABLE", ">OVERSOLD", ">FREE"],
        (
            [
                row.storage_class,
                *(
                    human(getattr(row, field), "storage")
                    for field in ("allocatable", "requested", "available", "clamped")
                ),
                "size unknown" if row.allocatable is None else free_bar(row.used),
            ]
            for row in answer.storage
        ),
    )
