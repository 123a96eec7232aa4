"""Kubernetes objects as JSON has them, cut down to the fields that we use.

Whatever is not named here is skipped while decoding, so env values, commands and images are
never held.
"""

from typing import Annotated

from msgspec import Struct, field

from exporter.core.model.placement import Taint, Toleration

# The marker lets lenient decoding read a null quantity as 0, and keep an unreadable one.
Quantity = Annotated[str, "quantity"]
Quantities = dict[str, Quantity]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Wire(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    pass


class Metadata(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Object(Wire, frozen=True):
    metadata: Metadata = Metadata()
    # Paths of the fields that lenient decoding dropped. A field, so that a snapshot keeps them.
    unreadable: tuple[str, ...] = field(default=(), name="kubeInventoryUnreadable")


class NodeCondition(Wire, frozen=True):
    type: str = ""
    status: str = ""


class NodeSpec(Wire, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Wire, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities | None = None
    conditions: tuple[NodeCondition, ...] = ()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Requirements(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(Wire, frozen=True):
    name: str = ""
    resources: Requirements = Requirements()
    restart_policy: str = ""


class EmptyDir(Wire, frozen=True):
    medium: str = ""
    size_limit: Quantity | None = None


class PodVolume(Wire, frozen=True):
    empty_dir: EmptyDir | None = None


class Named(Wire, frozen=True):
    name: str = ""


class Expression(Wire, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class LabelSelector(Wire, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()


class AffinityTerm(Wire, frozen=True):
    label_selector: LabelSelector | None = None


class PodAffinity(Wire, frozen=True):
    required: tuple[AffinityTerm, ...] = field(default=(), name=REQUIRED)


class NodeSelectorTerm(Wire, frozen=True):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Wire, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class NodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = field(default=None, name=REQUIRED)


class Affinity(Wire, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class PodSpec(Wire, frozen=True):
    node_name: str = ""
    priority: int | None = None
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements | None = None
    overhead: Quantities | None = None
    scheduling_gates: tuple[Named, ...] = ()
    volumes: tuple[PodVolume, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()


class ContainerStatus(Wire, frozen=True):
    name: str = ""
    resources: Requirements | None = None
    allocated_resources: Quantities | None = None


class PodCondition(Wire, frozen=True):
    type: str = ""
    reason: str | None = None


class PodStatus(Wire, frozen=True):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class Attribute(Wire, frozen=True):
    string: str | None = None


class Amount(Wire, frozen=True):
    value: Quantity = "0"


class CounterUse(Wire, frozen=True):
    counter_set: str = ""
    counters: dict[str, Amount] = {}


class CounterSet(Wire, frozen=True):
    name: str = ""
    counters: dict[str, Amount] = {}


class DeviceFields(Wire, frozen=True):
    node_name: str = ""
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, Amount] = {}
    consumes_counters: tuple[CounterUse, ...] = ()
    taints: tuple[Taint, ...] = ()


class Device(DeviceFields, frozen=True):
    name: str = ""
    basic: DeviceFields | None = None  # where v1beta1 has the other fields


class Pool(Wire, frozen=True):
    name: str = ""
    generation: int = 0


class ResourceSliceSpec(Wire, frozen=True):
    driver: str = ""
    node_name: str = ""
    pool: Pool = Pool()
    devices: tuple[Device, ...] | None = None
    shared_counters: tuple[CounterSet, ...] = ()


class ResourceSlice(Object, frozen=True):
    spec: ResourceSliceSpec = ResourceSliceSpec()


class AllocatedDevice(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None


class AllocatedDevices(Wire, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()


class Allocation(Wire, frozen=True):
    devices: AllocatedDevices = AllocatedDevices()


class Consumer(Wire, frozen=True):
    resource: str = ""
    name: str = ""


class ResourceClaimStatus(Wire, frozen=True):
    allocation: Allocation = Allocation()
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object, frozen=True):
    status: ResourceClaimStatus = ResourceClaimStatus()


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


class PersistentVolumeSpec(Wire, frozen=True):
    storage_class_name: str = ""
    capacity: Quantities = {}


class PersistentVolumeStatus(Wire, frozen=True):
    phase: str = ""


class PersistentVolume(Object, frozen=True):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: PersistentVolumeStatus = PersistentVolumeStatus()


class Topology(Wire, frozen=True):
    match_labels: dict[str, str] = {}


class StorageCapacity(Object, frozen=True):
    storage_class_name: str = ""
    capacity: Quantity | None = None
    node_topology: Topology | None = None
