"""A workload that runs already: how far its old pods make way for the new ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from exporter.core.model.constraints import AffinityTerm, Constraints
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EffectiveRequests, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import ALL, PodTemplate, Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.templates import replacement

_OWNS_THROUGH = {"Deployment": "ReplicaSet", "RayService": "RayCluster"}


class Applied(NamedTuple):
    workload: Workload
    batches: Sequence[Batch]
    old: Mapping[str, Pod]  # its pods that exist already, and that go

    @property
    def pods(self) -> int:
        return sum(each.count for each in self.batches)

    @property
    def new_pods(self) -> list[tuple[PodTemplate, int]]:
        return [(each.template, each.count) for each in self.batches]

    @property
    def is_daemon(self) -> bool:
        return self.batches[0].template.daemon

    @property
    def running(self) -> list[str]:
        return [key for key, pod in self.old.items() if _runs(pod)]

    @property
    def surges(self) -> bool:
        """Whether an old pod may have to wait for a new one."""
        return self.workload.max_unavailable == 0 and bool(self.pods and self.running)


def _runs(pod: Pod) -> bool:
    return bool(pod.node) and not pod.terminating


def as_applied(
    fork: Fork, workload: Workload, lost: Collection[str]
) -> tuple[Workload, dict[str, Pod]]:
    """The workload cut down to the pods that its controller would make, and the pods that go."""
    old = running_pods(fork, workload)
    if not workload.states_replicas and (live := sum(not p.terminating for p in old.values())):
        workload = workload.scaled(live)
    if not (workload.keeps and old):
        return workload, old
    alive = {key: pod for key, pod in old.items() if _runs(pod) and pod.node not in lost}
    workload, kept = (_without_kept if workload.keeps == ALL else _from_partition)(workload, alive)
    if kept and workload.topologies:
        workload = workload.marked(Unmodelled.SECOND_TOPOLOGY)
    return workload, {key: pod for key, pod in old.items() if key not in kept}


def _without_kept(workload: Workload, alive: Mapping[str, Pod]) -> tuple[Workload, set[str]]:
    oldest_first = sorted(alive, key=lambda key: (alive[key].created or 0, key))
    kept, pod_sets, label = set[str](), [], workload.role_label
    for each in workload.pod_sets:
        role, wanted = each.template.labels.get(label), each.count * workload.replicas
        own = [key for key in oldest_first if alive[key].labels.get(label) == role][:wanted]
        kept.update(own)
        pod_sets.append(replace(each, count=wanted - len(own)))
    return replace(workload, pod_sets=tuple(pod_sets), replicas=1), kept


def _from_partition(workload: Workload, alive: Mapping[str, Pod]) -> tuple[Workload, set[str]]:
    first, replicas = workload.first_ordinal, workload.replicas
    ordinals = range(first, first + min(workload.keeps, replicas))
    keys = (f"{workload.namespace}/{workload.name}-{each}" for each in ordinals)
    kept = set(takewhile(alive.__contains__, keys))
    return replace(workload, replicas=replicas - len(kept), first_ordinal=first + len(kept)), kept


def running_pods(fork: Fork, workload: Workload) -> dict[str, Pod]:
    """Bound or pending."""
    if workload.kind == "Pod":
        key = f"{workload.namespace}/{workload.name}"
        everywhere = (fork.report.pending_pods, *(node.pods for node in fork.nodes().values()))
        return next(({key: pods[key]} for pods in everywhere if key in pods), {})
    if not workload.selector:
        return {}
    matcher = PodMatcher(fork, workload.namespace, (AffinityTerm(workload.selector, ""),))
    pods = (fork.node(name).pods for name in matcher.pods_by_node())
    return {
        key: pod
        for each in (*pods, fork.report.pending_pods)
        for key, pod in each.items()
        # A controller leaves alone the pods of another kind that its selector happens to match.
        if matcher.selects(pod) and _may_own(workload, pod)
    }


def _may_own(workload: Workload, pod: Pod) -> bool:
    if pod.owner is None:
        return False
    if between := _OWNS_THROUGH.get(workload.kind):
        return pod.owner.kind == between and pod.owner.name.rpartition("-")[0] == workload.name
    built_in = workload.kind in ("StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController")
    return not built_in or (pod.owner.kind, pod.owner.name) == (workload.kind, workload.name)


def remove(fork: Fork, pods: Mapping[str, Pod]) -> None:
    by_node: dict[str, set[str]] = {}
    for key, pod in pods.items():
        if pod.node and key in fork.node(pod.node).pods:
            by_node.setdefault(pod.node, set()).add(key)
    for name, keys in by_node.items():
        fork.remove(name, keys)


def needed_beside_old(workload: Workload, old: Mapping[str, Pod]) -> int:
    """The replicas that must start before any old pod goes."""
    running = sum(map(_runs, old.values()))
    if not running:
        return 0
    if workload.side_by_side:
        return workload.replicas
    wanted = workload.replicas * workload.pods_per_replica
    return int(workload.max_unavailable == 0 and running <= wanted)


def make_way(
    fork: Fork, workload: Workload, old: Mapping[str, Pod], new: Sequence[PreparedPod]
) -> bool:
    """Removes as much of the old pods as is sure to go. Returns whether any was exchanged.

    A rollout stalls only while it has no more pods than replicas. So an old pod that stands in the
    way no more than a new one would can be counted as a new one. What it holds beyond that stays.
    """
    remove(fork, {key: pod for key, pod in old.items() if pod.terminating})
    if workload.keeps == ALL:  # it is not known which of its pods a scale-down ends
        return False
    if workload.max_unavailable is None and not workload.side_by_side:
        remove(fork, old)
        return False
    exchanged = False
    for key, pod in old.items():
        if workload.side_by_side or not pod.node or key not in fork.node(pod.node).pods:
            continue
        if successor := next((each for each in new if _succeeds(fork, each, key, pod)), None):
            requests = successor.template.requests
            beyond = {
                name: max(ZERO, EXACT.subtract(amount, requests.get(name, ZERO)))
                for name, amount in pod.requests.amounts.items()
            }
            fork.remove(pod.node, {key})
            if any(beyond.values()):
                rest = Pod(pod.namespace, pod.node, EffectiveRequests(beyond), pod.priority)
                fork.put(fork.node(pod.node).with_copies([f"rest of {key}"], rest))
            exchanged = True
    return exchanged


def _succeeds(fork: Fork, new: PreparedPod, key: str, old: Pod) -> bool:
    def rules(each: Constraints) -> tuple[object, ...]:
        return each.host_ports, each.affinity, each.anti_affinity, each.spread, each.disks

    before, after = replacement(key, old), new.template
    same_rules = rules(before.constraints) == rules(after.constraints)
    same_claims = (before.new_claims, before.volume_claims) == (
        after.new_claims,
        after.volume_claims,
    )
    return same_rules and same_claims and old.node not in new.ineligible(fork)
