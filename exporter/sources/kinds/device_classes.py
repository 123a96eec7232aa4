"""DeviceClasses and DeviceTaintRules, which both select DRA devices."""

from exporter.core.model import devices as model
from exporter.core.model.placement import Taint
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.devices import (
    DRA_VERSIONS,
    DeviceSelector,
    to_expressions,
)
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    Object,
    Wire,
)


class DeviceClassSpec(Wire, frozen=True):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: str = ""


class DeviceClass(Object, frozen=True):
    spec: DeviceClassSpec = DeviceClassSpec()


class DeviceTaintSelector(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""  # this and the selectors exist up to 1.34
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceTaintRuleSpec(Wire, frozen=True):
    device_selector: DeviceTaintSelector = DeviceTaintSelector()
    taint: Taint = Taint()


class DeviceTaintRule(Object, frozen=True):
    spec: DeviceTaintRuleSpec = DeviceTaintRuleSpec()


def to_class(item: DeviceClass, settings: Settings) -> model.DeviceClass:
    reader = Reader(item)
    return model.DeviceClass(
        to_expressions(item.spec.selectors),
        item.spec.extended_resource_name,
        reader.timestamp(item.metadata.creation_timestamp, "metadata.creationTimestamp"),
        invalid=reader.invalid,
    )


def to_taint_rule(item: DeviceTaintRule, settings: Settings) -> model.DeviceTaintRule:
    selector = item.spec.device_selector
    return model.DeviceTaintRule(
        item.spec.taint,
        (selector.driver, selector.pool, selector.device),
        selector.device_class_name,
        to_expressions(selector.selectors),
        invalid=Reader(item).invalid,
    )


def _no_schedule(item: DeviceTaintRule) -> model.DeviceTaintRule:
    selector = item.spec.device_selector
    target = selector.driver, selector.pool, selector.device
    return model.DeviceTaintRule(Taint(effect="NoSchedule"), target)


KINDS = (
    SourceKind(
        Kind.DEVICE_CLASSES,
        "DeviceClass",
        DRA_VERSIONS,
        DeviceClass,
        to_class,
        gives="extended resources that DRA serves, and the devices that a claim may get",
    ),
    SourceKind(
        Kind.DEVICE_TAINT_RULES,
        "DeviceTaintRule",
        ("resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"),
        DeviceTaintRule,
        to_taint_rule,
        gives="devices that are out of service",
        fallback=_no_schedule,
    ),
)
