"""A node's state, and where it is."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from exporter.core.model.placement import Taint
from exporter.core.model.records import NodeState

_NOT_READY_TAINTS = frozenset(
    f"node.kubernetes.io/{name}"
    for name in ("not-ready", "unreachable", "disk-pressure", "pid-pressure", "network-unavailable")
)
_DRAINING_TAINTS = frozenset({"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"})
STATE_TAINTS = _NOT_READY_TAINTS | _DRAINING_TAINTS | {"node.kubernetes.io/unschedulable"}

_ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
_INSTANCE_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")


def node_state(
    *, ready: bool, deleting: bool, unschedulable: bool, taints: Iterable[Taint]
) -> NodeState:
    keys = {taint.key for taint in taints}
    if not ready or keys & _NOT_READY_TAINTS:
        return NodeState.NOT_READY
    if deleting or keys & _DRAINING_TAINTS:
        return NodeState.DRAINING
    return NodeState.CORDONED if unschedulable else NodeState.READY


class Location(NamedTuple):
    pool: str
    zone: str
    instance_type: str


def location_of(labels: Mapping[str, str], pool_labels: Iterable[str]) -> Location:
    def first(names: Iterable[str]) -> str:
        return next(filter(None, map(labels.get, names)), "")

    return Location(first(pool_labels), first(_ZONE_LABELS), first(_INSTANCE_TYPE_LABELS))
