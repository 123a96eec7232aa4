"""Where every GPU is: the ledger, shapes, shared cards and classes."""

from functools import partial

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source import queries
from dashboards.source.frame import any_of, dashboard, one_of
from dashboards.source.panels import (
    BAD_ABOVE_ZERO,
    BAD_AT_ZERO,
    BYTES,
    NEUTRAL,
    SHARE,
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
    title_of,
)
from dashboards.source.queries import GPU_KINDS, gpus, series

room = partial(queries.room, kinds=GPU_KINDS)
load = partial(queries.load, kinds=GPU_KINDS)

SHAPE = ["vendor", "sku", "gpus_per_node", "vram_mib"]
STATES = {
    "usable": ("Free on a ready node, with CPU, memory and a pod slot beside it.", BAD_AT_ZERO),
    "in_use": ("Held by running pods.", NEUTRAL),
    "terminating": ("Held by pods that are being deleted.", NEUTRAL),
    "stranded": ("Free, but its node has no CPU, memory or pod slot left.", WASTE_ABOVE_ZERO),
    "unschedulable": ("Free, on a node that is cordoned, draining or not ready.", WASTE_ABOVE_ZERO),
    "unhealthy": ("In the node's capacity, but not allocatable.", BAD_ABOVE_ZERO),
    "unadvertised": ("Shown by the node's labels, but offered by nothing.", BAD_ABOVE_ZERO),
}


def build() -> Dashboard:
    glance = [
        figure(title_of(state), meaning, _total(state), colours=colours, width=3)
        for state, (meaning, colours) in STATES.items()
    ]
    return dashboard(
        "gpus",
        "GPUs",
        "Where is every GPU?",
        [freshness(), *glance],
        {
            "Ledger": _ledger(),
            "Shapes (all pools)": _shapes(),
            "Holders, shared cards and classes (all pools)": _sharing(),
        },
        # Cards, MIG slices, shared slots and DRA devices are different units: one at a time.
        [any_of("pool", series("gpus")), one_of("kind", series("gpus"))],
    )


def _total(state: str) -> str:
    return gpus("", f'pool=~"$pool", kind="$kind", state="{state}"')


def _ledger() -> list[Panel]:
    by = ["sku", "resource", "kind", "pool"]
    return [
        graph(
            "States over time",
            "The seven states add up to every GPU of the chosen kind.",
            {state: _total(state) for state in STATES},
            width=16,
            stacked=True,
        ),
        listing(
            "Requests that no node serves",
            "Pending pods that ask for an accelerator resource which no node offers.",
            ["resource"],
            [Column("Pods", load("gpu_request_unserved_pods", "resource"), colours=BAD_ABOVE_ZERO)],
            width=8,
        ),
        listing(
            "Every kind, by type and pool",
            "Each row is in its own unit: cards, MIG slices, shared slots, vGPUs or DRA devices.",
            by,
            [
                Column(
                    title_of(state),
                    gpus(", ".join(by), f'pool=~"$pool", state="{state}"'),
                    colours=colours,
                )
                for state, (_, colours) in STATES.items()
            ],
            width=24,
            height=10,
        ),
    ]


def _shapes() -> list[Panel]:
    def columns(**metrics: str) -> list[Column]:
        return [Column(title_of(name), room(of, ", ".join(SHAPE))) for name, of in metrics.items()]

    return [
        listing(
            "Shapes",
            "A shape is a GPU type, GPUs per node and VRAM. A free node has all GPUs available.",
            SHAPE,
            columns(
                capacity="shape_capacity_gpus",
                available="shape_available_gpus",
                nodes="shape_nodes",
                free_nodes="shape_free_nodes",
            ),
            width=24,
        ),
        listing(
            "Selected shape",
            "Inventory is every GPU of the type, capacity those of this exact shape.",
            SHAPE,
            columns(
                budget="selected_shape_budget_gpus",
                inventory="selected_shape_inventory_gpus",
                capacity="selected_shape_capacity_gpus",
                available="selected_shape_available_gpus",
            ),
            width=24,
            height=4,
            empty="No GPUs, no fresh data, or the hardware config is rejected",
        ),
    ]


def _sharing() -> list[Panel]:
    group = "node, group, mode"
    return [
        listing(
            "Who holds GPUs",
            "A fraction of a card counts for the namespace of the pod that uses it.",
            ["namespace", "sku", "kind"],
            [Column("GPUs", load("namespace_gpus", "namespace, sku, kind"))],
        ),
        listing(
            "GPU classes",
            "What each offer can still deliver, on ready nodes whose taints it tolerates.",
            ["class"],
            [
                Column("Available", room("gpu_class_available", "class"), colours=BAD_AT_ZERO),
                Column("Most on one node", room("gpu_class_largest_available", "class")),
                Column("Allocatable", room("gpu_class_allocatable", "class")),
            ],
        ),
        listing(
            "Shared cards",
            "One row for each card that KAI or HAMi shares, in fractions of that card.",
            ["node", "group", "mode"],
            [
                Column("Requested", load("gpu_group_requested_gpus", group), SHARE),
                Column("Available", room("gpu_group_available_gpus", group), SHARE),
                Column("Available memory", room("gpu_group_available_memory_bytes", group), BYTES),
                Column(
                    "Oversubscribed", load("gpu_group_clamped_gpus", group), SHARE, BAD_ABOVE_ZERO
                ),
            ],
            width=24,
        ),
    ]
