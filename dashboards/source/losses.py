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
    title_of,
)
from dashboards.source.queries import FIT_KINDS, load, room

UNKNOWN = "No failureDomains in the config, or no fresh result"
YES = room("loss_domains", "label", 'verdict="yes"', FIT_KINDS)
MAYBE = load("loss_domains", "label", 'verdict="maybe"', FIT_KINDS)
NO = load("loss_domains", "label", 'verdict="no"', FIT_KINDS)
BUDGET_KINDS = "nodes|pods|poddisruptionbudgets"
DOMAIN = "label, value"
OTHER_FATES = ("pinned", "lost", "refused", "awaits_fencing")


def build() -> Dashboard:
    glance = [
        freshness(),
        figure(
            "Cannot be lost",
            "Values of each label, such as zones, whose loss some pod would not outlive.",
            NO,
            legend="{{label}}",
            colours=BAD_ABOVE_ZERO,
            width=11,
            empty=UNKNOWN,
        ),
        figure(
            "In doubt",
            "Values for which it depends on fencing, on order, or on what is not modelled.",
            MAYBE,
            legend="{{label}}",
            colours=WASTE_ABOVE_ZERO,
            width=10,
            empty=UNKNOWN,
        ),
    ]
    return dashboard(
        "losses",
        "Losses",
        "Would the cluster survive a loss, and what would stop a drain?",
        glance,
        {"Detail": _detail(), "Drains": _drains()},
    )


def _pods(fate: str) -> str:
    return load("loss_pods", DOMAIN, f'fate="{fate}"', FIT_KINDS)


def _detail() -> list[Panel]:
    checked = room("loss_checked_timestamp_seconds", "label", kinds=FIT_KINDS)
    down = load("loss_down_workloads", DOMAIN, kinds=FIT_KINDS)
    return [
        listing(
            "Failure domains",
            "How many values of each label have each verdict of `check --outage`.",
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
            "Workloads that would be down",
            "Of two or more replicas, with none running and none placed again. Each row alerts.",
            ["label", "value"],
            [Column("Workloads", down, colours=BAD_ABOVE_ZERO)],
        ),
        listing(
            "Pods by fate",
            "Only no room is mended by more nodes, and alerts."
            " `kube-inventory check --outage LABEL=VALUE` names the pods.",
            ["label", "value"],
            [
                Column("No room", _pods("no_room"), colours=BAD_ABOVE_ZERO),
                *(Column(title_of(fate), _pods(fate)) for fate in OTHER_FATES),
                Column("Without a node", load("loss_unplaced_pods", DOMAIN, kinds=FIT_KINDS)),
            ],
            width=24,
        ),
        graph(
            "Pods that would find no room, over time",
            "A rise means that the other domains have filled up.",
            {"{{value}}": f"topk(10, {_pods('no_room')})"},
        ),
        graph(
            "Values that cannot be lost, over time",
            "A rise means that the cluster has filled up, or that a workload is tied to its nodes.",
            {"{{label}}": NO},
        ),
    ]


def _drains() -> list[Panel]:
    return [
        listing(
            "Budgets that refuse evictions",
            "Only unhealthy_pods passes by itself. `kube-inventory show drains` names the budgets.",
            ["namespace", "cause"],
            [
                Column(
                    "Budgets", load("drain_blocking_budgets", "namespace, cause", "", BUDGET_KINDS)
                )
            ],
        ),
        listing(
            "Pods that would stop a drain",
            "Now, whatever room the other nodes have.",
            ["node", "cause"],
            [Column("Pods", load("node_drain_blockers", "node, cause", "", BUDGET_KINDS))],
        ),
    ]
