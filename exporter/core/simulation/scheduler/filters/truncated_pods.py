"""No plugin: it marks a pod that the lost labels, ports or volumes of a running one could stop."""

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import UNLIMITED, Filter, Room

_LABELS, _PORTS, _VOLUMES = "metadata.labels", "spec.containers.ports", "spec.volumes"
_CAUSES = {Unmodelled.TRUNCATED.of(path): path for path in (_LABELS, _PORTS, _VOLUMES)}


def _lost_on(node: SimulatedNode) -> frozenset[tuple[str, str]] | None:
    """Each path with its pod's namespace."""
    lost = [
        (_CAUSES[cause], pod.namespace)
        for pod in node.ruled_pods
        for cause in pod.constraints.unmodelled
        if cause in _CAUSES
    ]
    return frozenset(lost) if lost else None


def _cause(path: str, namespace: str) -> str:
    return Unmodelled.TRUNCATED_POD.of(f"{path} in namespace {namespace}")


class TruncatedPods(Filter):
    def __init__(self, pod: PodTemplate) -> None:
        self._pod, own = pod, pod.constraints
        self._terms = own.affinity + own.anti_affinity
        self.selects_pods = bool(self._terms or own.spread)
        uses = {_PORTS: own.host_ports, _VOLUMES: pod.volume_claims or pod.new_volumes or own.disks}
        self.on_its_node = {path for path, used in uses.items() if used}

    @property
    def looks_at_nodes(self) -> bool:
        return bool(self.on_its_node)

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if not (self.on_its_node and (lost := _lost_on(node))):
            return None
        causes = sorted(_cause(*each) for each in lost if each[0] in self.on_its_node)
        return Room(UNLIMITED, (), 0, tuple(causes)) if causes else None

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        lost = fork.per_node("truncated pods", _lost_on).counts
        return tuple(sorted(_cause(*each) for each in lost if self._matters_anywhere(*each)))

    def _matters_anywhere(self, path: str, namespace: str) -> bool:
        own = self._pod.namespace in ("", namespace)
        if path == _LABELS and self.selects_pods:
            return own or any(
                term.namespace_selector is not None or namespace in term.namespaces
                for term in self._terms
            )
        # A claim may be for one pod alone.
        return path == _VOLUMES and own and bool(self._pod.volume_claims)


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    found = TruncatedPods(pod)
    return found if found.selects_pods or found.on_its_node else None
