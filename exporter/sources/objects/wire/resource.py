"""The API group resource.k8s.io. Drivers' opaque parameters are never read."""

from msgspec import field

from exporter.core.model.placement import Taint, Toleration
from exporter.sources.objects.wire.meta import NodeSelector, Object, Quantities, Quantity, Wire


class Attribute(Wire, frozen=True):
    string: str | None = None
    integer: int | None = field(default=None, name="int")
    boolean: bool | None = field(default=None, name="bool")
    version: str | None = None


class Amount(Wire, frozen=True):
    value: Quantity = "0"


class ValidRange(Wire, frozen=True):
    min: Quantity | None = None
    max: Quantity | None = None
    step: Quantity | None = None


class RequestPolicy(Wire, frozen=True):
    default: Quantity | None = None
    valid_values: tuple[Quantity, ...] = ()
    valid_range: ValidRange = ValidRange()


class DeviceCapacity(Amount, frozen=True):
    request_policy: RequestPolicy = RequestPolicy()


class CounterUse(Wire, frozen=True):
    counter_set: str = ""
    counters: dict[str, Amount] = {}


class CounterSet(Wire, frozen=True):
    name: str = ""
    counters: dict[str, Amount] = {}


class NodeChoice(Wire, frozen=True):
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class DeviceFields(NodeChoice, frozen=True):
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, DeviceCapacity] = {}
    consumes_counters: tuple[CounterUse, ...] = ()
    taints: tuple[Taint, ...] = ()
    allow_multiple_allocations: bool = False
    binds_to_node: bool = False


class Device(DeviceFields, frozen=True):
    name: str = ""
    basic: DeviceFields | None = None  # where v1beta1 has the other fields


class Pool(Wire, frozen=True):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 0


class ResourceSliceSpec(NodeChoice, frozen=True):
    driver: str = ""
    pool: Pool = Pool()
    devices: tuple[Device, ...] | None = None
    shared_counters: tuple[CounterSet, ...] = ()


class ResourceSlice(Object, frozen=True):
    spec: ResourceSliceSpec = ResourceSliceSpec()


class Cel(Wire, frozen=True):
    expression: str = ""


class DeviceSelector(Wire, frozen=True):
    cel: Cel = Cel()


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


class CapacityRequests(Wire, frozen=True):
    requests: Quantities = {}


class ExactDeviceRequest(Wire, frozen=True):
    name: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: CapacityRequests = CapacityRequests()


class DeviceRequest(ExactDeviceRequest, frozen=True):
    """In v1beta1 the request itself has the fields of `exactly`."""

    exactly: ExactDeviceRequest | None = None
    first_available: tuple[ExactDeviceRequest, ...] = ()


class DeviceConstraint(Wire, frozen=True):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""


class DeviceClaim(Wire, frozen=True):
    requests: tuple[DeviceRequest, ...] | None = None
    constraints: tuple[DeviceConstraint, ...] = ()


class ResourceClaimSpec(Wire, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None
    share_id: str = field(default="", name="shareID")
    consumed_capacity: Quantities = {}


class AllocatedDevices(Wire, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()


class Allocation(Wire, frozen=True):
    devices: AllocatedDevices = AllocatedDevices()
    node_selector: NodeSelector | None = None


class Consumer(Wire, frozen=True):
    resource: str = ""
    name: str = ""


class ResourceClaimStatus(Wire, frozen=True):
    allocation: Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object, frozen=True):
    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()


class ResourceClaimTemplateSpec(Wire, frozen=True):
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Object, frozen=True):
    spec: ResourceClaimTemplateSpec = ResourceClaimTemplateSpec()
