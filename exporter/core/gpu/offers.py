"""What a node's device plugins offer: each accelerator resource, in its own unit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from exporter.core.gpu.models import GpuType, gpu_type, is_vgpu, sku_of
from exporter.core.gpu.vendors import VENDORS, Accelerator, GpuKind, accelerator_of
from exporter.core.model.node_info import Line, Lines
from exporter.core.model.records import GpuLabels, HamiCard, Node, Pod
from exporter.core.model.settings import Settings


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
    cores_per_card: int = 0  # set where the vendor's finer resource is folded into this one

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


def plugin_offers(node: Node, lines: Lines, pods: Iterable[Pod], settings: Settings) -> list[Offer]:
    terminating = [pod.requests.amounts for pod in pods if pod.terminating]
    offers = []
    for resource, line in lines.items():
        if accelerator := accelerator_of(resource, settings):
            offer = identify(resource, accelerator, node)
            offer.line = line
            offer.gpus = offer.capacity
            offer.terminating = int(sum(amounts.get(resource, 0) for amounts in terminating))
            offers.append(offer)
    _fold_cores_into_cards(offers)
    for offer in offers:
        if offer.kind is GpuKind.SHARED:
            offer.gpus = _cards_behind_slots(offer, offers, node, settings)
    return offers


def labels_of(node: Node | None, vendor: str) -> GpuLabels:
    found = node.gpu_labels if node else ()
    return next((labels for labels in found if labels.vendor == vendor), GpuLabels(vendor))


def hami_cards_behind(node: Node | None, resource: str) -> tuple[HamiCard, ...]:
    """The cards whose slots HAMi offers under this name."""
    return node.hami_cards if node and resource == VENDORS["nvidia"].resource else ()


def _labels_for(accelerator: Accelerator, node: Node | None) -> GpuLabels:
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
    labels = _labels_for(accelerator, node)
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
    return Offer(resource, kind, found._replace(whole=False) if kind is GpuKind.VGPU else found)


def _is_shared(resource: str, labels: GpuLabels, node: Node) -> bool:
    capacity = node.capacity.get(resource, 0)
    # Once slots have a name of their own, the plain name is left with whole cards.
    if capacity <= 0 or node.capacity.get(f"{resource}.shared", 0) > 0:
        return False
    # `replicas` alone is sometimes wrong: there must be more units than cards to believe it.
    return labels.shared or (labels.replicas > 1 and capacity > (labels.count or 0))


def _cards_behind_slots(offer: Offer, offers: list[Offer], node: Node, settings: Settings) -> int:
    accelerator = accelerator_of(offer.resource, settings)
    if accelerator is None or not offer.capacity:
        return 0
    labels = _labels_for(accelerator, node)
    if hami := hami_cards_behind(node, offer.resource):
        return len(hami)
    # With MIG beside them, the count label takes in the partitioned cards too.
    if labels.count is not None and not labels.partitions:
        unshared = sum(
            other.capacity
            for other in offers
            if other.type == offer.type and other.kind is not GpuKind.SHARED
        )
        # Slots that come out even for fewer cards mean that a card has dropped out.
        even = labels.replicas > 1 and offer.capacity % labels.replicas == 0
        most = offer.capacity // labels.replicas if even else offer.capacity
        return max(0, min(labels.count - unshared, most))
    return offer.capacity // labels.replicas if labels.replicas > 1 else 0


def _fold_cores_into_cards(offers: list[Offer]) -> None:
    """Two views of the same chips make one offer, in which a held core takes its chip."""
    by_resource = {offer.resource: offer for offer in offers}
    for vendor in VENDORS.values():
        cards, cores = by_resource.get(vendor.resource), by_resource.get(vendor.cores)
        if cards and cores and cards.capacity:
            per_card = max(1, cores.capacity // cards.capacity)
            cores_held = int(cores.line.requested)
            running = -(-(cores_held - cores.terminating) // per_card)
            held = -(-cores_held // per_card)
            missing = int(cards.line.allocatable) - int(cores.line.allocatable) // per_card
            unhealthy = max(0, missing) if cores.capacity else 0
            cards.add(allocatable=-unhealthy, requested=held, unreadable=cores.line.unreadable)
            cards.terminating += held - running
            cards.cores_per_card = per_card
            offers.remove(cores)
