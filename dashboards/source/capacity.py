"""The cluster's free room, and how many more of each profile fit."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard
from dashboards.source.panels import (
    BAD_ABOVE_ZERO,
    BAD_AT_ZERO,
    BYTES,
    COUNT,
    FULLNESS,
    SHARE,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import (
    FIT_KINDS,
    GPU_KINDS,
    STORAGE_KINDS,
    aggregate,
    gpus,
    load,
    room,
)

CPU, MEMORY = 'resource="cpu"', 'resource="memory"'
NO_PROFILES = "No profiles in the config, or no fresh data"


def build() -> Dashboard:
    return dashboard(
        "capacity",
        "Capacity and fit",
        "What can still be scheduled?",
        _glance(),
        {
            "Fit": _fit(),
            "Resources": [
                _history("CPU cores", CPU, COUNT),
                _history("Memory", MEMORY, BYTES),
                _totals("Counted resources", 'unit!="byte"', COUNT),
                _totals("Resources in bytes", 'unit="byte"', BYTES),
            ],
            "Namespaces and storage": [_namespaces(), _storage()],
        },
    )


def _glance() -> list[Panel]:
    return [
        freshness(),
        figure(
            "Replicas that still fit",
            "How many more of each configured profile the scheduler would place now, quotas aside.",
            room("fit_replicas", "profile", kinds=FIT_KINDS),
            legend="{{profile}}",
            colours=BAD_AT_ZERO,
            width=8,
            empty=NO_PROFILES,
        ),
        figure(
            "Usable GPUs",
            "Free whole cards and DRA devices on ready nodes, with CPU and memory beside them.",
            gpus("kind", 'kind=~"card|dra", state="usable"'),
            legend="{{kind}}",
            colours=BAD_AT_ZERO,
        ),
        figure(
            "Available cores",
            "Allocatable CPU less requests, on ready nodes.",
            room("cluster_available", where=CPU),
            width=3,
        ),
        figure(
            "Available memory",
            "Allocatable memory less requests, on ready nodes.",
            room("cluster_available", where=MEMORY),
            unit=BYTES,
            width=3,
        ),
        figure(
            "Clamped values",
            "Figures that were held to their bounds. The health dashboard lists them.",
            aggregate("sum", "", load("clamped_values", "reason")),
            colours=BAD_ABOVE_ZERO,
            width=3,
        ),
    ]


def _fit() -> list[Panel]:
    now = room("fit_replicas", "profile", kinds=FIT_KINDS)
    return [
        listing(
            "Profiles",
            "Certain: in any order of placement. After preemption: were every pod of lower "
            "priority evicted. Wanted: minReplicas.",
            ["profile"],
            [
                Column("Fit now", now, colours=BAD_AT_ZERO),
                Column("Certain", room("fit_replicas_at_least", "profile", kinds=FIT_KINDS)),
                Column(
                    "Quota admits",
                    room("fit_quota_replicas", "profile", kinds=f"{FIT_KINDS}|resourcequotas"),
                    colours=BAD_AT_ZERO,
                ),
                Column(
                    "After preemption",
                    room("fit_replicas_after_preemption", "profile", kinds=FIT_KINDS),
                ),
                Column("Wanted", load("fit_wanted_replicas", "profile", kinds=FIT_KINDS)),
            ],
            width=11,
            empty=NO_PROFILES,
        ),
        listing(
            "What stops the next replica",
            "Nodes on which each reason is the limit. A tie counts for each reason.",
            ["profile", "reason"],
            [
                Column(
                    "Nodes", load("fit_limited_nodes", "profile, reason", kinds=FIT_KINDS) + " > 0"
                )
            ],
            width=6,
            empty=NO_PROFILES,
        ),
        graph("Fit over time", "More replicas that fit.", {"{{profile}}": now}, width=7),
    ]


def _history(title: str, resource: str, unit: str) -> Panel:
    return graph(
        title,
        "Available counts ready nodes only. Pending is what unscheduled pods ask for.",
        {
            "allocatable": room("cluster_allocatable", where=resource),
            "requested": load("cluster_requested", where=resource),
            "available": room("cluster_available", where=resource),
            "pending": load("pending_requested", where=resource),
        },
        unit=unit,
    )


def _totals(title: str, where: str, unit: str) -> Panel:
    figures = {
        "Allocatable": (room, "cluster_allocatable"),
        "Requested": (load, "cluster_requested"),
        "Available": (room, "cluster_available"),
        "Most on one node": (room, "cluster_largest_available"),
        "Unschedulable": (load, "cluster_available_unschedulable"),
    }
    return listing(
        title,
        "No pod can ask for more than the most on one node. "
        "Unschedulable is free, but on nodes that are cordoned, draining or not ready.",
        ["resource"],
        [
            Column(name, of(metric, "resource", where), unit)
            for name, (of, metric) in figures.items()
        ],
        empty="No data",
    )


def _namespaces() -> Panel:
    cards = load("namespace_gpus", "namespace, sku", 'kind="card"', GPU_KINDS)
    return listing(
        "Requested by namespace",
        "Held by pods that are bound to a node. `kube-inventory show namespaces` adds quotas.",
        ["namespace"],
        [
            Column("Cores", load("namespace_requested", "namespace", CPU)),
            Column("Memory", load("namespace_requested", "namespace", MEMORY), BYTES),
            Column("GPU cards", aggregate("sum", "namespace", cards)),
        ],
        width=10,
        empty="-",
    )


def _storage() -> Panel:
    size = room("storage_allocatable_bytes", "storage_class", kinds=STORAGE_KINDS)
    claimed = load("storage_requested_bytes", "storage_class", kinds=STORAGE_KINDS)
    available = room("storage_available_bytes", "storage_class", kinds=STORAGE_KINDS)
    return listing(
        "Storage classes",
        "The size is known from CSIStorageCapacity or the storageClasses config.",
        ["storage_class"],
        [
            Column("Full", f"{claimed} / ({size} > 0)", SHARE, FULLNESS),
            Column("Size", size, BYTES),
            Column("Claimed", claimed, BYTES),
            Column("Available", available, BYTES),
        ],
        width=14,
        empty="No data",
    )
