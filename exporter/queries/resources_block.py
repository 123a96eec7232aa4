"""Which resource a pod must name to get a GPU on this cluster."""

from collections import Counter
from decimal import Decimal
from typing import Annotated

from msgspec import UNSET, UnsetType, field

from exporter.core.dra.classes import extended_resources, left_to_dra, selects
from exporter.core.dra.devices import ListedDevice
from exporter.core.gpu.vendors import VENDORS, GpuKind, accelerator_of, driver_vendor
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.devices import DeviceClass
from exporter.core.model.errors import ClusterError, InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.placement import Toleration, tolerated, untolerated
from exporter.core.model.printable import some_of
from exporter.core.model.records import GpuClass, Kind
from exporter.core.pools.groups import PoolState
from exporter.core.simulation.scheduler.filters.taint_toleration import taints_in_the_way
from exporter.queries.answer import Answer
from exporter.queries.parameters import Flag, Parameters, Positive
from exporter.queries.question import Context, Question, only_simulated


class RequestParameters(Parameters, frozen=True):
    vendor: Annotated[str | None, Flag("nvidia, amd, ...")] = None
    gpu_class: Annotated[str | None, Flag("A GPU class.")] = field(name="class", default=None)
    resource: Annotated[str | None, Flag("One of several on offer.")] = None
    count: Annotated[Positive, Flag("GPUs for the container.")] = 1


class ResourcesBlock(Answer, frozen=True):
    """A container's `resources`, and the tolerations that its pod needs for a GPU class."""

    resources: dict[str, dict[str, str]]
    tolerations: tuple[Toleration, ...] | UnsetType = UNSET


def resources_block(
    report: Report,
    vendor: str | None,
    gpu_class: str | None,
    resource: str | None,
    count: int,
    warn: Notify,
) -> ResourcesBlock:
    spec = _class_for(report, gpu_class) if gpu_class else None
    name = spec.resource if spec else _resource_for(report, vendor and vendor.lower(), resource)
    tolerations = spec.tolerations if spec else ()
    if obstacle := _obstacle(report, name, count, tolerations):
        warn(obstacle)
    resources = {side: {name: str(count)} for side in ("requests", "limits") if name}
    return ResourcesBlock(resources, tolerations or UNSET)


def _class_for(report: Report, name: str) -> GpuClass:
    if name not in report.classes:
        hint = did_you_mean(name, report.classes)
        raise InputError(f"--class: no GPU class {excerpt(name)}{hint}")
    spec, active = report.classes[name].offer
    if not active:
        raise ClusterError(f"class {name} offers nothing: another class holds {spec.resource}")
    return spec


def _resource_for(report: Report, vendor: str | None, resource: str | None) -> str | None:
    """None on a cluster that offers no GPU. Raises a question where there is a choice."""
    offered: dict[str, Counter[str]] = {}  # by vendor: each resource's allocatable units
    drivers: dict[str, str] = {}
    for key, states in report.gpus.items():
        if sum(states) == states.unadvertised:
            continue
        if key.kind == GpuKind.DRA:
            drivers[key.vendor] = key.resource
        else:
            allocatable = sum(states) - states.unadvertised - states.unhealthy
            offered.setdefault(key.vendor, Counter())[key.resource] += allocatable
    for name in _names_of_classes(report):
        for figures in report.nodes.values():
            for _, listed in _served(report, name, figures):
                if its_vendor := driver_vendor(listed.device.type.driver, report.settings):
                    offered.setdefault(its_vendor, Counter())[name] += 1
    for name in {name for pool in report.pools.values() for name in pool.accelerators}:
        if accelerator := accelerator_of(name, report.settings):
            offered.setdefault(accelerator.vendor, Counter())[name] += 1
    vendors = sorted({*offered, *drivers})

    unsized = [p.name for p in report.pools.values() if any(g.has_unknown_gpus for g in p.groups)]
    if unsized and vendor in VENDORS and vendor not in vendors:
        return VENDORS[vendor].resource
    if unsized and not (vendors or vendor or resource):
        raise InputError(
            f"no node has a GPU, and nothing tells which the pool {some_of(unsized)} would add:"
            " pass --vendor, or give its node in the config's pools"
        )
    if resource:
        names = [name for resources in offered.values() for name in resources]
        if resource not in names:
            raise ClusterError(f"no node offers {resource}{did_you_mean(resource, names)}")
        return resource
    if vendor is None:
        if len(vendors) > 1:
            raise InputError(
                f"this cluster has GPUs from {', '.join(vendors)}: which one? Pass --vendor"
            )
        if not vendors:
            return None
        vendor = vendors[0]
    if vendor not in vendors:
        if vendor not in VENDORS:
            hint = did_you_mean(vendor, [*VENDORS, *vendors])
            raise InputError(f"--vendor: no vendor {excerpt(vendor)}{hint}")
        present = f"; it has {', '.join(vendors)}" if vendors else ""
        raise ClusterError(f"this cluster offers no {vendor} GPU{present}")
    if vendor not in offered:
        raise ClusterError(
            f"{vendor} GPUs here come through DRA alone: no resources block gets one; "
            f"use a ResourceClaim for the driver {drivers[vendor]}"
        )

    choices = sorted(+offered[vendor] or offered[vendor])  # the healthy ones, if there are any
    if vendor in VENDORS and VENDORS[vendor].resource in choices:
        return VENDORS[vendor].resource
    if len(choices) > 1:
        raise InputError(f"{vendor} GPUs here are {', '.join(choices)}: which one? Pass --resource")
    return choices[0]


def _names_of_classes(report: Report) -> set[str]:
    classes = report.records.get(Kind.DEVICE_CLASSES, {}).values()
    return {each.extended_resource for each in classes if isinstance(each, DeviceClass)} - {""}


def _served(report: Report, resource: str, figures: NodeFigures) -> list[tuple[bool, ListedDevice]]:
    """The node's DRA devices that answer to this name, and whether each is free."""
    if not figures.devices or not left_to_dra(resource, figures.node, report.version):
        return []
    classes = report.records.get(Kind.DEVICE_CLASSES, {})
    device_class = classes.get(extended_resources(classes, report.version).get(resource, ""))
    return [
        (pool.open and not each.claims and tolerated(each.taints, ()), each)
        for pool in figures.devices
        for each in pool.devices
        if isinstance(device_class, DeviceClass) and selects(device_class.selectors, each.device)
    ]


def _most_on(report: Report, resource: str, figures: NodeFigures) -> Decimal | int:
    by_dra = sum(free for free, _ in _served(report, resource, figures))
    return by_dra or figures.most_for_one_container(resource)


def _obstacle(
    report: Report, resource: str | None, count: int, tolerations: tuple[Toleration, ...]
) -> Notice | None:
    """Why a pod that asks for this would still get no GPU now."""
    if resource is None:
        return Notice("warning", "this cluster offers no GPU")
    ready = [figures for figures in report.nodes.values() if figures.ready]
    rooms = [(_most_on(report, resource, each), each) for each in ready]
    blocking = [taints_in_the_way(each.node, tolerations) for room, each in rooms if room >= count]
    if not blocking and (notice := _scale_up(report, resource, count, tolerations)):
        return notice
    if not blocking:
        most = max((room for room, _ in rooms), default=0)
        fields = {"resource": resource, "most_on_one_node": str(most)}
        return Notice("warning", "no ready node has that many available now", fields)
    if all(blocking):
        _, fewest = min((len(keys), sorted(keys)) for keys in blocking)
        fields = {"taints": ", ".join(fewest)}
        return Notice("warning", "every node with room is tainted: add tolerations", fields)
    return None


def _scale_up(
    report: Report, resource: str, count: int, tolerations: tuple[Toleration, ...]
) -> Notice | None:
    for pool in report.pools.values():
        for group in pool.groups:
            sizes = [s.node for s in group.sizes if s.node.allocatable.get(resource, 0) >= count]
            unsized = group.has_unknown_gpus and group.accelerators <= {resource}
            if group.state in (PoolState.CAN_GROW, PoolState.UNKNOWN) and (sizes or unsized):
                taints = (
                    group.node_pool.taints if group.node_pool else sizes[0].taints if sizes else ()
                )
                fields = {"pool": pool.name}
                if keys := untolerated(taints, tolerations):
                    fields["tolerate"] = ", ".join(sorted(keys))
                return Notice("warning", "it needs a new node, which a pool may add", fields)
    return None


def _ask(context: Context, given: RequestParameters) -> ResourcesBlock:
    choices = given.vendor, given.gpu_class, given.resource
    if sum(map(bool, choices)) > 1:
        raise InputError("give only one of --vendor, --class and --resource")
    return resources_block(context.report(), *choices, given.count, context.warn)


REQUEST = Question("request", RequestParameters, ResourcesBlock, _ask, skips=only_simulated)
