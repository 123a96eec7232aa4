"""Which namespaces hold one node's GPUs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from exporter.core.gpu.devices import Unit
from exporter.core.gpu.offers import Offer, identify
from exporter.core.gpu.sharing import kai_placements
from exporter.core.gpu.vendors import VENDORS, Accelerator, GpuKind, accelerator_of
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.quantity import from_fraction
from exporter.core.model.records import Pod
from exporter.core.model.settings import Settings

_KAI_RESOURCE = VENDORS["nvidia"].resource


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

    for resource in info.requested:
        if accelerator := accelerator_of(resource, settings):
            offer, worth = _offer_for(resource, accelerator, info, offers)
            for pod in info.pods.values():
                if amount := int(pod.requests.amounts.get(resource, 0)):
                    # A reservation's card is accounted through the pods that share it.
                    reserved = bool(pod.kai and pod.kai.reservation and resource == _KAI_RESOURCE)
                    hold(pod.namespace, offer, (amount - reserved) * worth)
    if info.sharing_pods or info.bind_requests:
        offer, _ = _offer_for(_KAI_RESOURCE, Accelerator("nvidia"), info, offers)
        for placement in kai_placements(info, pods):
            hold(placement.namespace, offer, (placement.portion or 0) * len(placement.groups))
    for unit, offer, size in held_units:
        for claim in unit.claims:
            hold(claim.namespace, offer, Fraction(size, len(unit.claims)))
    return {
        holder: from_fraction(Fraction(amount), up=False)
        for holder, amount in held.items()
        if amount
    }


def _offer_for(
    resource: str, accelerator: Accelerator, info: NodeInfo, offers: list[Offer]
) -> tuple[Offer, Fraction | int]:
    """The offer that a resource draws on, and what one unit of the resource is worth in it."""
    for offer in offers:
        if offer.resource == resource:
            return offer, 1
        if offer.cores_per_card and resource == VENDORS[offer.type.vendor].cores:
            return offer, Fraction(1, offer.cores_per_card)
    return identify(resource, accelerator, info.node), 1
