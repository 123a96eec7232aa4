"""Figures as the page writes them: with separators and a unit, and always rounded down."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.quantity import EXACT, plain, unit_of
from exporter.queries.explain_node import NodeExplanation
from exporter.views.formatting import human

_BYTES = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("bytes", 1)]
_TIMES = [("day", 86400), ("hour", 3600), ("minute", 60)]
GPU_UNITS = {
    GpuKind.CARD: "card",
    GpuKind.MIG: "slice",
    GpuKind.SHARED: "slot",
    GpuKind.VGPU: "vGPU",
    GpuKind.DRA: "device",
}


def number(value: Decimal | int) -> str:
    return f"{Decimal(plain(value)):,f}"


def count(value: Decimal | int, noun: str) -> str:
    return f"{number(value)} {noun}{'' if value == 1 else 's'}"


def gpu_count(value: Decimal | int, kind: GpuKind) -> str:
    return count(value, GPU_UNITS[kind])


def amount(value: Decimal | int | None, resource: str = "") -> str:
    """To three digits, as in "8.51 TiB" or "1,014"."""
    if value is None:
        return "unknown"
    text = human(value, resource)
    digits = text.rstrip("KMGTPEi")
    unit = f" {text[len(digits) :]}B" if value and unit_of(resource) == "byte" else ""
    return number(Decimal(digits)) + unit


def duration(seconds: float) -> str:
    """In the largest unit that has at least two."""
    unit, size = next((each for each in _TIMES if seconds >= 2 * each[1]), ("second", 1))
    return count(max(0, int(seconds // size)), unit)


def clock(moment: float) -> str:
    """Unlike an age, it stays true in a tab that is left open."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"


class Column(NamedTuple):
    """One unit and one number of decimals for all of a resource's figures."""

    unit: str
    size: int = 1
    decimals: int = 0

    def write(self, value: Decimal) -> str:
        step = Decimal(1).scaleb(-self.decimals)
        steps = EXACT.divide_int(EXACT.divide(value, step), self.size)
        if value and not steps:
            return f"<{step}"
        return f"{EXACT.multiply(steps, step):,.{self.decimals}f}"


def columns(node: NodeExplanation, resources: list[str]) -> dict[str, Column]:
    return {resource: _column(node, resource) for resource in resources}


def _column(node: NodeExplanation, resource: str) -> Column:
    line = node.resources[resource]
    values = [line.capacity, line.allocatable, line.requested]
    values += (pod.requests[resource] for pod in node.pods if resource in pod.requests)
    if unit_of(resource) == "byte":
        unit, size = next((each for each in _BYTES if max(values) >= each[1]), _BYTES[-1])
        return Column(unit, size, 2 if any(EXACT.remainder(each, size) for each in values) else 0)
    decimals = max(len(plain(each).partition(".")[2]) for each in values)
    kinds = [row.kind for row in node.gpus if row.resource == resource]
    unit = "cores" if resource == "cpu" else f"{GPU_UNITS[kinds[0]]}s" if kinds else ""
    return Column(unit, 1, decimals)
