"""Those who act in a run: kubectl drain, a node pool's upgrade, and the owners of several pods."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from random import Random

from msgspec import structs

from exporter.core.model.disruption import EvictionRefusal
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.node_changes import cordon, is_evicted, stays_with_node
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster, Watcher
from exporter.core.simulation.cluster.workloads import (
    PodsByWorkload,
    WorkloadName,
    restart_group,
    workload_name,
)
from exporter.core.simulation.controllers.job_failures import job_failure
from exporter.core.simulation.controllers.replacing import Replacer
from exporter.core.simulation.replay import Replay


class Drain:
    """Asks for every pod's eviction, and again for those that were refused."""

    def __init__(self, cluster: Cluster, budgets: Budgets, random: Random | None) -> None:
        self._cluster, self._budgets, self._random = cluster, budgets, random
        self._left: dict[Hashable, list[SimulatedPod]] = {}  # by all that decides the answer

    def add(self, names: Iterable[str]) -> None:
        cluster = self._cluster
        found = sorted(
            (each for name in names for each in cluster.fork.node(name).pods.items()),
            key=lambda each: each[0],
            reverse=True,
        )
        if self._random:
            self._random.shuffle(found)
        for key, record in found:
            if is_evicted(record):
                pod = cluster.pod(key, record)
                alike = *self._budgets.of(record), pod.state, record.started
                self._left.setdefault(alike, []).append(pod)

    def act(self) -> bool:
        evicted = False
        for pods in self._left.values():
            while pods and not self._refusal(pods[-1]):
                self._cluster.delete(pods.pop())
                evicted = True
        self._left = {alike: pods for alike, pods in self._left.items() if pods}
        return evicted

    def refused(self) -> Iterator[tuple[SimulatedPod, str]]:
        for pods in self._left.values():
            yield from ((pod, found.message) for pod in pods if (found := self._refusal(pod)))

    def _refusal(self, pod: SimulatedPod) -> EvictionRefusal | None:
        return self._budgets.refusal(structs.replace(pod.record, ready=pod.state is PodState.READY))


class Roll:
    """A round begins once the pods of the last one run. It goes on past pods that are blocked."""

    def __init__(
        self,
        replay: Replay,
        drain: Drain,
        rounds: list[list[str]],
        add_like: Callable[[str], object],
        before_replacing: Callable[[], None],
    ) -> None:
        self._replay, self._drain = replay, drain
        self._rounds, self._draining = rounds[::-1], list[str]()
        self._add_like, self._before_replacing = add_like, before_replacing

    def act(self) -> bool:
        cluster = self._replay.cluster
        if self._draining:
            self._before_replacing()
            for name in self._draining:
                self._replace(name)
            cluster.fork.remove_nodes(self._draining)
            self._draining = []
        elif self._rounds:
            self._draining = self._rounds.pop()
            for name in self._draining:
                cordon(cluster.fork, name)
            self._drain.add(self._draining)
        else:
            return False
        cluster.nodes_changed()
        return True

    def _replace(self, name: str) -> None:
        replay = self._replay
        for key, record in sorted(replay.cluster.fork.node(name).pods.items()):
            pod = replay.cluster.pod(key, record)
            # The new node brings the others along.
            if not stays_with_node(record) or replay.controller_of(pod):
                replay.cluster.remove(pod)
        self._add_like(name)


class Owners(Watcher):
    """The loss of one pod restarts a LeaderWorkerSet's group, and may fail a Job."""

    def __init__(self, replay: Replay, workloads: PodsByWorkload) -> None:
        self.failed_jobs: dict[WorkloadName | None, str] = {}
        self._replay, self._cluster, self._workloads = replay, replay.cluster, workloads
        self._evictions = Counter[WorkloadName | None]()
        self._restarted: set[Hashable] = set()
        self._made: dict[Hashable, list[SimulatedPod]] = {}  # by group, since it last restarted

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        if before is PodState.NEW and (group := restart_group(pod.record)):
            self._made.setdefault(group, []).append(pod)
        elif pod.state is not PodState.TERMINATING:
            return
        elif group := restart_group(pod.record):
            first = {} if group in self._restarted else self._workloads.groups.get(group, {})
            self._restarted.add(group)
            self._delete(first, self._made.pop(group, []))
        elif pod.record.owner and pod.record.owner.kind == "Job":
            self._count_failure(pod)

    def _count_failure(self, pod: SimulatedPod) -> None:
        name, owner = workload_name(pod.record), self._replay.controller_of(pod)
        self._evictions[name] += 1
        failure = job_failure(self._cluster.fork, pod.record, self._evictions[name])
        if name and failure and failure.is_certain and name not in self.failed_jobs:
            self.failed_jobs[name] = failure.cause
            if isinstance(owner, Replacer):
                owner.has_failed = True
                if failure.ends_other_pods:
                    self._delete(self._workloads.pods.get(name, {}), list(owner.pods()))

    def _delete(self, first: dict[str, Pod], made: list[SimulatedPod]) -> None:
        cluster = self._cluster
        pods = sorted(first.items())
        bound = [cluster.pod(k, p) for k, p in pods if cluster.fork.has_pod(k, p.node)]
        for pod in (*bound, *made):
            cluster.delete(pod)


class Downtime(Watcher):
    """Notes each workload whose last running pod stops."""

    def __init__(self, workloads: PodsByWorkload, stopped: Counter[WorkloadName | None]) -> None:
        self.down: set[WorkloadName] = set()
        self._running, self._change = workloads.running, Counter[WorkloadName | None]()
        self._change.subtract(stopped)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        change = (pod.state is PodState.READY) - (before is PodState.READY)
        if change and (name := workload_name(pod.record)):
            self._change[name] += change
            if self._running[name] + self._change[name] <= 0:
                self.down.add(name)
