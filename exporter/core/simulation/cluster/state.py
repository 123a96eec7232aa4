"""The cluster that the loop acts on: a fork, and the few things that can be done to a pod."""

from itertools import count

from msgspec import structs

from exporter.core.model.nodes import is_dead
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import add_node
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod


class Watcher:
    """Is told of every change, as through a watch of the API server."""

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        pass

    def node_added(self, node: SimulatedNode) -> None:
        """One more than there were, with the pods that come with it. `nodes_changed` follows."""

    def nodes_changed(self) -> None:
        pass


class Cluster:
    def __init__(self, fork: Fork) -> None:
        self.fork = fork.fork()
        self.watchers: list[Watcher] = []
        self.pods: dict[str, SimulatedPod] = {}  # only those that were made or asked for
        self._numbers = count(1)

    def pod(self, key: str, record: Pod) -> SimulatedPod:
        """One of the fork, or a pending one."""
        if (pod := self.pods.get(key)) is None:
            if record.terminating:
                state = PodState.TERMINATING
            elif not record.node:
                state = PodState.PENDING
            else:
                runs = record.ready and not self.is_dead(record.node)
                state = PodState.READY if runs else PodState.UNREADY
            pod = self.pods[key] = SimulatedPod(key, record, state)
        return pod

    def is_dead(self, node: str) -> bool:
        return self.fork.has_node(node) and is_dead(self.fork.node(node).node)

    def create(self, pod: SimulatedPod) -> None:
        pod.key = f"{pod.key} {next(self._numbers)}"
        self.pods[pod.key] = pod
        self._change(pod, PodState.PENDING)

    def bind(self, pod: SimulatedPod, node: str) -> None:
        """With an empty name it runs, and takes no node's room."""
        if node:
            pod.record = structs.replace(pod.record, node=node, nominated="")
            self.fork.put(self.fork.node(node).with_copies([pod.key], pod.record))
        self._change(pod, PodState.UNREADY)

    def start(self, pod: SimulatedPod) -> None:
        self._change(pod, PodState.READY)

    def delete(self, pod: SimulatedPod) -> None:
        """It keeps its room until its kubelet has ended it. An eviction does the same."""
        if not pod.is_live:
            return
        pod.record = structs.replace(pod.record, terminating=True, ready=False)
        if self.fork.has_pod(pod.key, pod.node):
            self.fork.put(self.fork.node(pod.node).with_status(pod.key, pod.record))
        self._change(pod, PodState.TERMINATING)

    def remove(self, pod: SimulatedPod) -> None:
        """Its object goes."""
        self.delete(pod)
        if self.fork.has_pod(pod.key, pod.node):
            self.fork.remove(pod.node, [pod.key])
        self._change(pod, PodState.GONE)

    def add_node(self, template: NodeTemplate, number: int) -> str:
        name = add_node(self.fork, template, number)
        for watcher in self.watchers:
            watcher.node_added(self.fork.node(name))
        return name

    def nodes_changed(self) -> None:
        """Call it after `add_node` or a function of node_changes.py."""
        for watcher in self.watchers:
            watcher.nodes_changed()

    def _change(self, pod: SimulatedPod, state: PodState) -> None:
        before, pod.state = pod.state, state
        for watcher in self.watchers:
            watcher.pod_changed(pod, before)
