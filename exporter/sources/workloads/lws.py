"""LeaderWorkerSet: a StatefulSet of leaders, and one of workers for each leader."""

import dataclasses

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.workloads.apps import STATEFUL_LABELS, rolling_update
from exporter.sources.workloads.manifest import Manifest, annotation, count, having

_LWS = "leaderworkerset.sigs.k8s.io"
_WORKER_INDEX = f"{_LWS}/worker-index"
_GROUP_LABELS = ("group-index", "group-key", "subgroup-index", "subgroup-key")


def leader_worker_set(found: Manifest) -> Workload:
    group, replicas = found.spec["leaderWorkerTemplate"], count(found.spec["replicas"], 1)
    worker = found.pod(group, "workerTemplate")
    leader = found.pod(group, "leaderTemplate") if group["leaderTemplate"].value else worker
    labels = {f"{_LWS}/name": found.name, f"{_LWS}/template-revision-hash": found.revision}
    per_pod = (*STATEFUL_LABELS, *(f"{_LWS}/{key}" for key in _GROUP_LABELS))
    claims = group["volumeClaimTemplates"]
    leaders = found.pod_set(
        leader,
        "leader",
        labels=labels | {_WORKER_INDEX: "0"},
        replica_labels=per_pod,
        claims=claims,
    )
    workers = found.pod_set(
        worker,
        "worker",
        max(0, count(group["size"], 1) - 1),
        labels=labels,
        replica_labels=(*per_pod, _WORKER_INDEX),
        claims=claims,
    )
    exclusive = annotation(found.document, f"{_LWS}/exclusive-topology")
    subgroups = annotation(found.document, f"{_LWS}/subgroup-exclusive-topology")
    names = [
        each.metadata.annotations.get("kueue.x-k8s.io/podset-group-name")
        for each in (leader, worker)
    ]
    update = found.spec["rolloutStrategy"]["rollingUpdateConfiguration"]
    return found.group(
        [leaders, dataclasses.replace(workers, claim_format=leaders.claim_format + "-{member}")],
        group,
        replicas=replicas,
        replica_within=exclusive or (leaders.within if names[0] and names[0] == names[1] else ""),
        selector=having(f"{_LWS}/name", found.name),
        strategy=rolling_update(update, "1", "0"),
        unmodelled=[Unmodelled.EXCLUSIVE_TOPOLOGY] if exclusive or subgroups else [],
    )
