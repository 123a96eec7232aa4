"""What is under way in the cluster before anything is asked: pods that end, and pods that wait."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from exporter.core.model.nodes import is_dead
from exporter.core.model.placement import Term
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate, Workload
from exporter.core.simulation.admission.quota import Quotas
from exporter.core.simulation.autoscalers.prospects import Autoscalers, lasting
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.workloads import PodsByWorkload
from exporter.core.simulation.scenarios.neighbours import Neighbour, neighbours
from exporter.core.simulation.scenarios.pending import likeness_of, waiting_pods
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.templates import Likeness, Templates, as_it_is, replacement


class Waiting(NamedTuple):
    """Like pods that are pending, or will be once a StatefulSet has made them again."""

    pod: PreparedPod
    pods: dict[str, Pod]

    def batch(self) -> Batch:
        return Batch(self.pod, len(self.pods), Workload("Pod", self.pod.template.namespace, "", ()))


class Baseline:
    """One serves every check of a fork, such as the loss of each node."""

    def __init__(self, fork: Fork) -> None:
        self.fork = fork = fork.fork()
        fork.only_ready_nodes = False  # a verdict must be the scheduler's own
        self.templates = Templates(fork)
        self._autoscalers: dict[Hashable, Autoscalers] = {}
        self.quotas = Quotas(fork).at_rest()

    def autoscalers(self, lost: Sequence[Term] = (), replaced: Collection[str] = ()) -> Autoscalers:
        key = lasting(lost), frozenset(replaced)
        if key not in self._autoscalers:
            self._autoscalers[key] = Autoscalers(self.fork, *key)
        return self._autoscalers[key]

    @cached_property
    def workloads(self) -> PodsByWorkload:
        return PodsByWorkload(self.fork)

    @cached_property
    def terminating(self) -> dict[str, Pod]:
        """Those that will end, as their node is alive."""

        def on(node: SimulatedNode) -> tuple[str, ...] | None:
            keys = tuple(key for key, pod in node.pods.items() if pod.terminating)
            return keys if keys and not is_dead(node.node) else None

        found = self.fork.per_node("terminating", on).by_node
        keys = sorted((key, name) for name in found for key in found[name])
        return {key: self.fork.node(name).pods[key] for key, name in keys}

    @cached_property
    def waiting(self) -> list[Waiting]:
        fork = self.fork
        pods = {key: pod for key, pod in waiting_pods(fork.report).items() if not pod.gated}
        likeness = Likeness(fork, (pod.constraints for pod in pods.values()))
        alike: dict[Hashable, Waiting] = {}
        for key, pod in pods.items():
            fork.checkpoint()
            if (same := likeness_of(fork, likeness, key, pod)) not in alike:
                alike[same] = self._waiting(as_it_is(pod))
            alike[same].pods[key] = pod
        for key, pod in self.terminating.items():
            if pod.owner and pod.owner.kind == "StatefulSet":
                alike[key] = self._waiting(replacement(key, pod))
                alike[key].pods[key] = pod
        return list(alike.values())

    @cached_property
    def neighbours(self) -> list[Neighbour]:
        return list(neighbours(self.fork))

    def _waiting(self, template: PodTemplate) -> Waiting:
        return Waiting(PreparedPod(self.fork, template), {})

    @cached_property
    def waiting_with_room(self) -> list[Waiting]:
        return [each for each in self.waiting if has_room(self.at_rest, each.pod)]

    @cached_property
    def neighbours_with_room(self) -> list[Neighbour]:
        return [each for each in self.neighbours if has_room(self.at_rest, each.pod)]

    @cached_property
    def at_rest(self) -> Fork:
        fork = self.fork.fork()
        fork.remove_pods(self.terminating)
        return fork

    @cached_property
    def waiting_for_pools(self) -> list[Waiting]:
        """Without room, and a pool may add some."""
        if not (autoscalers := self.autoscalers()).scalers:
            return []
        with_room = {each.pod for each in self.waiting_with_room}
        others = (each for each in self.waiting if each.pod not in with_room)
        return [each for each in others if autoscalers.may_serve(self.fork, each.pod)]


def has_room(fork: Fork, pod: PreparedPod) -> bool:
    """By the nodes' own rules: other pods may yet open a domain."""
    fork.checkpoint()
    return any(pod.fits_if_eligible(fork, fork.node(name)) for name in pod.eligible(fork))


def bind_nominated(fork: Fork, priority: int, but: Collection[str]) -> set[str]:
    """To pods of that priority or less, a nominated pod is as good as bound. Returns those."""
    bound = set()
    for key, pod in fork.report.pending_pods.items():
        if fork.has_node(pod.nominated) and key in (node := fork.node(pod.nominated)).nominated:
            if key in but or pod.priority >= priority:
                node = replace(
                    node, nominated={k: p for k, p in node.nominated.items() if k != key}
                )
            if key not in but and pod.priority >= priority:
                node = node.with_copies([key], structs.replace(pod, node=node.name, nominated=""))
                bound.add(key)
            fork.put(node)
    return bound
