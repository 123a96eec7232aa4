"""HAMi's slots: the name that they are offered under, and the cards that they are on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import msgspec

from exporter.core.gpu.models import gpu_type, sku_of
from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import VENDORS, Accelerator, accelerator_of
from exporter.core.model.node_info import Line
from exporter.core.model.quantity import is_extended
from exporter.core.model.records import Amounts, HamiCard, Pod
from exporter.core.model.settings import Settings

_NVIDIA = VENDORS["nvidia"].resource
_USUAL_NVIDIA_NAMES = (_NVIDIA, "nvidia.com/vgpu")


def offered_cards(
    cards: Sequence[HamiCard], capacity: Amounts, allocatable: Amounts, settings: Settings
) -> list[HamiCard]:
    """One list's cards, under the name that offers them. A list outlives its device plugin."""
    if not cards:
        return []
    slots = sum(card.slots for card in cards)
    usual: Sequence[str] = [cards[0].resource]
    others = []
    if cards[0].resource == _NVIDIA:
        usual = _USUAL_NVIDIA_NAMES
        others = [name for name in sorted(capacity) if _may_be_renamed_slots(name, settings)]
    exact = [name for name in (*usual, *others) if capacity.get(name) == slots]
    # One unit for each card means that another plugin has taken the name over.
    inexact = [name for name in usual if 0 < capacity.get(name, 0) != len(cards)]
    names = sorted(exact + inexact, key=lambda name: allocatable.get(name, 0) <= 0)
    if not names:
        return []
    alive = allocatable.get(names[0], 0) > 0
    return [
        msgspec.structs.replace(card, resource=names[0], open=card.open and alive) for card in cards
    ]


def _may_be_renamed_slots(name: str, settings: Settings) -> bool:
    if accelerator := accelerator_of(name, settings):
        return name in settings.gpu_resources and accelerator == Accelerator("nvidia")
    return is_extended(name) and "gpu" in name.lower()


def offers_by_model(offer: Offer, pods: Collection[Pod]) -> list[Offer]:
    """An offer for each model in HAMi's list, without the free slots of cards that are closed."""
    models: dict[tuple[str, int], list[HamiCard]] = {}
    for card in offer.hami_cards:
        models.setdefault((sku_of(card.model), card.memory_mib), []).append(card)
    all_open = all(card.open for card in offer.hami_cards)
    if all_open and len(models) <= 1:
        return [offer]

    groups = list(models.values())
    line = offer.line
    capacity = _divide(offer.capacity, [sum(card.slots for card in cards) for cards in groups])
    working = [
        sum(card.slots if card.open else _slots_held([card], pods) for card in cards)
        for cards in groups
    ]
    working = list(map(min, working, capacity))
    allocatable = _divide(int(line.allocatable), working, capacity if all_open else working)
    held = _divide(int(line.requested), [_slots_held(each, pods) for each in groups], allocatable)
    held[-1] += int(line.requested) - sum(held)
    deleted = [pod for pod in pods if pod.terminating]
    leaving = list(map(min, (_slots_held(cards, deleted) for cards in groups), held))
    terminating = _divide(offer.terminating, leaving, held)

    offers = []
    for place, cards in enumerate(groups):
        part = replace(
            offer,
            line=Line(),
            terminating=terminating[place],
            gpus=len(cards),
            hami_cards=tuple(cards),
        )
        part.add(capacity[place], allocatable[place], held[place], line.unreadable)
        if len(groups) > 1:  # the labels then describe one of the models, at random
            model, memory_mib = cards[0].model, cards[0].memory_mib
            part.type = gpu_type(offer.type.vendor, model, "", memory_mib, offer.resource)
        offers.append(part)
    return offers


def _slots_held(cards: Iterable[HamiCard], pods: Iterable[Pod]) -> int:
    uuids = {card.uuid for card in cards}
    return sum(share.slots for pod in pods for share in pod.hami if share.uuid in uuids)


def _divide(units: int, known: list[int], limits: list[int] | None = None) -> list[int]:
    """Each part gets what it is known to have, then up to its limit, or else the last the rest."""
    parts = [0] * len(known)
    for bounds in (known, limits or [*known[:-1], units]):
        for place, bound in enumerate(bounds):
            parts[place] += max(0, min(bound - parts[place], units - sum(parts)))
    return parts
