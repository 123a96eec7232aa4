"""The replicas that a workload's autoscaler holds it to."""

from collections.abc import Mapping
from dataclasses import replace

from exporter.core.model.owners import AUTOSCALERS, Autoscaler
from exporter.core.model.records import Kind, Record
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.core.simulation.cluster.fork import Fork

_SCALABLE = (
    *("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"),
    *("Rollout", "LeaderWorkerSet"),
)


def autoscaled(fork: Fork, workload: Workload, at_max: bool) -> Workload:
    if workload.kind not in _SCALABLE:
        return workload
    target = workload.namespace, workload.kind, workload.name
    found = fork.index(_by_target, *AUTOSCALERS).get(target, [])
    if workload.maker and not at_max:  # its operator sets their minimum from the custom resource
        found = [each for each in found if not each.made_by]
    # KEDA acts through a HorizontalPodAutoscaler, except on a workload that is at zero.
    needed = AUTOSCALERS if not workload.replicas else (Kind.AUTOSCALERS,)
    for kind in needed:
        if any(each.invalid for each in found) or (kind in fork.unread and not found):
            workload = workload.marked(Unmodelled.UNREAD_KIND.of(kind))
    valid = [each for each in found if not each.invalid]
    least, most = (
        max((_count(each, workload.replicas, at) for each in valid), default=workload.replicas)
        for at in (False, at_max)
    )
    dips = workload.states_replicas and not workload.maker and workload.replicas < least
    return replace(workload, replicas=most, dips_to=workload.replicas if dips else None)


def _count(autoscaler: Autoscaler, replicas: int, at_max: bool) -> int:
    if autoscaler.paused:
        return replicas
    if at_max:
        return autoscaler.most
    if not (replicas or autoscaler.scales_from_zero):
        return 0
    return min(max(replicas, autoscaler.least), autoscaler.most)


def _by_target(
    horizontal: Mapping[str, Record], scaled: Mapping[str, Record]
) -> dict[tuple[str, str, str], list[Autoscaler]]:
    found: dict[tuple[str, str, str], list[Autoscaler]] = {}
    for each in (*scaled.values(), *horizontal.values()):
        # The one that KEDA made will follow its ScaledObject, which the release may change.
        if isinstance(each, Autoscaler) and not (
            each.made_by == "ScaledObject" and each.target in found
        ):
            found.setdefault(each.target, []).append(each)
    return found
