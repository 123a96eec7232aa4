"""The API group resource.k8s.io."""

from exporter.core.model.placement import Taint
from exporter.sources.objects.wire.meta import Object, Quantity, Wire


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
