"""Every metric family, declared once: the exposition and docs/metrics.md both come from here."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from exporter import __version__
from exporter.core.gpu.holdings import by_namespace
from exporter.core.gpu.ledger import States
from exporter.core.gpu.selection import Rejected, Selected
from exporter.core.gpu.shapes import Shape
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.clamps import ClampReason
from exporter.core.model.health import Health
from exporter.core.model.nodes import is_down_unattended
from exporter.core.model.quantity import unit_of
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings, label_name
from exporter.core.pools.ledger import scalable_gpus
from exporter.core.simulation.scenarios.fit import FitLine

PREFIX = "kube_inventory_"

S = TypeVar("S")
Sample = tuple[tuple[str, ...], Decimal | float | None]  # None: unknown, so not exported


@dataclass(frozen=True)
class Family(Generic[S]):
    name: str
    labels: str  # separated by spaces, in the order in which `samples` gives their values
    help: str
    samples: Callable[[S], Iterable[Sample]]

    @property
    def type(self) -> str:
        return "counter" if self.name.endswith("_total") else "gauge"


def _node_line(field: str, help_text: str) -> Family[NodeFigures]:
    return Family(
        f"node_{field}",
        "node resource unit",
        help_text,
        lambda node: [
            ((node.name, name, unit_of(name)), getattr(line, field))
            for name, line in node.lines.items()
        ],
    )


def _node_gpus(node: NodeFigures) -> Iterator[Sample]:
    for resource in sorted({row.resource for row in node.ledger}):
        rows = [row.states for row in node.ledger if row.resource == resource]
        for state, *units in zip(States._fields, *rows, strict=True):
            yield (node.name, resource, state), sum(units)


def _not_ready_gpus(node: NodeFigures) -> Iterator[Sample]:
    if node.ledger and is_down_unattended(node.node):
        for resource in sorted({row.resource for row in node.ledger}):
            units = sum(sum(row.states) for row in node.ledger if row.resource == resource)
            yield (node.name, resource), units or None


def _group(name: str, field: str, help_text: str) -> Family[NodeFigures]:
    return Family(
        f"gpu_group_{name}",
        "node group mode",
        help_text,
        lambda node: [
            ((node.name, group.name, group.mode), getattr(group, field)) for group in node.groups
        ],
    )


def node_families(settings: Settings) -> list[Family[NodeFigures]]:
    """The families whose series `nodeSeries` can turn off."""
    return [
        _node_line("capacity", "The node's status.capacity."),
        _node_line("allocatable", "The node's status.allocatable."),
        _node_line("requested", "Effective requests of the node's pods that have not finished."),
        _node_line("available", "Allocatable minus requested, and never below 0."),
        Family(
            "node_info",
            " ".join(
                ["node state pool zone instance_type", *map(label_name, settings.node_labels)]
            ),
            "Always 1. The state is ready, cordoned, draining or not_ready.",
            lambda node: [
                (
                    (
                        node.name,
                        node.node.state.value,
                        *node.location,
                        *(node.node.labels.get(key, "") for key in settings.node_labels),
                    ),
                    1,
                )
            ],
        ),
        Family(
            "node_created_timestamp_seconds",
            "node",
            "The node's metadata.creationTimestamp.",
            lambda node: [((node.name,), node.node.created)],
        ),
        Family(
            "node_gpus",
            "node resource state",
            "The node's accelerator units in each ledger state. For DRA, resource is the driver.",
            _node_gpus,
        ),
        Family(
            "node_held_gpus",
            "node namespace sku kind",
            "The part of namespace_gpus that is on this node.",
            lambda node: [
                ((node.name, namespace, sku, kind.value), amount)
                for (namespace, sku, kind), amount in sorted(by_namespace(node.holdings).items())
            ],
        ),
    ]


EVERY_NODE_FAMILIES: list[Family[NodeFigures]] = [
    Family(
        "node_clamped",
        "node resource unit reason",
        "What a clamp removed from one of the node's figures. Present while above 0.",
        lambda node: [
            ((node.name, clamp.subject, unit_of(clamp.subject), clamp.reason.value), clamp.amount)
            for clamp in node.clamps
        ],
    ),
    Family(
        "node_gpu_problem",
        "node problem",
        "1 while the node's GPU labels and figures contradict each other.",
        lambda node: [((node.name, problem.value), 1) for problem in node.problems],
    ),
    Family(
        "node_not_ready_gpus",
        "node resource",
        "Accelerator units on a node that is not ready, and neither cordoned nor draining.",
        _not_ready_gpus,
    ),
    _group("requested_gpus", "requested", "The share of one shared card that pods hold."),
    _group("available_gpus", "available", "The share of one shared card that is left."),
    _group("clamped_gpus", "clamped", "By how much one shared card is oversubscribed."),
    _group(
        "available_memory_bytes",
        "available_memory_bytes",
        "The memory left on one shared card, where its size is known.",
    ),
]


def _cluster(field: str, help_text: str) -> Family[Report]:
    return Family(
        f"cluster_{field}",
        "resource unit",
        help_text,
        lambda report: [
            ((name, unit_of(name)), getattr(line, field)) for name, line in report.resources.items()
        ],
    )


_SHAPE_LABELS = "vendor sku gpus_per_node vram_mib"


def _shape_labels(shape: Shape) -> tuple[str, ...]:
    vendor, sku, vram_mib, _ = shape.type
    return vendor, sku, str(shape.gpus_per_node or ""), str(vram_mib or "")


def _shape(name: str, field: str, help_text: str) -> Family[Report]:
    return Family(
        f"shape_{name}",
        _SHAPE_LABELS,
        help_text,
        lambda report: [
            (_shape_labels(shape), getattr(line, field)) for shape, line in report.shapes.items()
        ],
    )


def _selected(field: str, help_text: str) -> Family[Report]:
    def samples(report: Report) -> Iterator[Sample]:
        if isinstance(report.selection, Selected):
            yield _shape_labels(report.selection.shape), getattr(report.selection, field)

    return Family(f"selected_shape_{field}_gpus", _SHAPE_LABELS, help_text, samples)


def _scalable_gpus(report: Report, shapes: Iterable[Shape]) -> list[Sample]:
    return [(_shape_labels(shape), scalable_gpus(report.pools, shape)) for shape in shapes]


def _per(label: str, table: str, name: str, field: str, help_text: str) -> Family[Report]:
    """One field of each line in one of the report's tables."""
    return Family(
        name,
        label,
        help_text,
        lambda report: [
            ((key,), getattr(line, field)) for key, line in getattr(report, table).items()
        ],
    )


def _gpu_class(field: str, help_text: str) -> Family[Report]:
    return _per("class", "classes", f"gpu_class_{field}", field, help_text)


def _storage(field: str, help_text: str) -> Family[Report]:
    return _per("storage_class", "storage", f"storage_{field}_bytes", field, help_text)


def _class_info(report: Report) -> Iterator[Sample]:
    for name, line in report.classes.items():
        spec, active = line.offer
        yield (name, spec.resource, spec.vendor, spec.model, spec.mode, str(active).lower()), 1


CLUSTER_FAMILIES: list[Family[Report]] = [
    _cluster("capacity", "The sum of node_capacity over all nodes."),
    _cluster("allocatable", "The sum of node_allocatable over all nodes."),
    _cluster("requested", "The sum of node_requested over all nodes."),
    _cluster("available", "The sum of node_available over ready nodes."),
    _cluster("available_unschedulable", "The sum of node_available over nodes that are not ready."),
    _cluster("largest_available", "The most that is available on one ready node."),
    Family(
        "namespace_requested",
        "namespace resource unit",
        "Effective requests of the namespace's bound pods that have not finished.",
        lambda report: [
            ((namespace, name, unit_of(name)), amount)
            for namespace, amounts in sorted(report.namespaces.items())
            for name, amount in sorted(amounts.items())
        ],
    ),
    Family(
        "namespace_gpus",
        "namespace sku kind",
        "Accelerator units that the namespace holds, with DRA devices and fractions of cards.",
        lambda report: [
            ((namespace, sku, kind.value), amount)
            for (namespace, sku, kind), amount in report.holdings.items()
        ],
    ),
    Family(
        "pending_requested",
        "resource unit",
        "Effective requests of pods that wait for a node and have no scheduling gate.",
        lambda report: [
            ((name, unit_of(name)), amount) for name, amount in sorted(report.pending.items())
        ],
    ),
    Family(
        "clamped_values",
        "reason",
        "How many values are clamped now.",
        lambda report: [
            ((reason.value,), sum(clamp.reason is reason for clamp in report.clamps))
            for reason in ClampReason
        ],
    ),
    Family(
        "clamps_total",
        "reason",
        "How many times a value became clamped, between scrapes too.",
        lambda report: [((reason.value,), report.clamps_entered[reason]) for reason in ClampReason],
    ),
    Family(
        "gpus",
        "vendor sku resource kind pool zone state",
        "Accelerator units in each ledger state. Kinds are different units: do not add them up.",
        lambda report: [
            ((*key, state), units)
            for key, states in report.gpus.items()
            for state, units in zip(States._fields, states, strict=True)
        ],
    ),
    Family(
        "gpu_request_unserved_pods",
        "resource",
        "Pending pods that ask for an accelerator that no node has. Present while above 0.",
        lambda report: [((name,), pods) for name, pods in report.unserved.items()],
    ),
    _shape("nodes", "nodes", "Nodes of this shape, whatever their state."),
    _shape("free_nodes", "free_nodes", "Ready nodes of this shape with all their GPUs available."),
    _shape("capacity_gpus", "capacity", "GPUs on the nodes of this shape."),
    _shape("available_gpus", "available", "GPUs available on the ready nodes of this shape."),
    Family(
        "shape_scalable_gpus",
        _SHAPE_LABELS,
        "GPUs on whole nodes of this shape that pools may add. Absent if unbounded or unknown.",
        lambda report: _scalable_gpus(report, report.shapes),
    ),
    _selected("capacity", "GPUs on the nodes of the selected shape."),
    _selected("inventory", "GPUs of the selected shape's type, in any shape."),
    _selected("budget", "hardware.totalGpus, else the shape's capacity up to hardware.budgetCap."),
    _selected("available", "GPUs available on the ready nodes of the selected shape."),
    Family(
        "selected_shape_scalable_gpus",
        _SHAPE_LABELS,
        "shape_scalable_gpus of the selected shape.",
        lambda report: _scalable_gpus(
            report, [report.selection.shape] if isinstance(report.selection, Selected) else []
        ),
    ),
    Family(
        "selected_shape_valid",
        "",
        "0 while the hardware setting is rejected, else 1.",
        lambda report: [((), not isinstance(report.selection, Rejected))],
    ),
    _gpu_class("allocatable", "The class's resource on ready nodes whose taints it tolerates."),
    _gpu_class("available", "What the class can still deliver."),
    _gpu_class("largest_available", "The most that the class can deliver on one node."),
    Family(
        "gpu_class_info",
        "class resource vendor model mode active",
        "Always 1. A class is not active while another class holds its resource.",
        _class_info,
    ),
    _storage("allocatable", "The class's size, where that is known."),
    _storage("requested", "The class's PersistentVolumes, except those in phase Available."),
    _storage("available", "What is left of the class, where its size is known."),
    _storage("clamped", "By how much the class is oversold."),
]

Fits = dict[str, FitLine]


def _fit(name: str, field: str, help_text: str) -> Family[Fits]:
    return Family(
        f"fit_{name}",
        "profile",
        help_text,
        lambda fits: [((profile,), getattr(line, field)) for profile, line in fits.items()],
    )


FIT_FAMILIES: list[Family[Fits]] = [
    _fit("replicas", "replicas", "How many more fit on ready nodes."),
    _fit("replicas_at_least", "at_least", "How many more fit in any order. Absent while unknown."),
    _fit("quota_replicas", "quota_replicas", "How many more ResourceQuotas and Kueue admit."),
    _fit(
        "replicas_after_preemption",
        "after_preemption",
        "How many would fit were every pod of lower priority evicted. Needs a priority.",
    ),
    _fit(
        "replicas_after_scale_up",
        "after_scale_up",
        "How many would fit with every pool at its limit. Absent if unbounded or unknown.",
    ),
    _fit(
        "upper_bound",
        "upper_bound",
        "1 while the order of placement or something not modelled may let fewer fit, else 0.",
    ),
    Family(
        "fit_wanted_replicas",
        "profile",
        "The profile's minReplicas.",
        lambda fits: [((name,), line.profile.min_replicas) for name, line in fits.items()],
    ),
    Family(
        "fit_limited_nodes",
        "profile reason",
        "Nodes on which this reason stops the next replica. A tie counts for each reason.",
        lambda fits: [
            ((name, reason), nodes)
            for name, line in fits.items()
            for reason, nodes in line.limited_nodes.items()
        ],
    ),
]

LIKE_MATCHED: Family[tuple[Settings, Fits]] = Family(
    "fit_like_matched",
    "profile",
    "For a profile with `like`: 1 while a pod matches it, else 0, and it has no other series.",
    lambda given: [
        ((each.name,), each.name in given[1]) for each in given[0].profiles if each.like
    ],
)

HealthAndReport = tuple[Health, Report | None]


def _per_kind(name: str, field: str, help_text: str) -> Family[HealthAndReport]:
    return Family(
        name,
        "kind",
        help_text,
        lambda status: [
            ((kind.value,), getattr(health, field))
            for kind, health in sorted(status[0].kinds.items())
        ],
    )


def _counted(name: str, label: str, field: str, help_text: str) -> Family[HealthAndReport]:
    return Family(
        name,
        f"kind {label}",
        help_text,
        lambda status: [
            ((kind.value, str(key)), times)
            for kind, health in sorted(status[0].kinds.items())
            for key, times in sorted(getattr(health, field).items())
        ],
    )


def _invalid_objects(status: HealthAndReport) -> list[Sample]:
    health, report = status
    return (
        [((kind.value,), report.invalid[kind]) for kind in sorted(health.kinds)] if report else []
    )


HEALTH_FAMILIES: list[Family[HealthAndReport]] = [
    _per_kind("synced", "synced", "1 once the kind has been listed in full."),
    _per_kind("stale", "stale", "1 while the kind was last confirmed over --stale-after ago."),
    Family(
        "forbidden",
        "kind",
        "1 while the API server serves the kind and refuses it to us.",
        lambda status: [((kind.value,), kind in status[0].forbidden) for kind in sorted(Kind)],
    ),
    Family(
        "invalid_objects",
        "kind",
        "Objects that are truncated, or have an unreadable value or too many made-up resources.",
        _invalid_objects,
    ),
    _per_kind(
        "watch_last_success_timestamp_seconds",
        "last_success",
        "When the kind was last confirmed to be current.",
    ),
    _counted("watch_events_total", "type", "events", "Watch events received."),
    _counted("watch_restarts_total", "reason", "restarts", "Watches and lists that started again."),
    Family(
        "config_last_reload_successful",
        "",
        "0 while the config file is bad and the last good one is in use, else 1.",
        lambda status: [((), None if (error := status[0].config_error) is None else not error)],
    ),
    Family(
        "log_lines_dropped_total",
        "",
        "Log lines that stderr did not take: it was closed, full, or not being read.",
        lambda status: [((), status[0].dropped_log_lines)],
    ),
    Family("build_info", "version", "Always 1.", lambda status: [((__version__,), 1)]),
]

FAMILY_ERRORS: Family[int] = Family(
    "family_errors_total",
    "",
    "How many times a metric family failed and was left out of a scrape. The log names it.",
    lambda failures: [((), failures)],
)
