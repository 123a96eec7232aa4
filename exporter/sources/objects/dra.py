"""ResourceSlices and ResourceClaims of GPU drivers."""

from exporter.core.gpu.vendors import driver_vendor
from exporter.core.model.quantity import MIB, ZERO
from exporter.core.model.records import (
    Counters,
    Device,
    PoolId,
    Record,
    ResourceClaim,
    ResourceSlice,
)
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader

_PARTITION_TYPES = {"mig": "profile", "amdgpu-partition": "partitionProfile"}  # and its attribute
_CARD_IDS = ("uuid", "parentUUID", "pciAddr", "parentPciAddr", "resource.kubernetes.io/pciBusID")


def to_slice(item: wire.ResourceSlice, settings: Settings) -> Record | None:
    spec = item.spec
    reader = Reader(item)
    if not driver_vendor(spec.driver, settings) or settings.excludes(spec.node_name):
        return None
    devices = (_device(device, spec, reader) for device in spec.devices or ())
    counters: Counters = {}
    for counter_set in spec.shared_counters:
        counters |= _counters(counter_set.name, counter_set.counters, reader)
    return ResourceSlice(
        pool=(spec.driver, spec.pool.name),
        generation=spec.pool.generation,
        # A device that several nodes can reach belongs in no node's ledger.
        devices=tuple(each for each in devices if each.node and not settings.excludes(each.node)),
        counters=counters,
        invalid=reader.invalid,
    )


def _device(device: wire.Device, spec: wire.ResourceSliceSpec, reader: Reader) -> Device:
    fields = device.basic or device
    own_domain = f"{spec.driver}/"
    attributes = {
        name.removeprefix(own_domain): each.string
        for name, each in fields.attributes.items()
        if each.string
    }
    capacity = {name.removeprefix(own_domain): each.value for name, each in fields.capacity.items()}
    memory = reader.size(
        capacity.get("memory", capacity.get("addressableMemory")), f"memory of {device.name}"
    )
    partition = ""
    if (device_type := attributes.get("type", "")) in _PARTITION_TYPES:
        partition = attributes.get(_PARTITION_TYPES[device_type], "slice")
    consumes: Counters = {}
    for use in fields.consumes_counters:
        consumes |= _counters(use.counter_set, use.counters, reader)
    return Device(
        name=device.name,
        node=spec.node_name or fields.node_name,
        product=attributes.get("productName", ""),
        vram_mib=int(memory or 0) // MIB or None,
        partition=partition,
        card_ids=tuple(attributes[name] for name in _CARD_IDS if name in attributes),
        consumes=consumes,
        tainted=any(taint.effect in ("NoSchedule", "NoExecute") for taint in fields.taints),
    )


def _counters(counter_set: str, counters: dict[str, wire.Amount], reader: Reader) -> Counters:
    return {
        (counter_set, name): reader.size(amount.value, f"counter {counter_set}/{name}") or ZERO
        for name, amount in counters.items()
    }


def to_claim(item: wire.ResourceClaim, settings: Settings) -> Record | None:
    reader = Reader(item)
    devices: dict[PoolId, tuple[str, ...]] = {}
    for result in item.status.allocation.devices.results:
        if not result.admin_access and driver_vendor(result.driver, settings):
            pool = (result.driver, result.pool)
            devices[pool] = (*devices.get(pool, ()), result.device)
    if not devices:
        return reader.only_invalid()
    namespace = item.metadata.namespace or "default"
    pods = {f"{namespace}/{each.name}" for each in item.status.reserved_for}
    return ResourceClaim(namespace, devices, tuple(sorted(pods)), invalid=reader.invalid)
