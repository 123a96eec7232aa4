"""Deployment: scales the new ReplicaSet up and the old one down, as far as its strategy allows."""

from collections.abc import Iterator, Sequence
from itertools import islice

from exporter.core.model.constraints import Owner
from exporter.core.model.workloads import PodTemplate, Portion, RollingUpdate, Update, Workload
from exporter.core.simulation.cluster.pods import SimulatedPod
from exporter.core.simulation.controllers.controller import Step, TemplateOf, stuck_terminating
from exporter.core.simulation.controllers.replica_set import ReplicaSet, selecting


class Deployment(ReplicaSet):
    def __init__(
        self,
        workload: Workload,
        owner: Owner,
        template_of: TemplateOf,
        old_template: PodTemplate | None,  # None for the kinds that make no more old pods
    ) -> None:
        super().__init__(workload, owner, template_of)
        self.old_template = old_template
        self._old_wanted: int | None = None

    def sync(self) -> Sequence[Step]:
        strategy, surplus = self.workload.strategy, list(self._surplus())
        if not isinstance(strategy, RollingUpdate):
            waits = self.old.replicas or self.old.terminating
            return [Step(() if waits else self.missing(), [*self.old.live(), *surplus])]
        new, old = self._scaled(strategy)
        self._old_wanted = old
        return [
            Step(islice(self.missing(), max(0, new - self.new.replicas)), surplus),
            Step(
                self._old_pods(old), list(islice(self.old.live(), max(0, self.old.replicas - old)))
            ),
        ]

    def _scaled(self, update: RollingUpdate) -> tuple[int, int]:
        """The pods that the new and the old ReplicaSet should have now.

        Of 10 replicas, with maxUnavailable 2 and maxSurge 3, 8 must be available and 13 may exist.
        While no new pod is ready the old set keeps 8, which leaves the new one 5.
        """
        replicas, size = self.workload.replicas, self.workload.pods_per_replica
        surge = update.max_surge.of(replicas, up=True)
        unavailable = update.max_unavailable.of(replicas) or int(not surge)
        ready = len(self.new.ready) // size
        new, kept = replicas, 0
        for step in update.steps:
            if ready < (weight := Portion(step.new_percent, True).of(replicas, up=True)):
                new, kept = weight, Portion(step.old_percent, True).of(replicas, up=True)
                break
        kept = min(kept, replicas + surge - new)
        old = min(self._old_replicas(), size * max(0, kept, replicas - unavailable - ready))
        return min(new * size, (replicas + surge) * size - old), old

    def _old_replicas(self) -> int:
        if not self.old_template:
            return self.old.replicas
        # A change of the replicas goes first to the ReplicaSets that have pods.
        return self.wanted if self._old_wanted is None else self._old_wanted

    def _old_pods(self, wanted: int) -> Iterator[SimulatedPod]:
        if template := self.old_template:
            for _ in range(wanted - self.old.replicas):
                pod = self._pod(template, siblings=selecting(template.labels))
                pod.outdated = True
                yield pod

    def waits_for(self) -> str:
        if self.workload.strategy is Update.RECREATE and self.old.terminating:
            return f"Recreate waits, as {stuck_terminating(next(iter(self.old.terminating)))}"
        if not self.old.replicas:
            return ""
        cause = self.refusal or "none has room beside them. Make room, or let old pods go first"
        return f"no more old pods may go before a new one runs: {cause}"
