"""Bounds on how many copies fit under limits that nodes share, whichever node each one goes to.

Where the limits' domains nest, as hosts do in zones, each domain takes the smaller of its allowance
and the sum of its parts. That is exact, but for one thing: a spread constraint's allowance grows
with its emptiest domain, and only for the widest constraint is it sure how far that one fills.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from math import ceil, inf
from typing import NamedTuple

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Refusal

MARGIN = 1e-6  # sums of prices are floats, and must never round in favour of a promise


class UpperBound(NamedTuple):
    copies: int
    stopped: dict[str, Refusal]  # the nodes that have room left, and the limit that keeps it empty


class PricedLimit(NamedTuple):
    limit: DomainLimit
    price: float  # of the cheapest pod that it counts, in copies; inf if it counts none
    counts_copies: bool


def at_most(
    rooms: Mapping[str, int], limits: Sequence[DomainLimit], pod: PodTemplate
) -> UpperBound:
    priced = own_limits(limits, pod)
    stopped = _closed(rooms, priced)
    open_rooms = {name: room for name, room in rooms.items() if name not in stopped}
    nested, crossing = _nest(open_rooms, [each for each in priced if each.counts_copies])
    least = inf
    for chain in (*([each] for each in crossing), nested):
        groups: Mapping[str, float] = open_rooms
        for each in chain:
            limit = each.limit
            groups, full = _merge(groups, each, rises=True, spent=0)
            if full:
                domain_of, refusal = limit.domain_of, limit.refusal
                stopped.update({n: refusal for n in open_rooms if domain_of.get(n) in full})
        least = min(least, sum(groups.values()))
    return UpperBound(int(least), stopped)


def at_least(values: Mapping[str, float], limits: Sequence[PricedLimit], spent: float = 0) -> int:
    """The fewest copies that can be bound once no node takes another.

    `values` is what it costs to fill each node, in copies and in other pods at their prices.
    Those pods are worth `spent` in all, so copies make up the rest.
    """
    closed = _closed(values, limits)
    groups = (
        {name: value for name, value in values.items() if name not in closed} if closed else values
    )
    nested, crossing = _nest(groups, [each for each in limits if each.price < inf])
    # A limit that cuts across the others either stops no node, or has one of its domains full.
    least = min((_least_allowance(groups, each) for each in crossing), default=inf)
    for each in nested:
        groups, _ = _merge(groups, each, each is nested[-1] and each.counts_copies, spent)
    return _whole(min(least, sum(groups.values())) - spent)


class MostOnOneNode:
    """How many of `count` copies their own limits let one node have.

    A spread constraint is heeded only if it counts no other pod that comes or goes: `is_alone`.
    """

    def __init__(
        self,
        pod: PodTemplate,
        count: int,
        limits: Iterable[DomainLimit],
        is_alone: Callable[[DomainLimit], bool] = lambda limit: False,
    ) -> None:
        self._count = count
        self._limits = [
            (limit, cache(partial(self._in_domain, limit)))
            for limit in limits
            if limit.counts(pod) and (not limit.balanced_domains or is_alone(limit))
        ]

    def __call__(self, node: str) -> int:
        least = self._count
        for limit, in_domain in self._limits:
            if (domain := limit.domain_of.get(node)) is not None:
                least = min(least, in_domain(limit.pods.get(domain, 0)))
        return least

    def _in_domain(self, limit: DomainLimit, pods: int) -> int:
        if not limit.balanced_domains:
            return max(0, limit.max_skew - pods)
        others = Counter(limit.pods.values())
        others[0] += limit.balanced_domains - len(limit.pods)
        others[pods] -= 1

        def copies_spent(here: int) -> int:
            lowest = pods + here - limit.max_skew  # what every other domain must have by then
            return here + sum(max(0, lowest - has) * domains for has, domains in others.items())

        return bisect_right(range(1, self._count + 1), self._count, key=copies_spent)


def own_limits(limits: Iterable[DomainLimit], pod: PodTemplate) -> list[PricedLimit]:
    """The limits where no other pod arrives."""
    counted = ((limit, limit.counts(pod)) for limit in limits)
    return [PricedLimit(limit, 1 if counts else inf, counts) for limit, counts in counted]


def _whole(copies: float) -> int:
    return max(0, ceil(copies - MARGIN))


def _closed(nodes: Iterable[str], limits: Iterable[PricedLimit]) -> dict[str, Refusal]:
    """The nodes that stay closed, wherever copies go."""
    closed: dict[str, Refusal] = {}
    for limit, _, counts_copies in limits:
        if not (counts_copies and limit.balanced_domains):
            closed = limit.refusals(nodes) | closed
        elif refusal := limit.without_domain:
            closed = {name: refusal for name in nodes if name not in limit.domain_of} | closed
    return closed


def _nest(
    nodes: Mapping[str, float], limits: list[PricedLimit]
) -> tuple[list[PricedLimit], list[PricedLimit]]:
    """The limits whose domains lie within one another, narrowest first, and the others."""
    if len(limits) < 2:
        return limits, []
    # A node in no domain stands alone. Its name is in a tuple, so that it equals no domain.
    columns = [[each.limit.domain_of.get(name, (name,)) for name in nodes] for each in limits]
    sizes = [len(set(column)) for column in columns]
    order = sorted(range(len(limits)), key=lambda i: (-sizes[i], limits[i].limit.balanced_domains))
    nested, crossing = order[:1], list[int]()
    for index in order[1:]:
        last = nested[-1]
        within = sizes[last] in (
            len(nodes),
            len(set(zip(columns[last], columns[index], strict=True))),
        )
        (nested if within else crossing).append(index)
    return [limits[i] for i in nested], [limits[i] for i in crossing]


def _merge(
    groups: Mapping[str, float], priced: PricedLimit, rises: bool, spent: float
) -> tuple[dict[str, float], set[str]]:
    """Joins the groups of each domain under one of its nodes. Also names the domains it cut."""
    limit = priced.limit
    domain_of, pods = limit.domain_of, limit.pods
    merged: dict[str, float] = {}
    sums: dict[str, float] = {}
    first: dict[str, str] = {}
    for name, value in groups.items():
        if (domain := domain_of.get(name)) is None:
            merged[name] = value
        elif domain in sums:
            sums[domain] += value
        else:
            sums[domain], first[domain] = value, name
    fills = rises and 0 < limit.balanced_domains <= len(pods) + len(sums)
    added = {domain: _whole(total - spent) for domain, total in sums.items()} if fills else None
    allowed = limit.max_skew + limit.lowest(added)
    full = set()
    for domain, total in sums.items():
        allowance = (allowed - pods.get(domain, 0)) * priced.price
        if allowance < total:
            full.add(domain)
            total = allowance if allowance > 0 else 0
        merged[first[domain]] = total
    return merged, full


def _least_allowance(nodes: Iterable[str], priced: PricedLimit) -> float:
    limit = priced.limit
    allowed = limit.max_skew + limit.lowest()
    domains = {limit.domain_of[name] for name in nodes if name in limit.domain_of}
    return min(
        (max(0, allowed - limit.pods.get(d, 0)) * priced.price for d in domains), default=inf
    )
