"""Where a node's labels and its offers contradict each other."""

import re
from enum import StrEnum
from fractions import Fraction
from math import ceil

from exporter.core.gpu.models import sku_of
from exporter.core.gpu.offers import Offer, identify
from exporter.core.gpu.vendors import NEURON_CORES, VENDORS, Accelerator, GpuKind, accelerator_of
from exporter.core.model.records import GpuLabels, Node
from exporter.core.model.settings import Settings


class Problem(StrEnum):
    NOT_ADVERTISED = "not_advertised"
    NOTHING_ALLOCATABLE = "nothing_allocatable"
    COUNT_MISMATCH = "count_mismatch"
    VENDOR_MISMATCH = "vendor_mismatch"


def reconcile(
    node: Node, offers: list[Offer], dra_vendors: set[str], settings: Settings
) -> tuple[Problem, ...]:
    """Names the contradictions, and adds to `offers` the cards that only the labels show."""
    problems = set()
    offered = [offer for offer in offers if offer.capacity]
    # One model among HAMi's cards may be closed while the resource still works.
    working = {each.resource for each in offered if each.hami_cards and each.line.allocatable}
    if any(not (offer.line.allocatable or offer.resource in working) for offer in offered):
        problems.add(Problem.NOTHING_ALLOCATABLE)
    labelled = {labels.vendor for labels in node.gpu_labels}
    for labels in node.gpu_labels:
        own = [offer for offer in offered if offer.type.vendor == labels.vendor]
        ignored = settings.ignores(VENDORS[labels.vendor].resource)
        if ignored or labels.vendor in dra_vendors or labels.count == 0:
            continue
        if own:
            left_over = _withdraw_partitioned(labels, own, settings)
            if left_over or not _count_agrees(node, labels, own, offers):
                problems.add(Problem.COUNT_MISMATCH)
            continue
        uncounted = VENDORS[labels.vendor].uncounted
        if any(re.fullmatch(uncounted, name) for name, size in node.capacity.items() if size > 0):
            continue
        foreign = {offer.type.vendor for offer in offered} | dra_vendors
        problems.add(Problem.VENDOR_MISMATCH if foreign - labelled else Problem.NOT_ADVERTISED)
        _add_unadvertised(node, labels, offers, labels.count or 0)
    return tuple(sorted(problems))


def _withdraw_partitioned(labels: GpuLabels, own: list[Offer], settings: Settings) -> bool:
    """Whole cards beyond those that the MIG slices leave are left over, and fail the pod."""
    compute_slices = 0
    for offer in own:
        accelerator = accelerator_of(offer.resource, settings)
        size = re.match(r"([1-7])[cg]\.", accelerator.partition) if accelerator else None
        if size and offer.line.allocatable:
            compute_slices += int(size[1]) * offer.gpus
    plain_resource = VENDORS[labels.vendor].resource
    whole = next((each for each in own if each.resource == plain_resource), None)
    if not (compute_slices and labels.count and whole and whole.kind is GpuKind.CARD):
        return False
    per_card = 4 if sku_of(labels.product) == "a30" else 7
    left_whole = max(0, labels.count - ceil(Fraction(compute_slices, per_card)))
    whole.partitioned = max(0, int(whole.line.allocatable) - left_whole)
    whole.add(allocatable=-whole.partitioned)
    whole.gpus -= whole.partitioned
    return whole.partitioned > 0


def _count_agrees(node: Node, labels: GpuLabels, own: list[Offer], offers: list[Offer]) -> bool:
    if labels.count is None or labels.partitions or own[0].resource == NEURON_CORES:
        return True
    if shared := [offer for offer in own if offer.kind is GpuKind.SHARED]:
        cards = sum(offer.gpus for offer in own)
        return cards >= labels.count and all(
            offer.gpus and offer.capacity % offer.gpus == 0 for offer in shared
        )
    plain_resource = VENDORS[labels.vendor].resource
    if any(offer.kind is not GpuKind.CARD and offer.resource != plain_resource for offer in own):
        return True  # slices or vGPUs under their own names: cards cannot be counted from them
    missing = labels.count - sum(offer.capacity for offer in own)
    if not labels.partition:
        if missing > 0:
            _add_unadvertised(node, labels, offers, missing)
        elif len(own) == 1:
            own[0].gpus = labels.count
    return missing == 0


def _add_unadvertised(node: Node, labels: GpuLabels, offers: list[Offer], cards: int) -> None:
    if not cards:
        return
    resource = VENDORS[labels.vendor].resource
    offer = next((each for each in offers if each.resource == resource), None)
    if offer is None:
        offer = identify(resource, Accelerator(labels.vendor), node)
        offers.append(offer)
    offer.unadvertised = cards
    if not (labels.partition or labels.partitions):
        offer.gpus += cards
