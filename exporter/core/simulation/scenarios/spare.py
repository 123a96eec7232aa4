"""Nodes that could all be drained together. Whatever is named has the `yes` of one check.

Each node is tried beside those before it, by that very check. Where that would take too long, an
estimate picks among the rest, and one more check proves its choice.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice

from exporter.core.model.records import NodeState, Pod
from exporter.core.simulation.bounds.estimate import Estimate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.disruptions.check import DisruptionCheck
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.disruption import Disruption
from exporter.core.simulation.scenarios.movable import Movable
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

# In looks at one node for one batch of pods, and not in seconds, so that the answer is repeatable.
WORK_OF_CHECKS = 600_000
_HALVINGS = 4
_CONTROL_PLANE = {
    "node.kubernetes.io/microk8s-controlplane",
    *(
        f"node-role.kubernetes.io/{role}"
        for role in ("control-plane", "controlplane", "master", "etcd")
    ),
}


class Kept(StrEnum):
    """Why a node is not spare."""

    CONTROL_PLANE = "control_plane"
    PODS = "pods"
    POOL_MINIMUM = "pool_minimum"
    CHECK = "check"
    ESTIMATE = "estimate"


class SpareSearch:
    def __init__(self, fork: Fork, candidates: Sequence[str]) -> None:
        """Of two candidates that cannot both go, the earlier is taken."""
        self.nodes: list[str] = []
        self.kept: dict[str, Kept] = {}
        self.unmodelled: dict[str, None] = {}  # what has kept a node
        self.assumes: list[str] = []
        self.moving: dict[str, Pod] = {}  # those of other nodes too, where a group restarts
        self._fork, self._baseline = fork, Baseline(fork)
        self._minimums = _Minimums(fork)
        self._work = 0
        self._unlike_nodes = len({frozenset(each.free.items()) for each in fork.nodes().values()})
        self._departures: dict[str, Departures] = {}
        for name in candidates:
            if why := self._obstacle(name):
                self.kept[name] = why
        if rest := self._by_checks(name for name in candidates if name not in self.kept):
            self._by_estimate(rest)

    def _obstacle(self, name: str) -> Kept | None:
        """Whichever other nodes go."""
        node = self._fork.node(name).node
        if not _CONTROL_PLANE.isdisjoint((*node.labels, *(each.key for each in node.taints))):
            return Kept.CONTROL_PLANE
        found = self._departures[name] = Departures(self._baseline, Disruption(drained=(name,)))
        if found.lost or found.jobs_in_doubt or found.protected or found.stuck or found.returning:
            return Kept.PODS
        return None

    def _by_checks(self, candidates: Iterable[str]) -> list[str]:
        """Returns those that are left untried. It takes ever more at once while the check holds."""
        left, step = deque(candidates), 1
        refused: dict[str, int] = {}  # with the number that were spare by then
        while left:
            batch = list(self._minimums.allowed(self.nodes, islice(left, step)))
            if not batch or batch[0] != left[0]:
                self.kept[left.popleft()] = Kept.POOL_MINIMUM
            else:
                check = self._check(batch)
                if not self._can_afford(check):
                    return [name for name in left if name not in self.kept]
                if self._take(batch, check):
                    taken = set(batch)
                    left = deque(name for name in left if name not in taken)
                    step *= 2
                elif not (step := len(batch) // 2):
                    self.kept[batch[0]], step = self._why_not(check), 1
                    refused[left.popleft()] = len(self.nodes)
            if not left:  # a pod that has left since may have been in the way
                left += (name for name, spare in refused.items() if spare < len(self.nodes))
                refused = {name: spare for name, spare in refused.items() if name not in left}
        return []

    def _can_afford(self, check: DisruptionCheck) -> bool:
        nodes, pods = len(self._fork.report.nodes), len(check.departures.pods)
        self._work += (1 + 2 * len(check.batches)) * nodes + 4 * pods
        return self._work <= WORK_OF_CHECKS

    def _why_not(self, check: DisruptionCheck) -> Kept:
        if check.budgets.blocked:
            return Kept.PODS
        self.unmodelled |= dict.fromkeys(check.unmodelled)
        return Kept.CHECK

    def _by_estimate(self, candidates: Sequence[str]) -> None:
        estimate, movable = Estimate(self._fork), Movable(self._fork, self._baseline.templates)

        def take_out(name: str) -> None:
            estimate.take_out(name, self._to_place(name))
            movable.note_evictions(self._departures[name].replaced.values())

        for name in self.nodes:
            take_out(name)
        chosen, room = [], self._minimums.room(self.nodes)
        for name in candidates:
            group, self.kept[name] = self._minimums.group_of.get(name), Kept.ESTIMATE
            if group is not None and room[group] <= 0:
                self.kept[name] = Kept.POOL_MINIMUM
            elif estimate.allows(name, self._to_place(name)) and self._all_move(name, movable):
                take_out(name)
                chosen.append(name)
                room[group] -= 1
        for _ in range(_HALVINGS):
            if not chosen or self._take(chosen, self._check(chosen)):
                return
            chosen = chosen[: len(chosen) // 2]

    def _all_move(self, name: str, movable: Movable) -> bool:
        found = self._departures[name]
        if found.dead and (found.pods or found.unlisted):
            return False
        marks = (cause for pod in self._to_place(name) for cause in pod.unmodelled(self._fork))
        if found.unmodelled or found.out_of_turn or any(marks):
            return False
        pods = found.replaced
        return all(map(movable.may_evict, pods.values())) and movable.all_come_back(pods)

    def _to_place(self, name: str) -> Counter[PreparedPod]:
        return Counter(self._departures[name].prepared.values())

    def _check(self, more: Sequence[str]) -> DisruptionCheck:
        drain = Disruption(tuple(sorted((*self.nodes, *more))))
        return DisruptionCheck(Departures(self._baseline, drain))

    def _take(self, more: Sequence[str], check: DisruptionCheck) -> bool:
        if not check.is_yes:  # before it gives up, the proof searches for better prices
            self._work += 30 * min(self._unlike_nodes * len(check.batches), 5000)
            return False
        self.nodes += more
        self.assumes, self.moving = check.assumes, check.departures.replaced
        for name in more:
            self.kept.pop(name, None)
        return True


class _Minimums:
    """The least number of nodes of each autoscaled group."""

    def __init__(self, fork: Fork) -> None:
        groups = [g for pool in fork.report.pools.values() for g in pool.groups if g.min_nodes]
        self.group_of = {
            name: index
            for index, group in enumerate(groups)
            for name in group.members
            if fork.has_node(name) and fork.node(name).node.state is not NodeState.DRAINING
        }
        self._above = Counter[int | None](self.group_of.values())
        self._above.subtract({index: group.min_nodes for index, group in enumerate(groups)})

    def room(self, gone: Iterable[str]) -> Counter[int | None]:
        """By group: how many more may go."""
        room = self._above.copy()
        room.subtract(map(self.group_of.get, gone))
        return room

    def allowed(self, gone: Iterable[str], more: Iterable[str]) -> Iterator[str]:
        room = self.room(gone)
        for name in more:
            if (group := self.group_of.get(name)) is None or room[group] > 0:
                room[group] -= 1
                yield name
