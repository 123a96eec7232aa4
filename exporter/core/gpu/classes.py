"""GPU classes: named offers of one resource. A class reserves nothing."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from exporter.core.model.node_info import Line, Lines
from exporter.core.model.placement import tolerated
from exporter.core.model.records import GpuClass, Node, NodeState


class ClassOffer(NamedTuple):
    spec: GpuClass
    active: bool  # False when another class holds its resource


def resolve_classes(
    configured: Mapping[str, GpuClass], objects: Mapping[str, GpuClass]
) -> dict[str, ClassOffer]:
    """Each resource goes to one class: a configured one, else the oldest, then by name."""
    classes = {**objects, **configured}

    def seniority(name: str) -> tuple[bool, float, str]:
        created = classes[name].created
        return name not in configured, inf if created is None else created, name

    holders: dict[str, str] = {}
    for name in sorted(classes, key=seniority):
        holders.setdefault(classes[name].resource, name)
    return {
        name: ClassOffer(classes[name], holders[classes[name].resource] == name)
        for name in sorted(classes)
    }


def classes_on(node: Node, lines: Lines, classes: Mapping[str, ClassOffer]) -> dict[str, Line]:
    """The line that this node adds to each class."""
    if node.state is not NodeState.READY:
        return {}
    return {
        name: lines[spec.resource]
        for name, (spec, active) in classes.items()
        if active and spec.resource in lines and tolerated(node.taints, spec.tolerations)
    }
