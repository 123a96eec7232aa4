"""Custom resources: KAI's BindRequest and Cozystack's GPUClass."""

from msgspec import field

from exporter.core.model.placement import Toleration
from exporter.sources.objects.wire.meta import Object, Wire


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
