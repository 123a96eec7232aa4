"""ResourceSlices, of every DRA driver: a pod may need a NIC as much as a GPU."""

from collections.abc import Iterable
from sys import intern

from msgspec import field

from exporter.core.model import devices as model
from exporter.core.model.devices import (
    AttributeKey,
    AttributeType,
    AttributeValue,
    Capacity,
    Counters,
    DeviceType,
)
from exporter.core.model.placement import Taint
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.devices import (
    DRA_VERSIONS,
    to_node_terms,
)
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    NodeSelector,
    Object,
    Quantity,
    Wire,
)

_TYPES: Cache[DeviceType] = Cache()
_COUNTERS: Cache[Counters] = Cache()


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


def to_slice(item: ResourceSlice, settings: Settings) -> model.ResourceSlice:
    spec = item.spec
    reader = Reader(item)
    listed = () if settings.excludes(spec.node_name) else spec.devices or ()
    devices = (_device(device, spec, reader) for device in listed)
    return model.ResourceSlice(
        pool=(intern(spec.driver), intern(spec.pool.name)),
        generation=spec.pool.generation,
        # The slice of an excluded node stays, as it still makes its pool complete.
        devices=tuple(each for each in devices if not settings.excludes(each.node)),
        counters=_counters(((each.name, each.counters) for each in spec.shared_counters), reader),
        slice_count=spec.pool.resource_slice_count,
        invalid=reader.invalid,
    )


def _device(device: Device, spec: ResourceSliceSpec, reader: Reader) -> model.Device:
    fields = device.basic or device
    keys, values = [], []
    for full_name, attribute in sorted(fields.attributes.items()):
        domain, _, name = full_name.rpartition("/")
        attribute_type, value = _attribute(attribute)
        keys.append(AttributeKey(domain or spec.driver, name, attribute_type))
        values.append(value)
    capacities = (
        _capacity(name, each, f"{name} of {device.name}", reader)
        for name, each in sorted(fields.capacity.items())
    )
    device_type = DeviceType(
        spec.driver,
        tuple(keys),
        tuple(filter(None, capacities)),
        shareable=fields.allow_multiple_allocations,
        binds_to_node=fields.binds_to_node,
    )
    choice = spec if spec.node_name or spec.node_selector or spec.all_nodes else fields
    uses = ((each.counter_set, each.counters) for each in fields.consumes_counters)
    return model.Device(
        name=intern(device.name),
        type=_TYPES.shared(device_type),
        values=tuple(values),
        node=intern(choice.node_name),
        reach=None if choice.all_nodes else to_node_terms(choice.node_selector or NodeSelector()),
        consumes=_counters(uses, reader),
        taints=fields.taints,
    )


def _attribute(attribute: Attribute) -> tuple[AttributeType, AttributeValue]:
    if attribute.string is not None:
        return AttributeType.STRING, intern(attribute.string)
    if attribute.integer is not None:
        return AttributeType.INT, attribute.integer
    if attribute.boolean is not None:
        return AttributeType.BOOL, attribute.boolean
    if attribute.version is not None:
        return AttributeType.VERSION, intern(attribute.version)
    return AttributeType.UNKNOWN, ""


def _capacity(name: str, item: DeviceCapacity, place: str, reader: Reader) -> Capacity | None:
    if (value := reader.size(item.value, place)) is None:
        return None
    policy = item.request_policy
    return Capacity(
        name,
        value,
        default=reader.size(policy.default, place),
        valid_values=tuple(reader.size(each, place) or ZERO for each in policy.valid_values),
        min=reader.size(policy.valid_range.min, place),
        max=reader.size(policy.valid_range.max, place),
        step=reader.size(policy.valid_range.step, place),
    )


def _counters(sets: Iterable[tuple[str, dict[str, Amount]]], reader: Reader) -> Counters:
    counters = (
        ((counter_set, name), reader.size(amount.value, f"counter {counter_set}/{name}") or ZERO)
        for counter_set, amounts in sets
        for name, amount in sorted(amounts.items())
    )
    return _COUNTERS.shared(tuple(counters))


KINDS = (
    SourceKind(
        Kind.RESOURCE_SLICES,
        "ResourceSlice",
        DRA_VERSIONS,
        ResourceSlice,
        to_slice,
        gives="DRA devices. Switch it together with `resourceclaims`",
    ),
)
