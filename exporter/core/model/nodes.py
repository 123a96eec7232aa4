"""A node's state, and where it is."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from exporter.core.model.placement import Taint
from exporter.core.model.records import Node, NodeState
from exporter.core.model.settings import Settings, any_of

_OUT_OF_SERVICE_TAINT = "node.kubernetes.io/out-of-service"  # only an operator sets it
UNREACHABLE = "node.kubernetes.io/unreachable"
_DEAD_TAINTS = (
    "node.kubernetes.io/not-ready",
    UNREACHABLE,
    "node.cloudprovider.kubernetes.io/shutdown",
)
_NOT_READY_TAINTS = (
    *_DEAD_TAINTS,
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    _OUT_OF_SERVICE_TAINT,
    "node.cloudprovider.kubernetes.io/uninitialized",
    "karpenter.sh/unregistered",
    "readiness.k8s.io/*",
)
_DRAINING_TAINTS = (
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "cloud.google.com/impending-node-termination",
)
_CORDON_TAINT = "node.kubernetes.io/unschedulable"
CORDON = Taint(_CORDON_TAINT, effect="NoSchedule")

# Each CSI driver has its own topology key: topology.topolvm.io/node, openebs.io/nodename, ...
NODE_NAME_LABEL = re.compile(
    r"(?:.*[/.])?(?:node|node-?name|node-?id|host|hostname)", re.IGNORECASE
)
_ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
_INSTANCE_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")


def node_state(
    *, ready: bool, deleting: bool, unschedulable: bool, taints: Iterable[Taint], settings: Settings
) -> tuple[NodeState, tuple[str, ...]]:
    """The state, and the keys of the taints that say no more than it does."""
    keys = [taint.key for taint in taints]
    not_ready = [*filter(any_of(_NOT_READY_TAINTS + settings.not_ready_taints).match, keys)]
    draining = [key for key in keys if key in _DRAINING_TAINTS]
    if not ready or not_ready:
        state = NodeState.NOT_READY
    elif deleting or draining:
        state = NodeState.DRAINING
    elif unschedulable:
        state = NodeState.CORDONED
    else:
        return NodeState.READY, ()
    return state, (*not_ready, *draining, _CORDON_TAINT)


def is_dead(node: Node) -> bool:
    """No kubelet starts or ends a pod there. A node that is only under pressure has one."""
    if node.state is not NodeState.NOT_READY:
        return False
    keys = set(node.state_taints).difference(_DRAINING_TAINTS, [_CORDON_TAINT])
    return not keys or not keys.isdisjoint((*_DEAD_TAINTS, _OUT_OF_SERVICE_TAINT))


def is_down_unattended(node: Node) -> bool:
    """Not ready, and neither a person nor an autoscaler has taken it out of service."""
    on_purpose = (*_DRAINING_TAINTS, _OUT_OF_SERVICE_TAINT, _CORDON_TAINT)
    return node.state is NodeState.NOT_READY and not (
        node.unschedulable or any(taint.key in on_purpose for taint in node.taints)
    )


class Location(NamedTuple):
    pool: str
    zone: str
    instance_type: str


def location_of(labels: Mapping[str, str], pool_labels: Iterable[str]) -> Location:
    def first(names: Iterable[str]) -> str:
        return next(filter(None, map(labels.get, names)), "")

    return Location(first(pool_labels), first(_ZONE_LABELS), first(_INSTANCE_TYPE_LABELS))
