"""Counts nodes that are alike as one, so that a scrape need not go through each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Room


class LikeNodes(NamedTuple):
    """Each group of nodes goes by the name of one of them."""

    rooms: dict[str, Room]  # of the whole group
    sizes: dict[str, int]
    limits: list[DomainLimit]  # those that are not in the rooms


def like_nodes(
    rooms: Mapping[str, Room], limits: Sequence[DomainLimit], pod: PodTemplate
) -> LikeNodes:
    """A fixed limit on each single node becomes part of its room. The others part the groups."""
    own = [each for each in limits if _is_fixed_by_node(each, rooms)]
    shared = [each for each in limits if not any(each is limit for limit in own)]
    rows = list(
        zip(
            map(id, rooms.values()),
            *(map(each.pods.get, map(each.domain_of.__getitem__, rooms)) for each in own),
            *(map(each.domain_of.get, rooms) for each in shared),
            strict=True,
        )
    )
    names = dict(zip(rows, rooms, strict=True))
    sizes = {names[row]: size for row, size in Counter(rows).items()}
    counted = [(limit, limit.counts(pod)) for limit in own]
    joined = {}
    for name, size in sizes.items():
        copies, refusals, least = rooms[name].copies, rooms[name].refusals, rooms[name].at_least
        for limit, counts in counted:
            allowed = max(0, limit.max_skew - limit.pods.get(limit.domain_of[name], 0))
            if allowed < copies and (counts or not allowed):
                copies, refusals = allowed, (limit.refusal,)
        joined[name] = Room(copies * size, refusals, least * size if least < copies else None)
    return LikeNodes(joined, sizes, shared)


def _is_fixed_by_node(limit: DomainLimit, rooms: Mapping[str, Room]) -> bool:
    domain_of = limit.domain_of
    if not len(rooms) == len(domain_of) == len(set(domain_of.values())):
        return False
    # A spread constraint's allowance cannot grow while one of its nodes has no pod and no room.
    return not limit.balanced_domains or limit.balanced_domains > sum(
        [1 for name, room in rooms.items() if room.copies or domain_of[name] in limit.pods]
    )
