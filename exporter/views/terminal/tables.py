"""What `show` and `shape` print: each function draws the document of the same name."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from exporter.queries.documents import Document
from exporter.views import formatting
from exporter.views.formatting import human, share
from exporter.views.terminal.widgets import bar, lines, table, text

Parts = Iterator[RenderableType]


def overview(document: Document) -> Parts:
    yield text(formatting.node_states(document["node_states"]), "bold")
    yield table(
        ["RESOURCE", ">REQUESTED", ">ALLOCATABLE", ">AVAILABLE", ">ONE NODE", ">PENDING"],
        (
            [
                row["resource"],
                bar(share(row["requested"], row["allocatable"])),
                *(
                    human(row[field], row["resource"])
                    for field in ("allocatable", "available", "largest_available", "pending")
                ),
            ]
            for row in formatting.in_cluster(document["resources"])
        ),
    )
    if document["gpus"]:
        yield ledger(document["gpus"])
    if document["fit"]:
        yield table(
            ["PROFILE", ">FIT", ">PREEMPTING", "WHAT STOPS THE NEXT"],
            (
                [
                    row["profile"],
                    f"{'<=' * row['upper_bound']}{row['replicas']}",
                    human(row["replicas_after_preemption"]),
                    formatting.limits(row["limited_nodes"]),
                ]
                for row in document["fit"]
            ),
        )
    yield from _troubles(document)


def _troubles(document: Document) -> Parts:
    if found := formatting.troubles(document):
        yield lines(
            (f"! {node}: {what}" if node else f"! {what}" for node, what in found), "yellow"
        )


def nodes(document: Document) -> Parts:
    def free(line: Document | None, resource: str = "") -> Text:
        if line is None:
            return text("-")
        return Text.assemble(human(line["available"], resource), " ", bar(formatting.used(line), 5))

    def state(node: Document) -> Text:
        troubled = node["clamps"] or node["problems"]
        style = "yellow" if troubled or node["state"] != "ready" else ""
        return text(node["state"] + "!" * bool(troubled), style)

    yield table(
        ["NODE", ">STATE", ">FREE CPU", ">FREE MEMORY", ">FREE GPUS", ">SLOTS"],
        (
            [
                node["node"],
                state(node),
                free(node["resources"].get("cpu"), "cpu"),
                free(node["resources"].get("memory"), "memory"),
                free(formatting.main_gpus(node)),
                human(node["resources"].get("pods", {}).get("available")),
            ]
            for node in document["nodes"]
        ),
    )
    if any(node["clamps"] or node["problems"] for node in document["nodes"]):
        yield text(
            "! has a clamp or a GPU problem: `kube-inventory explain NODE` says which", "dim"
        )


def ledger(rows: list[Document]) -> Table:
    others = [state for state in formatting.STATES if state not in ("in_use", "usable")]
    alike = Counter((row["sku"], row["kind"]) for row in rows)
    return table(
        ["GPU", ">KIND", ">TOTAL", ">IN USE", ">USABLE", "THE REST"],
        (
            [
                row["sku"] + f" ({row['resource']})" * (alike[row["sku"], row["kind"]] > 1),
                row["kind"],
                row["total"],
                Text.assemble(f"{row['in_use']} ", bar(share(row["in_use"], row["total"]), 8)),
                row["usable"],
                lines(f"{row[state]} {state}" for state in others if row[state]),
            ]
            for row in rows
        ),
    )


def groups(rows: list[Document]) -> Table:
    return table(
        ["NODE", "SHARED CARD", "MODE", ">REQUESTED", ">LEFT", ">MEMORY"],
        (
            [
                row["node"],
                row["group"],
                row["mode"],
                Text.assemble(f"{human(row['requested'])} ", bar(share(row["requested"], 1), 5)),
                human(row["available"]),
                human(row["available_memory"], "memory"),
            ]
            for row in rows
        ),
    )


def gpus(document: Document) -> Parts:
    yield ledger(document["gpus"]) if document["gpus"] else text("No GPUs.")
    if document["groups"]:
        yield groups(document["groups"])
    if rows := document["namespaces"]:
        yield table(
            ["NAMESPACE", "GPU", ">KIND", ">HOLDS"],
            ([row["namespace"], row["sku"], row["kind"], human(row["gpus"])] for row in rows),
        )
    yield from _troubles(document)


def shapes(document: Document) -> Parts:
    if not document["shapes"]:
        yield text("No GPUs.")
        return
    yield table(
        ["> ", "GPU", ">PER NODE", ">VRAM MiB", ">FREE NODES", ">GPUS", ">AVAILABLE"],
        (
            [
                "*" * row["selected"],
                text(row["sku"], "bold" if row["selected"] else ""),
                row["gpus_per_node"],
                human(row["vram_mib"]),
                f"{row['free_nodes']} of {row['nodes']}",
                row["capacity_gpus"],
                Text.assemble(
                    f"{row['available_gpus']} ",
                    bar(1 - share(row["available_gpus"], row["capacity_gpus"]), 5),
                ),
            ]
            for row in document["shapes"]
        ),
    )
    if any(row["selected"] for row in document["shapes"]):
        yield text("* the selected shape", "dim")


def selected_shape(document: Document) -> Parts:
    if document["sku"] is None:
        yield text("No GPUs.")
        return
    vram = f", {document['vram_mib']} MiB each" if document["vram_mib"] else ""
    per_node = f"{document['gpus_per_node']} x " if document["gpus_per_node"] else ""
    yield text(f"{per_node}{document['sku'] or 'GPU'}{vram}", "bold")
    meanings = {
        "inventory": "of this type, in any shape",
        "capacity": "on nodes of this shape",
        "available": "free on its ready nodes",
        "budget": "to plan for",
    }
    yield table(
        ["", ">GPUS", ""],
        ([name, document[f"{name}_gpus"], meaning] for name, meaning in meanings.items()),
    )


def classes(document: Document) -> Parts:
    if not document["classes"]:
        yield text("No GPU classes.")
        return
    yield table(
        ["CLASS", "RESOURCE", ">ALLOCATABLE", ">AVAILABLE", ">ONE NODE"],
        (
            [
                row["class"],
                row["resource"] + ("" if row["active"] else " (held by another class)"),
                row["allocatable"],
                Text.assemble(f"{row['available']} ", bar(formatting.used(row))),
                row["largest_available"],
            ]
            for row in document["classes"]
        ),
    )


def storage(document: Document) -> Parts:
    if not document["storage"]:
        yield text("No storage classes, or no access to PersistentVolumes.")
        return
    yield table(
        ["CLASS", ">SIZE", ">REQUESTED", ">AVAILABLE", ">OVERSOLD", "> "],
        (
            [
                row["storage_class"],
                *(
                    human(row[field], "storage")
                    for field in ("allocatable", "requested", "available", "clamped")
                ),
                "size unknown" if row["allocatable"] is None else bar(formatting.used(row)),
            ]
            for row in document["storage"]
        ),
    )
