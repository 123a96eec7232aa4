"""How many copies of one pod fit."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from exporter.core.simulation.bounds.copies.domains import UpperBound, at_least, at_most, own_limits
from exporter.core.simulation.bounds.copies.like_nodes import LikeNodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import (
    DomainLimit,
    Refusal,
    Room,
    SameDomain,
)

T = TypeVar("T")

OUTSIDE_DOMAIN = Refusal("topology_domain", "node(s) were outside the workload's topology domain")


@dataclass(frozen=True)
class Count:
    at_most: int
    at_least: int
    stopped: Mapping[str, Refusal]  # the nodes that have room left, and what keeps it empty
    limited_nodes: Counter[str]  # by what stops the next copy
    unmodelled: tuple[str, ...]
    pod: PreparedPod
    limits: Sequence[DomainLimit]  # the pod's


def count_copies(
    fork: Fork, pod: PreparedPod, within: str = "", like: LikeNodes | None = None
) -> Count:
    """With `within`, all copies share the value of that node label that suits them best.

    With `like`, kept for this pod, it is quicker and does not name the nodes that are stopped.
    """
    found = pod.rooms(fork)
    limits, same_domains = pod.limits(fork), pod.same_domains(fork)
    by_nodes = sorted({cause for room in found.counts for cause in room.unmodelled})
    unmodelled = *pod.unmodelled(fork), *by_nodes
    if not (limits or same_domains or within):
        counts = found.counts.items()
        most = sum(room.copies * nodes for room, nodes in counts)
        least = sum(room.at_least * nodes for room, nodes in counts)
        limited = _by_reason((room.refusals, nodes) for room, nodes in counts)
        return Count(most, least, {}, limited, unmodelled, pod, limits)

    rooms, sizes, shared = found.by_node, None, limits
    if like and not (same_domains or within):
        like.update(fork, rooms, limits, pod.template)
        rooms, sizes, shared = like.groups(limits)
    open_rooms = {name: room for name, room in rooms.items() if room.copies}
    choices = split(open_rooms, fork.domains(within).by_node) or [{}] if within else [open_rooms]
    bounds = [_bounds(choice, pod, shared, same_domains) for choice in choices]
    best = max(range(len(bounds)), key=lambda index: bounds[index][0].copies)
    (most, stopped), least = bounds[best][0], max(certain for _, certain in bounds)
    stopped = dict.fromkeys(open_rooms.keys() - choices[best].keys(), OUTSIDE_DOMAIN) | stopped
    limited = _by_reason(
        ((stopped[name],) if name in stopped else room.refusals, sizes[name] if sizes else 1)
        for name, room in rooms.items()
    )
    return Count(most, least, {} if sizes else stopped, limited, unmodelled, pod, limits)


def _by_reason(stops: Iterable[tuple[tuple[Refusal, ...], int]]) -> Counter[str]:
    nodes: Counter[str] = Counter()
    for refusals, number in stops:
        for reason in {each.reason for each in refusals}:
            nodes[reason] += number
    return nodes


def split(by_node: Mapping[str, T], domain_of: Mapping[str, str]) -> list[dict[str, T]]:
    """By domain, in a fixed order. Nodes that are in none are left out."""
    domains: dict[str, dict[str, T]] = {}
    for name, value in by_node.items():
        if (domain := domain_of.get(name)) is not None:
            domains.setdefault(domain, {})[name] = value
    return [domains[domain] for domain in sorted(domains)]


def split_by_all(rooms: Mapping[str, T], rules: Iterable[SameDomain]) -> list[Mapping[str, T]]:
    choices = [rooms]
    for rule in rules:
        choices = [part for choice in choices for part in split(choice, rule.domain_of)]
    return choices


def upper_bound(
    rooms: Mapping[str, Room],
    pod: PreparedPod,
    limits: Sequence[DomainLimit],
    same_domains: Sequence[SameDomain],
) -> UpperBound:
    copies = {name: room.copies for name, room in rooms.items()}
    known = [rule for rule in same_domains if rule.known]
    bounds = [(at_most(each, limits, pod.template), each) for each in split_by_all(copies, known)]
    best, chosen = max(bounds, key=lambda each: each[0].copies, default=(UpperBound(0, {}), {}))
    if known:
        best.stopped.update(dict.fromkeys(rooms.keys() - chosen.keys(), known[0].refusal))
    return best


def _bounds(
    rooms: Mapping[str, Room],
    pod: PreparedPod,
    limits: Sequence[DomainLimit],
    same_domains: Sequence[SameDomain],
) -> tuple[UpperBound, int]:
    most = upper_bound(rooms, pod, limits, same_domains)
    priced = own_limits(limits, pod.template)
    certain = {name: room.at_least for name, room in rooms.items()}
    unsure = same_domains or any(room.certain is not None for room in rooms.values())
    if not unsure and sum(each.counts_copies for each in priced) < 2:
        return most, most.copies
    # The first copy may choose any domain that has a node for it now.
    takers = {name for name, copies in certain.items() if copies or rooms[name].copies}
    for limit in limits:
        takers -= limit.refusals(takers).keys()
    choices = [each for each in split_by_all(certain, same_domains) if not takers.isdisjoint(each)]
    least = min((at_least(each, priced) for each in choices), default=0)
    return most, max(least, any(certain[name] for name in takers))
