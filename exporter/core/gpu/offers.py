"""One accelerator resource on one node: what a unit of it is, and how many there are."""

from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.core.gpu.models import GpuType, gpu_type, is_vgpu, sku_of
from exporter.core.gpu.vendors import Accelerator, GpuKind, accelerator_of
from exporter.core.model.node_info import Line
from exporter.core.model.records import GpuLabels, HamiCard, Node
from exporter.core.model.settings import Settings


class SecondName(NamedTuple):
    """Another resource that draws on an offer's cards."""

    units_per_card: int
    cards_held: int


@dataclass(slots=True)
class Offer:
    """One accelerator resource while a node's figures are being computed."""

    resource: str  # for DRA, the driver
    kind: GpuKind
    type: GpuType
    line: Line = field(default_factory=Line)  # with the units held under other names added
    terminating: int = 0  # the requested units that deleted pods have
    unadvertised: int = 0
    gpus: int = 0  # the cards or slices behind these units, as shapes count them
    hami_cards: tuple[HamiCard, ...] = ()
    second_names: dict[str, SecondName] = field(default_factory=dict)
    partitioned: int = 0  # whole cards that are still offered, though they were cut into slices

    @property
    def capacity(self) -> int:
        return int(self.line.capacity)

    def add(
        self, capacity: int = 0, allocatable: int = 0, requested: int = 0, unreadable: bool = False
    ) -> None:
        self.line = Line.of(
            self.line.capacity + capacity,
            self.line.allocatable + allocatable,
            self.line.requested + requested,
            self.line.unreadable or unreadable,
        )


def labels_of(node: Node | None, vendor: str) -> GpuLabels:
    found = node.gpu_labels if node else ()
    return next((labels for labels in found if labels.vendor == vendor), GpuLabels(vendor))


def hami_cards_behind(node: Node | None, resource: str) -> tuple[HamiCard, ...]:
    """The cards whose slots HAMi offers under this name."""
    return tuple(card for card in node.hami_cards if card.resource == resource) if node else ()


def accelerator_on(node: Node | None, resource: str, settings: Settings) -> Accelerator | None:
    """HAMi may offer the slots of NVIDIA's cards under any name."""
    known = accelerator_of(resource, settings)
    if known is None and node and node.hami_cards and hami_cards_behind(node, resource):
        return Accelerator("nvidia", GpuKind.SHARED)
    return known


def labels_for(accelerator: Accelerator, node: Node | None) -> GpuLabels:
    labels = labels_of(node, accelerator.vendor)
    if accelerator.partition:
        return labels.partitions.get(accelerator.partition) or GpuLabels(
            labels.vendor, labels.product
        )
    if accelerator.model and sku_of(accelerator.model) != sku_of(labels.product):
        return GpuLabels(labels.vendor, accelerator.model)
    return labels


def identify(resource: str, accelerator: Accelerator, node: Node | None) -> Offer:
    """What one unit of this resource is on this node. Every count is still 0."""
    labels = labels_for(accelerator, node)
    hami = hami_cards_behind(node, resource)
    product = labels.product or (hami[0].model if hami else "")
    partition = accelerator.partition or labels.partition
    kind = accelerator.kind
    if hami or (node and not accelerator.model and _is_shared(resource, labels, node)):
        kind = GpuKind.SHARED
    elif kind is GpuKind.CARD and partition:
        kind = GpuKind.MIG
    elif kind is GpuKind.CARD and is_vgpu(product):
        kind = GpuKind.VGPU
    found = gpu_type(accelerator.vendor, product, partition, labels.vram_mib, resource)
    if kind is GpuKind.VGPU:
        found = found._replace(whole=False)
    return Offer(resource, kind, found, hami_cards=hami)


def _is_shared(resource: str, labels: GpuLabels, node: Node) -> bool:
    capacity = node.capacity.get(resource, 0)
    # Once slots have a name of their own, the plain name is left with whole cards.
    if capacity <= 0 or node.capacity.get(f"{resource}.shared", 0) > 0:
        return False
    # `replicas` alone is sometimes wrong: there must be more units than cards to believe it.
    return labels.shared or (labels.replicas > 1 and capacity > (labels.count or 0))
