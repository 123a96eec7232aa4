"""What applying a workload changes. When in doubt it is a rollout."""

from collections import Counter
from dataclasses import replace

from exporter.core.model.owners import WATCHED_WORKLOADS, WorkloadObject
from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Change, Counterpart, Update, Workload
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import labels_match
from exporter.core.simulation.controllers.applied import running_pods
from exporter.core.simulation.controllers.autoscalers import autoscaled
from exporter.core.simulation.controllers.revisions import present_revision, revision_of
from exporter.core.simulation.scheduler.evidence import has_unexplained_sidecars
from exporter.core.simulation.scheduler.owners import ordinal


def compared(fork: Fork, workload: Workload, at_max: bool = False) -> Workload:
    """With its change, the replicas that it will have, and the pods that it keeps."""
    if workload.hooks:  # each is made anew
        return replace(workload, change=Change.NEW)
    live, record = _live_pods(fork, workload), _record(fork, workload)
    if has_unexplained_sidecars(fork, workload, live.values()):
        workload = workload.marked(Unmodelled.INJECTION.of("that its old pods may show"))
    running = -(-len(live) // (workload.pods_per_replica or 1))
    found = _counterpart(workload, record)
    known = found.replicas if found else None, record.replicas if record else None, running or None
    had = next((each for each in known if each is not None), None)
    kind = WATCHED_WORKLOADS.get(workload.kind)
    if kind in fork.unread and (record or (live and not workload.states_replicas)):
        workload = workload.marked(Unmodelled.UNREAD_KIND.of(kind))  # it may be out of date
    if not workload.states_replicas and had is not None:
        workload = replace(workload, replicas=had)
    elif workload.maker and record and found and found.same:  # an autoscaler may have added some
        workload = replace(workload, replicas=max(workload.replicas, record.replicas))
    workload = autoscaled(fork, replace(workload, counterpart=found), at_max)
    if not (found and found.exists):
        return replace(workload, change=Change.ROLLOUT if live or record else Change.NEW)
    if workload.strategy is Update.PAUSED and workload.replicas > (had or 0) and not live:
        workload = workload.marked(Unmodelled.NO_TEMPLATE)  # that of a ReplicaSet, if it has one
    if not found.same:
        return replace(workload, change=Change.ROLLOUT)
    if found.finished:
        return replace(workload.without_marks_of_new_pods(), replicas=0, change=Change.UNCHANGED)
    current = _current_pods(workload, record, live)
    if _has_pods_to_update(workload, current, live):
        change = Change.ROLLOUT
    else:
        change = Change.UNCHANGED if found.replicas in (None, workload.replicas) else Change.SCALED
    if record and record.job and change is Change.UNCHANGED:  # some of its pods may have succeeded
        workload = replace(workload, replicas=record.replicas)
    return replace(workload, change=change, current_pods=current)


def rolled_back(fork: Fork, workload: Workload) -> Workload | None:
    """What it is if it undoes a rollout that has not ended. Only its ReplicaSets could tell."""
    record, found = _record(fork, workload), workload.counterpart
    if not (record and record.progress and found) or found.same or workload.hooks:
        return None
    live = _live_pods(fork, workload).values()
    present = present_revision(workload.kind, record.progress, live)
    asks = workload.pod_sets[0].template.requests
    earlier = Counter(
        revision_of(workload.kind, pod)
        for pod in live
        if not labels_match(present, pod.labels)
        and all(pod.requests.amounts.get(name, 0) >= amount for name, amount in asks.items())
    )
    if not earlier:
        return None
    marked = workload.marked(Unmodelled.ROLLBACK.of(workload.title))
    return replace(marked, current_pods=earlier.most_common(1)[0][0])


def _live_pods(fork: Fork, workload: Workload) -> dict[str, Pod]:
    return {key: pod for key, pod in running_pods(fork, workload).items() if not pod.terminating}


def _record(fork: Fork, workload: Workload) -> WorkloadObject | None:
    if workload.kind not in WATCHED_WORKLOADS or not (workload.digest or workload.maker):
        return None  # Volcano has a kind named Job too
    record = fork.records(WATCHED_WORKLOADS[workload.kind]).get(
        f"{workload.namespace}/{workload.name}"
    )
    return record if isinstance(record, WorkloadObject) else None


def _counterpart(workload: Workload, record: WorkloadObject | None) -> Counterpart | None:
    if record is None or workload.maker:  # then its custom resource tells
        return workload.counterpart
    replicas: int | None = record.replicas
    if workload.kind == "DaemonSet":
        replicas = None
    elif record.job:
        as_written = record.read and record.read()
        replicas = as_written.replicas if as_written else None
    return Counterpart(True, record.digest.startswith(workload.digest), replicas, record.finished)


def _current_pods(
    workload: Workload, record: WorkloadObject | None, live: dict[str, Pod]
) -> PodSelector | None:
    if workload.strategy in (Update.ON_DELETE, Update.PAUSED):
        return ()
    if record:
        return present_revision(workload.kind, record.progress, live.values())
    assert workload.counterpart
    return workload.counterpart.current_pods


def _has_pods_to_update(
    workload: Workload, current: PodSelector | None, live: dict[str, Pod]
) -> bool:
    partition = workload.ordinals.partition
    return any(
        not labels_match(current, pod.labels)
        for key, pod in live.items()
        if not partition or ordinal(key) >= workload.ordinals.start + partition
    )
