"""DRA units as offers, beside those of a device plugin that may offer the same cards."""

from collections.abc import Iterable, Mapping

from exporter.core.gpu.devices import Unit
from exporter.core.gpu.models import SKU_VENDORS, GpuType
from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.records import Pod


def add_units(
    offers: list[Offer], units: Iterable[Unit], pods: Mapping[str, Pod]
) -> list[tuple[Unit, Offer, int]]:
    """Enters each unit in `offers`. Returns where each held one went, and as how many units."""
    plugin = [offer for offer in offers if offer.capacity]
    unmatched = {offer.resource: offer.gpus or offer.capacity for offer in plugin}

    rows: dict[tuple[str, GpuType], Offer] = {}
    held = []
    # Free units are matched with the plugin's cards first, which leaves held ones to DRA's row.
    for unit in sorted(units, key=lambda unit: bool(unit.holders)):
        found = unit.type
        alike = [each for each in plugin if unmatched[each.resource] and _may_be(each, found)]
        if alike:
            offer = next((each for each in alike if each.type.sku == found.sku), alike[0])
            unmatched[offer.resource] -= 1
            size = (
                offer.capacity // offer.gpus if offer.kind is GpuKind.SHARED and offer.gpus else 1
            )
        else:
            offer = rows.setdefault((unit.driver, found), Offer(unit.driver, GpuKind.DRA, found))
            offer.add(capacity=1, allocatable=unit.healthy)
            offer.gpus += 1
            size = int(unit.healthy)
        if unit.holders:
            offer.add(requested=size)
            offer.terminating += size * _terminating(unit, pods)
            held.append((unit, offer, max(1, size)))
    offers += rows.values()
    return held


def _may_be(offer: Offer, found: GpuType) -> bool:
    """Nothing ties a plugin's units to devices, so only a plain difference keeps them apart."""
    if offer.type.vendor != found.vendor:
        return False
    if offer.type.sku == offer.resource:  # no label says what it is
        return True
    other_model = offer.type.sku != found.sku and {offer.type.sku, found.sku} <= SKU_VENDORS.keys()
    return offer.type.whole == found.whole and not other_model


def _terminating(unit: Unit, pods: Mapping[str, Pod]) -> bool:
    return all(
        claim.pods and all(key in pods and pods[key].terminating for key in claim.pods)
        for claim, _ in unit.holders
    )
