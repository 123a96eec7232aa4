"""Which pods hold one node's GPUs."""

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


class Holding(NamedTuple):
    """What one pod has of one GPU type on one node."""

    namespace: str
    key: str  # the pod's, or NAMESPACE/resourceclaim/NAME for a claim that no pod uses
    pod: Pod | None
    node: str
    sku: str
    kind: GpuKind
    amount: Fraction | int


def holdings_on(
    info: NodeInfo,
    offers: list[Offer],
    held_units: Iterable[tuple[Unit, Offer, int]],
    pods: Mapping[str, Pod],
    settings: Settings,
) -> tuple[Holding, ...]:
    held: defaultdict[tuple[str, str, str, GpuKind], Fraction | int] = defaultdict(int)

    def hold(namespace: str, key: str, offer: Offer, amount: Fraction | int) -> None:
        held[namespace, key, offer.type.sku, offer.kind] += amount

    for resource in info.requested.keys() - info.served_by_dra:
        drawn_on, worth = _offers_for(resource, info, offers, settings)
        for key, pod in info.pods.items() if drawn_on else ():
            if amount := int(pod.requests.amounts.get(resource, 0)):
                # A reservation's card is accounted through the pods that share it.
                reserved = bool(pod.kai and pod.kai.reservation and resource == KAI_RESOURCE)
                for offer, part in _by_model(pod, drawn_on):
                    hold(pod.namespace, key, offer, (amount - reserved) * worth * part)
    if info.sharing_pods or info.bind_requests:
        [offer, *_], _ = _offers_for(KAI_RESOURCE, info, offers, settings)
        for key, placement in kai_placements(info, pods).items():
            hold(placement.namespace, key, offer, (placement.portion or 0) * len(placement.groups))
    for unit, offer, size in held_units:
        for claim, part in unit.holders:
            users = [key for key in claim.pods if key in pods]
            for key in users or [f"{claim.namespace}/resourceclaim/{claim.name}"]:
                hold(claim.namespace, key, offer, size * part / max(1, len(users)))
    return tuple(
        Holding(namespace, key, pods.get(key), info.name, sku, kind, amount)
        for (namespace, key, sku, kind), amount in held.items()
        if amount
    )


def total(holdings: Iterable[Holding]) -> Decimal:
    """Rounded once, so that three thirds are a card."""
    return from_fraction(Fraction(sum(each.amount for each in holdings)), up=False)


def by_namespace(holdings: Iterable[Holding]) -> dict[Holder, Decimal]:
    groups: defaultdict[Holder, list[Holding]] = defaultdict(list)
    for each in holdings:
        groups[Holder(each.namespace, each.sku, each.kind)].append(each)
    return {holder: total(group) for holder, group in groups.items()}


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
