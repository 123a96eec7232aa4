"""Counts nodes that are alike as one, so that a scrape need not go through each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, repeat
from typing import Any, NamedTuple

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Refusal, Room

# Nodes by their room and, for each limit, their pods if it is fixed by node, else their domain.
_Rows = Counter[tuple[Any, ...]]
# By refusals, whether there is room, and domains: nodes, their copies, and the certain ones.
_Sums = dict[tuple[tuple[Refusal, ...], bool, tuple[str | None, ...]], tuple[int, int, int]]


class Groups(NamedTuple):
    """Each group of nodes stands as one node."""

    rooms: dict[str, Room]  # of the whole group
    sizes: dict[str, int]
    limits: list[DomainLimit]  # those that are not in the rooms


class MoreNodes(NamedTuple):
    rows: _Rows
    balanced_domains: list[int]  # of each limit, once they are there


class _Fixed(NamedTuple):
    """A limit on each single node whose allowance cannot grow, and so is part of the room."""

    max_skew: int
    counts_copies: bool
    refusal: Refusal


class _Limit(NamedTuple):
    """A copy, as a fork changes the mappings of a DomainLimit in place."""

    domain_of: Mapping[str, str]
    pods: Mapping[str, int]
    domains: int
    version: object  # of the domains, if they are a label's values

    def following(self, new: DomainLimit, fork: Fork) -> "_Limit":
        version = new.label and fork.domains(new.label).version
        if (version and version is self.version) or self.domain_of == new.domain_of:
            return _Limit(self.domain_of, dict(new.pods), self.domains, version)
        domains = len(set(new.domain_of.values()))
        return _Limit(dict(new.domain_of), dict(new.pods), domains, version)


_NO_LIMIT = _Limit({}, {}, 0, None)


class LikeNodes:
    """For one pod. An update goes through only the nodes whose room, domain or pods differ."""

    def __init__(self) -> None:
        self._begin([])

    def _begin(self, fixed: list[_Fixed | None]) -> None:
        self.fixed = fixed
        self._rooms: dict[str, Room] = {}
        self._limits = [_NO_LIMIT] * len(fixed)
        self._sums: _Sums = {}

    def update(
        self, fork: Fork, rooms: Mapping[str, Room], limits: Sequence[DomainLimit], pod: PodTemplate
    ) -> None:
        known = self._limits if len(limits) == len(self._limits) else [_NO_LIMIT] * len(limits)
        copies = list(map(_Limit.following, known, limits, repeat(fork)))
        fixed = [
            _Fixed(each.max_skew, each.counts(pod), each.refusal)
            if copy.domains == len(rooms) and _cannot_grow(each, rooms)
            else None
            for each, copy in zip(limits, copies, strict=True)
        ]
        if fixed != self.fixed:
            self._begin(fixed)
        names = _differing(self._rooms, rooms)
        for is_fixed, old, new in zip(fixed, self._limits, copies, strict=True):
            if old.domain_of is not new.domain_of:
                names |= _differing(old.domain_of, new.domain_of)
            if is_fixed and old.pods != new.pods:
                domains = _differing(old.pods, new.pods)
                names.update(name for name, each in new.domain_of.items() if each in domains)
        rows = self._rows(names, rooms, copies)
        rows.subtract(self._rows(names, self._rooms, self._limits))
        self._add(rows, self._sums)
        self._rooms, self._limits = dict(rooms), copies

    def more(
        self, rooms: Mapping[str, Room], numbers: Mapping[str, int], limits: Sequence[DomainLimit]
    ) -> MoreNodes | None:
        """So many like each of some new nodes, under the limits of the fork that has those.

        None unless each would be a domain of its own under the fixed limits and under no other,
        and none has a pod that the others count.
        """
        if len(limits) != len(self._limits):
            return None
        for is_fixed, old, new in zip(self.fixed, self._limits, limits, strict=True):
            if any((new.domain_of.get(name) == name) != bool(is_fixed) for name in rooms):
                return None
            if not (is_fixed or old.pods == new.pods):
                return None
            if is_fixed and 0 < new.balanced_domains <= len(rooms):  # only they may be eligible
                return None
        rows = _Rows()
        for name, number in numbers.items():
            [row] = self._rows([name], rooms, limits)
            rows[row] += number
        return MoreNodes(rows, [each.balanced_domains for each in limits])

    def groups(self, limits: Sequence[DomainLimit], more: MoreNodes | None = None) -> Groups:
        """`limits` are those of the last update."""
        sums, balanced = self._sums, [each.balanced_domains for each in limits]
        if more:
            self._add(more.rows, sums := sums.copy())
            balanced = more.balanced_domains
        shared = [place for place, is_fixed in enumerate(self.fixed) if not is_fixed]
        columns: list[dict[str, str]] = [{} for _ in shared]
        rooms, sizes = dict[str, Room](), dict[str, int]()
        for (refusals, _, domains), (nodes, copies, least) in sums.items():
            name = str(len(rooms))
            rooms[name] = Room(copies, refusals, least if least < copies else None)
            sizes[name] = nodes
            for column, domain in zip(columns, domains, strict=True):
                if domain is not None:
                    column[name] = domain
        on_groups = [
            replace(limits[place], domain_of=column, balanced_domains=balanced[place])
            for place, column in zip(shared, columns, strict=True)
        ]
        return Groups(rooms, sizes, on_groups)

    def _rows(
        self,
        names: Iterable[str],
        rooms: Mapping[str, Room],
        limits: Sequence[_Limit | DomainLimit],
    ) -> _Rows:
        names = list(filter(rooms.__contains__, names))
        columns = (
            map(each.pods.get, map(each.domain_of.__getitem__, names), repeat(0))
            if is_fixed
            else map(each.domain_of.get, names)
            for is_fixed, each in zip(self.fixed, limits, strict=True)
        )
        return Counter(zip(map(rooms.__getitem__, names), *columns, strict=True))

    def _add(self, rows: _Rows, sums: _Sums) -> None:
        for (room, *cells), nodes in rows.items():
            copies, refusals, domains = room.copies, room.refusals, []
            for fixed, cell in zip(self.fixed, cells, strict=True):
                if not fixed:
                    domains.append(cell)
                    continue
                allowed = max(0, fixed.max_skew - cell)
                if allowed < copies and (fixed.counts_copies or not allowed):
                    copies, refusals = allowed, (fixed.refusal,)
            group, least = (refusals, copies > 0, tuple(domains)), min(copies, room.at_least)
            had = sums.pop(group, (0, 0, 0))
            if any(now := (had[0] + nodes, had[1] + nodes * copies, had[2] + nodes * least)):
                sums[group] = now


def _differing(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> set[str]:
    return {key for key, _ in old.items() ^ new.items()} if old else set(new)


def _cannot_grow(limit: DomainLimit, rooms: Mapping[str, Room]) -> bool:
    """A spread constraint's allowance cannot, while one of its nodes has no pod and no room."""
    domain_of, not_its_nodes = limit.domain_of, len(rooms) - limit.balanced_domains
    empty = (n for n, room in rooms.items() if not (room.copies or domain_of[n] in limit.pods))
    return not limit.balanced_domains or any(islice(empty, not_its_nodes, None))
