"""The owner of a running pod that is not in the release: it makes that pod again."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import PodSelector
from exporter.core.model.workloads import Workload
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import Controller, Step, stuck_terminating
from exporter.core.simulation.controllers.replica_set import SPREAD_BY_DEFAULT, selecting
from exporter.core.simulation.scheduler.templates import Templates

# Their pods' names or nodes are fixed, so the old object must be gone first.
WAIT_UNTIL_GONE = ("StatefulSet", "DaemonSet")
_OWN_LABELS = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index")


@lru_cache(maxsize=1024)
def _siblings(labels: tuple[tuple[str, str], ...]) -> PodSelector:
    return selecting({key: value for key, value in labels if key not in _OWN_LABELS})


class Replacer(Controller):
    has_failed = False  # as a Job can

    def __init__(self, namespace: str, owner: Owner, templates: Templates) -> None:
        super().__init__(Workload(owner.kind, namespace, owner.name, ()), owner)
        self._templates = templates
        self._deleted: dict[SimulatedPod, None] = {}  # those that have no replacement yet

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        if pod.replaces and before is PodState.NEW:
            del self._deleted[pod.replaces]
        elif not pod.is_live and before is not PodState.TERMINATING:
            self._deleted[pod] = None

    def sync(self) -> Sequence[Step]:
        waits = self._owner.kind in WAIT_UNTIL_GONE
        due = [pod for pod in self._deleted if not waits or pod.state is PodState.GONE]
        return [] if self.has_failed else [Step(map(self._replacement, due))]

    def missing(self) -> Iterator[SimulatedPod]:
        return map(self._replacement, () if self.has_failed else self._deleted)

    def _replacement(self, deleted: SimulatedPod) -> SimulatedPod:
        template = deleted.template or self._templates.replacement(deleted.key, deleted.record)
        pod = self._pod(template, deleted.name)
        pod.replaces = deleted
        if self._owner.kind in SPREAD_BY_DEFAULT:
            pod.siblings = _siblings(tuple(template.labels.items()))
        elif self._owner.kind == "DaemonSet":
            pod.only_node = deleted.only_node or deleted.node
        return pod

    def waits_for(self) -> str:
        stuck = (pod for pod in self._deleted if pod.state is PodState.TERMINATING)
        pod = next(stuck, None) if self._owner.kind in WAIT_UNTIL_GONE else None
        return stuck_terminating(pod) if pod else ""
