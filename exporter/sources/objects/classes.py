"""Cozystack's GPUClass objects."""

from exporter.core.model.records import GpuClass, Record
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader


def to_gpu_class(item: wire.GpuClass, settings: Settings) -> Record | None:
    spec = item.spec
    reader = Reader(item)
    resource = spec.source.device_plugin.resource_name
    if not resource:
        reader.reject("spec.source.devicePlugin.resourceName")
        return reader.only_invalid()
    created = reader.timestamp(item.metadata.creation_timestamp, "metadata.creationTimestamp")
    return GpuClass(
        resource,
        spec.tolerations,
        spec.vendor,
        spec.model,
        spec.mode,
        created,
        invalid=reader.invalid,
    )
