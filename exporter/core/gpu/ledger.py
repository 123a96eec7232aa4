"""The seven states that every unit of an offer is in."""

from typing import NamedTuple

from exporter.core.gpu.offers import Offer
from exporter.core.model.account import Lines
from exporter.core.model.settings import Settings


class States(NamedTuple):
    unadvertised: int = 0
    unhealthy: int = 0
    in_use: int = 0
    terminating: int = 0
    unschedulable: int = 0
    usable: int = 0
    stranded: int = 0


def states_of(offer: Offer, ready: bool, lines: Lines, settings: Settings) -> States:
    available = offer.available
    running = min(offer.held - offer.terminating, offer.allocatable)
    terminating = min(offer.terminating, offer.allocatable - running)
    usable = _usable(available, lines, settings) if ready and available else 0
    return States(
        unadvertised=offer.unadvertised,
        unhealthy=offer.capacity - offer.allocatable,
        # Units that an unreadable request may hold land here too.
        in_use=offer.allocatable - terminating - available,
        terminating=terminating,
        unschedulable=0 if ready else available,
        usable=usable,
        stranded=available - usable if ready else 0,
    )


def _usable(available: int, lines: Lines, settings: Settings) -> int:
    if "pods" not in lines or not lines["pods"].available:
        return 0
    for resource, needed in settings.stranded_below.items():
        if needed and not settings.ignores(resource):
            served = int(lines[resource].available // needed) if resource in lines else 0
            available = min(available, served)
    return available
