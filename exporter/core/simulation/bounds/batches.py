"""Pods to place, as batches of like ones."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from exporter.core.model.records import Kind
from exporter.core.model.workloads import POD_NAME, PodSet, PodTemplate, Workload
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


@dataclass(frozen=True, eq=False)
class Groups:
    """`number` groups of pods, each of which must lie within one value of a node label."""

    label: str
    number: int


@dataclass(frozen=True, eq=False)
class Batch:
    pod: PreparedPod
    count: int
    workload: Workload
    groups: Groups | None = None  # its pods are shared out evenly among these
    spare: int = 0  # room that a rollout needs beyond `count`

    @property
    def template(self) -> PodTemplate:
        return self.pod.template

    @property
    def outranks(self) -> int:
        """It may evict the pods whose priority is below this."""
        template = self.template
        return (template.priority or 0) if template.constraints.preempts else -(2**31)

    def for_groups(self, number: int) -> "Batch":
        """Its pods in that many of its groups."""
        assert self.groups
        return replace(self, count=self.count // self.groups.number * number, groups=None)


def batches_of(workload: Workload, pods: Sequence[PreparedPod], replicas: int) -> list[Batch]:
    """`pods` has one for each of the workload's pod sets."""
    shared = Groups(workload.within, 1) if workload.within else None
    if not shared and workload.replica_within:
        shared = Groups(workload.replica_within, replicas)
    return [
        Batch(
            pod,
            pod_set.count * replicas,
            workload,
            shared or (Groups(pod_set.within, replicas) if pod_set.within else None),
        )
        for pod_set, pod in zip(workload.pod_sets, pods, strict=True)
        if pod_set.count and replicas
    ]


def by_groups(batches: Sequence[Batch]) -> dict[Groups, list[Batch]]:
    found: dict[Groups, list[Batch]] = {}
    for batch in batches:
        if batch.groups:
            found.setdefault(batch.groups, []).append(batch)
    return found


def by_ordinal(fork: Fork, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Tells apart those of one workload's pods that a rule names, or whose claims exist already.

    A StatefulSet's claims outlive its pods, and hold each ordinal to its old volumes.
    """
    pod_sets = [each for each in batches[0].workload.pod_sets if each.count] if batches else []
    for batch, pod_set in zip(batches, pod_sets, strict=True):
        left = batch.count
        if not batch.groups or batch.groups.number == 1:
            for template in _unlike_the_rest(fork, batch, pod_set):
                left -= 1
                yield replace(batch, pod=PreparedPod(fork, template), count=1)
        if left:
            yield replace(batch, count=left)


def _unlike_the_rest(fork: Fork, batch: Batch, pod_set: PodSet) -> Iterator[PodTemplate]:
    workload, template, claims = batch.workload, batch.template, fork.records(Kind.VOLUME_CLAIMS)
    for index in range(batch.count if pod_set.claim_names or workload.named_ordinals else 0):
        replica, member = divmod(index, pod_set.count)
        ordinal = workload.first_ordinal + replica
        names = pod_set.claims_of(workload.name, ordinal, member + 1)
        existing = {
            i: name for i, name in enumerate(names) if f"{template.namespace}/{name}" in claims
        }
        named = ordinal in workload.named_ordinals
        if existing or named:
            yield replace(
                template,
                labels={**template.labels, POD_NAME: f"{workload.name}-{ordinal}"}
                if named
                else template.labels,
                volume_claims=(*template.volume_claims, *existing.values()),
                new_volumes=tuple(
                    v for i, v in enumerate(template.new_volumes) if i not in existing
                ),
            )


def largest(most: int, holds: Callable[[int], bool]) -> int:
    """The largest number up to `most` for which a test holds, as it does for all smaller ones."""
    if most and holds(most):
        return most
    return bisect_left(range(1, most), True, key=lambda number: not holds(number))
