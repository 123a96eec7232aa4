"""What goes wrong in a running cluster, as the node controller would record it."""

from collections.abc import Collection

from tests.support.objects import Object
from tests.support.running_cluster import RunningCluster

UNREACHABLE = [
    {"key": "node.kubernetes.io/unreachable", "effect": each}
    for each in ("NoSchedule", "NoExecute")
]
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
GRACE_SECONDS = 1


def node_named(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}


def is_terminating(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def owner_kind(pod: Object) -> str:
    return next((each["kind"] for each in pod["metadata"].get("ownerReferences", [])), "")


def cordon(cluster: RunningCluster, name: str) -> None:
    cluster.api.patch(node_named(name), {"spec": {"unschedulable": True, "taints": [CORDON]}})


def kill(cluster: RunningCluster, names: Collection[str], pods: list[Object]) -> None:
    """Their kubelets stop, and their pods are marked as not Ready."""
    cluster.kubelets.dead.update(names)
    for name in names:
        cluster.api.patch(node_named(name), {"spec": {"taints": UNREACHABLE}})
        unknown = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
        cluster.api.set_status(node_named(name), unknown)
    for pod in pods:
        if pod["spec"].get("nodeName") in names:
            cluster.api.set_status(pod, {"conditions": [{"type": "Ready", "status": "False"}]})


def evict_from_dead(cluster: RunningCluster, names: Collection[str], pods: list[Object]) -> bool:
    """As happens five minutes later. Returns whether any pod was due."""
    due = [
        pod
        for pod in pods
        if pod["spec"].get("nodeName") in names
        and not is_terminating(pod)
        and any("tolerationSeconds" in each for each in pod["spec"]["tolerations"])
    ]
    for pod in due:
        cluster.api.delete(pod, GRACE_SECONDS)
    return bool(due)
