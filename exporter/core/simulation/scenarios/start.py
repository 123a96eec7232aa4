"""The moment at which a release is applied or nodes go out. Every proof and run begins here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import Term
from exporter.core.model.records import Pod
from exporter.core.model.workloads import Change, PodTemplate, Workload
from exporter.core.simulation.admission.quota import Quotas
from exporter.core.simulation.autoscalers.prospects import Autoscalers, Outlook
from exporter.core.simulation.bounds.rollouts import Rollout
from exporter.core.simulation.cluster.dead_nodes import yet_to_be_evicted
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.pods import SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.applied import Applied
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scenarios.baseline import Baseline, bind_nominated, has_room
from exporter.core.simulation.scenarios.neighbours import Neighbour
from exporter.core.simulation.scenarios.queued import admit_release


class Evicted(NamedTuple):
    """What a change of the nodes has done to their pods."""

    ended: Mapping[str, Pod] = {}  # deleted, so that no quota counts them any more
    to_replace: Mapping[str, Pod] = {}
    may_return: Callable[[PodTemplate], bool] = lambda template: False  # to a cordoned node
    frees_room: bool = False  # on nodes that take pods
    outages: tuple[Term, ...] = ()  # no new node can have such labels


NodeChange = Callable[[Cluster], Evicted]


class Start:
    def __init__(
        self, baseline: Baseline, workloads: Sequence[Workload], change: NodeChange | None
    ) -> None:
        self.baseline = baseline
        self.applied = [Applied(baseline.fork, each) for each in workloads]
        self._identities = set(map(_identity, workloads))
        own = {key for each in self.applied for key in each.pods}
        cluster = Cluster(baseline.fork)
        self.fork = fork = cluster.fork
        self.evicted = evicted = change(cluster) if change else Evicted()
        ended = dict(chain.from_iterable(each.settle(cluster).items() for each in self.applied))
        admit_release(baseline.fork, self.applied)
        self._to_replace = {key: pod for key, pod in evicted.to_replace.items() if key not in own}
        priorities = chain(
            (template.priority or 0 for each in self.applied for template in each.templates),
            (pod.priority for pod in self._to_replace.values()),
        )
        nominated = bind_nominated(fork, max(priorities, default=0), own)
        # Pending or terminating pods that need no further thought.
        self.accounted = own | nominated | evicted.ended.keys() | evicted.to_replace.keys()
        self.terminating = {
            key: pod for key, pod in baseline.terminating.items() if key not in self.accounted
        }
        self.quotas = Quotas(fork, baseline.quotas, {**evicted.ended, **ended}.values())
        without_old = fork.fork()
        for each in self.applied:
            without_old.remove_pods(each.outdated())
        self.templates = baseline.templates.on(without_old)

    @property
    def autoscalers(self) -> Autoscalers:
        workloads = (each.workload for each in self.applied)
        own = [f"{each.namespace}/{each.name}" for each in workloads if each.kind == "DaemonSet"]
        return self.baseline.autoscalers(self.evicted.outages, own)

    @cached_property
    def quotas_after_evictions(self) -> Quotas:
        """Once the pods of dead nodes have been deleted. Their owners may want as much again."""
        due = yet_to_be_evicted(self.baseline.fork)
        return self.quotas.without(pod for key, pod in due.items() if key not in self.accounted)

    @cached_property
    def neighbours(self) -> list[Neighbour]:
        """Those outside the release that may yet make a pod."""
        with_room = set(map(id, self.neighbours_with_room))
        found = filter(self._is_outside, self.baseline.neighbours)
        return [each for each in found if id(each) in with_room or not each.goes_in_turn]

    @cached_property
    def neighbours_with_room(self) -> list[Neighbour]:
        if not (self.baseline.neighbours and (self.applied or self.evicted.frees_room)):
            return self.baseline.neighbours_with_room
        fork = self._without_pods_of(self.applied)
        found = filter(self._is_outside, self.baseline.neighbours)
        return [each for each in found if has_room(fork, each.pod)]

    def _is_outside(self, neighbour: Neighbour) -> bool:
        return _identity(neighbour.workload) not in self._identities

    def _without_pods_of(self, workloads: Iterable[Applied]) -> Fork:
        fork = self.fork.fork()
        fork.remove_pods(self.terminating)
        for each in workloads:
            fork.remove_pods(
                each.outdated() if each.workload.change is Change.UNCHANGED else each.pods
            )
        return fork

    def may_find_room(self, own: Applied, template: PodTemplate) -> bool:
        """For a pending pod of that workload, once all has gone that does not wait for it."""
        waits, pod = not own.workload.ordinals.parallel, self.templates.prepared(template)
        fork = self._without_pods_of(each for each in self.applied if not (each is own and waits))
        if any(
            each.outlook is not Outlook.REFUSED for each in self.autoscalers.prospects(fork, pod)
        ):
            return True
        if template.outranks > fork.lowest_priority():
            fork = fork.after_preemption(template.outranks)
        if template.constraints.affinity or template.constraints.spread:
            return has_room(fork, pod)
        return pod.fits_on_any(fork, fork.nodes()) or bool(pod.unmodelled(fork))

    def replacements(self) -> Iterator[Rollout]:
        """Of the evicted pods, by their owner."""
        by_owner: dict[tuple[str, Owner | None], list[SimulatedPod]] = {}
        alike: dict[int, SimulatedPod] = {}
        for key, record in self._to_replace.items():
            template = self.templates.replacement(key, record)
            if id(template) not in alike:
                alike[id(template)] = SimulatedPod(key, record, template=template)
            by_owner.setdefault((record.namespace, record.owner), []).append(alike[id(template)])
        for (namespace, owner), pods in by_owner.items():
            assert owner
            yield Rollout(Workload(owner.kind, namespace, owner.name, ()), pods, self.templates)

    def set_up(self, replay: Replay) -> None:
        """Adds the release's controllers in its order."""
        cluster = replay.cluster
        for each in self.applied:
            replay.add(each.controller(cluster))
        for key, record in self.terminating.items():
            replay.kubelets.follow(cluster.pod(key, record))


def _identity(workload: Workload) -> tuple[str, str, str]:
    return workload.kind, workload.namespace, workload.name
