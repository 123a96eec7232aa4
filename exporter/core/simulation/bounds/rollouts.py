"""What a controller's own steps prove, whichever nodes its pods go to.

The loop is run with a scheduler that finds room for every pod, and an API server that admits one
only when nothing else moves. Each such pause is a state in which the rollout could stall, for lack
of room or of quota, and there is no other.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from exporter.core.model.constraints import Constraints
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EffectiveRequests, Pod
from exporter.core.model.workloads import PodTemplate, RollingUpdate, Workload
from exporter.core.simulation.bounds.batches import Batch, batches_of_pods
from exporter.core.simulation.bounds.best_case import best_case
from exporter.core.simulation.bounds.shortage import most_alone
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.applied import Applied
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.scheduling import Queue
from exporter.core.simulation.scheduler.templates import Templates, replacement

MayStart = Callable[[PodTemplate], bool]  # whether a pod that is pending may yet find a node


class Pause(NamedTuple):
    """The controller wants its next new pod."""

    created: int
    old: int  # the other pods that it still has
    ready_deleted: bool  # whether one of those that were ready has gone


@dataclass
class Trace:
    created: list[PodTemplate] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    old_at_end: int = 0
    deleted: dict[str, Pod] = field(default_factory=dict)  # of the pods that it had
    stall: str = ""  # what it waits for, if it cannot end even so


class _Tracer(Queue):
    """Is both the scheduler and admission of that run."""

    def __init__(self, cluster: Cluster, may_start: MayStart | None) -> None:
        """Without `may_start`, no old pod is made or starts."""
        super().__init__(cluster)
        self.trace = Trace()
        self.wanted: SimulatedPod | None = None
        self.admits = False
        self.ready_deleted = False
        self._may_start = may_start
        self._made: set[SimulatedPod] = set()

    def refusal(self, pod: SimulatedPod) -> str:
        if pod.outdated:
            return "" if self._may_start else "not now"
        if not self.admits:
            self.wanted = pod
            return "not yet"
        self.admits = False
        return ""

    def schedule(self, pod: SimulatedPod) -> bool:
        if pod.outdated and pod not in self._made:  # it has been pending, and may well stay so
            assert pod.template
            if not (self._may_start and self._may_start(pod.template)):
                return False
        return super().schedule(pod)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        if before is PodState.NEW:
            self._made.add(pod)
            self.trace.old_at_end += pod.outdated
            if pod.template and not pod.outdated:
                self.trace.created.append(pod.template)
        elif pod.state is PodState.GONE:
            self.trace.old_at_end -= 1
            if pod not in self._made:
                self.trace.deleted[pod.key] = pod.record
        elif pod.state is PodState.TERMINATING and self.cluster.is_dead(pod.node):
            self.trace.old_at_end -= 1  # its quota comes free, and its room is of no use
        elif before is PodState.READY and pod not in self._made:
            self.ready_deleted = True


def _trace(
    fork: Fork, applied: Applied, templates: Templates, may_start: MayStart | None, favoured: bool
) -> Trace:
    tracer = _Tracer(Cluster(fork), may_start)
    trace, replay = tracer.trace, Replay(tracer, tracer, templates)
    trace.old_at_end = sum(not pod.terminating for pod in applied.pods.values())
    controller = applied.controller(replay.cluster)
    if favoured:
        controller.choose_favourably()
    replay.add(controller, old_pods_start=may_start is not None)
    replay.run()
    while tracer.wanted:
        trace.pauses.append(Pause(len(trace.created), trace.old_at_end, tracer.ready_deleted))
        tracer.wanted, tracer.admits = None, True
        replay.retry_refused(applied.workload.namespace)
        replay.run()
    if not controller.done:
        trace.stall = controller.stall() or "it cannot end"
    return trace


class Rollout:
    """One workload's way to its end. It has a trace for each way in which chance may decide."""

    def __init__(
        self,
        workload: Workload,
        missing: Sequence[SimulatedPod],
        templates: Templates,
        pods: Mapping[str, Pod] = {},
        traces: Sequence[Trace] = (),
        deletes_in_order: bool = True,
    ) -> None:
        self.workload, self.pods = workload, pods
        created = [pod.template for pod in missing if pod.template]
        self.traces = traces or [Trace(created, [Pause(n, 0, False) for n in range(len(created))])]
        self._deleted = {key: pod for each in self.traces for key, pod in each.deleted.items()}
        self.live = live = {key: pod for key, pod in pods.items() if not pod.terminating}
        known = deletes_in_order or all(live.keys() <= each.deleted.keys() for each in self.traces)
        self.may_leave = self._deleted if known or not self._deleted else live
        self._surely_leave = {
            key: pod
            for key, pod in self._deleted.items()
            if known and all(key in each.deleted for each in self.traces)
        }
        self.batches = batches_of_pods(workload, missing, templates)
        self._is_daemon = any(each.nodes for each in self.batches)
        self._surges = isinstance(workload.strategy, RollingUpdate) and bool(
            workload.strategy.max_surge.number
        )

    @classmethod
    def of(
        cls, fork: Fork, applied: Applied, templates: Templates, may_start: MayStart
    ) -> "Rollout":
        fork.checkpoint()
        controller = applied.controller(Cluster(fork))
        workload, pods = applied.workload, applied.pods
        wanted = workload.replicas * workload.pods_per_replica
        has_choices = controller.choose_favourably()
        ready = sum(pod.ready for pod in pods.values()) - len(controller.scaled_down)
        settled = not pods or ready >= max(len(pods), wanted)
        traces = [
            _trace(fork, applied, templates, starts, favoured)
            for starts in ((may_start,) if settled else (may_start, None))
            for favoured in ((False, True) if has_choices else (False,))
            if pods or has_choices or workload.waits_for
        ]
        missing = list(controller.missing())
        return cls(workload, missing, templates, pods, traces, controller.deletes_in_order)

    @property
    def stalls(self) -> list[str]:
        return [each.stall for each in self.traces if each.stall]

    @property
    def surely_stalls(self) -> bool:
        return len(self.stalls) == len(self.traces)

    @property
    def leave_first(self) -> Mapping[str, Pod]:
        """The old pods that go without waiting for the pod that takes their place."""
        waits = any(one.old > each.old_at_end for each in self.traces for one in each.pauses)
        return {} if waits and self.workload.kind != "StatefulSet" else self._surely_leave

    def release_room(self, fork: Fork, templates: Templates) -> tuple[list[Batch], list[Batch]]:
        """Takes from the fork what its old pods are sure to give up. Returns the batches to prove
        there, and the further old pods that may compete with them.

        At a pause, an old pod that is no more in the way than a new one can be counted as a new
        one, and what it holds beyond that stays. The pause with the most pods sets their number.
        """
        if self._is_daemon:
            fork.remove_pods(self._surely_leave)
            beside = {k: pod for k, pod in self._surely_leave.items() if self._surges and pod.node}
            return [replace(each, beside=beside) for each in self.batches], []
        pauses = [(each, trace.old_at_end) for trace in self.traces for each in trace.pauses]
        pods = sum(each.count for each in self.batches)
        spare = max((each.created + 1 + each.old - end - pods for each, end in pauses), default=0)
        spare = max(0, spare)
        if all(each.old == end for each, end in pauses):
            fork.remove_pods(self._surely_leave)
            return [replace(each, spare=spare) for each in self.batches], []
        exchanged, larger = False, None
        for key, pod in self._surely_leave.items():
            if not (pod.node and any(each.ready_deleted for each, _ in pauses)):
                continue
            successors = (each.pod for each in self.batches)
            if successor := next(
                (each for each in successors if _succeeds(fork, each, key, pod)), None
            ):
                exchanged = True
                if _exchange(fork, key, pod, successor.template):
                    larger = key, pod
        extra = max(each.old for each, _ in pauses) - sum(bool(p.node) for p in self.live.values())
        if not exchanged:
            larger = next(iter((self.live or self.pods).items()))
        rivals = []
        if larger and extra > 0:
            prepared = templates.prepared(templates.replacement(*larger))
            rivals.append(Batch(prepared, extra, self.workload))
        return [replace(each, spare=spare * exchanged) for each in self.batches], rivals

    def lacks_room_beside_old(self, at_best: Fork, release: Sequence[Batch]) -> bool:
        """Whether the new pods that must run before any ready one goes have no room."""
        ready = {key: pod for key, pod in self.may_leave.items() if self.pods[key].ready}
        needed = min(map(self._needed_beside_old, self.traces), key=Counter.total)
        if not (ready and needed):
            return False
        fork = at_best.fork()
        fork.put_back({key: self.pods[key] for key in ready})
        return any(self._lack_room(fork, needed, release))

    def _needed_beside_old(self, trace: Trace) -> Counter[int]:
        """By the id of their template."""
        early = [each for each in trace.pauses if not each.ready_deleted]
        if self._is_daemon:  # with a surge each waits beside the old pod of its node
            return Counter({id(each.template): each.count for each in self.batches if self._surges})
        return Counter(map(id, trace.created[: len(early)]))

    def _lack_room(
        self, fork: Fork, needed: Counter[int], release: Sequence[Batch]
    ) -> Iterator[bool]:
        for given in self.batches:
            if count := needed[id(given.template)]:
                batch = best_case(fork, given)
                others = [each for each in release if each.pod is not given.pod]
                evicts = batch.template.outranks > fork.lowest_priority()
                cleared = fork.after_preemption(batch.template.outranks) if evicts else fork
                yield most_alone(cleared, batch, others, batch.open_rooms(cleared)) < count


def _exchange(fork: Fork, key: str, old: Pod, new: PodTemplate) -> bool:
    fork.remove(old.node, {key})
    return hold_excess(fork, old.node, key, old, new)


def hold_excess(fork: Fork, node: str, key: str, old: Pod, new: PodTemplate) -> bool:
    """Takes from the node what the old pod holds beyond the new one, and tells if there is any."""
    beyond = {
        name: max(ZERO, EXACT.subtract(amount, new.requests.get(name, ZERO)))
        for name, amount in old.requests.amounts.items()
    }
    if larger := any(beyond.values()):
        rest = Pod(old.namespace, node, EffectiveRequests(beyond), old.priority)
        fork.put(fork.node(node).with_copies([f"rest of {key}"], rest))
    return larger


def _succeeds(fork: Fork, new: PreparedPod, key: str, old: Pod) -> bool:
    def rules(each: Constraints) -> tuple[object, ...]:
        return each.host_ports, each.affinity, each.anti_affinity, each.spread, each.disks

    before, after = replacement(key, old), new.template
    return (
        set(before.volume_claims) == set(after.volume_claims)
        and before.new_claims == after.new_claims
        and rules(before.constraints) == rules(after.constraints)
        and old.node not in new.ineligible(fork)
    )
