"""Would all of this be placed? `yes` and `no` are proven. What is neither is replayed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property, partial

from exporter.core.model.records import Kind, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.attachments import doubtful_disks
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.certainty import Certainty
from exporter.core.simulation.bounds.expendable import is_expendable, remove_expendable
from exporter.core.simulation.bounds.growth import Growth
from exporter.core.simulation.bounds.quota import QuotaProof, prove_quotas
from exporter.core.simulation.bounds.rollouts import Rollout
from exporter.core.simulation.bounds.room import Shortage, doubtful_batches
from exporter.core.simulation.cluster.dead_nodes import attracts, dead_nodes
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_changes import HOSTNAME
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.scenarios.baseline import Baseline, Waiting, has_room
from exporter.core.simulation.scenarios.runs import REPLAYS, Run
from exporter.core.simulation.scenarios.scale_up import scale_up_assumes, scale_up_doubts
from exporter.core.simulation.scenarios.start import NodeChange, Start
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_SCORED_PODS = 2000  # beyond this, a single run takes the first node that fits
MOST_REPLAYED_PODS = 5000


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
        baseline: Baseline,
        workloads: Sequence[Workload] = (),
        change: NodeChange | None = None,
        within: str = "",
    ) -> None:
        self.workloads = workloads
        self.start = start = Start(
            baseline, [each.kept_within(within) for each in workloads], change
        )
        self.rollouts = [
            Rollout.of(start.fork, each, start.templates, partial(start.may_find_room, each))
            for each in start.applied
        ]
        self.rollouts += start.replacements()
        self.batches = [each for rollout in self.rollouts for each in rollout.batches]

    @cached_property
    def verdict(self) -> Verdict:
        if self._is_refused:
            return Verdict.NO
        if self._first_doubtful and self._lacks_room():
            return Verdict.NO
        return Verdict.YES if self.is_yes else Verdict.MAYBE

    @property
    def is_yes(self) -> bool:
        """As the verdict, without the work of telling `no` from `maybe`."""
        doubts = self._is_refused or self._quotas.doubtful or self._uncertain_stalls
        return not (doubts or self._first_doubtful or self.unmodelled or self._doubtful_disks)

    @cached_property
    def unmodelled(self) -> list[str]:
        fork, applied = self._at_best, self.start.applied
        causes = [cause for each in applied for cause in each.workload.unmodelled]
        if Kind.RESOURCE_QUOTAS in fork.unread and self.batches:
            causes.append(Unmodelled.UNREAD_KIND.of(Kind.RESOURCE_QUOTAS))
        causes += fork.report.unread_causes(PodField.DETAILS)  # which pods an upgrade replaces
        dead = dead_nodes(self.start.baseline.fork)
        for pod in dict.fromkeys(each.pod for each in self.batches):
            causes += unmodelled_of(fork, pod, dead)
        return list(dict.fromkeys(causes))

    @property
    def assumes(self) -> list[str]:
        fork = self.start.fork
        found = [text for each in self.start.applied for text in each.assumes]
        if self._first_doubtful:
            found += scale_up_assumes(fork, self.shown.scale_up, bool(self.start.evicted.ended))
        if self.replays:
            found.append(f"the scheduler scores by {fork.settings.scoring} (scheduler.scoring)")
            if fork.report.unread_causes(PodField.PREFERENCES):
                found.append("running pods have no preferred affinity, which the snapshot lacks")
        return found

    @cached_property
    def replays(self) -> list[Run]:
        """Of a `maybe` whose only doubts the loop can play."""
        if self.verdict is not Verdict.MAYBE or self.is_huge or not self._can_be_replayed:
            return []
        return [self._run(seed) for seed in range(REPLAYS)]

    @property
    def _pods(self) -> int:
        return sum(each.count for each in self.batches)

    @property
    def is_huge(self) -> bool:
        """To play it 20 times would take minutes."""
        return self._pods > MOST_REPLAYED_PODS

    @property
    def _can_be_replayed(self) -> bool:
        """The loop can tell whether a pending pod gets a node, but not why one is unready."""
        held = (pod for each in self._uncertain_stalls for pod in each.live.values())
        unready = any(pod.node and not pod.ready for pod in held)
        return not (self.unmodelled or unready or self.unsized_pools)

    @cached_property
    def unsized_pools(self) -> list[str]:
        """The marks of a `maybe` that only nodes of a size which we have not seen could settle."""
        if not (self.verdict is Verdict.MAYBE and self.start.autoscalers.scalers):
            return []
        run = self.first_run.scale_up
        pools = {name for pod in run.left_over() for name in run.unsized_pools(pod)}
        return [Unmodelled.POOL_SIZE.of(name) for name in sorted(pools)]

    def _run(self, seed: int, nodes_to_score: int | None = None) -> Run:
        return Run(self.start, self._in_runs, seed, nodes_to_score, self._scales_up)

    @cached_property
    def shown(self) -> Run:
        """The run that the answer describes: the best, where there are several."""
        return min(self.replays, key=lambda run: run.unplaced, default=None) or self.first_run

    @cached_property
    def first_run(self) -> Run:
        if (pods := self._pods) > _SCORED_PODS:
            return self._run(0, nodes_to_score=1)
        return self._run(0, nodes_to_score=10 if pods > 100 and self.is_yes else 100)

    def outcomes(self) -> Iterator[tuple[Controller, int, int]]:
        """Of the run that is shown: each controller, its pods to place, and those left over."""
        for rollout, controller in zip(self.rollouts, self.shown.controllers, strict=False):
            pods, workload = sum(each.count for each in rollout.batches), controller.workload
            left = list(controller.unplaced())
            if self.verdict is Verdict.YES:  # a run may fail to find the domain that a proof did
                left = [pod for pod in left if is_expendable(self.start.fork, pod.record.priority)]
            pods, unplaced = max(pods, len(left)), len(left)  # one that exists may never run
            if workload.gang and left:  # a replica starts whole or not at all
                by_set = Counter(pod.slot for pod in left).items()
                replicas = max(-(-n // workload.pod_sets[slot].count) for slot, n in by_set)
                unplaced = replicas * workload.pods_per_replica
            yield controller, pods, min(pods, unplaced)

    def depends_on(self) -> Iterator[str]:
        if self.verdict is not Verdict.MAYBE:
            return
        if causes := [*self.unmodelled, *self.unsized_pools]:
            yield f"what is not modelled: {', '.join(causes)}"
        for rollout in self._uncertain_stalls:
            yield f"whether old pods start: {rollout.workload.title} waits, as {rollout.stalls[0]}"
        if doubtful := self._quotas.doubtful:
            yield f"order: other pods may take the quota of {_titles(r.workload for r in doubtful)}"
        for claim in self._doubtful_disks:
            yield f"scoring: the pods that mount the ReadWriteOnce claim {claim} must share a node"
        if self._first_doubtful:
            yield from self._placement_doubts()
        if self.is_huge and self._can_be_replayed:
            yield f"its size: with over {MOST_REPLAYED_PODS:,} pods to place, it was not replayed"

    def _placement_doubts(self) -> Iterator[str]:
        yield from (doubts := list(scale_up_doubts(self.shown.scale_up)))
        all_fit = not (self.shown.unplaced or self.shown.scale_up.pool_of)  # as that run shows
        if all_fit or not (self._growth.helps(self.batches) and self._lacks_room(today=True)):
            yield from self._room_doubts()
        elif not (doubts or self.unsized_pools):
            yield "a scale-up: none was found that places every pod, but it is not ruled out"

    def _room_doubts(self) -> Iterator[str]:
        names = _titles(each.workload for each in self._doubtful(self._at_worst))
        if self.shown.unplaced and _are_queued(self._doubtful(self._at_worst)):
            yield f"the queue: no room was found now for {names}"
        elif self._shortage.without_preemption:
            yield "preemption: there is room only if pods of a lower priority are evicted"
        elif self.shown.unplaced:
            yield f"packing: no placement was found, though one may exist, for {names}"
        elif self._needs_terminating_pods_to_end():
            yield f"terminating pods: {names} has room once they have ended"
        else:
            yield f"order and scoring: all can be placed, but others may take the room of {names}"

    @cached_property
    def _is_refused(self) -> bool:
        return any(each.surely_stalls for each in self.rollouts) or self._quotas.refuses

    @cached_property
    def _uncertain_stalls(self) -> list[Rollout]:
        return [each for each in self.rollouts if each.stalls]

    @cached_property
    def _doubtful_disks(self) -> list[str]:
        start = self.start
        return list(doubtful_disks(start.fork, self._at_best, self.rollouts, start.terminating))

    @cached_property
    def _quotas(self) -> QuotaProof:
        at_worst = self.start.quotas
        at_best = self.start.quotas_after_evictions.without(self.start.terminating.values())
        rivals = [each.batch() for each in self.start.neighbours]
        return prove_quotas(at_best, at_worst, self.rollouts, rivals)

    def _is_required(self, batch: Batch) -> bool:
        returns = not batch.workload.pod_sets and self.start.evicted.may_return(batch.template)
        return not (returns or is_expendable(self.start.fork, batch.template.priority))

    @cached_property
    def _required(self) -> list[Batch]:
        return list(filter(self._is_required, self.batches))

    @cached_property
    def _at_best(self) -> Fork:
        fork = self.start.fork.fork()
        fork.remove_pods(self.start.terminating)
        for each in self.rollouts:
            fork.remove_pods(each.may_leave)
        return fork

    @cached_property
    def _outranks(self) -> int:
        """Every pod that must be placed preempts those below this."""
        return min((each.template.outranks for each in self._required), default=2**31)

    @cached_property
    def _rivals(self) -> list[Waiting]:
        """The pods that wait already, and may take room that is free or comes free."""
        frees_room = self.start.evicted.frees_room or any(each.may_leave for each in self.rollouts)
        baseline, found = self.start.baseline, []
        for pod, pods in baseline.waiting if frees_room else baseline.waiting_with_room:
            others = {key: each for key, each in pods.items() if key not in self.start.accounted}
            competes = others and (pod.template.priority or 0) >= self._outranks
            if competes and (not frees_room or has_room(self._at_best, pod)):
                found.append(Waiting(pod, others))
        return found

    @cached_property
    def _at_worst(self) -> Fork:
        fork = self.start.fork.fork()
        self._to_prove: list[Batch] = []
        self._competing = [each.batch() for each in self._rivals]
        self._competing += (
            each.batch()
            for each in self.start.neighbours_with_room
            if (each.pod.template.priority or 0) >= self._outranks
        )
        for rollout in self.rollouts:
            batches, old_pods = rollout.release_room(fork, self.start.templates)
            for each in batches:
                if self._is_required(each):
                    self._to_prove.append(each)
                elif (each.template.priority or 0) >= self._outranks or _closes_domains(each):
                    self._competing.append(each)
            self._competing += old_pods
        remove_expendable(fork, self._to_prove)
        return fork

    def _doubtful(self, fork: Fork) -> Iterator[Batch]:
        return doubtful_batches(fork, self._to_prove, self._competing)

    @cached_property
    def _first_doubtful(self) -> Batch | None:
        return next(self._doubtful(self._at_worst), None)

    def _needs_terminating_pods_to_end(self) -> bool:
        fork = self._at_worst.fork()
        fork.remove_pods(self.start.terminating)
        return bool(self.start.terminating) and not any(self._doubtful(fork))

    def _lacks_room(self, *, today: bool = False) -> bool:
        """For certain, and whatever the autoscalers add, unless on today's nodes alone."""
        for each, applied in zip(self.rollouts, self.start.applied, strict=False):
            # A rollout that is ahead of a drain may get past where it would stall behind it.
            is_drained = not applied.running.keys().isdisjoint(self.start.evicted.ended)
            if any(map(self._is_required, each.batches)) and not is_drained:
                stalls = each.lacks_room_beside_old(self._at_best, self.batches)
                if stalls and (today or not self._growth.helps(each.batches)):
                    return True
        if not self._shortage.is_certain:
            return False
        return (
            today
            or not self._growth.helps(self.batches)
            or self._growth.is_short(self._shortage.ahead)
        )

    @cached_property
    def _growth(self) -> Growth:
        scalers, others = self.start.autoscalers.scalers, (each.pod for each in self.batches)
        waiting = (each.pod for each in (self.start.baseline.waiting if scalers else ()))
        return Growth(self._at_best, scalers, self._required, [*others, *waiting])

    @cached_property
    def _scales_up(self) -> bool:
        return bool(self.start.autoscalers.scalers) and not self.is_yes

    @cached_property
    def _in_runs(self) -> list[Waiting]:
        """The rivals, and the pods that may take what the pools can add."""
        found, known = self._rivals.copy(), {each.pod for each in self._rivals}
        may_grow = self._first_doubtful and self._growth.helps(self.batches)
        for pod, pods in self.start.baseline.waiting_for_pools if may_grow else ():
            others = {key: each for key, each in pods.items() if key not in self.start.accounted}
            found += [Waiting(pod, others)] if others and pod not in known else []
        return found

    @cached_property
    def _shortage(self) -> Shortage:
        fork, rivals = self.start.fork, {each.batch(): each for each in self._rivals}
        today = self.start.baseline.fork  # a pod that a displaced one holds off is not ahead of it
        highest = max(each.template.priority or 0 for each in self._required)
        ahead = [
            batch
            for batch, (pod, pods) in rivals.items()
            if (pod.template.priority or 0) >= highest
            and (not self.start.evicted.ended or pod.fits_on_any(today, today.nodes()))
            and not self.start.evicted.frees_room
            and not any(each.node or each.nominated for each in pods.values())
            and not pod.unmodelled(fork)
        ]
        others = [each for each in rivals if each not in ahead]
        unsure = set(Certainty(fork).doubtful(ahead, others))
        return Shortage(self._at_best, self._required, [b for b in ahead if b not in unsure])


def unmodelled_of(fork: Fork, pod: PreparedPod, dead: Sequence[SimulatedNode]) -> list[str]:
    may_die = not pod.template.daemon and any(attracts(node, pod.template) for node in dead)
    causes: list[str] = [Unmodelled.TOLERATED_DEAD_NODE] * may_die
    return [*causes, *pod.unmodelled(fork), *pod.unmodelled_on_nodes(fork)]


def _are_queued(batches: Iterator[Batch]) -> bool:
    marks = (each.workload.unmodelled for each in batches)
    return any(cause.startswith(Unmodelled.QUEUE) for each in marks for cause in each)


def _closes_domains(batch: Batch) -> bool:
    """Preemption frees one node, which is no help against such a pod on another."""
    return any(each.topology_key != HOSTNAME for each in batch.template.constraints.anti_affinity)


def _titles(workloads: Iterator[Workload]) -> str:
    return ", ".join(dict.fromkeys(each.title for each in workloads))
