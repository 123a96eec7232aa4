"""Which nodes are full, and which still have room."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import any_of, dashboard
from dashboards.source.panels import (
    BYTES,
    COUNT,
    FULLNESS,
    SHARE,
    Column,
    Panel,
    bars,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import GPU_KINDS, aggregate, load, room, series

CHOSEN = 'pool=~"$pool", node=~"$node"'


def build() -> Dashboard:
    states = aggregate("count", "state", load("node_info", "node, state", CHOSEN))
    glance = [
        freshness(),
        figure(
            "Nodes",
            "Only ready nodes take new pods. Empty where the config sets nodeSeries: none.",
            states,
            legend="{{state}}",
            width=7,
        ),
        _fullest("CPU", "cpu"),
        _fullest("memory", "memory"),
    ]
    return dashboard(
        "nodes",
        "Nodes",
        "Which nodes are full?",
        glance,
        {
            "Nodes": [_nodes(), _extended_resources(), _gpus()],
            "Most room": [_roomiest("CPU", "cpu", COUNT), _roomiest("memory", "memory", BYTES)],
        },
        [any_of("pool", series("node_info")), any_of("node", series("node_info", 'pool=~"$pool"'))],
    )


def _chosen(query: str, where: str = CHOSEN) -> str:
    return f"{query} and on (cluster, node) {series('node_info', where)}"


def _available(resource: str) -> str:
    return _chosen(room("node_available", "node", f'node=~"$node", resource="{resource}"'))


def _requested_share(resource: str) -> str:
    where = f'node=~"$node", resource="{resource}"'
    allocatable = room("node_allocatable", "node", where)
    return _chosen(f"{load('node_requested', 'node', where)} / ({allocatable} > 0)")


def _fullest(name: str, resource: str) -> Panel:
    return bars(
        f"Fullest by {name}",
        "Requests as a share of allocatable, on the five fullest nodes.",
        f"sort_desc(topk by (cluster) (5, {_requested_share(resource)}))",
        "{{node}}",
        width=7,
    )


def _roomiest(name: str, resource: str, unit: str) -> Panel:
    ready = _chosen(_available(resource), 'state="ready"')
    return graph(
        f"Most available {name}",
        "The ten ready nodes with the most room at each moment.",
        {"{{node}}": f"topk by (cluster) (10, {ready})"},
        unit=unit,
    )


def _nodes() -> Panel:
    labels = ["node", "state", "pool", "zone", "instance_type"]
    created = room("node_created_timestamp_seconds", "node", 'node=~"$node"')
    info = load("node_info", ", ".join(labels), CHOSEN)
    return listing(
        "Room on each node",
        "`kube-inventory explain NODE` gives the arithmetic, pod by pod.",
        labels,
        [
            Column("CPU requested", _requested_share("cpu"), SHARE, FULLNESS),
            Column("Memory requested", _requested_share("memory"), SHARE, FULLNESS),
            Column("Available cores", _available("cpu")),
            Column("Available memory", _available("memory"), BYTES),
            Column("Pod slots", _available("pods")),
            Column("Age", f"{info} * on (cluster, node) group_left () (time() - {created})", "s"),
        ],
        width=24,
        height=12,
        empty="-",
    )


def _extended_resources() -> Panel:
    by, where = "node, resource", 'node=~"$node", resource=~".+/.+"'
    return listing(
        "GPUs and other extended resources",
        "As the scheduler counts them on each node.",
        ["node", "resource"],
        [
            Column("Available", _chosen(room("node_available", by, where))),
            Column("Requested", _chosen(load("node_requested", by, where))),
            Column("Allocatable", _chosen(room("node_allocatable", by, where))),
            Column("Capacity", _chosen(room("node_capacity", by, where))),
        ],
        width=14,
    )


def _gpus() -> Panel:
    where = 'node=~"$node", state!~"usable|in_use"'
    held_back = load("node_gpus", "node, resource, state", where, GPU_KINDS)
    return listing(
        "GPUs that do no work and take none",
        "Every ledger state but usable and in use, DRA devices included.",
        ["node", "resource", "state"],
        [Column("GPUs", _chosen(f"{held_back} > 0"))],
        width=10,
    )
