"""DRA devices: which of them are separate GPUs, and which claims hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from exporter.core.dra.devices import ListedDevice, PoolDevices
from exporter.core.gpu.models import GpuType, gpu_type
from exporter.core.gpu.vendors import driver_vendor
from exporter.core.model.devices import CounterId, Device, ResourceClaim, Share
from exporter.core.model.placement import tolerated
from exporter.core.model.quantity import MIB
from exporter.core.model.settings import Settings

# What drivers call things.
_PRODUCT = ("productName", "model")
_MEMORY = ("memory", "addressableMemory")
_CARD_IDS = ("uuid", "parentUUID", "pciAddr", "parentPciAddr", "resource.kubernetes.io/pciBusID")
# A device's `type` that makes it part of a card, and the attribute that says which part.
_PARTITIONS = {"mig": "profile", "amdgpu-partition": "partitionProfile", "vf": "type"}
_NOT_A_GPU = (("resourceType", "neuron_node"),)


@dataclass
class Unit:
    """One GPU. A card that is also offered in partitions is one unit with all of them."""

    driver: str
    type: GpuType
    devices: list[ListedDevice]  # the first stands for the unit
    partition: bool
    holders: list[tuple[ResourceClaim, Fraction]] = field(default_factory=list)  # and how much
    healthy: bool = True


def units_in(pools: Iterable[PoolDevices], settings: Settings) -> list[Unit]:
    return [
        unit
        for pool in pools
        if (vendor := driver_vendor(pool.pool[0], settings))
        for unit in _units(pool, vendor)
    ]


def _units(pool: PoolDevices, vendor: str) -> list[Unit]:
    by_name = {each.device.name: each for each in pool.devices}
    units = _as_cards(vendor, (each for _, each in sorted(by_name.items())))
    left = dict(pool.counters)
    for unit in units:
        held = [each for each in unit.devices if each.claims]
        for each in held:
            _consume(left, each.device)
            unit.holders += [(claim, part / len(held)) for claim, part in _parts(pool, each)]

    kept = []
    for unit in sorted(units, key=lambda unit: -(unit.type.vram_mib or 0)):
        first = unit.devices[0]
        unit.healthy = tolerated(first.taints, ()) and (bool(unit.holders) or pool.open)
        if not unit.holders:
            if all(left[counter] >= amount for counter, amount in first.device.consumes):
                _consume(left, first.device)
            elif unit.partition:
                continue  # it overlaps partitions that are already counted
            else:
                unit.healthy = False
        kept.append(unit)
    return kept


def _consume(left: dict[CounterId, Decimal], device: Device) -> None:
    for counter, amount in device.consumes:
        left[counter] -= amount


def _parts(pool: PoolDevices, listed: ListedDevice) -> list[tuple[ResourceClaim, Fraction]]:
    """How much of the device each claim has. Together they have at most all of it."""
    device = listed.device
    parts = [
        (claim, _portion(device, each.share))
        for claim in listed.claims
        for each in claim.devices
        if each.device == device.name and each.pool == pool.pool
    ]
    total = sum(part for _, part in parts)
    return [(claim, part / total) for claim, part in parts] if total > 1 else parts


def _portion(device: Device, share: Share | None) -> Fraction:
    """A share is as large as the largest part that it takes of any capacity."""
    taken = dict(share or ())
    return max(
        (
            Fraction(taken[each.name]) / Fraction(each.value)
            for each in device.type.capacity
            if each.value and each.name in taken
        ),
        default=Fraction(1),
    )


def _as_cards(vendor: str, devices: Iterable[ListedDevice]) -> list[Unit]:
    described = [(each, _text_attributes(each.device)) for each in devices]
    units: list[Unit] = []
    cards: dict[str, Unit] = {}  # whole cards, by their hardware ids and their counter sets
    for listed, attributes in sorted(described, key=lambda pair: bool(_partition(pair[1]))):
        if any(attributes.get(name) == value for name, value in _NOT_A_GPU):
            continue
        device, partition = listed.device, _partition(attributes)
        card_ids = [attributes[name] for name in _CARD_IDS if name in attributes]
        counter_sets = [f"counters/{name}" for (name, _), _ in device.consumes]
        # Whole cards may draw on one counter set and still be separate cards.
        ids = [*card_ids, *(counter_sets if partition else ())]
        if card := next((cards[each] for each in ids if each in cards), None):
            card.devices.append(listed)
            continue
        driver = device.type.driver
        product = next((attributes[name] for name in _PRODUCT if name in attributes), "")
        found = gpu_type(vendor, product, partition, _vram_mib(device), driver)
        units.append(Unit(driver, found, [listed], bool(partition)))
        if not partition:
            for each in (*card_ids, *counter_sets):
                cards.setdefault(each, units[-1])
    return units


def _text_attributes(device: Device) -> dict[str, str]:
    """The driver's own go by their bare names."""
    return {
        key.name if key.domain == device.type.driver else f"{key.domain}/{key.name}": value
        for key, value in zip(device.type.attributes, device.values, strict=True)
        if value and isinstance(value, str)
    }


def _partition(attributes: Mapping[str, str]) -> str:
    named_by = _PARTITIONS.get(attributes.get("type", ""))
    return attributes.get(named_by, "slice") if named_by else ""


def _vram_mib(device: Device) -> int | None:
    own_domain = f"{device.type.driver}/"
    sizes = {each.name.removeprefix(own_domain): each.value for each in device.type.capacity}
    return next((int(sizes[name]) // MIB or None for name in _MEMORY if name in sizes), None)
