"""Pods to place, as batches of like ones."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate, Workload
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.pods import SimulatedPod, TopologyGroup
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Room
from exporter.core.simulation.scheduler.templates import Templates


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
    nodes: tuple[str, ...] = ()  # a DaemonSet's: one pod goes on each
    beside: Mapping[str, Pod] = field(default_factory=dict)  # old pods that wait for these to run

    @property
    def template(self) -> PodTemplate:
        return self.pod.template

    def open_rooms(self, fork: Fork) -> dict[str, Room]:
        return self.pod.open_among(fork, self.nodes) if self.nodes else self.pod.open_rooms(fork)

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


def batches_of_pods(
    workload: Workload, pods: Iterable[SimulatedPod], templates: Templates
) -> list[Batch]:
    """Of the pods that a controller has yet to create."""
    alike: dict[tuple[PreparedPod, str | None], list[SimulatedPod]] = {}
    groups: dict[str, set[TopologyGroup]] = {}
    for pod in pods:
        assert pod.template
        scope = pod.group.scope if pod.group else None
        alike.setdefault((templates.prepared(pod.template), scope), []).append(pod)
        if pod.group:
            groups.setdefault(pod.group.scope, set()).add(pod.group)
    shared: dict[str | None, Groups] = {
        scope: Groups(next(iter(each)).label, len(each)) for scope, each in groups.items()
    }
    return [
        Batch(
            prepared,
            len(each),
            workload,
            shared.get(scope),
            nodes=tuple(pod.only_node for pod in each if pod.only_node),
        )
        for (prepared, scope), each in alike.items()
    ]


def largest(most: int, holds: Callable[[int], bool]) -> int:
    """The largest number up to `most` for which a test holds, as it does for all smaller ones."""
    if most and holds(most):
        return most
    return bisect_left(range(1, most), True, key=lambda number: not holds(number))
