"""The pods that running workloads have yet to create. They compete for room and for quota."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from exporter.core.model.constraints import Owner
from exporter.core.model.nodes import is_dead
from exporter.core.model.owners import WATCHED_WORKLOADS, WorkloadObject
from exporter.core.model.workloads import PodSet, PodTemplate, RollingUpdate, Update, Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.controllers.replica_set import ReplicaSet
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.owners import PodOwner, workload_of
from exporter.core.simulation.scheduler.templates import admitted

_KINDS = ("Deployment", "StatefulSet", "Job")


class Neighbour(NamedTuple):
    workload: Workload
    pod: PreparedPod
    lacking: int  # refused by a quota, next in an order, or yet to be evicted from a dead node
    to_update: int  # in a rollout that is under way

    @property
    def goes_in_turn(self) -> bool:
        """It makes no further pod while one has no room."""
        workload = self.workload
        return not self.lacking or (
            workload.kind == "StatefulSet" and not workload.ordinals.parallel
        )

    def batch(self) -> Batch:
        return Batch(self.pod, max(self.lacking, self.to_update), self.workload)

    def controller(self) -> ReplicaSet:
        """It leaves out the updates, each of which gives back the room of an old pod."""
        template, given = self.pod.template, self.workload
        pod_sets = (PodSet("", template),)
        workload = Workload(given.kind, given.namespace, given.name, pod_sets, self.lacking)

        def template_of(slot: int, index: int) -> PodTemplate:
            return template

        return ReplicaSet(workload, Owner(given.kind, given.name), template_of)


def neighbours(fork: Fork) -> Iterator[Neighbour]:
    records = {kind: fork.records(WATCHED_WORKLOADS[kind]) for kind in _KINDS}
    pods = _pods_by_owner(fork) if any(records.values()) else Counter()
    for kind, of_kind in records.items():
        for key, record in sorted(of_kind.items()):
            if not isinstance(record, WorkloadObject) or record.finished:
                continue
            lacking = max(0, record.replicas - pods[kind, key])
            to_update = record.replicas - (record.progress.updated or 0) if record.progress else 0
            if not (lacking or to_update > 0):
                continue
            fork.checkpoint()
            if not (workload := workload_of(fork, PodOwner(kind, key, record))):
                continue
            strategy = workload.strategy
            rolls = isinstance(strategy, RollingUpdate) or strategy is Update.RECREATE
            to_update = max(0, to_update - workload.ordinals.partition) * rolls
            template = admitted(fork, workload.pod_sets[0])
            if (lacking or to_update) and not template.rejection:
                yield Neighbour(workload, PreparedPod(fork, template), lacking, to_update)


def _pods_by_owner(fork: Fork) -> Counter[tuple[str, str]]:
    """Those that need no replacement. A StatefulSet makes none while the old object exists."""
    nodes = fork.nodes().values()
    dead = {each.name for each in nodes if is_dead(each.node)}
    pods = chain(*(each.pods.values() for each in nodes), fork.report.pending_pods.values())
    direct = Counter(
        (owner.kind, pod.namespace, owner.name)
        for pod in pods
        if (owner := pod.owner)
        and (not (pod.terminating or pod.node in dead) or owner.kind == "StatefulSet")
    )
    found = Counter[tuple[str, str]]()
    for (kind, namespace, name), number in direct.items():
        top = ("Deployment", name.rpartition("-")[0]) if kind == "ReplicaSet" else (kind, name)
        found[top[0], f"{namespace}/{top[1]}"] += number
    return found
