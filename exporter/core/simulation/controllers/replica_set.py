"""ReplicaSet: keeps a number of pods. The kinds whose replica is several pods are built on it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import PodSelector, Requirement
from exporter.core.model.workloads import Workload
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import Controller, Step, TemplateOf

SPREAD_BY_DEFAULT = ("ReplicaSet", "ReplicationController", "StatefulSet")


def selecting(labels: Mapping[str, str]) -> PodSelector:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())


class ReplicaSet(Controller):
    def __init__(self, workload: Workload, owner: Owner, template_of: TemplateOf) -> None:
        super().__init__(workload, owner)
        self.wanted = workload.replicas * workload.pods_per_replica
        self._template_of = template_of
        self._counts = [each.count for each in workload.pod_sets]
        self._live = [0] * len(self._counts)  # of the new pods, by pod set
        self._labels = [each.template.labels for each in workload.pod_sets]
        spread = owner.kind in SPREAD_BY_DEFAULT
        self._siblings = [selecting(each) if spread else None for each in self._labels]

    def adopt(self, pod: SimulatedPod) -> None:
        label, replicas = self.workload.role_label, self.workload.replicas
        role = pod.record.labels.get(label)
        sets = [i for i, each in enumerate(self._labels) if each.get(label) == role]
        short = (i for i in sets if self._live[i] < self._counts[i] * replicas)
        pod.slot = next(short, sets[0] if sets else 0)
        pod.outdated |= not sets  # its pod set was dropped
        super().adopt(pod)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        if not pod.outdated:
            self._live[pod.slot] += pod.is_live - before.is_live

    def sync(self) -> Sequence[Step]:
        return [Step(self.missing(), [*self.old.live(), *self._surplus()])]

    def missing(self) -> Iterator[SimulatedPod]:
        """Replica by replica."""
        live, counts = self._live.copy(), self._counts
        whole = min((n // size for n, size in zip(live, counts, strict=True)), default=0)
        for replica in range(whole, self.workload.replicas if counts else 0):
            for slot, count in enumerate(counts):
                while live[slot] < (replica + 1) * count:
                    template = self._template_of(slot, live[slot])
                    live[slot] += 1
                    pod = self._pod(template, siblings=self._siblings[slot])
                    pod.slot, pod.group = slot, self._group(slot, replica)
                    yield pod

    def _surplus(self) -> Iterator[SimulatedPod]:
        for slot, (live, count) in enumerate(zip(self._live, self._counts, strict=True)):
            if (surplus := live - count * self.workload.replicas) > 0:
                yield from islice((pod for pod in self.new.live() if pod.slot == slot), surplus)
