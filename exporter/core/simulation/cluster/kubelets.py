"""Every node's kubelet: a bound pod starts and a deleted one ends, unless the node is dead."""

from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster, Watcher


class Kubelets(Watcher):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._changed: dict[SimulatedPod, None] = {}
        cluster.watchers.append(self)

    def follow(self, pod: SimulatedPod) -> None:
        if pod.state in (PodState.UNREADY, PodState.TERMINATING):
            self._changed[pod] = None

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        self.follow(pod)

    def take_turn(self) -> bool:
        cluster, pods, self._changed = self._cluster, self._changed, {}
        for pod in pods:
            if cluster.is_dead(pod.node):
                continue
            if pod.state is PodState.UNREADY:
                cluster.start(pod)
            elif pod.state is PodState.TERMINATING:
                cluster.remove(pod)
        return bool(pods)
