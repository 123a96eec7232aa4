"""The table of the kinds that we read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.objects import (
    classes,
    dra,
    nodes,
    pods,
    policies,
    sharing,
    storage,
    volumes,
    wire,
)
from exporter.sources.objects.fallbacks import fallback
from exporter.sources.objects.parsing import Parser

_DRA_VERSIONS = ("resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1")


@dataclass(frozen=True, eq=False)
class SourceKind:
    kind: Kind  # also the resource's name in URLs and in RBAC
    object_kind: str
    api_versions: tuple[str, ...]  # best first
    shape: type[wire.Object]
    decode: Callable[[Any, Settings], Record | None]
    namespaced: bool = False
    field_selector: str = ""

    @cached_property
    def parser(self) -> Parser[wire.Object]:
        return Parser(self.shape)

    def to_record(self, item: wire.Object, settings: Settings) -> Record | None:
        """None for an object that counts in no figure."""
        if not item.metadata.name:
            return Record(invalid=("metadata.name",))
        try:
            return self.decode(item, settings)
        except Exception as error:  # any tenant writes objects, and none may stop us
            return fallback(item, error)

    def key(self, item: wire.Object) -> str:
        metadata = item.metadata
        if self.namespaced:
            return f"{metadata.namespace or 'default'}/{metadata.name}"
        return metadata.name


KINDS = {
    row.kind: row
    for row in (
        SourceKind(Kind.NODES, "Node", ("v1",), wire.Node, nodes.to_node),
        SourceKind(
            Kind.PODS,
            "Pod",
            ("v1",),
            wire.Pod,
            pods.to_pod,
            namespaced=True,
            field_selector="status.phase!=Succeeded,status.phase!=Failed",
        ),
        SourceKind(
            Kind.RESOURCE_SLICES, "ResourceSlice", _DRA_VERSIONS, wire.ResourceSlice, dra.to_slice
        ),
        SourceKind(
            Kind.RESOURCE_CLAIMS,
            "ResourceClaim",
            _DRA_VERSIONS,
            wire.ResourceClaim,
            dra.to_claim,
            namespaced=True,
        ),
        SourceKind(
            Kind.RESOURCE_CLAIM_TEMPLATES,
            "ResourceClaimTemplate",
            _DRA_VERSIONS,
            wire.ResourceClaimTemplate,
            dra.to_claim_template,
            namespaced=True,
        ),
        SourceKind(
            Kind.DEVICE_CLASSES, "DeviceClass", _DRA_VERSIONS, wire.DeviceClass, dra.to_class
        ),
        SourceKind(
            Kind.DEVICE_TAINT_RULES,
            "DeviceTaintRule",
            ("resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"),
            wire.DeviceTaintRule,
            dra.to_taint_rule,
        ),
        SourceKind(
            Kind.BIND_REQUESTS,
            "BindRequest",
            ("scheduling.run.ai/v1alpha2",),
            wire.BindRequest,
            sharing.to_bind_request,
            namespaced=True,
        ),
        SourceKind(
            Kind.GPU_CLASSES,
            "GPUClass",
            ("cozystack.io/v1alpha1",),
            wire.GpuClass,
            classes.to_gpu_class,
        ),
        SourceKind(
            Kind.PERSISTENT_VOLUMES,
            "PersistentVolume",
            ("v1",),
            wire.PersistentVolume,
            volumes.to_volume,
        ),
        SourceKind(
            Kind.STORAGE_CAPACITIES,
            "CSIStorageCapacity",
            ("storage.k8s.io/v1",),
            wire.StorageCapacity,
            storage.to_segment,
            namespaced=True,
        ),
        SourceKind(
            Kind.VOLUME_CLAIMS,
            "PersistentVolumeClaim",
            ("v1",),
            wire.PersistentVolumeClaim,
            volumes.to_volume_claim,
            namespaced=True,
        ),
        SourceKind(
            Kind.STORAGE_CLASSES,
            "StorageClass",
            ("storage.k8s.io/v1",),
            wire.StorageClass,
            storage.to_storage_class,
        ),
        SourceKind(
            Kind.CSI_NODES, "CSINode", ("storage.k8s.io/v1",), wire.CsiNode, storage.to_csi_node
        ),
        SourceKind(
            Kind.CSI_DRIVERS,
            "CSIDriver",
            ("storage.k8s.io/v1",),
            wire.CsiDriver,
            storage.to_csi_driver,
        ),
        SourceKind(
            Kind.VOLUME_ATTACHMENTS,
            "VolumeAttachment",
            ("storage.k8s.io/v1",),
            wire.VolumeAttachment,
            storage.to_attachment,
        ),
        SourceKind(Kind.NAMESPACES, "Namespace", ("v1",), wire.Namespace, policies.to_namespace),
        SourceKind(
            Kind.RESOURCE_QUOTAS,
            "ResourceQuota",
            ("v1",),
            wire.ResourceQuota,
            policies.to_quota,
            namespaced=True,
        ),
        SourceKind(
            Kind.LIMIT_RANGES,
            "LimitRange",
            ("v1",),
            wire.LimitRange,
            policies.to_limit_range,
            namespaced=True,
        ),
        SourceKind(
            Kind.RUNTIME_CLASSES,
            "RuntimeClass",
            ("node.k8s.io/v1",),
            wire.RuntimeClass,
            policies.to_runtime_class,
        ),
        SourceKind(
            Kind.PRIORITY_CLASSES,
            "PriorityClass",
            ("scheduling.k8s.io/v1",),
            wire.PriorityClass,
            policies.to_priority_class,
        ),
    )
}
_BY_OBJECT_KIND = {source.object_kind.casefold(): source for source in KINDS.values()}


def source_of(api_version: str | None, object_kind: str) -> SourceKind | None:
    source = _BY_OBJECT_KIND.get(object_kind.casefold())
    if source and api_version and api_group(api_version) != api_group(source.api_versions[0]):
        return None
    return source


def api_group(api_version: str) -> str:
    return api_version.strip().rpartition("/")[0]
