"""Promises no GPU that an object which we cannot read may hold."""

from collections.abc import Collection

from exporter.core.gpu.offers import Offer
from exporter.core.gpu.sharing import Group
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Kind

GPU_HOLDERS = frozenset({Kind.RESOURCE_SLICES, Kind.RESOURCE_CLAIMS, Kind.BIND_REQUESTS})


def close_offers(
    offers: list[Offer], info: NodeInfo, dra_vendors: Collection[str], unknown: Collection[Kind]
) -> None:
    """A claim may hold a card that a device plugin offers too.

    Where even the slices are unknown, a pod with a claim is the only sign that a node uses DRA.
    """
    if Kind.RESOURCE_SLICES in unknown:
        at_risk = offers if any(pod.resource_claims for pod in info.pods.values()) else []
    elif Kind.RESOURCE_CLAIMS in unknown:
        at_risk = [offer for offer in offers if offer.type.vendor in dra_vendors]
    else:
        return
    for offer in at_risk:
        offer.add(unreadable=True)


def close_groups(groups: list[Group], info: NodeInfo, unknown: Collection[Kind]) -> list[Group]:
    """A BindRequest may hold the rest of any card that KAI shares."""
    if Kind.BIND_REQUESTS not in unknown:
        return groups
    kai = {name for pod in info.pods.values() if pod.kai for name in pod.kai.groups}
    return [_closed(group) if group.name in kai else group for group in groups]


def _closed(group: Group) -> Group:
    memory = None if group.available_memory_bytes is None else 0
    return group._replace(available=ZERO, available_memory_bytes=memory)
