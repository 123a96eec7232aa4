"""The seven states that every unit of an offer is in."""

from typing import NamedTuple

from msgspec.structs import astuple

from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.node_info import Lines
from exporter.core.model.settings import Settings


class States(NamedTuple):
    unadvertised: int = 0
    unhealthy: int = 0
    in_use: int = 0
    terminating: int = 0
    unschedulable: int = 0
    usable: int = 0
    stranded: int = 0


class LedgerRow(NamedTuple):
    vendor: str
    sku: str
    resource: str
    kind: GpuKind
    states: States


def ledger_row(offer: Offer, ready: bool, lines: Lines, settings: Settings) -> LedgerRow:
    capacity, allocatable, requested, available = map(int, astuple(offer.line)[:4])
    running = min(requested - offer.terminating, allocatable)
    terminating = min(offer.terminating, allocatable - running)
    usable = _usable(available, lines, settings) if ready and available else 0
    states = States(
        unadvertised=offer.unadvertised,
        unhealthy=capacity - allocatable,
        # Units that an unreadable request may hold land here too.
        in_use=allocatable - terminating - available,
        terminating=terminating,
        unschedulable=0 if ready else available,
        usable=usable,
        stranded=available - usable if ready else 0,
    )
    return LedgerRow(offer.type.vendor, offer.type.sku, offer.resource, offer.kind, states)


def _usable(available: int, lines: Lines, settings: Settings) -> int:
    if "pods" not in lines or not lines["pods"].available:
        return 0
    for resource, needed in settings.stranded_below.items():
        if needed and not settings.ignores(resource):
            served = int(lines[resource].available // needed) if resource in lines else 0
            available = min(available, served)
    return available
