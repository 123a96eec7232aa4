"""The workload that a running pod is of, as a user would name it."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from exporter.core.model.nodes import is_dead
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork

LWS_NAME = "leaderworkerset.sigs.k8s.io/name"
LWS_GROUP = "leaderworkerset.sigs.k8s.io/group-key"
_BY_HASH_LABEL = {"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"}


class WorkloadName(NamedTuple):
    namespace: str
    kind: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"


_name = lru_cache(maxsize=2048)(WorkloadName)  # to find one is faster than to make it


def workload_name(pod: Pod) -> WorkloadName | None:
    if (owner := pod.owner) is None:
        return None
    namespace, labels = pod.namespace, pod.labels
    if LWS_GROUP in labels and LWS_NAME in labels:
        return _name(namespace, "LeaderWorkerSet", labels[LWS_NAME])
    for label in _BY_HASH_LABEL if owner.kind == "ReplicaSet" else ():
        if label in labels and "-" in owner.name:
            return _name(namespace, _BY_HASH_LABEL[label], owner.name.rpartition("-")[0])
    return _name(namespace, owner.kind, owner.name)


def restart_group(pod: Pod) -> tuple[str, str, str] | None:
    """A LeaderWorkerSet makes the whole group again once one of its pods is deleted."""
    labels = pod.labels
    if LWS_GROUP in labels and LWS_NAME in labels and pod.owner:
        return pod.namespace, labels[LWS_NAME], labels[LWS_GROUP]
    return None


class PodsByWorkload:
    """Bound and pending, without the terminating ones."""

    def __init__(self, fork: Fork) -> None:
        self.pods: dict[WorkloadName, dict[str, Pod]] = {}
        self.not_running: dict[WorkloadName, set[str]] = {}
        self.running = Counter[WorkloadName]()
        self.groups: dict[tuple[str, str, str], dict[str, Pod]] = {}
        places = [(node.pods, is_dead(node.node)) for node in fork.nodes().values()]
        for pods, dead in (*places, (fork.report.pending_pods, True)):
            fork.checkpoint()
            for key, pod in pods.items():
                if not pod.terminating and (name := workload_name(pod)):
                    self._add(name, key, pod, runs=pod.ready and not dead)

    def _add(self, name: WorkloadName, key: str, pod: Pod, *, runs: bool) -> None:
        self.pods.setdefault(name, {})[key] = pod
        if runs:
            self.running[name] += 1
        else:
            self.not_running.setdefault(name, set()).add(key)
        if group := restart_group(pod):
            self.groups.setdefault(group, {})[key] = pod

    def replicas(self, name: WorkloadName) -> int:
        return len({restart_group(pod) or key for key, pod in self.pods.get(name, {}).items()})
