"""The autoscalers in the loop: once all else stands still, they add nodes for the pods left."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from random import Random

from msgspec import structs

from exporter.core.model.quantity import ZERO
from exporter.core.pools.groups import left_of, nodes_within
from exporter.core.simulation.autoscalers.prospects import Autoscalers, Prospect
from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES, add_node, template_from
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Watcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.scheduling import Queue
from exporter.core.simulation.scheduler.search import fill
from exporter.core.simulation.scheduler.templates import Templates


class ScaleUp(Watcher):
    def __init__(
        self, autoscalers: Autoscalers, queue: Queue, templates: Templates, random: Random
    ) -> None:
        self.pool_of: dict[str, str] = {}  # by the name of each node that has come
        self._arrived: set[str] = set()  # those of them that were on their way
        self._prospects: dict[PreparedPod, list[Prospect]] = {}
        self._autoscalers, self._queue = autoscalers, queue
        self._templates, self._random = templates, random
        self._cluster = queue.cluster
        self._left = {each.group: each.group.left for each in autoscalers.scalers}
        self._number = sum(node.added for node in self._cluster.fork.changed.values())
        self._awaited = [each for each in autoscalers.scalers if each.group.arrivals]
        self._helped = True  # whether a pod was bound since it last added nodes
        self._cluster.watchers += [self] * bool(autoscalers.scalers)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        self._helped |= pod.state is PodState.UNREADY and not pod.only_node

    def nodes_changed(self) -> None:
        self._helped = True

    def act(self) -> bool:
        acts = self._autoscalers.scalers and self._helped
        if not (acts and (waiting := self._waiting(self._queue.unschedulable))):
            return False
        if not (arrived := self._arrive()):
            if not (planned := self._plan(waiting)):
                return False
            for template, number in planned:
                self._cluster.add_node(template, number)
        self._cluster.nodes_changed()
        self._helped = arrived
        return True

    def added(self) -> dict[str, int]:
        """By pool: its new nodes that have a pod which the loop made."""
        pools = (self.pool_of[name] for name in self._in_use() - self._arrived)
        return dict(sorted(Counter(pools).items()))

    def awaited(self) -> list[str]:
        """The pools of which such a node was on its way already."""
        return sorted({self.pool_of[name] for name in self._in_use() & self._arrived})

    def prospects(self, pod: PreparedPod) -> list[Prospect]:
        """Once the loop has stopped."""
        if pod not in self._prospects:
            self._prospects[pod] = self._autoscalers.prospects(self._cluster.fork, pod, self._left)
        return self._prospects[pod]

    def unsized_pools(self, pod: PreparedPod) -> list[str]:
        """Those that may yet serve it, with a node that the loop cannot make."""
        return [each.pool for each in self.prospects(pod) if each.is_hopeful and not each.sized]

    def left_over(self) -> set[PreparedPod]:
        """Of the pods that the loop made."""
        return set(self._waiting(pod for pod in self._queue.unschedulable if pod.is_made))

    def _in_use(self) -> set[str]:
        pods = self._cluster.pods.values() if self.pool_of else ()
        made = (pod for pod in pods if pod.is_made and pod.is_live and not pod.only_node)
        return {pod.node for pod in made} & self.pool_of.keys()

    def _waiting(self, pods: Iterable[SimulatedPod]) -> Counter[PreparedPod]:
        return Counter(
            self._templates.prepared(pod.template)
            for pod in pods
            if pod.template and pod.state is PodState.PENDING and not pod.only_node
        )

    def _arrive(self) -> bool:
        fork, scalers, self._awaited = self._cluster.fork, self._awaited, []
        for scaler in scalers:
            for arrival in scaler.group.arrivals:
                if not (found := scaler.arriving(arrival)):
                    continue
                names = []
                if not fork.has_node(arrival.name):
                    for _ in range(min(arrival.nodes, MAX_ADDED_NODES - self._number)):
                        self._number += 1
                        names.append(self._cluster.add_node(found.template, self._number))
                elif _is_left_alone(now := fork.node(arrival.name)):
                    fork.put(_started(now, found.template))
                    names.append(arrival.name)
                self._arrived.update(names)
                self.pool_of |= dict.fromkeys(names, scaler.group.pool)
        return bool(scalers)

    def _plan(self, waiting: Counter[PreparedPod]) -> list[tuple[NodeTemplate, int]]:
        """The largest pods first, each on the nodes that are planned already, else on a new one."""
        trial, planned, names = self._cluster.fork.fork(), [], list[str]()

        def size(pod: PreparedPod) -> tuple[object, ...]:
            return tuple(pod.template.requests.get(name, ZERO) for name in ("cpu", "memory"))

        scalers = [e for e in self._autoscalers.scalers if e.group.grows and not e.halt(trial)]
        for pod in sorted(waiting, key=size, reverse=True):
            pods = waiting[pod] - fill(trial, pod, waiting[pod], names).total()
            choices = [
                (scaler, each)
                for scaler in scalers
                if not scaler.ignores(pod.template)
                for each in scaler.options(pod).candidates
                if not each.guessed and scaler.would_add(each, pod)
            ]
            self._random.shuffle(choices)  # the cloud chooses the zone
            largest = max((scaler.copies(each, pod) for scaler, each in choices), default=0)
            ranked = False
            while pods and self._number < MAX_ADDED_NODES:
                if not ranked or pods < largest:  # only the last node can be a smaller one
                    choices.sort(key=partial(_rank, pod, pods))
                    ranked = True
                if not (found := self._next_node(trial, pod, pods, choices)):
                    break
                trial, template, name, placed = found
                planned.append((template, self._number))
                names.append(name)
                pods -= placed
                if pods and pod.template.constraints.spread:  # it may have opened the others
                    pods -= fill(trial, pod, pods, names).total()
        return planned

    def _next_node(
        self, fork: Fork, pod: PreparedPod, pods: int, choices: list[tuple[Scaler, Candidate]]
    ) -> tuple[Fork, NodeTemplate, str, int] | None:
        for scaler, candidate in choices:
            group, counted = scaler.group, candidate.size.counted
            if nodes_within(self._left[group], counted) == 0:
                continue
            grown = fork.fork()
            name = add_node(grown, candidate.template, self._number + 1)
            if placed := fill(grown, pod, pods, [name]).total():
                self._number += 1
                self._left[group] = left_of(self._left[group], counted)
                self.pool_of[name] = group.pool
                return grown, candidate.template, name, placed
        return None


def _rank(pod: PreparedPod, pods: int, choice: tuple[Scaler, Candidate]) -> tuple[float, ...]:
    return choice[0].rank(choice[1], pod, pods)


def _is_left_alone(node: SimulatedNode) -> bool:
    """It is not cordoned, and no drain or outage has touched it."""
    return node.node is node.origin.node and not node.node.unschedulable


def _started(now: SimulatedNode, template: NodeTemplate) -> SimulatedNode:
    """A node that has joined, once it is ready and offers its devices."""
    node = structs.replace(template.node, labels=template.node.labels | now.node.labels)
    lines = template_from(now.name, node, dict(now.pods)).lines
    return replace(now, node=node, first_lines=lines, taken={})
