"""NodeResourcesFit."""

from collections.abc import Collection, Iterable

from exporter.core.model.records import EVERY_RESOURCE, Kind
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.nodes import Millis, in_millis, millis
from exporter.core.simulation.scheduler.filters.devices.claims import classes_serving, served_by_dra
from exporter.core.simulation.scheduler.filters.interface import UNLIMITED, Filter, Refusal, Room


class NodeResourcesFit(Filter):
    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self.requests = in_millis(dict(sorted(pod.requests.items())))
        self._pod = pod
        self._of_classes = classes_serving(fork, pod)
        self.never_from_dra = self._without(self._of_classes)
        self._extended = {name: amount for name, amount in pod.requests.items() if "/" in name}
        self.kinds = (Kind.DEVICE_CLASSES,) if self._extended else ()
        self._refusals = {
            name: Refusal(name, "Too many pods" if name == "pods" else f"Insufficient {name}")
            for name in pod.requests
        }

    def requests_on(self, fork: Fork, node: SimulatedNode) -> Millis:
        """What one copy takes of the node's own resources."""
        if not self._of_classes:
            return self.requests
        return self._without(served_by_dra(fork, self._of_classes, node))

    def _without(self, names: Collection[str]) -> Millis:
        return {name: amount for name, amount in self.requests.items() if name not in names}

    def limited_nodes(self, fork: Fork) -> Collection[str]:
        """Where a pod that the scheduler binds may still not get its GPUs."""
        if not self._extended:
            return ()
        return fork.per_node(
            ("GPU limits", *sorted(self._extended.items())),
            lambda node: node.hidden_gpu_limits(self._extended) or None,
        ).by_node.keys()

    def free_on(self, node: SimulatedNode) -> Millis:
        """The scheduler keeps a nominated pod's room from every pod that does not outrank it."""
        if not node.nominated:
            return node.free
        free, priority = node.free.copy(), self._pod.priority
        for pod in node.nominated.values():
            if priority is None or pod.priority >= priority:
                amounts, unreadable = pod.requests.amounts, pod.requests.unreadable
                for name, left in free.items():
                    if name in unreadable or EVERY_RESOURCE in unreadable:
                        free[name] = 0
                    elif name in amounts:
                        free[name] = max(0, left - millis(amounts[name]))
        return free

    def fits(self, fork: Fork, node: SimulatedNode) -> bool:
        free = self.free_on(node)
        return all(free.get(name, 0) >= n for name, n in self.requests_on(fork, node).items())

    def with_room(self, fork: Fork, nodes: Iterable[SimulatedNode]) -> list[SimulatedNode]:
        """Those on which it `fits`. One resource at a time rules most out, and far sooner."""
        found = list(nodes)
        for name, request in self.never_from_dra.items():
            found = [node for node in found if node.free.get(name, 0) >= request]
        if len(self.never_from_dra) < len(self.requests):
            return [node for node in found if self.fits(fork, node)]
        return [node for node in found if not node.nominated or self.fits(fork, node)]

    def room(self, fork: Fork, node: SimulatedNode) -> Room:
        free = self.free_on(node)
        least = UNLIMITED
        refusals: tuple[Refusal, ...] = ()
        for name, request in self.requests_on(fork, node).items():
            copies = free.get(name, 0) // request
            if copies < least:
                least, refusals = copies, (self._refusals[name],)
            elif copies == least:
                refusals += (self._refusals[name],)
        if least and self._extended:
            return Room(least, refusals, None, node.hidden_gpu_limits(self._extended))
        return Room(least, refusals)


def prepare(fork: Fork, pod: PodTemplate) -> Filter:
    return NodeResourcesFit(fork, pod)
