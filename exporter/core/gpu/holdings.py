"""Which namespaces hold one node's GPUs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from exporter.core.gpu.devices import Unit
from exporter.core.gpu.offers import Offer, accelerator_on, identify
from exporter.core.gpu.sharing import KAI_RESOURCE, kai_placements
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.quantity import from_fraction
from exporter.core.model.records import Pod
from exporter.core.model.settings import Settings


class Holder(NamedTuple):
    namespace: str
    sku: str
    kind: GpuKind


def holdings_on(
    info: NodeInfo,
    offers: list[Offer],
    held_units: Iterable[tuple[Unit, Offer, int]],
    pods: Mapping[str, Pod],
    settings: Settings,
) -> dict[Holder, Decimal]:
    held: defaultdict[Holder, Fraction | int] = defaultdict(int)

    def hold(namespace: str, offer: Offer, amount: Fraction | int) -> None:
        held[Holder(namespace, offer.type.sku, offer.kind)] += amount

    for resource in info.requested.keys() - info.served_by_dra:
        drawn_on, worth = _offers_for(resource, info, offers, settings)
        for pod in info.pods.values() if drawn_on else ():
            if amount := int(pod.requests.amounts.get(resource, 0)):
                # A reservation's card is accounted through the pods that share it.
                reserved = bool(pod.kai and pod.kai.reservation and resource == KAI_RESOURCE)
                for offer, part in _by_model(pod, drawn_on):
                    hold(pod.namespace, offer, (amount - reserved) * worth * part)
    if info.sharing_pods or info.bind_requests:
        [offer, *_], _ = _offers_for(KAI_RESOURCE, info, offers, settings)
        for placement in kai_placements(info, pods):
            hold(placement.namespace, offer, (placement.portion or 0) * len(placement.groups))
    for unit, offer, size in held_units:
        for claim, part in unit.holders:
            hold(claim.namespace, offer, size * part)
    return {
        holder: from_fraction(Fraction(amount), up=False)
        for holder, amount in held.items()
        if amount
    }


def _offers_for(
    resource: str, info: NodeInfo, offers: list[Offer], settings: Settings
) -> tuple[list[Offer], Fraction | int]:
    """The offers that a resource draws on, and what one unit of the resource is worth in them."""
    for offer in offers:
        if second_name := offer.second_names.get(resource):
            return [offer], Fraction(1, second_name.units_per_card)
    accelerator = accelerator_on(info.node, resource, settings)
    if accelerator is None:
        return [], 0
    own = [offer for offer in offers if offer.resource == resource]
    return own or [identify(resource, accelerator, info.node)], 1


def _by_model(pod: Pod, offers: list[Offer]) -> list[tuple[Offer, Fraction | int]]:
    """The part of a pod's slots that is on each of the models that HAMi offers under one name."""
    if len(offers) == 1:
        return [(offers[0], 1)]
    by_card = {card.uuid: offer for offer in offers for card in offer.hami_cards}
    shares = [share for share in pod.hami if share.uuid in by_card]
    slots = sum(share.slots for share in shares)
    return [(by_card[each.uuid], Fraction(each.slots, slots)) for each in shares] or [
        (offers[0], 1)
    ]
