"""DeviceClasses: which devices are theirs, and which extended resources they serve."""

from collections.abc import Iterable, Mapping

from exporter.core.dra.cel import judge, selector_for
from exporter.core.model.devices import Device, DeviceClass
from exporter.core.model.records import Node, Record
from exporter.core.model.version import Version

_IMPLICIT_PREFIX = "deviceclass.resource.kubernetes.io/"


def selects(expressions: Iterable[str], device: Device) -> bool:
    """A selector that fails rules no device out."""
    return bool(judge(map(selector_for, expressions), device))


def names_of(name: str, device_class: DeviceClass) -> set[str]:
    """The extended resources that it may serve."""
    return {_IMPLICIT_PREFIX + name, device_class.extended_resource} - {""}


def extended_resources(classes: Mapping[str, Record], version: Version) -> dict[str, str]:
    """The name of the class that serves each: the newest, then the first by name."""
    known = {name: each for name, each in classes.items() if isinstance(each, DeviceClass)}
    served: dict[str, str] = {}
    for name in sorted(known, key=lambda name: (-(known[name].created or 0), name)):
        if resource := known[name].extended_resource:
            served.setdefault(resource, name)
    # In 1.35 the feature is off by default. The API server then drops the field.
    if version >= (1, 36) or (version >= (1, 35) and served):
        served |= {_IMPLICIT_PREFIX + name: name for name in known}
    return served


def left_to_dra(resource: str, node: Node, version: Version) -> bool:
    """Whether the scheduler asks DRA for a class's resource here, or the node's own figure."""
    allocatable = node.allocatable.get(resource)
    return allocatable is None or (allocatable <= 0 and version >= (1, 35))
