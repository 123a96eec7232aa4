"""Every node's kubelet: a bound pod starts and a deleted one ends, unless the node is dead."""

from exporter.core.simulation.cluster.attachments import single_node_claims, users_of
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster, Watcher


class Kubelets(Watcher):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._changed: dict[SimulatedPod, None] = {}
        self._without_disk: dict[SimulatedPod, None] = {}
        cluster.watchers.append(self)

    def follow(self, pod: SimulatedPod) -> None:
        if pod.state in (PodState.UNREADY, PodState.TERMINATING):
            self._changed[pod] = None

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        self.follow(pod)
        if pod.state is PodState.GONE and pod.record.volume_claims:
            self._changed |= self._without_disk
            self._without_disk = {}

    def take_turn(self) -> bool:
        cluster, pods, self._changed = self._cluster, self._changed, {}
        for pod in pods:
            if cluster.is_dead(pod.node):
                pod.waits_for = (
                    f"{pod.name} is never evicted from the dead node {pod.node}: delete that Node"
                )
            elif pod.state is PodState.UNREADY:
                pod.waits_for = self._disk_elsewhere(pod)
                if pod.waits_for:
                    self._without_disk[pod] = None
                else:
                    cluster.start(pod)
            elif pod.state is PodState.TERMINATING:
                cluster.remove(pod)
        return bool(pods)

    def _disk_elsewhere(self, pod: SimulatedPod) -> str:
        cluster = self._cluster
        if not pod.node or self._has_attached(pod.key, pod.record.started):
            return ""
        claims = single_node_claims(cluster.fork, pod.record)
        for (_, claim), key, user in users_of(cluster.fork, claims, but_on=pod.node):
            if not self._has_attached(key, user.started):
                continue
            waits = f"a pod on {pod.node} waits for the ReadWriteOnce disk of the claim {claim}"
            if cluster.is_dead(user.node):
                return f"{waits}: delete the dead Node {user.node}, or taint it out-of-service"
            if not user.terminating:
                return (
                    f"{waits}, which is attached to {user.node}: use one replica and Recreate,"
                    " pod affinity or a ReadWriteMany claim"
                )
        return ""

    def _has_attached(self, key: str, started: bool) -> bool:
        pod = self._cluster.pods.get(key)
        return pod.state is not PodState.UNREADY if pod and pod.template else started
