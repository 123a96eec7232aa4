"""Quota in trees of cohorts. Each flavor's resource is a tree of its own, of the same shape."""

from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from typing import NamedTuple

from exporter.core.model.quantity import ZERO
from exporter.core.model.queues import ClusterQueue, Cohort, FlavorResource, Quota, Usage

_NO_QUOTA = Quota(ZERO)


class _Member(NamedTuple):
    """A queue and a cohort may have the same name."""

    name: str
    is_cohort: bool


class Ledger:
    """It never changes. A queue under a cycle of cohorts is not in it."""

    def __init__(self, queues: Mapping[str, ClusterQueue], cohorts: Mapping[str, Cohort]) -> None:
        """With nothing reserved."""
        self._quotas = {_Member(name, False): each.quotas for name, each in queues.items()}
        self._quotas |= {_Member(name, True): each.quotas for name, each in cohorts.items()}
        self._paths: dict[_Member, list[_Member]] = {}  # from it up to its root
        for member in self._quotas:
            above = cohorts[member.name].parent if member.is_cohort else queues[member.name].cohort
            path = _path_up(member, above, cohorts)
            self._paths |= {each: path[place:] for place, each in enumerate(path)}
        self._heights = dict.fromkeys(self._paths, 0)
        self._used: dict[tuple[_Member, FlavorResource], Decimal] = {}
        self._available: dict[tuple[str, FlavorResource], Decimal] = {}
        self._totals: dict[_Member, Usage] = {  # its own quota, and what those below it lend
            member: {key: each.nominal for key, each in self._quotas.get(member, {}).items()}
            for member in self._paths
        }
        for member, *above_it in sorted(self._paths.values(), key=len, reverse=True):
            for parent in above_it[:1]:
                self._heights[parent] = max(self._heights[parent], self._heights[member] + 1)
                totals = self._totals[parent]
                for key, total in self._totals[member].items():
                    totals[key] = totals.get(key, ZERO) + total - self._kept(member, key)

    def has(self, queue: str) -> bool:
        return _Member(queue, False) in self._paths

    def root(self, queue: str) -> tuple[str, bool]:
        """The same for all queues that share quota."""
        return self._paths[_Member(queue, False)][-1]

    def reserving(self, usage: Mapping[str, Usage]) -> "Ledger":
        """With this much more in each queue. A negative amount is given back."""
        other = copy(self)
        used = other._used = self._used.copy()
        other._available = {}
        for queue, amounts in usage.items():
            for key, amount in amounts.items():
                for member in self._paths.get(_Member(queue, False), ()):
                    before, kept = used.get((member, key), ZERO), self._kept(member, key)
                    used[member, key] = before + amount
                    amount = max(ZERO, before + amount - kept) - max(ZERO, before - kept)
        return other

    def available(self, queue: str, key: FlavorResource) -> Decimal:
        """Borrowing included. It is negative where more is held than the quota now allows."""
        if (known := self._available.get((queue, key))) is not None:
            return known
        root, *below = reversed(self._paths[_Member(queue, False)])
        free = self._unused(root, key)
        for member in below:
            free += self._kept_unused(member, key)
            limit = self._quotas.get(member, {}).get(key, _NO_QUOTA).borrowing_limit
            if limit is not None:
                free = min(free, self._unused(member, key) + limit)
        self._available[queue, key] = free
        return free

    def borrowing(self, queue: str, key: FlavorResource, amount: Decimal) -> int:
        """How far up the tree it must reach for that amount: 0 within its own quota."""
        for member in self._paths[_Member(queue, False)]:
            if amount <= self._unused(member, key):
                break
            amount -= self._kept_unused(member, key)
        return self._heights[member]

    def _kept(self, member: _Member, key: FlavorResource) -> Decimal:
        """What it never lends."""
        limit = self._quotas.get(member, {}).get(key, _NO_QUOTA).lending_limit
        return ZERO if limit is None else max(ZERO, self._totals[member][key] - limit)

    def _kept_unused(self, member: _Member, key: FlavorResource) -> Decimal:
        return max(ZERO, self._kept(member, key) - self._used.get((member, key), ZERO))

    def _unused(self, member: _Member, key: FlavorResource) -> Decimal:
        return self._totals[member].get(key, ZERO) - self._used.get((member, key), ZERO)


def _path_up(member: _Member, above: str, cohorts: Mapping[str, Cohort]) -> list[_Member]:
    """Empty if it runs into a cycle. A cohort needs no object."""
    path = {member: None}
    while above:
        if _Member(above, True) in path:
            return []
        path[_Member(above, True)] = None
        above = cohorts[above].parent if above in cohorts else ""
    return list(path)
