"""Proves that batches of pods all find a node, or that they cannot, in any order."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.best_case import best_case
from exporter.core.simulation.bounds.certainty import Certainty
from exporter.core.simulation.bounds.shortage import is_short, most_alone
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.search import fill


def doubtful_batches(
    at_worst: Fork, batches: Sequence[Batch], rivals: Sequence[Batch]
) -> Iterator[Batch]:
    """Those that may be left with a pod unplaced. `at_worst` has only the room that is sure to come
    free, and `rivals` may take some of it, but need not be placed."""
    daemons, others = _split(batches)
    surging = at_worst.fork() if daemons else at_worst
    for batch in daemons:
        surging.put_back(batch.beside)
    for batch in daemons:
        rest = [each for each in daemons if each is not batch]
        fork = _with_daemons(surging if batch.beside else at_worst, rest)
        outranks = batch.template.outranks
        staying = [each for each in (*others, *rivals) if (each.template.priority or 0) >= outranks]
        placed = fill(fork.fork(), batch.pod, batch.count, batch.nodes).total()
        if placed < batch.count or not Certainty(fork).keeps_room(batch, staying, batch.nodes):
            yield batch
    yield from Certainty(_with_daemons(at_worst, daemons)).doubtful(others, rivals)


class Shortage:
    """`at_best` has all the room that may come free. Those `ahead` are sure to take some first."""

    def __init__(self, at_best: Fork, batches: Sequence[Batch], ahead: Sequence[Batch]) -> None:
        self._fork, self.ahead = at_best, ahead
        self._batches = [best_case(at_best, each) for each in batches]

    @cached_property
    def without_preemption(self) -> bool:
        return self._lacks_room(self._fork, self._batches)

    @cached_property
    def is_certain(self) -> bool:
        """Even if they evict all that they may."""
        if not self.without_preemption:
            return False
        for priority in sorted({each.template.outranks for each in self._batches}):
            # Pods of a higher priority only take room from these, or free what these cannot.
            batches = [each for each in self._batches if each.template.outranks <= priority]
            if priority > self._fork.lowest_priority():
                if self._lacks_room(self._fork.after_preemption(priority), batches):
                    return True
            elif len(batches) == len(self._batches) or self._lacks_room(self._fork, batches):
                return True
        return False

    def _lacks_room(self, fork: Fork, batches: Sequence[Batch]) -> bool:
        daemons, others = _split(batches)
        arriving = [*self._batches, *self.ahead]
        if any(most_alone(fork, d, arriving, d.open_rooms(fork)) < d.count for d in daemons):
            return True
        return is_short(_with_daemons(fork, daemons), [*others, *self.ahead], arriving)


def _split(batches: Sequence[Batch]) -> tuple[list[Batch], list[Batch]]:
    """The DaemonSets', and the others. Those held in place come first, as they often decide."""
    others = sorted(
        (each for each in batches if not each.nodes),
        key=lambda each: (not each.template.volume_claims, not each.template.constraints.spread),
    )
    return [each for each in batches if each.nodes], others


def _with_daemons(fork: Fork, daemons: Sequence[Batch]) -> Fork:
    """A DaemonSet's pods have no choice of node, so they can be placed before any proof."""
    fork = fork.fork() if daemons else fork
    for batch in daemons:
        fill(fork, batch.pod, batch.count, batch.nodes)
    return fork
