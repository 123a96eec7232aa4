"""Nodes."""

from sys import intern

from exporter.core.gpu.hami import offered_cards
from exporter.core.model import records as model
from exporter.core.model.nodes import node_state
from exporter.core.model.placement import Taint
from exporter.core.model.quantity import ZERO, as_scheduled
from exporter.core.model.records import Amounts, Kind
from exporter.core.model.settings import Settings
from exporter.core.model.version import parse_version
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.gpu_labels import read_gpu_labels
from exporter.sources.objects.hami import read_hami_cards
from exporter.sources.objects.sharing import is_used_annotation
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    Object,
    Quantities,
    Wire,
)


class NodeCondition(Wire, frozen=True):
    type: str = ""
    status: str = ""


class NodeSpec(Wire, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeSystemInfo(Wire, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Wire, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities | None = None
    conditions: tuple[NodeCondition, ...] = ()
    node_info: NodeSystemInfo = NodeSystemInfo()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


def to_node(item: Node, settings: Settings) -> model.Node | None:
    metadata, spec, status = item.metadata, item.spec, item.status
    if settings.excludes(metadata.name):
        return None
    reader = Reader(item)

    def amounts(reported: Quantities, place: str) -> Amounts:
        return {
            intern(name): as_scheduled(name, reader.quantity(text, f"{place}[{name}]") or ZERO)
            for name, text in reported.items()
            if not settings.ignores(name)
        }

    capacity = amounts(status.capacity, "status.capacity")
    if status.allocatable or "status.allocatable" in item.unreadable:
        allocatable = amounts(status.allocatable or {}, "status.allocatable")
    else:
        allocatable = capacity
    # What could not be read may be what keeps pods off the node.
    ready = not any(path.startswith(("spec", "status.conditions")) for path in item.unreadable)
    ready &= all(
        each.status.lower() == "true" for each in status.conditions if each.type == "Ready"
    )
    state, state_taints = node_state(
        ready=ready,
        deleting=bool(metadata.deletion_timestamp),
        unschedulable=spec.unschedulable,
        taints=spec.taints,
        settings=settings,
    )
    return model.Node(
        state=state,
        capacity=capacity,
        allocatable=allocatable,
        created=reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp"),
        labels={intern(key): intern(value) for key, value in metadata.labels.items()},
        taints=spec.taints,
        gpu_labels=read_gpu_labels(metadata.labels, capacity, reader),
        hami_cards=tuple(
            card
            for cards in read_hami_cards(metadata.annotations, reader)
            for card in offered_cards(cards, capacity, allocatable, settings)
        ),
        state_taints=state_taints,
        kubelet_version=parse_version(status.node_info.kubelet_version),
        unschedulable=spec.unschedulable,
        invalid=reader.invalid,
    )


def _not_ready(item: Node) -> model.Node:
    return model.Node(model.NodeState.NOT_READY, {}, {}, labels=item.metadata.labels)


KINDS = (
    SourceKind(
        Kind.NODES,
        "Node",
        ("v1",),
        Node,
        to_node,
        gives="the inventory itself",
        labels=True,
        annotations=is_used_annotation,
        fallback=_not_ready,
    ),
)
