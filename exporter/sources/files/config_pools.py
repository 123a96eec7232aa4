"""The config's `pools`."""

from decimal import Decimal
from typing import Any, Literal

from exporter.core.model.placement import Taint
from exporter.core.model.pools import PoolSettings
from exporter.core.model.quantity import as_scheduled
from exporter.core.model.records import Node, NodeState
from exporter.sources.formats.schema import Closed, Count, Name, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects.gpu_labels import read_gpu_labels
from exporter.sources.objects.values import Reader
from exporter.sources.workloads import checks

_KUBELET_MAX_PODS = Decimal(110)


class _Taint(Closed):
    key: Name
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str | None = None


class _Node(Closed):
    allocatable: dict[str, Any]
    labels: dict[str, Any] | None = None
    taints: list[_Taint] | None = None


class _Pool(Closed):
    group: Name | None = None
    max_nodes: Count | None = None
    node: _Node | None = None


def to_pool(place: Document) -> PoolSettings:
    pool = convert(place, _Pool)
    return PoolSettings(
        pool.group or "",
        None if pool.max_nodes is None else int(pool.max_nodes),
        _node(pool.node, place["node"]) if pool.node else None,
    )


def _node(given: _Node, place: Document) -> Node:
    sizes = place["allocatable"]
    allocatable = {"pods": _KUBELET_MAX_PODS}
    for name in dict.fromkeys(("cpu", "memory", *given.allocatable)):
        if sizes[name].value is None:
            raise sizes[name].error("needs a value")
        if name != "pods":
            try:
                checks.check_resource(name, name)
            except ValueError as error:
                raise sizes[name].error(str(error)) from None
        allocatable[name] = as_scheduled(name, convert(sizes[name], checks.Size))
    labels = {
        key: convert(place["labels"][key], str) if value else ""
        for key, value in (given.labels or {}).items()
    }
    return Node(
        NodeState.READY,
        allocatable,
        allocatable,
        labels=labels,
        taints=tuple(Taint(each.key, each.value or "", each.effect) for each in given.taints or ()),
        gpu_labels=read_gpu_labels(labels, allocatable, Reader()),
    )
