"""The moment at which a release is applied or nodes go out. Every proof and run begins here."""

from collections.abc import Sequence
from itertools import chain

from exporter.core.model.records import Pod
from exporter.core.model.workloads import Change, PodTemplate, Workload
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.applied import Applied
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scenarios.baseline import Baseline, bind_nominated, has_room
from exporter.core.simulation.scenarios.changes import take_out
from exporter.core.simulation.scheduler.scheduling import Queue


class Start:
    def __init__(
        self, baseline: Baseline, workloads: Sequence[Workload], without: Sequence[str]
    ) -> None:
        self.baseline = baseline
        self.applied = [Applied(baseline.fork, each) for each in workloads]
        own = {key for each in self.applied for key in each.pods}
        cluster = Cluster(baseline.fork)
        self.fork = fork = cluster.fork
        evicted = take_out(fork, without)
        ended = dict(chain.from_iterable(each.settle(cluster).items() for each in self.applied))
        self._to_replace = {
            key: pod for key, pod in sorted(evicted.items()) if key not in own and _is_replaced(pod)
        }
        priorities = chain(
            (template.priority or 0 for each in self.applied for template in each.templates),
            (pod.priority for pod in self._to_replace.values()),
        )
        nominated = bind_nominated(fork, max(priorities, default=0), own)
        # Pending or terminating pods that need no further thought.
        self.accounted = own | nominated | evicted.keys()
        self.terminating = {
            key: pod for key, pod in baseline.terminating.items() if key not in self.accounted
        }
        self.quotas = baseline.quotas.without([*evicted.values(), *ended.values()])
        without_old = fork.fork()
        for each in self.applied:
            without_old.remove_pods(each.outdated())
        self.templates = baseline.templates.on(without_old)

    def may_find_room(self, own: Applied, template: PodTemplate) -> bool:
        """For a pending pod of that workload, once all has gone that does not wait for it."""
        fork, pod = self.fork.fork(), self.templates.prepared(template)
        fork.remove_pods(self.terminating)
        for each in self.applied:
            if each is not own or own.workload.ordinals.parallel:
                fork.remove_pods({} if each.workload.change is Change.UNCHANGED else each.pods)
        if template.outranks > fork.lowest_priority():
            fork = fork.after_preemption(template.outranks)
        if template.constraints.affinity or template.constraints.spread:
            return has_room(fork, pod)
        return pod.fits_on_any(fork, fork.nodes()) or bool(pod.unmodelled(fork))

    def replacers(self) -> list[Controller]:
        """The owners of the evicted pods, before they have made any."""
        replay = Replay(Queue(Cluster(self.fork)), self.quotas, self.templates)
        self._report_evictions(replay)
        return replay.controllers

    def set_up(self, replay: Replay) -> None:
        """Adds the release's controllers in its order, and then those of `replacers`."""
        cluster = replay.cluster
        for each in self.applied:
            replay.add(each.controller(cluster))
        self._report_evictions(replay)
        for key, record in self.terminating.items():
            replay.kubelets.follow(cluster.pod(key, record))

    def _report_evictions(self, replay: Replay) -> None:
        for key, record in self._to_replace.items():
            replay.replace(SimulatedPod(key, record, PodState.GONE))


def _is_replaced(pod: Pod) -> bool:
    """Any owner but a StatefulSet has replaced a terminating pod already."""
    return pod.owner is not None and (not pod.terminating or pod.owner.kind == "StatefulSet")
