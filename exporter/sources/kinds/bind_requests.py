"""KAI's BindRequests."""

from msgspec import field

from exporter.core.model import records as model
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    Object,
    Wire,
)

_DEFAULT_MODE = "time-slicing"


class ReceivedGpu(Wire, frozen=True):
    portion: str = ""


class GpuGroup(Wire, frozen=True):
    id: str = ""
    compute_sharing_mode: str = ""


class BindRequestSpec(Wire, frozen=True):
    pod_name: str = ""
    selected_node: str = ""
    received_gpu: ReceivedGpu = field(default=ReceivedGpu(), name="receivedGPU")
    selected_fractional_gpu_groups: tuple[GpuGroup, ...] = ()
    selected_gpu_groups: tuple[str, ...] = field(default=(), name="selectedGPUGroups")
    backoff_limit: int | None = None


class BindRequestStatus(Wire, frozen=True):
    phase: str = ""
    failed_attempts: int = 0


class BindRequest(Object, frozen=True):
    spec: BindRequestSpec = BindRequestSpec()
    status: BindRequestStatus = BindRequestStatus()


def to_bind_request(item: BindRequest, settings: Settings) -> Record | None:
    spec, status = item.spec, item.status
    # As in KAI, a failed attempt that will be retried still holds its place.
    failed = status.phase == "Failed" and status.failed_attempts >= (spec.backoff_limit or 0)
    if failed or settings.excludes(spec.selected_node):
        return None
    reader = Reader(item)
    modes = {
        group.id: group.compute_sharing_mode or _DEFAULT_MODE
        for group in spec.selected_fractional_gpu_groups
        if group.id
    } or dict.fromkeys(filter(None, spec.selected_gpu_groups), _DEFAULT_MODE)
    if not (modes and spec.selected_node):
        return reader.only_invalid()
    namespace = item.metadata.namespace or "default"
    return model.BindRequest(
        namespace=namespace,
        pod=f"{namespace}/{spec.pod_name or item.metadata.name}",
        node=spec.selected_node,
        modes=modes,
        portion=reader.portion(spec.received_gpu.portion, "spec.receivedGPU.portion") or ZERO,
        succeeded=status.phase == "Succeeded",
        invalid=reader.invalid,
    )


KINDS = (
    SourceKind(
        Kind.BIND_REQUESTS,
        "BindRequest",
        ("scheduling.run.ai/v1alpha2",),
        BindRequest,
        to_bind_request,
        gives="KAI placements before the pod is bound",
        namespaced=True,
    ),
)
