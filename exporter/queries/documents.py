"""Figures as plain documents. `-o json` prints them, and the tables and the page draw them.

Quantities are Decimals here and exact strings in JSON. Counts are integers.
"""

import json
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from exporter.core.gpu.ledger import States
from exporter.core.gpu.selection import Rejected, Selected
from exporter.core.gpu.shapes import Shape
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.clamps import Clamp
from exporter.core.model.errors import nearest
from exporter.core.model.quantity import EXACT, ZERO, plain
from exporter.core.model.records import NodeState, Pod
from exporter.core.scheduling.fit import FitLine, count_profiles

Document = dict[str, Any]


def to_json(document: Document) -> str:
    return json.dumps(document, indent=2, default=plain) + "\n"


def overview(report: Report) -> Document:
    states = Counter(figures.node.state for figures in report.nodes.values())
    return {
        "node_states": {state.value: states[state] for state in NodeState if states[state]},
        "resources": [
            {"resource": name, **line._asdict(), "pending": report.pending.get(name, ZERO)}
            for name, line in sorted(report.resources.items(), key=lambda each: _rank(each[0]))
        ],
        "gpus": _gpu_totals(report),
        **shapes(report),
        "fit": [_fit_summary(line) for line in count_profiles(report).values()],
        "clamps": [_clamp(clamp) for clamp in report.clamps],
        **_gpu_troubles(report),
        "hardware_rejected": report.selection.why
        if isinstance(report.selection, Rejected)
        else None,
    }


def _rank(resource: str) -> tuple[bool, str]:
    return resource not in ("cpu", "memory", "pods"), resource


def nodes(report: Report) -> Document:
    return {"nodes": [node(report.nodes[name]) for name in sorted(report.nodes)]}


def node(figures: NodeFigures) -> Document:
    return {
        "node": figures.name,
        "state": figures.node.state.value,
        **figures.location._asdict(),
        "resources": {
            name: figures.lines[name]._asdict() for name in sorted(figures.lines, key=_rank)
        },
        "gpus": [
            _ledger_row(row.vendor, row.sku, row.resource, row.kind.value, row.states)
            for row in figures.ledger
            if any(row.states)
        ],
        "problems": [problem.value for problem in figures.problems],
        "clamps": [_clamp(clamp) for clamp in figures.clamps],
    }


def gpus(report: Report) -> Document:
    return {
        "gpus": _gpu_totals(report),
        "groups": [group for name in sorted(report.nodes) for group in _groups(report.nodes[name])],
        "namespaces": [
            {"namespace": namespace, "sku": sku, "kind": kind.value, "gpus": amount}
            for (namespace, sku, kind), amount in report.holdings.items()
        ],
        **_gpu_troubles(report),
    }


def _groups(figures: NodeFigures) -> list[Document]:
    return [
        {
            "node": figures.name,
            "group": group.name,
            "mode": group.mode,
            "requested": group.requested,
            "available": group.available,
            "clamped": group.clamped,
            "available_memory": None
            if group.available_memory_bytes is None
            else Decimal(group.available_memory_bytes),
        }
        for group in figures.groups
    ]


def _ledger_row(vendor: str, sku: str, resource: str, kind: str, states: States) -> Document:
    identity = {"vendor": vendor, "sku": sku, "resource": resource, "kind": kind}
    return {**identity, "total": sum(states), **states._asdict()}


def _gpu_totals(report: Report) -> list[Document]:
    """The ledger summed over pools and zones, the largest first."""
    rows: dict[tuple[str, str, str, str], list[States]] = {}
    for key, states in report.gpus.items():
        if any(states):
            rows.setdefault(key[:4], []).append(states)
    totals = [
        _ledger_row(*key, States(*map(sum, zip(*alike, strict=True))))
        for key, alike in rows.items()
    ]
    return sorted(totals, key=lambda row: (row["kind"] != "card", row["kind"], -row["total"]))


def _gpu_troubles(report: Report) -> Document:
    troubled = sorted(name for name, figures in report.nodes.items() if figures.problems)
    return {
        "problems": [
            {"node": name, "problem": problem.value}
            for name in troubled
            for problem in report.nodes[name].problems
        ],
        "unserved": [{"resource": name, "pods": pods} for name, pods in report.unserved.items()],
    }


def _shape(shape: Shape) -> Document:
    return {
        "vendor": shape.type.vendor,
        "sku": shape.type.sku,
        "gpus_per_node": shape.gpus_per_node or None,
        "vram_mib": shape.type.vram_mib,
    }


def shapes(report: Report) -> Document:
    selected = report.selection.shape if isinstance(report.selection, Selected) else None
    return {
        "shapes": [
            {
                **_shape(shape),
                "nodes": line.nodes,
                "free_nodes": line.free_nodes,
                "capacity_gpus": line.capacity,
                "available_gpus": line.available,
                "selected": shape == selected,
            }
            for shape, line in report.shapes.items()
        ]
    }


def selected_shape(report: Report) -> Document:
    """On a cluster without GPUs the shape's fields are null and its figures 0."""
    selection = report.selection if isinstance(report.selection, Selected) else None
    unknown = dict.fromkeys(("vendor", "sku", "gpus_per_node", "vram_mib"))
    figures = {
        f"{name}_gpus": getattr(selection, name) if selection else 0
        for name in ("inventory", "capacity", "budget", "available")
    }
    return (_shape(selection.shape) if selection else unknown) | figures


def classes(report: Report) -> Document:
    return {
        "classes": [
            {
                "class": name,
                "resource": line.offer.spec.resource,
                "vendor": line.offer.spec.vendor,
                "model": line.offer.spec.model,
                "mode": line.offer.spec.mode,
                "active": line.offer.active,
                "allocatable": int(line.allocatable),
                "available": int(line.available),
                "largest_available": int(line.largest_available),
            }
            for name, line in report.classes.items()
        ]
    }


def storage(report: Report) -> Document:
    lines = report.storage.items()
    return {"storage": [{"storage_class": name, **line._asdict()} for name, line in lines]}


def _clamp(clamp: Clamp) -> Document:
    return {
        "reason": clamp.reason.value,
        "node": clamp.node or None,
        clamp.subject_kind: clamp.subject,
        "removed": clamp.amount,
    }


def _fit_summary(line: FitLine) -> Document:
    plan = line.plan
    return {
        "profile": plan.profile.name,
        "requests": _by_rank(
            (name, size) for name, size in plan.requests.items() if name != "pods"
        ),
        "replicas": line.replicas,
        "replicas_after_preemption": line.after_preemption,
        "wanted_replicas": plan.profile.min_replicas,
        "upper_bound": line.upper_bound,
        "unmodelled": list(line.unmodelled),
        "limited_nodes": line.limited_nodes,
    }


def _by_rank(amounts: Iterable[tuple[str, Decimal]]) -> dict[str, Decimal]:
    return dict(sorted(amounts, key=lambda each: _rank(each[0])))


def fit(report: Report, profile: str) -> Document:
    line = count_profiles(report)[profile]
    fits = line.nodes
    most_first = sorted(report.resources.items(), key=lambda each: -each[1].capacity)
    offered = [name for name, totals in most_first if totals.capacity]
    return _fit_summary(line) | {
        "nodes": [
            {"node": name, "replicas": each.replicas, "limited_by": list(each.limited_by)}
            for name, each in sorted(fits.items(), key=lambda each: (-each[1].replicas, each[0]))
            if each.replicas
        ],
        "unknown_resources": {
            name: nearest(name, offered)
            for name in line.plan.requests
            if name not in offered and name != "pods"
        },
        "unknown_classes": list(line.plan.missing_classes),
        "blocking_taints": line.blocking_taints,
    }


def explanation(report: Report, node_name: str) -> Document:
    figures = report.nodes[node_name]
    fits = {name: line.nodes[node_name] for name, line in count_profiles(report).items()}
    document = node(figures)
    for line in document["resources"].values():
        difference = EXACT.subtract(line["capacity"], line["allocatable"])
        line["reserved"] = max(ZERO, difference)
        line["above_capacity"] = max(ZERO, difference.copy_negate())
    return document | {
        "taints": [
            {"key": taint.key, "value": taint.value, "effect": taint.effect}
            for taint in figures.node.taints
        ],
        "pods": [_pod(key, pod) for key, pod in sorted(figures.pods.items())],
        "nominated": [_pod(key, pod) for key, pod in sorted(figures.nominated.items())],
        "groups": _groups(figures),
        "fit": [
            {"profile": name, "replicas": each.replicas, "limited_by": list(each.limited_by)}
            for name, each in fits.items()
        ],
    }


def _pod(key: str, pod: Pod) -> Document:
    demand = pod.requests
    notes = list(demand.rules)
    if pod.terminating:
        notes.append("terminating: counts until it is gone")
    notes += [f"negative request read as 0 ({name})" for name in sorted(demand.negative)]
    notes += [f"unreadable: {value}" for value in pod.invalid]
    if pod.kai and pod.kai.reservation:
        notes.append(f"holds the card of group {', '.join(pod.kai.groups)}")
    elif pod.kai and pod.kai.groups:
        notes.append("shares a card that a reservation pod holds")
    return {
        "namespace": pod.namespace,
        "name": key.removeprefix(f"{pod.namespace}/"),
        "requests": _by_rank(demand.amounts.items()),
        "priority": pod.priority,
        "terminating": pod.terminating,
        "notes": notes,
    }
