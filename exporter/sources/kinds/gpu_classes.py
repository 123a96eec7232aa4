"""Cozystack's GPUClasses."""

from exporter.core.model import records as model
from exporter.core.model.placement import Toleration
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    Object,
    Wire,
)


class DevicePlugin(Wire, frozen=True):
    resource_name: str = ""


class GpuSource(Wire, frozen=True):
    device_plugin: DevicePlugin = DevicePlugin()


class GpuClassSpec(Wire, frozen=True):
    vendor: str = ""
    model: str = ""
    mode: str = ""
    source: GpuSource = GpuSource()
    tolerations: tuple[Toleration, ...] = ()


class GpuClass(Object, frozen=True):
    spec: GpuClassSpec = GpuClassSpec()


def to_gpu_class(item: GpuClass, settings: Settings) -> Record | None:
    spec = item.spec
    reader = Reader(item)
    resource = spec.source.device_plugin.resource_name
    if not resource:
        reader.reject("spec.source.devicePlugin.resourceName")
        return reader.only_invalid()
    created = reader.timestamp(item.metadata.creation_timestamp, "metadata.creationTimestamp")
    return model.GpuClass(
        resource,
        spec.tolerations,
        spec.vendor,
        spec.model,
        spec.mode,
        created,
        invalid=reader.invalid,
    )


KINDS = (
    SourceKind(
        Kind.GPU_CLASSES,
        "GPUClass",
        ("cozystack.io/v1alpha1",),
        GpuClass,
        to_gpu_class,
        gives="Cozystack's GPU classes",
    ),
)
