"""The selected shape: the one that a deployment should plan for, and its budget."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from exporter.core.gpu.models import SKU_VENDORS, GpuType
from exporter.core.gpu.shapes import Shape, ShapeLine
from exporter.core.model.errors import did_you_mean
from exporter.core.model.settings import Hardware


class Selected(NamedTuple):
    shape: Shape
    inventory: int
    capacity: int
    budget: int
    available: int


class Rejected(NamedTuple):
    why: str


def ranked(shapes: Mapping[Shape, ShapeLine]) -> list[Shape]:
    """Best first."""
    return sorted(
        shapes,
        key=lambda shape: (
            not shapes[shape].nodes,
            not shape.type.whole,
            -shape.gpus_per_node,
            -(shape.type.vram_mib or 0),
            -shapes[shape].capacity,
            shape.type.sku,
            shape.type.vendor,
        ),
    )


def select(shapes: Mapping[Shape, ShapeLine], hardware: Hardware) -> Selected | Rejected | None:
    if not shapes and hardware == Hardware(budget_cap=hardware.budget_cap):
        return None
    sku = _spelling(hardware.sku, shapes) if hardware.sku else None
    candidates = [shape for shape in ranked(shapes) if sku in (None, shape.type.sku)]
    discovered = candidates[0] if candidates else None
    matching = (shape for shape in candidates if _matches(shape, hardware))
    shape = next(matching, None) or _described(hardware, sku, discovered)
    line = shapes.get(shape, ShapeLine())
    if shape != discovered and hardware.total_gpus is None:
        instead = f", not the discovered {describe(discovered)}" if discovered else ""
        hint = "" if discovered else did_you_mean(sku or "", (each.type.sku for each in shapes))
        return Rejected(
            f"hardware names {describe(shape)}{instead}; that shape has {line.capacity} GPUs "
            f"here: set totalGpus (--total-gpus) to plan for it{hint}"
        )
    inventory = sum(
        other.capacity for each, other in shapes.items() if each.type[:2] == shape.type[:2]
    )
    budget = hardware.total_gpus
    if budget is None:
        budget = min(line.capacity, hardware.budget_cap)
    return Selected(shape, inventory, line.capacity, budget, line.available)


def _spelling(wanted: str, shapes: Mapping[Shape, ShapeLine]) -> str:
    """`H100-SXM` means `h100_sxm`, while a slice's name never means its card."""
    if any(shape.type.sku == wanted for shape in shapes):
        return wanted
    folded = wanted.lower().replace("-", "_").replace(" ", "_")
    folded = re.sub("x?_oam$", "x", folded)  # AMD's other spelling
    known = folded in SKU_VENDORS or any(shape.type.sku == folded for shape in shapes)
    return folded if known else wanted


def _matches(shape: Shape, hardware: Hardware) -> bool:
    wanted, found = hardware.vram_mib, shape.type.vram_mib
    if wanted is not None and (found is None or abs(found - wanted) * 20 > wanted):
        return False
    return hardware.gpus_per_node in (None, shape.gpus_per_node)


def _described(hardware: Hardware, sku: str | None, discovered: Shape | None) -> Shape:
    """A shape that no node has. What `hardware` leaves open comes from the discovered one."""
    base = discovered or Shape(GpuType(SKU_VENDORS.get(sku or "", ""), sku or "", None, True), 0)
    gpu_type = base.type._replace(vram_mib=hardware.vram_mib or base.type.vram_mib)
    return Shape(gpu_type, hardware.gpus_per_node or base.gpus_per_node)


def describe(shape: Shape) -> str:
    count = f"{shape.gpus_per_node} x " if shape.gpus_per_node else ""
    vram = f" ({shape.type.vram_mib} MiB)" if shape.type.vram_mib else ""
    return f"{count}{shape.type.sku or 'GPU'}{vram}"
