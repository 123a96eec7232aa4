"""Why a pod that kube-scheduler binds to a node may still not get its GPUs there."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from exporter.core.gpu.offers import Offer, labels_for
from exporter.core.gpu.vendors import GpuKind, accelerator_of
from exporter.core.model.node_info import Line, Lines
from exporter.core.model.records import Amounts, Node
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled


class HiddenLimit(NamedTuple):
    resource: str
    cause: str
    available: Decimal  # what the node can deliver, where the scheduler may count more
    per_container: int | None = None
    harmless: int = 0  # a request of up to this many is not affected


def causes(limits: Iterable[HiddenLimit], requests: Amounts) -> tuple[str, ...]:
    found = (each.cause for each in limits if requests.get(each.resource, 0) > each.harmless)
    return tuple(dict.fromkeys(found))


def deliverable(lines: Lines, limits: Iterable[HiddenLimit]) -> Lines:
    lowered = dict(lines)
    for limit in limits:
        line = lowered[limit.resource]
        lowered[limit.resource] = replace(line, available=min(line.available, limit.available))
    return lowered


def hidden_limits_on(
    node: Node, lines: Lines, offers: Iterable[Offer], settings: Settings
) -> Iterator[HiddenLimit]:
    by_resource: dict[str, list[Offer]] = {}
    for offer in offers:
        if offer.resource in lines and offer.kind is not GpuKind.DRA:
            by_resource.setdefault(offer.resource, []).append(offer)
    for resource, alike in by_resource.items():
        offer = alike[0]
        available = Decimal(sum(each.line.available for each in alike))
        if offer.hami_cards:
            # A container gets one slot of a card.
            cards = sum(card.open for each in alike for card in each.hami_cards)
            yield HiddenLimit(resource, Unmodelled.HAMI_CARDS, available, cards)
        elif available < lines[resource].available:
            cause = Unmodelled.PARTITIONED if offer.partitioned else Unmodelled.OTHER_NAME
            yield HiddenLimit(resource, cause, available)
        accelerator = accelerator_of(resource, settings)
        if accelerator and offer.kind is GpuKind.SHARED and labels_for(accelerator, node).mps:
            yield HiddenLimit(resource, Unmodelled.MPS, available, 1, harmless=1)
        yield from _of_second_names(offer, lines)


def _of_second_names(offer: Offer, lines: Lines) -> Iterator[HiddenLimit]:
    for name, (units_per_card, cards_held) in offer.second_names.items():
        line, cards = lines[name], offer.line
        held_elsewhere = (cards.requested - cards_held) * units_per_card
        left = Line.of(
            line.capacity,
            min(line.allocatable, cards.allocatable * units_per_card),
            line.requested + held_elsewhere,
            cards.unreadable,
        )
        if left.available < line.available:
            yield HiddenLimit(name, Unmodelled.OTHER_NAME, left.available)
