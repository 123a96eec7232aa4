"""Which figures were clamped, and whether the exporter is keeping up."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard
from dashboards.source.panels import (
    BAD_ABOVE_ZERO,
    BAD_AT_ZERO,
    BYTES,
    SHARE,
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import GPU_KINDS, SCOPE, aggregate, fresh, load, or_zero, series


def build() -> Dashboard:
    return dashboard(
        "health",
        "Clamps and health",
        "Can the figures be trusted?",
        _glance(),
        {"Clamps": _clamps(), "Exporter": _exporter()},
    )


def _glance() -> list[Panel]:
    return [
        freshness(),
        figure(
            "Healthy replicas",
            "Replicas that have synced every kind and hold nothing stale.",
            or_zero(
                aggregate("count", "", fresh(series("build_info"), ".+")), series("build_info")
            ),
            colours=BAD_AT_ZERO,
            width=3,
        ),
        figure(
            "Clamped values",
            "Figures that are held to their bounds now, by reason.",
            load("clamped_values", "reason"),
            legend="{{reason}}",
            colours=BAD_ABOVE_ZERO,
            width=15,
        ),
        figure(
            "Invalid objects",
            "Objects with a value that cannot be read. The log names each once.",
            aggregate("sum", "", load("invalid_objects", "kind")),
            colours=WASTE_ABOVE_ZERO,
            width=3,
        ),
    ]


def _clamps() -> list[Panel]:
    began = f"round(increase({series('clamps_total')}[15m]))"
    problems = load("node_gpu_problem", "node, problem", kinds=GPU_KINDS)
    return [
        listing(
            "Clamped on nodes",
            "What each clamp removed, in the unit of its row.",
            ["node", "resource", "reason", "unit"],
            [Column("Removed", load("node_clamped", "node, resource, reason, unit"))],
            width=14,
        ),
        listing(
            "GPU contradictions",
            "Nodes whose labels and status disagree about their GPUs.",
            ["node", "problem"],
            [Column("Present", problems, "bool_yes_no", BAD_ABOVE_ZERO)],
            width=10,
        ),
        graph(
            "Clamped values over time",
            "How many values were clamped at each scrape.",
            {"{{reason}}": load("clamped_values", "reason")},
        ),
        graph(
            "Clamps begun in 15 minutes",
            "Includes those that passed between two scrapes.",
            {"{{reason}}": aggregate("max", "reason", began)},
        ),
    ]


def _exporter() -> list[Panel]:
    def per_kind(expression: str) -> str:
        return aggregate("max", "instance, kind", expression)

    def per_replica(expression: str) -> str:
        ours = f"{expression} and on (cluster, job, instance) {series('build_info')}"
        return aggregate("max", "instance", ours)

    heard = series("watch_last_success_timestamp_seconds")
    events = f"rate({series('watch_events_total')}[$__rate_interval])"
    restarts = f"round(increase({series('watch_restarts_total')}[1h]))"
    return [
        listing(
            "Watched kinds",
            "An optional kind that the cluster does not serve, or RBAC forbids, has no row.",
            ["instance", "kind"],
            [
                Column("Stale", per_kind(series("stale")), "bool_yes_no", BAD_ABOVE_ZERO),
                Column("Synced", per_kind(series("synced")), "bool_yes_no", BAD_AT_ZERO),
                Column("Last heard", per_kind(f"time() - ({heard} > 0)"), "s"),
                Column("Invalid objects", per_kind(series("invalid_objects"))),
            ],
            width=24,
            empty="No replica is scraped",
        ),
        graph(
            "Watch events",
            "Changes received from the API server, by the busiest replica.",
            {"{{kind}}": aggregate("max", "kind", aggregate("sum", "instance, kind", events))},
            unit="ops",
        ),
        graph(
            "Watch restarts in an hour",
            "Watches are renewed on purpose at a steady rate. Look for a rise in other reasons.",
            {"{{kind}} {{reason}}": aggregate("max", "kind, reason", restarts)},
        ),
        graph(
            "Memory",
            "Resident memory of each replica. Keep it well below the container's limit.",
            {"{{instance}}": per_replica(f"process_resident_memory_bytes{{{SCOPE}}}")},
            unit=BYTES,
        ),
        graph(
            "CPU",
            "The share of one core that each replica uses.",
            {
                "{{instance}}": per_replica(
                    f"rate(process_cpu_seconds_total{{{SCOPE}}}[$__rate_interval])"
                )
            },
            unit=SHARE,
        ),
    ]
