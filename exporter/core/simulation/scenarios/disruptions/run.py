"""One run of a drain, an outage or a roll, and where it leaves each displaced pod."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from random import Random

from exporter.core.model.nodes import is_dead
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.cluster.node_changes import fence, stays_with_node
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.workloads import WorkloadName, workload_name
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.controllers.replacing import Replacer
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scenarios.baseline import Waiting
from exporter.core.simulation.scenarios.disruptions.actors import Downtime, Drain, Owners, Roll
from exporter.core.simulation.scenarios.disruptions.budget_proof import release_changes
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.nodes import Nodes
from exporter.core.simulation.scenarios.runs import Run
from exporter.core.simulation.scenarios.start import Start


class DisruptionRun(Run):
    """Its sets and mappings are by the key of the pod that ran at first."""

    def __init__(
        self,
        departures: Departures,
        nodes: Nodes,
        unplayed: Collection[str],
        start: Start,
        waiting: Sequence[Waiting],
        seed: int,
        nodes_to_score: int | None,
        scales_up: bool,
    ) -> None:
        self._departures, self._nodes, self._start = departures, nodes, start
        self._unplayed = unplayed
        self._pods = {key: pod for key, pod in departures.pods.items() if key not in unplayed}
        self.blocked: dict[str, str] = {}
        self.waited: dict[str, None] = {}  # for a replaced node
        self.awaited_fencing: dict[str, None] = {}
        self._others_waited = 0
        self._is_fenced = not departures.dead
        super().__init__(start, waiting, seed, nodes_to_score, scales_up)
        self._note_blocked()
        self.without_node = dict(self._displaced(lambda each: each.unplaced()))

    def _begin(self, replay: Replay, random: Random | None) -> None:
        departures, cluster = self._departures, replay.cluster
        disruption, workloads = departures.disruption, departures.baseline.workloads
        self._replay, budgets = replay, self._scheduler.budgets
        for budget, more in release_changes(budgets, self._start.applied)[0].items():
            budget.add_expected(more)
        self._in_release = self._pods_of_release()
        self._stop_nodes()
        self._drain = Drain(cluster, budgets, random)
        self._drain.add(name for name in disruption.drained if name not in departures.dead)
        self._owners = Owners(replay, workloads)
        on_dead = (pod for pod in self._pods.values() if pod.ready and pod.node in departures.dead)
        self._downtime = Downtime(workloads, Counter(map(workload_name, on_dead)))
        cluster.watchers += self._downtime, self._owners
        self._delete_from_dead_nodes()
        self._drain.act()
        replay.actors += self._drain.act, self._return_to_cordoned_nodes, self._fence
        if disruption.rolled:
            names, size = list(disruption.rolled), disruption.max_unavailable
            if random:
                random.shuffle(names)
            rounds = [names[first : first + size] for first in range(0, len(names), size)]
            add_like = partial(self._nodes.add_like, cluster.fork)
            replay.actors.append(Roll(replay, self._drain, rounds, add_like, self._note_waits).act)

    def _pods_of_release(self) -> dict[Controller, list[str]]:
        pairs = zip(self.controllers, self._start.applied, strict=True)
        pods = self._departures.replaced
        return {one: [key for key in applied.running if key in pods] for one, applied in pairs}

    def _stop_nodes(self) -> None:
        departures, cluster = self._departures, self._replay.cluster
        before = departures.baseline.fork
        for key, record in self._pods.items():
            if record.ready and record.node in departures.dead:
                if not is_dead(before.node(record.node).node):
                    for budget in self._scheduler.budgets.of(record):
                        budget.add_healthy(-1)
            elif record.terminating and cluster.fork.has_pod(key, record.node):
                self._replay.replace(cluster.pod(key, record))

    def _delete_from_dead_nodes(self) -> None:
        """As the taint's eviction does."""
        departures, cluster = self._departures, self._replay.cluster
        for key, record in (self._pods | departures.unlisted).items():
            if record.node in departures.dead and key not in departures.stuck:
                cluster.delete(cluster.pod(key, record))

    def _return_to_cordoned_nodes(self) -> bool:
        """Our filters close a drained node to every pod, and kube-scheduler's do not."""
        cluster, returned = self._replay.cluster, False
        for pod in self._scheduler.unschedulable if self._departures.returning else ():
            old = pod.replaces
            if pod.state is not PodState.PENDING or not (old and pod.template):
                continue
            if stays_with_node(old.record) or self._departures.may_return(pod.template):
                fork, prepared = cluster.fork, self.templates.prepared(pod.template)
                if fork.has_node(old.node) and prepared.fits_if_eligible(fork, fork.node(old.node)):
                    cluster.bind(pod, old.node)
                    returned = True
        return returned

    def _fence(self) -> bool:
        if self._is_fenced:
            return False
        self._is_fenced, cluster = True, self._replay.cluster
        self.awaited_fencing = {key: None for key, _ in self._displaced(lambda c: c.unplaced())}
        self._others_waited += sum(not each.done for each in self._in_release)
        if not (self.awaited_fencing or self._others_waited or self._departures.stuck):
            return True
        for name in self._departures.dead:
            for key, record in sorted(cluster.fork.node(name).pods.items()):
                if key not in self._unplayed:
                    pod = cluster.pod(key, record)
                    if not stays_with_node(record) or self._replay.controller_of(pod):
                        cluster.remove(pod)
            fence(cluster.fork, name)
        cluster.nodes_changed()
        return True

    def _note_waits(self) -> None:
        self._note_blocked()
        if not self._scheduler.unschedulable:
            return
        self.waited |= {key: None for key, _ in self._displaced(lambda each: each.new.pending)}
        pending = (pod for each in self._in_release for pod in each.new.pending)
        self._others_waited += any(not self._is_expendable(pod) for pod in pending)

    def _note_blocked(self) -> None:
        for pod, cause in self._drain.refused():
            self.blocked.setdefault(_first(pod).key, cause)

    def _displaced(
        self, pods_of: Callable[[Controller], Iterable[SimulatedPod]]
    ) -> Iterator[tuple[str, tuple[Controller, SimulatedPod]]]:
        """Those pods of every controller that take the place of a displaced one."""
        for controller in self._replay.controllers:
            if (keys := self._in_release.get(controller)) is None:
                found = [(_first(pod).key, pod) for pod in pods_of(controller)]
            else:  # no new pod stands for a certain old one, unless by its name
                named = {pod: f"{pod.record.namespace}/{pod.name}" for pod in pods_of(controller)}
                found = [(key, pod) for pod, key in named.items() if key in keys]
                found = found or list(zip(keys, named, strict=False))
            yield from (
                (k, (controller, pod)) for k, pod in found if k in self._departures.replaced
            )

    def _is_expendable(self, pod: SimulatedPod) -> bool:
        return is_expendable(self.fork, pod.record.priority)

    @cached_property
    def unplaced(self) -> int:
        """With the pods that were blocked or had to wait, and the Jobs that failed."""
        departures = self._departures
        late = {*self.without_node, *self.waited, *self.awaited_fencing}
        required = (k for k in late if not is_expendable(self.fork, departures.pods[k].priority))
        failed = 0 if departures.disruption.force else len(self._owners.failed_jobs)
        others = super().unplaced + self._others_waited + len(self.blocked) + failed
        return others + len(list(required))

    @cached_property
    def scaled(self) -> dict[str, str]:
        """The pool whose new node the pod is on."""
        pool_of = self.scale_up.pool_of
        found = self._displaced(lambda each: (p for p in each.new.ready if p.node in pool_of))
        return {key: pool_of[pod.node] for key, (_, pod) in found} if pool_of else {}

    def job_failure(self, key: str) -> str:
        failed = self._owners.failed_jobs
        return failed.get(workload_name(self._departures.pods[key]), "") if failed else ""

    @property
    def down(self) -> set[WorkloadName]:
        return self._downtime.down

    @cached_property
    def replacers(self) -> dict[str, Controller]:
        """By their workload's title."""
        others = (each for each in self._replay.controllers if isinstance(each, Replacer))
        return {each.workload.title: each for each in others}


def _first(pod: SimulatedPod) -> SimulatedPod:
    while pod.replaces:
        pod = pod.replaces
    return pod
