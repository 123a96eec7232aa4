"""Would all of this be placed? `yes` and `no` are proven; what is neither is `maybe`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from itertools import chain

from exporter.core.model.errors import InputError
from exporter.core.model.records import Kind, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import (
    Batch,
    batches_of,
    by_ordinal,
    largest,
)
from exporter.core.simulation.bounds.best_case import best_case
from exporter.core.simulation.bounds.certainty import Certainty
from exporter.core.simulation.bounds.copies.placing import assume, choose_nodes
from exporter.core.simulation.bounds.shortage import is_short, most_alone
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.releases import rollouts
from exporter.core.simulation.releases.changes import MAX_ADDED_NODES, add_like, take_out
from exporter.core.simulation.releases.hooks import steps
from exporter.core.simulation.releases.refusals import Refused, refusals
from exporter.core.simulation.releases.replacements import Replacements
from exporter.core.simulation.releases.surge import Stall, stalls_by_quota
from exporter.core.simulation.releases.witness import Witness, find_witness
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.templates import admitted

MAX_PODS = 150_000  # as many as the largest supported cluster has


class Verdict(StrEnum):
    YES = "yes"
    NO = "no"
    MAYBE = "maybe"

    @property
    def severity(self) -> int:
        return (Verdict.YES, Verdict.MAYBE, Verdict.NO).index(self)


class Check:
    def __init__(
        self,
        fork: Fork,
        workloads: Sequence[Workload] = (),
        without: Sequence[str] = (),
        within: str = "",
        replacements: Replacements | None = None,
    ) -> None:
        self.input = workloads
        self._now = now = fork.fork()
        applied = [rollouts.as_applied(now, w.kept_within(within), without) for w in workloads]
        self._given = [workload for workload, _ in applied]
        self._old = {id(workload): pods for workload, pods in applied}
        old = self._old.values()
        again = take_out(now, without)
        # Two views of a rollout: what is free once it has ended, and what is sure to come free.
        self._ended, self._sure = now.fork(), now.fork()
        for key in chain(*old):
            again.pop(key, None)
        for each in old:
            rollouts.remove(self._ended, each)
        self.batches = [each for workload in self._given for each in self._batches(workload)]
        self.batches += (replacements or Replacements(fork)).batches(self._ended, again)
        self._daemons = {
            each: self._daemon_nodes(each) for each in self.batches if each.template.daemon
        }
        # Those that are held in place come first: one of them often settles the verdict.
        self._others = sorted(
            (each for each in self.batches if not each.template.daemon),
            key=lambda each: (
                not each.template.volume_claims,
                not each.template.constraints.spread,
            ),
        )

    @property
    def workloads(self) -> list[tuple[Workload, list[Batch]]]:
        """Those of the input in its order, then the controllers whose pods are made again."""
        found: dict[Hashable, tuple[Workload, list[Batch]]] = {id(w): (w, []) for w in self._given}
        for batch in self.batches:
            workload = batch.workload
            key = (
                id(workload)
                if id(workload) in found
                else (workload.kind, workload.namespace, workload.name)
            )
            found.setdefault(key, (workload, []))[1].append(batch)
        return list(found.values())

    @cached_property
    def verdict(self) -> Verdict:
        if self.refusals:
            return Verdict.NO
        if not self._first_doubtful:
            return Verdict.MAYBE if self.unmodelled else Verdict.YES
        return Verdict.NO if self._is_short and not self.may_preempt else Verdict.MAYBE

    @property
    def is_yes(self) -> bool:
        """As the verdict, without the work of telling `no` from `maybe`."""
        return not (self.refusals or self._first_doubtful or self.unmodelled)

    @cached_property
    def unmodelled(self) -> list[str]:
        fork = self._ended
        causes = [cause for each in self._given for cause in each.unmodelled]
        if Kind.RESOURCE_QUOTAS in fork.unread and self._given:
            causes.append(Unmodelled.UNREAD_KIND.of(Kind.RESOURCE_QUOTAS))
        if not all(each.certain for each in self._stalls.values()):
            causes.append(Unmodelled.SHARED_QUOTA)
        causes += fork.report.unread_causes(PodField.DETAILS)  # which pods an upgrade replaces
        for batch in self.batches:
            causes += batch.pod.unmodelled(fork)
            causes += batch.pod.unmodelled_on_nodes(fork)
        return list(dict.fromkeys(causes))

    @cached_property
    def refusals(self) -> dict[int, Refused]:
        """By the id of a workload of the input."""
        return refusals(self._now, self._applied, self._stalls)

    @cached_property
    def _applied(self) -> list[rollouts.Applied]:
        given = self.workloads[: len(self._given)] if self._given else []
        return [rollouts.Applied(each, batches, self._old[id(each)]) for each, batches in given]

    @cached_property
    def _stalls(self) -> dict[int, Stall]:
        return stalls_by_quota(self._now, self._applied)

    @cached_property
    def doubtful(self) -> list[Batch]:
        return list(self._find_doubtful()) if self._first_doubtful else []

    @cached_property
    def _first_doubtful(self) -> Batch | None:
        return next(self._find_doubtful(), None)

    @cached_property
    def may_preempt(self) -> bool:
        """Whether the pods are short of room only as long as they evict none."""
        if not self._is_short:
            return False
        for priority in sorted({each.outranks for each in self._best.values()}):
            # Pods of a higher priority only take room from these, or free what these cannot.
            batches = [each for each, best in self._best.items() if best.outranks <= priority]
            if priority <= self._ended.lowest_priority():
                fork = self._ended
                if len(batches) == len(self.batches):
                    return False
            else:
                fork = self._ended.after_preemption(priority)
            if self._lacks_room(fork, batches):
                return False
        return True

    @cached_property
    def witness(self) -> Witness:
        fork, daemons = self._with_daemons(self._ended, self.batches)
        samples = {} if self._first_doubtful else self._certainty.samples
        witness = find_witness(fork, self._others, samples)
        witness.nodes |= daemons
        return witness

    def unplaced(self, workload: Workload, batches: Sequence[Batch]) -> int:
        if self.verdict is Verdict.YES or not batches:
            return 0
        pods = sum(each.count for each in batches)
        unplaced = sum(map(self.witness.unplaced, batches))
        if workload.gang and unplaced:
            whole = min(
                (b.count - self.witness.unplaced(b)) * workload.replicas // b.count for b in batches
            )
            unplaced = pods - pods // workload.replicas * whole
        return max(unplaced, min(pods, self.refusals.get(id(workload), Refused(0, "")).pods))

    def _batches(self, workload: Workload) -> Iterator[Batch]:
        fork = self._ended
        pods = [PreparedPod(fork, admitted(fork, each)) for each in workload.pod_sets]
        batches = list(by_ordinal(fork, batches_of(workload, pods, workload.replicas)))
        old = self._old[id(workload)]
        exchanged = rollouts.make_way(self._sure, workload, old, [each.pod for each in batches])
        for batch in batches:
            if batch.template.daemon:
                yield replace(batch, count=len(self._daemon_nodes(batch)), groups=None)
            elif exchanged and workload.max_unavailable == 0:
                yield replace(batch, spare=max(1, batch.count // workload.replicas))
            else:
                yield batch

    def _daemon_nodes(self, batch: Batch) -> list[str]:
        return sorted(self._now.nodes().keys() - batch.pod.ineligible(self._now).keys())

    def _with_daemons(
        self, fork: Fork, batches: Sequence[Batch]
    ) -> tuple[Fork, dict[Batch, Counter[str]]]:
        """A DaemonSet's pods have no choice of node, so they can be placed before any proof."""
        fork, placed = fork.fork(), {}
        for batch in filter(self._daemons.__contains__, batches):
            rooms = batch.pod.open_rooms(fork, anew=True)
            placed[batch] = choose_nodes(fork, batch.pod, len(rooms), rooms)
            assume(fork, batch.pod, placed[batch])
        return fork, placed

    @cached_property
    def _sure_with_daemons(self) -> tuple[Fork, dict[Batch, Counter[str]]]:
        return self._with_daemons(self._sure, self.batches)

    @cached_property
    def _certainty(self) -> Certainty:
        return Certainty(self._sure_with_daemons[0])

    def _find_doubtful(self) -> Iterator[Batch]:
        _, placed = self._sure_with_daemons
        for batch, nodes in self._daemons.items():
            fork, _ = self._with_daemons(
                self._sure, [each for each in self._daemons if each is not batch]
            )
            rivals = [e for e in self._others if (e.template.priority or 0) >= batch.outranks]
            waits = batch.workload.max_unavailable == 0 and self._old[id(batch.workload)]
            fork = self._now if waits else fork
            if placed[batch].total() < len(nodes) or not Certainty(fork).keeps_room(
                batch, rivals, nodes
            ):
                yield batch
        yield from self._certainty.doubtful(self._others)

    @cached_property
    def _is_short(self) -> bool:
        return self._lacks_room(self._ended, self.batches)

    @cached_property
    def _best(self) -> dict[Batch, Batch]:
        """Pods that are made again are as admission left them, so only the input is in doubt."""
        return {
            each: best_case(self._ended, each) if id(each.workload) in self._old else each
            for each in self.batches
        }

    def _lacks_room(self, fork: Fork, batches: Sequence[Batch]) -> bool:
        best = self._best
        daemons = [each for each in batches if each in self._daemons]
        if any(
            most_alone(fork, d, list(best.values()), d.pod.open_rooms(fork)) < d.count
            for d in map(best.__getitem__, daemons)
        ):
            return True
        fork, _ = self._with_daemons(fork, daemons)
        chosen = set(batches)
        wanted = [best[each] for each in self._others if each in chosen]
        return is_short(fork, wanted, [best[each] for each in self._others])


def check_steps(
    fork: Fork, workloads: Sequence[Workload], without: Sequence[str], within: str
) -> list[Check]:
    """One check for each step of a release. Without hooks there is one."""
    pods = sum(each.replicas * each.pods_per_replica for each in workloads)
    if pods > MAX_PODS:
        raise InputError(f"the input makes {pods:,} pods, past the limit of {MAX_PODS:,}")
    return [Check(fork, each, without, within) for each in steps(workloads)]


def nodes_to_add(
    fork: Fork, like: str, first: Sequence[Check], checks: Callable[[Fork], list[Check]]
) -> int | None:
    """The fewest copies of a node that make every check a yes. `first` is `checks(fork)`."""

    def are_enough(number: int) -> bool:
        grown = fork.fork()
        add_like(grown, like, number)
        return all(each.is_yes for each in checks(grown))

    if all(each.is_yes for each in first):
        return 0
    # A node for each pod is all that can help, and twice that covers every order.
    most = min(
        MAX_ADDED_NODES - sum(node.added for node in fork.nodes().values()),
        2 * sum(each.count + each.spare for step in first for each in step.batches),
    )
    if most < 1:
        return None
    enough = 1
    while not are_enough(enough):
        if enough >= most:
            return None
        enough = min(most, 2 * enough)
    too_few = enough // 2
    return too_few + 1 + largest(enough - too_few - 1, lambda n: not are_enough(too_few + n))
