"""Whether every pod would find a node again, were a zone or a node lost."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard
from dashboards.source.panels import (
    BAD_ABOVE_ZERO,
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import FIT_KINDS, load, room

UNKNOWN = "No failureDomains in the config, or no fresh result"
YES = room("loss_domains", "label", 'verdict="yes"', FIT_KINDS)
MAYBE = load("loss_domains", "label", 'verdict="maybe"', FIT_KINDS)
NO = load("loss_domains", "label", 'verdict="no"', FIT_KINDS)


def build() -> Dashboard:
    glance = [
        freshness(),
        figure(
            "Cannot be lost",
            "Values of each label, such as zones, whose loss would leave pods without a node.",
            NO,
            legend="{{label}}",
            colours=BAD_ABOVE_ZERO,
            width=11,
            empty=UNKNOWN,
        ),
        figure(
            "In doubt",
            "Values for which it depends on the order of placement, or on what is not modelled.",
            MAYBE,
            legend="{{label}}",
            colours=WASTE_ABOVE_ZERO,
            width=10,
            empty=UNKNOWN,
        ),
    ]
    return dashboard(
        "losses", "Losses", "Would the cluster survive a loss?", glance, {"Detail": _detail()}
    )


def _detail() -> list[Panel]:
    checked = room("loss_checked_timestamp_seconds", "label", kinds=FIT_KINDS)
    return [
        listing(
            "Failure domains",
            "How many values of each label have each verdict of `check --without`.",
            ["label"],
            [
                Column("Cannot be lost", NO, colours=BAD_ABOVE_ZERO),
                Column("In doubt", MAYBE, colours=WASTE_ABOVE_ZERO),
                Column("Can be lost", YES),
                Column("Age of the result", f"time() - {checked}", "s"),
            ],
            empty=UNKNOWN,
        ),
        listing(
            "Pods that would find no node",
            "`kube-inventory check --without LABEL=VALUE` names their workloads.",
            ["label", "value"],
            [Column("Pods", load("loss_unplaced_pods", "label, value", kinds=FIT_KINDS))],
        ),
        graph(
            "Values that cannot be lost, over time",
            "A rise means that the cluster has filled up, or that a workload is tied to its nodes.",
            {"{{label}}": NO},
            width=24,
        ),
    ]
