"""Which running pods may be evicted at no risk but the want of another node."""

from collections import Counter
from collections.abc import Iterable, Mapping

from exporter.core.model.owners import WATCHED_WORKLOADS
from exporter.core.model.records import Pod
from exporter.core.simulation.admission.quota import Quotas
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.workloads import WorkloadName, restart_group, workload_name
from exporter.core.simulation.controllers.job_failures import job_failure
from exporter.core.simulation.scenarios.blockers import blocker_of
from exporter.core.simulation.scheduler.templates import Templates, is_made_again


class Movable:
    """Pods go one at a time, so a budget that allows one eviction allows them all."""

    def __init__(self, fork: Fork, templates: Templates) -> None:
        self._fork, self._templates = fork, templates
        self._budgets, self._quotas = Budgets(fork), Quotas(fork)
        self._evicted = Counter[WorkloadName | None]()

    def may_evict(self, pod: Pod) -> bool:
        """A pod that would take its LeaderWorkerSet's group along stays, as does one in doubt."""
        if not is_made_again(pod) or blocker_of(self._budgets, pod) or restart_group(pod):
            return False
        name = workload_name(pod)
        if name is None or WATCHED_WORKLOADS.get(name.kind) in self._fork.unread:
            return False
        if self._budgets.unmodelled(pod.namespace):
            return False
        return not job_failure(self._fork, pod, self._evicted[name] + 1)

    def all_come_back(self, pods: Mapping[str, Pod]) -> bool:
        """Whether their Jobs outlive all these evictions, and each new pod is admitted."""
        evictions = Counter[WorkloadName | None]()
        for key, pod in pods.items():
            evictions[name := workload_name(pod)] += 1
            if job_failure(self._fork, pod, self._evicted[name] + evictions[name]):
                return False
            template = self._templates.replacement(key, pod)
            admitted = self._quotas.without([pod]).admits(pod.namespace, [(template, 1)])
            if template.rejection or (admitted and not admitted.times):
                return False
        return True

    def note_evictions(self, pods: Iterable[Pod]) -> None:
        self._evicted.update(map(workload_name, pods))
