"""A workload that runs already: how far its old pods make way for the new ones."""

from collections.abc import Mapping, Sequence

from exporter.core.model.constraints import AffinityTerm, Constraints
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EffectiveRequests, Pod
from exporter.core.model.workloads import Workload
from exporter.core.scheduling.cluster.fork import Fork
from exporter.core.scheduling.cluster.matching import PodMatcher
from exporter.core.scheduling.copies.templates import replacement
from exporter.core.scheduling.filters.framework import PreparedPod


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
    if workload.kind == "Deployment":
        return pod.owner.kind == "ReplicaSet" and pod.owner.name.rpartition("-")[0] == workload.name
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
    per_replica = sum(each.count for each in workload.pod_sets)
    running = sum(bool(pod.node) and not pod.terminating for pod in old.values())
    if not running:
        return 0
    if workload.side_by_side:
        return workload.replicas
    return int(workload.max_unavailable == 0 and running <= workload.replicas * per_replica)


def make_way(
    fork: Fork, workload: Workload, old: Mapping[str, Pod], new: Sequence[PreparedPod]
) -> bool:
    """Removes as much of the old pods as is sure to go. Returns whether any was exchanged.

    A rollout stalls only while it has no more pods than replicas. So an old pod that stands in the
    way no more than a new one would can be counted as a new one. What it holds beyond that stays.
    """
    if workload.max_unavailable is None and not workload.side_by_side:
        remove(fork, old)
        return False
    remove(fork, {key: pod for key, pod in old.items() if pod.terminating})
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
