"""What each autoscaler's pool may still add."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard
from dashboards.source.panels import (
    BAD_ABOVE_ZERO,
    FULLNESS,
    SHARE,
    WASTE_ABOVE_ZERO,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import aggregate, load, or_zero, room

KINDS = "nodes|pods|nodepools|nodeclaims|configmaps"
NONE = "No autoscaler in sight"
SHAPE = "vendor, sku, gpus_per_node, vram_mib"
STATES = room("pool_info", "pool, autoscaler, state", kinds=KINDS)
ARRIVING = load("pool_arriving_nodes", "pool", kinds=KINDS)
LIMIT = room("pool_limit", "pool, resource", kinds=KINDS)
CAPACITY = load("pool_capacity", "pool, resource", kinds=KINDS)
USED = f"{CAPACITY} / ({LIMIT} > 0)"


def _in_state(states: str) -> str:
    found = room("pool_info", "pool", f'state=~"{states}"', KINDS)
    return or_zero(aggregate("count", "", found), STATES)


def build() -> Dashboard:
    glance = [
        freshness(),
        figure("Can grow", "Pools below their limits.", _in_state("can_grow"), empty=NONE),
        figure(
            "At their limit",
            "Pools whose limits leave no room for another node.",
            _in_state("at_limit"),
            colours=WASTE_ABOVE_ZERO,
            empty=NONE,
        ),
        figure(
            "Failing",
            "Pools in backoff or not ready. `kube-inventory show pools` has the cloud's message.",
            _in_state("backoff|not_ready"),
            colours=BAD_ABOVE_ZERO,
            empty=NONE,
        ),
        figure(
            "Nodes on their way",
            "Asked for, and not ready yet.",
            aggregate("sum", "", ARRIVING),
            empty=NONE,
        ),
        figure(
            "Scalable GPUs",
            "Of the selected shape, on whole nodes that pools may add.",
            room("selected_shape_scalable_gpus", kinds=KINDS),
            width=5,
            empty="Unbounded or unknown",
        ),
    ]
    return dashboard("pools", "Pools", "What may autoscalers add?", glance, {"Detail": _detail()})


def _detail() -> list[Panel]:
    nodes = load("pool_capacity", "pool", 'resource="nodes"', KINDS)
    waiting = room("pending_shortage_oldest_timestamp_seconds", "pool, resource, reason")
    return [
        listing(
            "Pools",
            "Each pool's state, and the nodes that count against its limit.",
            ["pool", "autoscaler", "state"],
            [
                Column("Nodes", f"{STATES} * on (cluster, pool) group_left () {nodes}"),
                Column("Arriving", f"{STATES} * on (cluster, pool) group_left () {ARRIVING}"),
            ],
            empty=NONE,
        ),
        listing(
            "Limits",
            "Memory is in bytes. A pool adds only whole nodes, so it may stop short of its limit.",
            ["pool", "resource"],
            [
                Column("Used", USED, SHARE, colours=FULLNESS),
                Column("Limit", LIMIT),
                Column("Left", room("pool_available", "pool, resource", kinds=KINDS)),
                Column(
                    "Over",
                    f"{load('pool_clamped', 'pool, resource', kinds=KINDS)} and {LIMIT}",
                    colours=BAD_ABOVE_ZERO,
                ),
            ],
        ),
        graph(
            "Share of each limit, over time",
            "The ten fullest. Above 100% the pool is over its limit.",
            {"{{pool}} {{resource}}": f"topk(10, {USED})"},
            unit=SHARE,
        ),
        graph(
            "GPUs that pools may add, over time",
            "On whole nodes of each shape. A shape is missing while that is unbounded or unknown.",
            {"{{gpus_per_node}} x {{sku}}": room("shape_scalable_gpus", SHAPE, kinds=KINDS)},
        ),
        listing(
            "Pods that wait for room",
            "`kube-inventory explain pod/NAMESPACE/NAME` tells what stops each pool.",
            ["pool", "resource", "reason"],
            [Column("The oldest has waited", f"time() - {waiting}", "s")],
            width=24,
        ),
    ]
