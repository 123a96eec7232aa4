"""Pods to place, as batches of like ones."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from exporter.core.model.records import Kind
from exporter.core.model.workloads import PodSet, PodTemplate, Workload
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


def with_existing_claims(fork: Fork, batch: Batch, pod_set: PodSet) -> Iterator[Batch]:
    """A StatefulSet's claims outlive its pods, and hold each ordinal to its old volumes."""
    workload, template, claims = batch.workload, batch.template, fork.records(Kind.VOLUME_CLAIMS)
    left = batch.count
    for ordinal in range(batch.count if pod_set.claim_names else 0):
        names = [
            f"{each}-{workload.name}-{workload.first_ordinal + ordinal}"
            for each in pod_set.claim_names
        ]
        existing = {
            i: name for i, name in enumerate(names) if f"{template.namespace}/{name}" in claims
        }
        if existing:
            left -= 1
            own = replace(
                template,
                volume_claims=(*template.volume_claims, *existing.values()),
                new_volumes=tuple(
                    v for i, v in enumerate(template.new_volumes) if i not in existing
                ),
            )
            yield replace(batch, pod=PreparedPod(fork, own), count=1)
    if left:
        yield replace(batch, count=left)


def largest(most: int, holds: Callable[[int], bool]) -> int:
    """The largest number up to `most` for which a test holds, as it does for all smaller ones."""
    if most and holds(most):
        return most
    return bisect_left(range(1, most), True, key=lambda number: not holds(number))
