"""Job: runs its pods, and replaces one that is deleted until too many have failed."""

from collections.abc import Sequence

from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import Step
from exporter.core.simulation.controllers.replica_set import ReplicaSet


class Job(ReplicaSet):
    """Its template cannot change, so an earlier Job of its name is deleted with its pods."""

    failures = 0

    @property
    def failed(self) -> bool:
        limit = self.workload.backoff_limit
        return limit is not None and self.failures > limit

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        deleted = before.is_live and not (pod.is_live or pod.outdated)
        # What it deletes itself, after its parallelism was lowered, is no failure.
        self.failures += deleted and self.new.replicas < self.wanted

    def sync(self) -> Sequence[Step]:
        if self.workload.waits_for:
            return []
        return [Step(delete=list(self.new.live()))] if self.failed else super().sync()

    def waits_for(self) -> str:
        fails = "it fails: more of its pods are deleted than backoffLimit allows"
        return self.workload.waits_for or fails * self.failed
