"""Cards that pods share by fractions: KAI groups and HAMi cards."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from math import floor
from typing import NamedTuple

from exporter.core.gpu.offers import labels_of
from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.quantity import MIB, from_fraction
from exporter.core.model.records import Amounts, HamiCard, HamiShare, KaiShare, Node, Pod

KAI_RESOURCE = VENDORS["nvidia"].resource
UNKNOWN_MODE = "unknown"


class Group(NamedTuple):
    """One shared card, in fractions of it."""

    name: str
    mode: str
    requested: Decimal
    available: Decimal
    clamped: Decimal
    available_memory_bytes: int | None


class KaiPlacement(NamedTuple):
    namespace: str
    groups: frozenset[str]
    portion: Fraction | None  # of each card; None where the card's memory is needed and unknown


def _kai_card_bytes(node: Node | None) -> int:
    vram_mib = labels_of(node, "nvidia").vram_mib or 0
    return vram_mib // 100 * 100 * MIB  # KAI floors it so


def _portion(share: KaiShare | None, card_bytes: int) -> Fraction | None:
    if share and share.portion:
        return Fraction(share.portion)
    if share and share.memory_bytes and card_bytes:
        return Fraction(share.memory_bytes) / card_bytes
    return None


def kai_placements(info: NodeInfo, pods: Mapping[str, Pod]) -> dict[str, KaiPlacement]:
    """Each pod's share of this node's cards, once, whether a pod or a BindRequest tells it."""
    card_bytes = _kai_card_bytes(info.node)
    placed = {
        key: KaiPlacement(pod.namespace, frozenset(pod.kai.groups), _portion(pod.kai, card_bytes))
        for key, pod in info.pods.items()
        if pod.kai and not pod.kai.reservation
    }
    for _, request in sorted(info.bind_requests.items()):
        pod = pods.get(request.pod)
        # A request that succeeded outlives its pod's run, and a pod may have gone elsewhere.
        if request.succeeded if pod is None else pod.node not in ("", info.name):
            continue
        known = placed.get(request.pod)
        groups = known.groups if known and known.groups else frozenset(request.modes)
        portion = _portion(pod.kai if pod else None, card_bytes) or Fraction(request.portion)
        placed[request.pod] = KaiPlacement(request.namespace, groups, portion or None)
    return placed


def pending_share(share: KaiShare) -> Amounts:
    """As KAI reports it. A share in memory has no size in cards until a node is chosen."""
    return {KAI_RESOURCE: from_fraction(Fraction(share.portion) * share.cards, up=True)}


def groups_on(info: NodeInfo, pods: Mapping[str, Pod]) -> list[Group]:
    node = info.node
    if node is None or not (info.sharing_pods or info.bind_requests or node.hami_cards):
        return []
    groups = _kai_groups(info, pods) + _hami_groups(info, node)
    return sorted({group.name: group for group in groups}.values())


def _kai_groups(info: NodeInfo, pods: Mapping[str, Pod]) -> list[Group]:
    portions: dict[str, list[Fraction | None]] = {
        name: []
        for pod in info.pods.values()
        if pod.kai and pod.kai.reservation
        for name in pod.kai.groups
    }
    for placement in kai_placements(info, pods).values():
        for name in placement.groups:
            portions.setdefault(name, []).append(placement.portion)
    card_bytes = _kai_card_bytes(info.node)
    groups = []
    for name, members in portions.items():
        modes = (each.modes[name] for each in info.bind_requests.values() if name in each.modes)
        requested = sum(filter(None, members), Fraction())
        open_to_more = None not in members
        free_bytes = floor(max(Fraction(), 1 - requested) * card_bytes * open_to_more)
        mode = min(modes, default=UNKNOWN_MODE)
        groups.append(
            _group(name, mode, requested, open_to_more, free_bytes if card_bytes else None)
        )
    return groups


def _hami_groups(info: NodeInfo, node: Node) -> list[Group]:
    shares: dict[str, list[HamiShare]] = {}
    for pod in info.pods.values():
        for share in pod.hami:
            shares.setdefault(share.uuid, []).append(share)
    return [_hami_group(card, shares.get(card.uuid, [])) for card in node.hami_cards]


def _hami_group(card: HamiCard, shares: list[HamiShare]) -> Group:
    memory_mib = sum(share.memory_mib for share in shares)
    cores = sum(share.cores for share in shares)
    # The card is as full as the fuller of its memory and its compute.
    requested = max(
        Fraction(memory_mib, card.memory_mib), Fraction(cores, card.cores) if card.cores else 0
    )
    open_to_more = card.open and sum(share.slots for share in shares) < card.slots
    free_bytes = max(0, card.memory_mib - memory_mib) * MIB * open_to_more
    return _group(card.uuid, UNKNOWN_MODE, Fraction(requested), open_to_more, free_bytes)


def _group(
    name: str, mode: str, requested: Fraction, open_to_more: bool, free_bytes: int | None
) -> Group:
    return Group(
        name,
        mode,
        requested=from_fraction(requested, up=True),
        available=from_fraction(max(Fraction(), 1 - requested) * open_to_more, up=False),
        clamped=from_fraction(max(Fraction(), requested - 1), up=True),
        available_memory_bytes=free_bytes,
    )
