"""What each term on the page means."""

from collections.abc import Mapping

from exporter.core.gpu.ledger import STATE_MEANINGS
from exporter.queries.lists.problems import MISSING_NODE, UNREADABLE, ProblemRow
from exporter.views import formatting

GPU_STATES = STATE_MEANINGS
PROBLEM_NAMES = {
    "overcommitted": "overcommitted",
    "negative_capacity": "negative capacity",
    "negative_allocatable": "negative allocatable",
    "negative_request": "negative request",
    "allocatable_above_capacity": "allocatable above capacity",
    "group_oversubscribed": "shared card oversubscribed",
    "storage_oversold": "storage oversold",
    "pool_over_limit": "pool over its limit",
    "quota_overdrawn": "quota overdrawn",
    "not_advertised": "GPUs not advertised",
    "nothing_allocatable": "no GPU allocatable",
    "count_mismatch": "GPU count differs from label",
    "vendor_mismatch": "GPU vendor differs from label",
    UNREADABLE: "unreadable request",
    MISSING_NODE: "missing node",
}
PENDING = {
    "gated": "gated",
    "fits": "that would fit now",
    "arriving": "whose node is on its way",
    "scalable": "for which a pool could add a node",
    "pool_limit": "whose pool is at its limit or in backoff",
    "no_node": "with no eligible node",
    "too_large": "too large for any node",
    "constraint": "kept out by a constraint",
    "exhausted": "out of room",
    "fragmented": "with room, but on no one node",
}
_RULED_OUT = ("unschedulable", "taint", "selector")
_LIMITS = {
    "unschedulable": "the node's state",
    "taint": "a taint",
    "selector": "its node selector",
    "host_port": "a host port in use",
    "pod_affinity": "pod affinity",
    "pod_anti_affinity": "pod anti-affinity",
    "topology_spread": "topology spread",
    "volume": "its volumes",
    "device": "too few DRA devices",
    "topology_domain": "its topology domain",
    "one_per_node": "its limit of one pod to a node",
    "gpu_class": "a GPU class that is not on offer",
    "admission": "admission, which refuses the pod",
    "pods": "too few pod slots",
    "cpu": "too little CPU",
}


def limit(reason: str) -> str:
    """What stops the next replica on a node. Any other reason is a resource."""
    return _LIMITS.get(reason, f"too little {reason}")


def telling_first(limited_nodes: Mapping[str, int]) -> list[tuple[str, int]]:
    """Nodes that were never candidates are often the most, and say the least."""
    return sorted(limited_nodes.items(), key=lambda each: each[0] in _RULED_OUT)


def limit_list(reasons: list[str]) -> str:
    return ", ".join(map(limit, reasons))


def problem(row: ProblemRow) -> str:
    if row.clamp:
        return formatting.clamp(row.clamp)
    if row.missing:
        return formatting.missing_node(row.missing)
    if row.reason == UNREADABLE:
        return "a pod's request cannot be read, so what is left is unknown and counts as none"
    return formatting.PROBLEMS[row.reason]
