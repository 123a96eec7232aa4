"""The objects of DRA, of every driver: a pod may need a NIC as much as a GPU."""

from collections.abc import Iterable
from sys import intern

from exporter.core.model.devices import (
    Allocation,
    AttributeKey,
    AttributeType,
    AttributeValue,
    Capacity,
    ClaimSpec,
    Counters,
    Device,
    DeviceClass,
    DeviceConstraint,
    DeviceRequest,
    DeviceTaintRule,
    DeviceType,
    ExactRequest,
    NodeTerms,
    ResourceClaim,
    ResourceClaimTemplate,
    ResourceSlice,
    Share,
)
from exporter.core.model.quantity import ZERO
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import to_terms
from exporter.sources.objects.values import Reader

EXTENDED_RESOURCE_CLAIM = "resource.kubernetes.io/extended-resource-claim"  # an annotation

_TYPES: Cache[DeviceType] = Cache()
_COUNTERS: Cache[Counters] = Cache()
_TERMS: Cache[NodeTerms] = Cache()
_SHARES: Cache[Share] = Cache()
_SPECS: Cache[ClaimSpec] = Cache()


def to_slice(item: wire.ResourceSlice, settings: Settings) -> ResourceSlice:
    spec = item.spec
    reader = Reader(item)
    listed = () if settings.excludes(spec.node_name) else spec.devices or ()
    devices = (_device(device, spec, reader) for device in listed)
    return ResourceSlice(
        pool=(intern(spec.driver), intern(spec.pool.name)),
        generation=spec.pool.generation,
        # The slice of an excluded node stays, as it still makes its pool complete.
        devices=tuple(each for each in devices if not settings.excludes(each.node)),
        counters=_counters(((each.name, each.counters) for each in spec.shared_counters), reader),
        slice_count=spec.pool.resource_slice_count,
        invalid=reader.invalid,
    )


def _device(device: wire.Device, spec: wire.ResourceSliceSpec, reader: Reader) -> Device:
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
    return Device(
        name=intern(device.name),
        type=_TYPES.shared(device_type),
        values=tuple(values),
        node=intern(choice.node_name),
        reach=None if choice.all_nodes else _terms(choice.node_selector or wire.NodeSelector()),
        consumes=_counters(uses, reader),
        taints=fields.taints,
    )


def _attribute(attribute: wire.Attribute) -> tuple[AttributeType, AttributeValue]:
    if attribute.string is not None:
        return AttributeType.STRING, intern(attribute.string)
    if attribute.integer is not None:
        return AttributeType.INT, attribute.integer
    if attribute.boolean is not None:
        return AttributeType.BOOL, attribute.boolean
    if attribute.version is not None:
        return AttributeType.VERSION, intern(attribute.version)
    return AttributeType.UNKNOWN, ""


def _capacity(name: str, item: wire.DeviceCapacity, place: str, reader: Reader) -> Capacity | None:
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


def _counters(sets: Iterable[tuple[str, dict[str, wire.Amount]]], reader: Reader) -> Counters:
    counters = (
        ((counter_set, name), reader.size(amount.value, f"counter {counter_set}/{name}") or ZERO)
        for counter_set, amounts in sets
        for name, amount in sorted(amounts.items())
    )
    return _COUNTERS.shared(tuple(counters))


def _terms(selector: wire.NodeSelector | None) -> NodeTerms:
    return _TERMS.shared(to_terms(selector)) if selector else None


def _expressions(selectors: tuple[wire.DeviceSelector, ...]) -> tuple[str, ...]:
    return tuple(selector.cel.expression for selector in selectors)


def to_class(item: wire.DeviceClass, settings: Settings) -> DeviceClass:
    reader = Reader(item)
    return DeviceClass(
        _expressions(item.spec.selectors),
        item.spec.extended_resource_name,
        reader.timestamp(item.metadata.creation_timestamp, "metadata.creationTimestamp"),
        invalid=reader.invalid,
    )


def to_taint_rule(item: wire.DeviceTaintRule, settings: Settings) -> DeviceTaintRule:
    selector = item.spec.device_selector
    return DeviceTaintRule(
        item.spec.taint,
        (selector.driver, selector.pool, selector.device),
        selector.device_class_name,
        _expressions(selector.selectors),
        invalid=Reader(item).invalid,
    )


def to_claim_template(
    item: wire.ResourceClaimTemplate, settings: Settings
) -> ResourceClaimTemplate:
    reader = Reader(item)
    return ResourceClaimTemplate(_claim_spec(item.spec.spec, reader), invalid=reader.invalid)


def to_claim(item: wire.ResourceClaim, settings: Settings) -> ResourceClaim:
    reader = Reader(item)
    namespace = intern(item.metadata.namespace or "default")
    allocation = item.status.allocation or wire.Allocation()
    devices = tuple(
        Allocation(
            (intern(result.driver), intern(result.pool)),
            intern(result.device),
            _share(result.consumed_capacity, reader) if result.share_id else None,
        )
        for result in allocation.devices.results
        if not result.admin_access
    )
    return ResourceClaim(
        namespace,
        item.metadata.name,
        _claim_spec(item.spec, reader),
        allocated=item.status.allocation is not None,
        devices=devices,
        nodes=_terms(allocation.node_selector),
        pods=tuple(sorted({f"{namespace}/{each.name}" for each in item.status.reserved_for})),
        deleting=bool(item.metadata.deletion_timestamp),
        for_extended_resources=EXTENDED_RESOURCE_CLAIM in item.metadata.annotations,
        invalid=reader.invalid,
    )


def _share(amounts: wire.Quantities, reader: Reader) -> Share | None:
    """None if an amount is unreadable."""
    share = []
    for name, text in sorted(amounts.items()):
        if (amount := reader.size(text, f"capacity {name}")) is None:
            return None
        share.append((name, amount))
    return _SHARES.shared(tuple(share))


def _claim_spec(spec: wire.ResourceClaimSpec, reader: Reader) -> ClaimSpec:
    requests = []
    for request in spec.devices.requests or ():
        alternatives = [_exact(each, each.name, reader) for each in request.first_available]
        alternatives = alternatives or [_exact(request.exactly or request, "", reader)]
        requests.append(DeviceRequest(request.name, tuple(alternatives)))
    constraints = []
    for each in spec.devices.constraints:
        if attribute := each.match_attribute or each.distinct_attribute:
            constraints.append(DeviceConstraint(attribute, not each.match_attribute, each.requests))
        else:
            reader.reject("devices.constraints")
    return _SPECS.shared(ClaimSpec(tuple(requests), tuple(constraints)))


def _exact(request: wire.ExactDeviceRequest, name: str, reader: Reader) -> ExactRequest:
    if request.allocation_mode not in ("", "ExactCount", "All"):
        reader.reject("devices.requests.allocationMode")
    if request.count < 0:
        reader.reject("devices.requests.count")
    return ExactRequest(
        device_class=request.device_class_name,
        count=None if request.allocation_mode == "All" else max(1, request.count),
        name=name,
        selectors=_expressions(request.selectors),
        tolerations=request.tolerations,
        capacity=_share(request.capacity.requests, reader) or (),
        admin_access=request.admin_access,
    )
