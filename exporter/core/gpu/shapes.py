"""Shapes: nodes grouped by GPU type, GPUs per node and VRAM."""

from collections.abc import Iterable
from typing import NamedTuple

from exporter.core.gpu.models import GpuType
from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import GpuKind


class Shape(NamedTuple):
    type: GpuType
    gpus_per_node: int


class ShapeLine(NamedTuple):
    nodes: int = 0
    free_nodes: int = 0
    capacity: int = 0
    available: int = 0


def shapes_on(offers: Iterable[Offer], ready: bool) -> dict[Shape, ShapeLine]:
    """One node's part in each shape that it has."""
    by_type: dict[GpuType, list[Offer]] = {}
    for offer in offers:
        if offer.gpus:
            by_type.setdefault(offer.type, []).append(offer)
    shapes = {}
    for gpu_type, alike in by_type.items():
        gpus = sum(offer.gpus for offer in alike)
        available = sum(map(_whole_gpus_available, alike)) if ready else 0
        shapes[Shape(gpu_type, gpus)] = ShapeLine(1, int(available == gpus), gpus, available)
    return shapes


def _whole_gpus_available(offer: Offer) -> int:
    healthy = offer.gpus
    if offer.kind is GpuKind.SHARED and offer.capacity:
        healthy = offer.gpus * int(offer.line.allocatable) // offer.capacity
    # Nothing says which card a slot is on, so each held slot may take a card of its own.
    return max(0, int(min(offer.line.available, healthy - offer.line.requested)))
