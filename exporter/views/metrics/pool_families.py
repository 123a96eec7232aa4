"""The families of node pools."""

from exporter.core.inventory.report import Report
from exporter.core.model.quantity import unit_of
from exporter.views.metrics.families import Family


def _line(field: str, help_text: str) -> Family[Report]:
    return Family(
        f"pool_{field}",
        "pool resource unit",
        help_text,
        lambda report: [
            ((name, resource, unit_of(resource)), getattr(line, field))
            for name, pool in report.pools.items()
            for resource, line in pool.lines.items()
        ],
    )


POOL_FAMILIES: list[Family[Report]] = [
    Family(
        "pool_info",
        "pool autoscaler state",
        "Always 1. The state is can_grow, at_limit, backoff, not_ready, static or unknown.",
        lambda report: [
            ((name, pool.autoscaler.value, pool.state.value), 1)
            for name, pool in report.pools.items()
        ],
    ),
    _line("limit", "A NodePool's spec.limits, or a node group's maximum as the resource nodes."),
    _line("capacity", "What counts against the limit: status.resources, or a group's target size."),
    _line("available", "The limit minus the capacity, and never below 0. Absent without a limit."),
    _line("clamped", "By how much the pool is over its limit."),
    Family(
        "pool_arriving_nodes",
        "pool",
        "Nodes that the autoscaler has asked for, and that are not ready yet.",
        lambda report: [((name,), pool.arriving) for name, pool in report.pools.items()],
    ),
    Family(
        "pool_min_nodes",
        "pool",
        "The fewest nodes that the autoscaler keeps: the groups' minimum, or spec.replicas.",
        lambda report: [((name,), pool.min_nodes) for name, pool in report.pools.items()],
    ),
    Family(
        "pool_gpu_info",
        "pool resource",
        "1 for each accelerator that the pool's nodes are known to offer, even while it has none.",
        lambda report: [
            ((name, resource), 1)
            for name, pool in report.pools.items()
            for resource in pool.accelerators
        ],
    ),
]
