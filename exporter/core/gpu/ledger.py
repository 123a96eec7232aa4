"""The seven states that every unit of an offer is in."""

from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, NamedTuple, get_args

from msgspec.structs import astuple

from exporter.core.gpu.offers import Offer
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.node_info import Lines
from exporter.core.model.quantity import ONE
from exporter.core.model.settings import Settings


class States(NamedTuple):
    """Units in each state, with its meaning, in the order in which they are shown."""

    in_use: Annotated[int, "Held by a running pod."] = 0
    terminating: Annotated[int, "Held by a deleted pod that is not gone yet."] = 0
    usable: Annotated[int, "Free on a ready node, with enough CPU and memory for a pod."] = 0
    stranded: Annotated[int, "Free, on a node with too little CPU or memory, or no pod slot."] = 0
    unschedulable: Annotated[int, "Free, but its node is cordoned, draining or not ready."] = 0
    unhealthy: Annotated[int, "In the node's capacity, but not allocatable, or known to fail."] = 0
    unadvertised: Annotated[int, "In the node's labels, but no plugin or driver offers it."] = 0


GpuState = StrEnum("GpuState", States._fields)  # type: ignore[misc]
STATE_MEANINGS = {state: get_args(hint)[1] for state, hint in States.__annotations__.items()}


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
    return min([available, *_served(lines, settings).values()])


def _served(lines: Lines, settings: Settings) -> dict[str, int]:
    """How many GPUs what is left of each resource is enough for."""
    if "pods" not in lines or not lines["pods"].available:
        return {"pods": 0}
    return {
        resource: int(lines[resource].available // needed) if resource in lines else 0
        for resource, needed in settings.stranded_below.items()
        if needed and not settings.ignores(resource)
    }


def stranded_by(
    rows: Sequence[LedgerRow], lines: Lines, settings: Settings
) -> tuple[tuple[str, Decimal], ...]:
    """Each resource that is too short for a node's free GPUs, with what one needs of it."""
    free = [row.states.usable + row.states.stranded for row in rows if row.states.stranded]
    served = _served(lines, settings) if free else {}
    short = (resource for resource, gpus in served.items() if gpus < max(free))
    return tuple((each, settings.stranded_below.get(each, ONE)) for each in short)
