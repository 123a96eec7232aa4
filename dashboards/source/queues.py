"""Kueue's quota beside the nodes behind it, and the work that waits for it."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard, one_of
from dashboards.source.panels import (
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import aggregate, fresh, load, or_zero, room, series

_KINDS = "nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"
_CHOSEN = 'resource="$resource"'
_CHECKED = fresh(series("queue_checked_timestamp_seconds"), _KINDS)


def build() -> Dashboard:
    unplaced = load("queue_unplaced_workloads", "queue", kinds=_KINDS)
    requested = load("queued_requested", "queue", _CHOSEN, _KINDS)
    glance = [
        figure("Queued", "Workloads that are not admitted.", _workloads(""), width=5),
        figure(
            "They ask for",
            "Of the chosen resource.",
            or_zero(aggregate("sum", "", requested), _CHECKED),
            width=6,
        ),
        figure(
            "Never admitted",
            "Workloads that no flavor of their queue could ever hold.",
            _workloads('reason="never"'),
            colours=WASTE_ABOVE_ZERO,
            width=5,
        ),
        figure(
            "Admitted without room",
            "Workloads that hold quota, with a pod that no node would take.",
            or_zero(aggregate("sum", "", unplaced), _CHECKED),
            colours=WASTE_ABOVE_ZERO,
            width=5,
        ),
    ]
    return dashboard(
        "queues",
        "Queues",
        "What waits for quota, and are there nodes behind it?",
        [freshness(), *glance],
        {"Quota and nodes, of the chosen resource": _quota(), "Workloads": _waiting()},
        [one_of("resource", series("queue_quota"))],
    )


def _workloads(where: str) -> str:
    waiting = load("queued_workloads", "queue, reason", where, _KINDS)
    return or_zero(aggregate("sum", "", waiting), _CHECKED)


def _quota() -> list[Panel]:
    by = "queue, flavor"
    return [
        listing(
            "Each queue's quota",
            "Available includes what it may borrow. The queues of one cohort share that, and any "
            "debt, so these two columns do not add up.",
            ["queue", "flavor"],
            [
                Column("Quota", room("queue_quota", by, _CHOSEN, _KINDS)),
                Column("Reserved", load("queue_reserved", by, _CHOSEN, _KINDS)),
                Column("Available", room("queue_available", by, _CHOSEN, _KINDS)),
                Column("Overdrawn", load("queue_clamped", by, _CHOSEN, _KINDS)),
            ],
        ),
        listing(
            "Each flavor beside its nodes",
            "Quota that was promised, against what the flavor's ready nodes have. Without nodes "
            "is the quota that neither its nodes nor a pool's growth could serve.",
            ["flavor"],
            [
                Column("Quota", load("flavor_quota", "flavor", _CHOSEN, _KINDS)),
                Column("Allocatable", room("flavor_allocatable", "flavor", _CHOSEN, _KINDS)),
                Column("Free", room("flavor_available", "flavor", _CHOSEN, _KINDS)),
                Column(
                    "Without nodes",
                    load("flavor_unbacked", "flavor", _CHOSEN, _KINDS),
                    colours=WASTE_ABOVE_ZERO,
                ),
            ],
        ),
    ]


def _waiting() -> list[Panel]:
    by = "queue, reason"
    oldest = room("queued_oldest_timestamp_seconds", by, kinds=_KINDS)
    return [
        graph(
            "Queued beside free",
            "Of the chosen resource: what each queue's waiting Workloads ask for, and what the "
            "nodes of each flavor have free.",
            {
                "queued: {{queue}}": load("queued_requested", "queue", _CHOSEN, _KINDS),
                "free: {{flavor}}": room("flavor_available", "flavor", _CHOSEN, _KINDS),
            },
        ),
        listing(
            "What waits",
            "`kube-inventory show queues` names them, and `explain workload/...` gives a remedy.",
            ["queue", "reason"],
            [
                Column("Workloads", load("queued_workloads", by, kinds=_KINDS)),
                Column("Longest wait", f"time() - {oldest}", "s"),
            ],
        ),
    ]
