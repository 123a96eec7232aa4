"""Which GPU shapes are there, and which one is selected?"""

from dataclasses import replace
from typing import Annotated

from exporter.core.gpu.selection import Rejected, Selected, select
from exporter.core.gpu.shapes import Shape
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice
from exporter.core.model.settings import Hardware
from exporter.core.pools.ledger import scalable_gpus
from exporter.queries.answer import Answer, used_share
from exporter.queries.node_selection import OfNodes, of_nodes
from exporter.queries.parameters import Flag, Parameters, Positive
from exporter.queries.question import Context, Question, only_simulated


class ShapeParameters(Parameters, frozen=True):
    gpu_sku: Annotated[str | None, Flag("Only this GPU type.")] = None
    gpus_per_node: Annotated[Positive | None, Flag("Only nodes with so many.")] = None
    vram_mb: Annotated[Positive | None, Flag("Matches within 5%.")] = None
    total_gpus: Annotated[Positive | None, Flag("The budget.")] = None


class ShapeRow(Answer, frozen=True):
    """The nodes that have the same number of one GPU type."""

    vendor: str
    sku: str
    gpus_per_node: int | None
    vram_mib: int | None
    nodes: int
    free_nodes: int
    capacity_gpus: int
    available_gpus: int
    selected: bool
    scalable_gpus: int | None = None  # that pools may add; null if unbounded or unknown

    @property
    def used(self) -> float:
        return used_share(self.available_gpus, self.capacity_gpus)


class Shapes(Answer, frozen=True):
    """Every GPU shape, the best first."""

    shapes: list[ShapeRow]


class SelectedShape(Answer, frozen=True):
    """The shape to plan for. Without GPUs its fields are null and its figures 0."""

    vendor: str | None
    sku: str | None
    gpus_per_node: int | None
    vram_mib: int | None
    inventory_gpus: int
    capacity_gpus: int
    budget_gpus: int
    available_gpus: int
    scalable_gpus: int | None = None  # that pools may add; null if unbounded or unknown


def shapes(report: Report) -> Shapes:
    selected = report.selection.shape if isinstance(report.selection, Selected) else None
    return Shapes(
        [
            ShapeRow(*_named(shape), *line, shape == selected, scalable_gpus(report.pools, shape))
            for shape, line in report.shapes.items()
        ]
    )


def selected_shape(report: Report, hardware: Hardware | None = None) -> SelectedShape:
    """By the config, or by `hardware` in its place, which is an error if it is rejected."""
    found = select(report.shapes, hardware) if hardware else report.selection
    if hardware and isinstance(found, Rejected):
        raise InputError(found.why)
    if not isinstance(found, Selected):
        return SelectedShape(None, None, None, None, 0, 0, 0, 0)
    figures = found.inventory, found.capacity, found.budget, found.available
    return SelectedShape(*_named(found.shape), *figures, scalable_gpus(report.pools, found.shape))


def _named(shape: Shape) -> tuple[str, str, int | None, int | None]:
    return shape.type.vendor, shape.type.sku, shape.gpus_per_node or None, shape.type.vram_mib


def _ask(context: Context, given: ShapeParameters) -> SelectedShape:
    configured = context.settings.hardware
    hardware = replace(
        configured,
        sku=given.gpu_sku or configured.sku,
        gpus_per_node=given.gpus_per_node or configured.gpus_per_node,
        vram_mib=given.vram_mb or configured.vram_mib,
        total_gpus=given.total_gpus or configured.total_gpus,
    )
    report = context.report()
    answer = selected_shape(report, hardware)
    if hardware.sku and not any(each.type.sku == answer.sku for each in report.shapes):
        hint = did_you_mean(hardware.sku, (each.type.sku for each in report.shapes))
        context.warn(Notice("warning", f"no node has {excerpt(hardware.sku)}{hint}"))
    return answer


SHAPES = Question("shapes", OfNodes, Shapes, of_nodes(shapes), skips=only_simulated)
SHAPE = Question("shape", ShapeParameters, SelectedShape, _ask, skips=only_simulated)
