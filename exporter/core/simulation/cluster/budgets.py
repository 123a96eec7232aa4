"""Which budgets select a pod, and their status: the disruption controller."""

from collections.abc import Mapping

from exporter.core.model.constraints import AffinityTerm, Owner
from exporter.core.model.disruption import (
    Budget,
    DisruptionBudget,
    EvictionRefusal,
    eviction_refusal,
)
from exporter.core.model.records import Kind, Pod, Record
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher, labels_match
from exporter.core.simulation.cluster.pod_index import Label, least_used, needed_labels
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Watcher

_WITHOUT_SCALE = ("Job", "DaemonSet", "Node")


class _Index:
    """Each budget is kept under one label that it needs, so a pod is matched against few."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.by_namespace: dict[str, dict[Label | None, dict[str, DisruptionBudget]]] = {}
        self.unreadable: dict[str, str] = {}  # by namespace, the key of one
        for key, budget in records.items():
            if budget.invalid or not isinstance(budget, DisruptionBudget):
                self.unreadable[key.partition("/")[0]] = key
            elif budget.selector is not None:
                by_label = self.by_namespace.setdefault(budget.namespace, {})
                for label in least_used(by_label, needed_labels(budget.selector)):
                    by_label.setdefault(label, {})[key] = budget


class Budgets(Watcher):
    """As the fork has them. As a watcher, it keeps their status current."""

    def __init__(self, fork: Fork) -> None:
        self._fork = fork
        self._index = fork.index(_Index, Kind.DISRUPTION_BUDGETS)
        self._budgets: dict[str, Budget] = {}
        self._selecting: dict[tuple[str, int], tuple[list[Budget], object]] = {}

    def of(self, pod: Pod) -> list[Budget]:
        if not (by_label := self._index.by_namespace.get(pod.namespace)):
            return []
        if (known := self._selecting.get(same := (pod.namespace, id(pod.labels)))) is None:
            self._fork.checkpoint()
            found = sorted(
                (key, record)
                for label in (None, *pod.labels.items())
                for key, record in by_label.get(label, {}).items()
                if labels_match(record.selector, pod.labels)
            )
            known = self._selecting[same] = [self.budget(*each) for each in found], pod.labels
        return known[0]

    def budget(self, key: str, record: DisruptionBudget) -> Budget:
        if key not in self._budgets:
            if status := record.status:
                self._budgets[key] = Budget(
                    key,
                    record,
                    status.expected_pods,
                    status.desired_healthy,
                    status.current_healthy,
                    status.disruptions_allowed,
                    record.sync_failed,
                )
            else:
                self._budgets[key] = _counted(self._fork, key, record)
        return self._budgets[key]

    def refusal(self, pod: Pod) -> EvictionRefusal | None:
        return eviction_refusal(pod, self.of(pod))

    def unmodelled(self, namespace: str) -> list[str]:
        """Why a budget that we do not know may yet hold a pod there."""
        if Kind.DISRUPTION_BUDGETS in self._fork.unread:
            return [Unmodelled.UNREAD_KIND.of(Kind.DISRUPTION_BUDGETS)]
        key = self._index.unreadable.get(namespace)
        return [Unmodelled.UNREADABLE_BUDGET.of(key)] if key else []

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        if change := (pod.state is PodState.READY) - (before is PodState.READY):
            for budget in self.of(pod.record):
                budget.add_healthy(change)


def _counted(fork: Fork, key: str, record: DisruptionBudget) -> Budget:
    """The status that the controller will write. An owner's scale is taken from its pods."""
    everything = PodMatcher(fork, record.namespace, (AffinityTerm((), ""),))
    bound = (pod for name in everything.pods_by_node() for pod in fork.node(name).pods.values())
    pods = [pod for pod in (*bound, *fork.report.pending_pods.values()) if everything.selects(pod)]
    selected = [pod for pod in pods if labels_match(record.selector, pod.labels)]
    owners: set[Owner] = {pod.owner for pod in selected if pod.owner}
    by_scale = bool(
        record.max_unavailable or (record.min_available and record.min_available.percent)
    )
    if by_scale and any(each.kind in _WITHOUT_SCALE for each in owners):
        return Budget(key, record, 0, 0, 0, 0, sync_failed=True)
    if by_scale:
        expected = sum(pod.owner in owners and not pod.terminating for pod in pods)
    else:
        expected = len(selected) if record.min_available else 0
    budget = Budget(key, record, expected, record.desired_healthy(expected), 0, 0, False)
    budget.add_healthy(sum(pod.ready for pod in selected))
    return budget
