"""DRA units as offers, beside those of a device plugin that may offer the same cards."""

from collections.abc import Iterable, Mapping

from exporter.core.gpu.devices import Unit
from exporter.core.gpu.models import GpuType, gpu_type
from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import Accelerators, GpuKind
from exporter.core.records import Pod


def type_of(unit: Unit, accelerators: Accelerators) -> GpuType:
    device = unit.devices[0]
    vendor = accelerators.driver_vendor(unit.driver) or ""
    return gpu_type(vendor, device.product, device.partition, device.vram_mib, unit.driver)


def add_units(
    offers: list[Offer], units: Iterable[Unit], pods: Mapping[str, Pod], accelerators: Accelerators
) -> list[tuple[Unit, Offer, int]]:
    """Enters each unit in `offers`. Returns where each held one went, and as how many units."""
    plugin: dict[str, list[Offer]] = {}
    for offer in offers:
        if offer.capacity:
            plugin.setdefault(offer.type.vendor, []).append(offer)
    unmatched = {vendor: sum(offer.capacity for offer in own) for vendor, own in plugin.items()}

    rows: dict[tuple[str, GpuType], Offer] = {}
    held = []
    # Free units are matched with the plugin's cards first, which leaves held ones to DRA's row.
    for unit in sorted(units, key=lambda unit: bool(unit.claims)):
        found = type_of(unit, accelerators)
        own = plugin.get(found.vendor, [])
        if unmatched.get(found.vendor) or any(offer.kind is not GpuKind.CARD for offer in own):
            unmatched[found.vendor] = max(0, unmatched[found.vendor] - 1)
            offer = next((each for each in own if each.type.sku == found.sku), own[0])
            size = (
                offer.capacity // offer.gpus if offer.kind is GpuKind.SHARED and offer.gpus else 1
            )
        else:
            offer = rows.setdefault((unit.driver, found), Offer(unit.driver, GpuKind.DRA, found))
            offer.capacity += 1
            offer.gpus += 1
            offer.allocatable += unit.healthy
            size = int(unit.healthy)
        if unit.claims:
            offer.held += size
            offer.terminating += size * _terminating(unit, pods)
            held.append((unit, offer, max(1, size)))
    offers += rows.values()
    return held


def _terminating(unit: Unit, pods: Mapping[str, Pod]) -> bool:
    return all(
        claim.pods and all(key in pods and pods[key].terminating for key in claim.pods)
        for claim in unit.claims
    )
