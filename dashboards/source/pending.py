"""Demand against room: which pods wait and why, beside the GPUs that are free."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard, one_of
from dashboards.source.panels import (
    NEUTRAL,
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
    title_of,
)
from dashboards.source.queries import FIT_KINDS, aggregate, fresh, gpus, load, or_zero, room, series

REASONS = {
    "exhausted": "The eligible nodes together have too little left: add nodes.",
    "fragmented": "The eligible nodes together have enough, but no single one does: move pods.",
    "constraint": "A node has room, but ports, affinity, spread, volumes or claims rule it out.",
    "too_large": "No eligible node could hold it, even when empty.",
    "no_node": "No ready node passes its selector, affinity and tolerations.",
    "fits": "A node would take it now. If it stays, look at the scheduler.",
    "gated": "A scheduling gate holds it back, as a queue does.",
    "gang": "It has a place, but the minimum of its group has not.",
    "arriving": "A node that is on its way would take it.",
    "scalable": "A pool could add a node for it. If it stays, look at the autoscaler.",
    "pool_limit": "A pool could add a node for it, but is at its limit or in backoff.",
}
_PASSING = ("fits", "gated", "arriving", "scalable")
_CHECKED = fresh(series("pending_checked_timestamp_seconds"), FIT_KINDS)


def build() -> Dashboard:
    glance = [
        figure(
            title_of(reason),
            f"Pending pods. {meaning}",
            _pods(reason),
            colours=NEUTRAL if reason in _PASSING else WASTE_ABOVE_ZERO,
            width=3 if place < 7 else 6,  # two full rows
        )
        for place, (reason, meaning) in enumerate(REASONS.items())
    ]
    return dashboard(
        "pending",
        "Pending pods",
        "Why do pods wait?",
        [freshness(), *glance],
        {"GPUs: demand against room": _demand_and_room(), "Pods": _waiting()},
        # Cards, MIG slices and other vendors' devices are different units: one at a time.
        [one_of("resource", series("gpus"))],
    )


def _pods(reason: str) -> str:
    by_namespace = load("pending_pods", "namespace", f'reason="{reason}"', FIT_KINDS)
    return or_zero(aggregate("sum", "", by_namespace), _CHECKED)


def _demand_and_room() -> list[Panel]:
    chosen = 'resource="$resource"'
    return [
        graph(
            "Waiting and free GPUs",
            "Of the chosen resource. Only pods with the reason exhausted are sure to need more "
            "room. For the others, first try repacking or another spec.",
            {
                "usable": gpus("", f'{chosen}, state="usable"'),
                "stranded": gpus("", f'{chosen}, state="stranded"'),
                "waiting: {{reason}}": load("pending_gpus", "reason", chosen, FIT_KINDS),
            },
            width=24,
        ),
        listing(
            "Free GPUs, and those that pods wait for",
            "Usable and stranded are free. The other columns are what pending pods request, by "
            "their reason. DRA claims and fractions of a card are not counted as waiting.",
            ["resource"],
            [
                Column("Usable", gpus("resource", 'state="usable"')),
                Column("Stranded", gpus("resource", 'state="stranded"'), colours=WASTE_ABOVE_ZERO),
                *(
                    Column(
                        title_of(reason),
                        load("pending_gpus", "resource", f'reason="{reason}"', FIT_KINDS),
                    )
                    for reason in REASONS
                ),
            ],
            width=24,
            empty="-",
        ),
    ]


def _waiting() -> list[Panel]:
    by = "namespace, reason"
    oldest = room("pending_oldest_timestamp_seconds", by, kinds=FIT_KINDS)
    return [
        graph(
            "Pending pods over time",
            "Each pod has one reason, so they add up to all that wait.",
            {reason: _pods(reason) for reason in REASONS},
            stacked=True,
        ),
        listing(
            "Who waits",
            "`kube-inventory show pending` names the pods, and `explain pod/...` gives a remedy.",
            ["namespace", "reason"],
            [
                Column("Pods", load("pending_pods", by, kinds=FIT_KINDS)),
                Column("Age of the oldest", f"time() - {oldest}", "s"),
            ],
        ),
    ]
