"""What a node's device plugins offer: each accelerator resource, in its own unit."""

from collections.abc import Collection

from exporter.core.gpu.hami import offers_by_model
from exporter.core.gpu.offers import Offer, SecondName, accelerator_on, identify, labels_for
from exporter.core.gpu.vendors import GPUSHARE_CARDS, GPUSHARE_MEMORY, VENDORS, GpuKind
from exporter.core.model.node_info import Line, Lines
from exporter.core.model.records import GpuLabels, Node, Pod
from exporter.core.model.settings import Settings

_NAMES_OF_THE_SAME_CARDS = [
    (vendor.resource, *vendor.second_names) for vendor in VENDORS.values() if vendor.second_names
]


def plugin_offers(
    node: Node, lines: Lines, pods: Collection[Pod], settings: Settings
) -> list[Offer]:
    offers: dict[str, Offer] = {}
    labels: dict[str, GpuLabels] = {}
    for resource, line in lines.items():
        if accelerator := accelerator_on(node, resource, settings):
            offer = offers[resource] = identify(resource, accelerator, node)
            offer.line = line
            offer.gpus = offer.capacity
            offer.terminating = _units([pod for pod in pods if pod.terminating], resource)
            labels[resource] = labels_for(accelerator, node)

    for names in _NAMES_OF_THE_SAME_CARDS:
        listed = [name for name in names if name in lines]
        first = next((name for name in listed if name in offers and offers[name].capacity), "")
        if first and offers[first].kind is GpuKind.CARD:
            for name in listed:
                if name != first:
                    offers.pop(name, None)
                    _add_second_name(offers[first], name, lines, pods)

    for offer in offers.values():
        if offer.kind is GpuKind.SHARED:
            offer.gpus = _cards_behind_slots(offer, offers.values(), labels[offer.resource])
    return [each for offer in offers.values() for each in offers_by_model(offer, pods)]


def _units(pods: Collection[Pod], resource: str) -> int:
    return int(sum(pod.requests.amounts.get(resource, 0) for pod in pods))


def _add_second_name(offer: Offer, name: str, lines: Lines, pods: Collection[Pod]) -> None:
    """Any part of a card that is held under the other name takes the card."""
    line = lines[name]
    cards = offer.capacity
    if name == GPUSHARE_MEMORY:
        cards = int(lines.get(GPUSHARE_CARDS, Line()).capacity) or cards
    per_card = max(1, int(line.capacity) // cards)

    def cards_of(holders: Collection[Pod]) -> int:
        if name != GPUSHARE_MEMORY:
            return -(-_units(holders, name) // per_card)
        indexes = [pod.gpushare_card for pod in holders if name in pod.requests.amounts]
        return len(set(indexes) - {None}) + indexes.count(None)

    held = cards_of(pods)
    offer.add(requested=held, unreadable=line.unreadable)
    offer.terminating += held - cards_of([pod for pod in pods if not pod.terminating])
    offer.second_names[name] = SecondName(per_card, held)
    # One plugin offers all of Neuron's names, while gpushare's may just be gone.
    if line.capacity and name != GPUSHARE_MEMORY:
        healthy = int(line.allocatable) // per_card
        offer.add(allocatable=min(0, healthy - int(offer.line.allocatable)))


def _cards_behind_slots(offer: Offer, offers: Collection[Offer], labels: GpuLabels) -> int:
    if not offer.capacity:
        return 0
    if offer.hami_cards:
        return len(offer.hami_cards)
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
