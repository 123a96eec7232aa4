"""Few pods whose moving would make room for another."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.nodes import millis
from exporter.core.simulation.scenarios.movable import Movable
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Room
from exporter.core.simulation.scheduler.search import fill
from exporter.core.simulation.scheduler.templates import Templates

_NODES_TRIED = 40


class Move(NamedTuple):
    pod: str
    source: str
    target: str


def make_room(fork: Fork, pods: Sequence[tuple[PreparedPod, int]]) -> list[Move] | None:
    """The moves after which that many of each pod fit. None if none are found."""
    before, templates = fork, Templates(fork)
    fork, moves, movable = fork.fork(), [], Movable(fork, templates)
    for pod, left in pods:
        served: set[str] = set()  # a DaemonSet wants one pod on a node
        while left:
            chosen = fill(fork, pod, left, _fullest_first(fork, pod, served))
            if not chosen:
                if not (found := _Search(fork, pod, templates, movable).fewest(served)):
                    return None
                fork, more = found
                moves += more
                movable.note_evictions(before.node(each.source).pods[each.pod] for each in more)
                chosen = fill(fork, pod, 1, [more[0].source])
            left -= chosen.total()
            if pod.template.daemon:
                served.update(chosen)
    return moves


class _Search:
    def __init__(
        self, fork: Fork, pod: PreparedPod, templates: Templates, movable: Movable
    ) -> None:
        self._fork, self._pod = fork, pod
        self._templates, self._movable = templates, movable

    def fewest(self, but_on: set[str]) -> tuple[Fork, list[Move]] | None:
        fork = self._fork
        ineligible = but_on.union(self._pod.ineligible(fork))
        estimates = sorted(
            (estimate, name)
            for name, node in fork.nodes().items()
            if name not in ineligible and (estimate := self._estimate(node))
        )
        best = None
        for estimate, name in estimates[:_NODES_TRIED]:
            if best and len(best[1]) <= estimate:
                break
            fork.checkpoint()
            if (found := self._on(fork.node(name))) and (not best or len(found[1]) < len(best[1])):
                best = found
        return best

    def _estimate(self, node: SimulatedNode) -> int | None:
        """The fewest moves that the node's resources alone call for."""
        movable = [pod for pod in node.pods.values() if self._movable.may_evict(pod)]
        fewest = 1
        for name, request in self._pod.resources.requests_on(self._fork, node).items():
            if (lack := request - node.free.get(name, 0)) > 0:
                held = sorted(
                    (millis(pod.requests.amounts.get(name, ZERO)) for pod in movable), reverse=True
                )
                enough = (n for n, total in enumerate(accumulate(held), 1) if total >= lack)
                if not (moves := next(enough, None)):
                    return None
                fewest = max(fewest, moves)
        return fewest if movable else None

    def _on(self, node: SimulatedNode) -> tuple[Fork, list[Move]] | None:
        def fits_without(keys: set[str]) -> bool:
            trial = self._fork.fork()
            trial.remove(node.name, keys)
            return self._pod.fits_on_any(trial, [node.name])

        movable = [key for key, pod in sorted(node.pods.items()) if self._movable.may_evict(pod)]
        leaving = {key for key in movable if self._move(self._fork.fork(), node, [key])}
        if not fits_without(leaving):
            return None
        # As in preemption, every pod that can stay does. The small ones are asked first.
        by_size = sorted(leaving, key=lambda key: (self._size(node.pods[key]), key))
        for key in by_size:
            if fits_without(leaving - {key}):
                leaving.remove(key)
        fork = self._fork.fork()
        moves = self._move(fork, node, [key for key in reversed(by_size) if key in leaving])
        return (fork, moves) if moves and self._pod.fits_on_any(fork, [node.name]) else None

    def _size(self, pod: Pod) -> float:
        wanted = self._pod.template.requests
        return sum(
            min(1.0, float(pod.requests.amounts.get(n, 0)) / float(a)) for n, a in wanted.items()
        )

    def _move(self, fork: Fork, node: SimulatedNode, keys: Sequence[str]) -> list[Move] | None:
        if not self._movable.all_come_back({key: node.pods[key] for key in keys}):
            return None
        moves = []
        for key in keys:
            fork.remove(node.name, {key})
            templates = self._templates.on(fork)
            pod = templates.prepared(templates.replacement(key, node.pods[key]))
            if pod.unmodelled(fork):
                return None
            near = sorted(pod.some_open_rooms(fork, _NODES_TRIED).items(), key=_by_room)
            chosen = fill(fork, pod, 1, (name for name, _ in near if name != node.name))
            if not (chosen := chosen or fill(fork, pod, 1, _fullest_first(fork, pod, {node.name}))):
                return None
            moves.append(Move(key, node.name, *chosen))
        return moves


def _fullest_first(fork: Fork, pod: PreparedPod, but: set[str]) -> list[str]:
    """That keeps room for larger pods."""
    rooms = pod.open_rooms(fork, anew=True)
    return [name for name, _ in sorted(rooms.items(), key=_by_room) if name not in but]


def _by_room(entry: tuple[str, Room]) -> tuple[int, str]:
    return entry[1].copies, entry[0]
