"""Proves that batches cannot all be placed, in any order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import filterfalse, islice
from math import prod
from operator import itemgetter

from exporter.core.simulation.bounds.batches import Batch, Groups, by_groups, largest
from exporter.core.simulation.bounds.copies.counting import upper_bound
from exporter.core.simulation.bounds.copies.domains import MostOnOneNode
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.bounds.rivalry import contended
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import Millis
from exporter.core.simulation.scheduler.filters.contention import Need
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Room

_LARGEST_SEARCH = 1_500_000  # steps
_SEARCHED_NODES = 64
_SIZES_TRIED = 6


def is_short(fork: Fork, batches: Sequence[Batch], release: Sequence[Batch]) -> bool:
    """`release` has every batch that arrives with these, as it may open domains to them."""
    headroom, given, batches = Headroom.where_it_pays(fork, batches), batches, []
    # One that finds room beside all the others has no part in a shortage.
    for each in filterfalse(headroom.suffices, given) if headroom else given:
        if most_alone(fork, each, release, each.pod.open_rooms(fork)) < each.count:
            return True
        batches.append(each)
    return (
        _lack_resources(fork, batches, fork.nodes().keys())
        or any(
            most_groups(fork, groups, members, release) < groups.number
            for groups, members in by_groups(batches).items()
        )
        or _lack_supplies(fork, batches)
        or _cannot_be_packed(fork, batches, fork.nodes().keys())
    )


def most_alone(
    fork: Fork, batch: Batch, release: Sequence[Batch], rooms: Mapping[str, Room]
) -> int:
    fork.checkpoint()
    others = [each.template for each in release if each is not batch]

    def may_open(limit: DomainLimit) -> bool:
        opens = limit.counts if limit.balanced_domains else limit.opened_by
        return opens is not None and any(map(opens, others))

    limits = batch.pod.limits(fork)
    loosened = any(limit.opened_by and may_open(limit) for limit in limits)
    same_domains = () if loosened else batch.pod.same_domains(fork)
    kept = [limit for limit in limits if not may_open(limit)]
    return upper_bound(rooms, batch.pod, kept, same_domains).copies


def most_groups(
    fork: Fork, groups: Groups, members: Sequence[Batch], release: Sequence[Batch]
) -> int:
    rooms = [each.pod.open_rooms(fork) for each in members]
    # The groups in other domains may open a domain too, or even out a spread.
    arriving = [*release, *(each.for_groups(1) for each in members if groups.number > 1)]

    def may_hold(nodes: list[str], number: int) -> bool:
        own = [each.for_groups(number) for each in members]
        for batch, part, open_rooms in zip(members, own, rooms, strict=True):
            here = {name: open_rooms[name] for name in nodes if name in open_rooms}
            if most_alone(fork, batch, arriving, here) < part.count:
                return False
        return not (_lack_resources(fork, own, nodes) or _cannot_be_packed(fork, own, nodes))

    found = 0
    for nodes in fork.nodes_by_domain(groups.label).values():
        found += largest(groups.number - found, partial(may_hold, nodes))
    return found


def _lack_resources(fork: Fork, batches: Sequence[Batch], nodes: Collection[str]) -> bool:
    """Whether the batches that are confined to some nodes ask for more than those have."""
    if len(batches) < 2:
        return False
    by_key: dict[object, list[Batch]] = {}
    for batch in batches:
        by_key.setdefault(batch.pod.eligibility_key, []).append(batch)
    eligible = {
        key: frozenset(nodes).difference(alike[0].pod.ineligible(fork))
        for key, alike in by_key.items()
    }
    for allowed in {*eligible.values(), frozenset().union(*eligible.values())}:
        fork.checkpoint()
        confined = [
            each for key, alike in by_key.items() if eligible[key] <= allowed for each in alike
        ]
        free = [fork.node(name).free for name in allowed]
        for resource in {name for each in confined for name in each.pod.resources.never_from_dra}:
            asked = [
                (each.count, each.pod.resources.never_from_dra.get(resource, 0))
                for each in confined
            ]
            left = [each.get(resource, 0) for each in free]
            # In pods of one size: a node has so many places, and a larger pod takes several.
            for size in (1, *sorted({request for _, request in asked if request})[-_SIZES_TRIED:]):
                places = sum([amount // size for amount in left])
                if sum(count * (request // size) for count, request in asked) > places:
                    return True
    return False


def _lack_supplies(fork: Fork, batches: Sequence[Batch]) -> bool:
    """Whether the batches that are confined to some volumes, slots or devices need more of them."""
    by_what: dict[tuple[str, str], list[tuple[int, Need]]] = {}
    for batch in batches if len(batches) > 1 else ():
        if filters := contended(batch.pod):
            fork.checkpoint()
            nodes = batch.pod.open_rooms(fork).keys()
            for need in (need for each in filters for need in each.needs(fork, nodes)):
                by_what.setdefault(need.what, []).append((batch.count, need))
    for needs in by_what.values():
        supply = {key: amount for _, need in needs for key, amount in need.supply.items()}
        for allowed in {frozenset(supply), *(frozenset(need.supply) for _, need in needs)}:
            confined = (count * need.each for count, need in needs if need.supply.keys() <= allowed)
            if sum(confined) > sum(supply[key] for key in allowed):
                return True
    return False


def _cannot_be_packed(fork: Fork, batches: Sequence[Batch], nodes: Collection[str]) -> bool:
    """Tries every packing of the largest batches, as many of them as can be afforded."""
    if len(batches) < 2:
        return False
    places, usable = {}, {}
    for each in batches[:_SEARCHED_NODES]:
        rooms = each.pod.open_rooms(fork)
        copies = {name: rooms[name].copies for name in nodes if name in rooms}
        allowed = MostOnOneNode(each.template, each.count, each.pod.limits(fork))
        found = ((name, min(allowed(name), room)) for name, room in copies.items())
        places[each] = sum(copies.values())
        usable[each] = dict(islice(filter(itemgetter(1), found), _SEARCHED_NODES + 1))
    tightest = sorted(places, key=lambda each: places[each] / each.count)
    for number in range(len(tightest), 1, -1):
        chosen = sorted(tightest[:number], key=lambda each: each.count)
        if len(names := set[str]().union(*map(usable.__getitem__, chosen))) > _SEARCHED_NODES:
            continue
        most = {name: [usable[each].get(name, 0) for each in chosen] for name in sorted(names)}
        states = prod(each.count + 1 for each in chosen[:-1])
        ways = sum(prod(copies + 1 for copies in each[:-1]) for each in most.values())
        if states * ways <= _LARGEST_SEARCH:
            return not _can_be_packed(fork, chosen, most)
    return False


def _can_be_packed(fork: Fork, batches: Sequence[Batch], most: Mapping[str, list[int]]) -> bool:
    # By how many of each other batch are left to place: the fewest that are left of the last.
    left = {tuple(each.count for each in batches[:-1]): batches[-1].count}
    for name, copies in most.items():
        fork.checkpoint()
        node = fork.node(name)
        requests = [each.pod.resources.requests_on(fork, node) for each in batches]
        ways = dict(_packings(node.free, requests, copies))
        full = {
            way: last
            for way, last in ways.items()
            if not any(
                ways.get((*way[:i], n + 1, *way[i + 1 :])) == last for i, n in enumerate(way)
            )
        }
        after: dict[tuple[int, ...], int] = {}
        for state, last in left.items():
            for way, placed in full.items():
                key = tuple([a - b if a > b else 0 for a, b in zip(state, way, strict=True)])
                after[key] = min(after.get(key, last), last - placed)
        left = after
    return left.get((0,) * (len(batches) - 1), 1) <= 0


def _packings(
    free: Millis, requests: Sequence[Millis], most: Sequence[int]
) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each choice of counts for all batches but the last, and how many of the last then fit."""
    first = requests[0]
    copies = min(most[0], *(free.get(name, 0) // amount for name, amount in first.items()))
    if len(requests) == 1:
        yield (), copies
        return
    for count in range(copies + 1):
        left = {name: amount - count * first.get(name, 0) for name, amount in free.items()}
        for way, last in _packings(left, requests[1:], most[1:]):
            yield (count, *way), last
