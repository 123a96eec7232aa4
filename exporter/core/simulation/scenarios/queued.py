"""A workload that names a queue: Kueue admits it first, and its flavors narrow its nodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from exporter.core.model.constraints import Owner
from exporter.core.model.queues import Usage
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.core.simulation.admission.kueue.flavors import Assignment
from exporter.core.simulation.admission.kueue.submission import (
    Submission,
    submitted,
    without_queue_mark,
)
from exporter.core.simulation.admission.kueue.waiting import WaitReason
from exporter.core.simulation.admission.quota import Admitted
from exporter.core.simulation.bounds.batches import batches_of
from exporter.core.simulation.bounds.shortage import is_short
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.controllers.applied import Applied, running_pods
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_DEFAULT_CONFIGURATION = "Kueue's configuration leaves out no resource that the pods request"


def admit_release(fork: Fork, release: Sequence[Applied]) -> None:
    """Gives each queued workload its flavors, or the refusal or the marks that stand for them."""
    taken: dict[str, Usage] = {}  # by the workloads before it
    queued = []
    for each in release:
        workload, staying = each.workload, _staying(each)
        wanted = workload.replicas * workload.pods_per_replica
        if staying >= wanted and each.templates and not each.templates[0].daemon:
            each.workload = without_queue_mark(workload)  # it makes no pod
            continue
        each.workload, found = submitted(fork, workload, each.templates)
        if found:
            _admit(fork, each, found, taken)
            queued.append(each)
    marks = (cause for each in queued for cause in each.workload.unmodelled)
    if by_order := [each for each in marks if each.startswith(Unmodelled.QUEUE_FLAVORS)]:
        for each in queued:  # in another order, the first would get the other flavor
            each.workload = _marked(each.workload, by_order)


def _staying(applied: Applied) -> int:
    outdated = applied.outdated()
    return sum(not (key in outdated or pod.terminating) for key, pod in applied.pods.items())


def _admit(fork: Fork, applied: Applied, found: Submission, taken: dict[str, Usage]) -> None:
    workload, outdated, staying = applied.workload, applied.outdated(), _staying(applied)
    missing = workload.replicas - staying // workload.pods_per_replica
    if found.by_default:
        applied.assumes.append(f"Kueue manages {workload.title}, by the LocalQueue named default")
    own = found.kueue.queues.of_owner(workload.namespace, Owner(workload.kind, workload.name))
    if own and own.admitted and not outdated and len(own.pod_sets) == len(workload.pod_sets):
        flavors = [tuple(dict.fromkeys(each.flavors.values())) for each in own.pod_sets]
        applied.templates = found.templates_with(flavors)
        return
    replicas = workload.replicas if found.is_one_workload else missing
    wait = found.judge(replicas if found.is_one_workload else 1)
    marks, given = list(wait.unmodelled), wait.assignment
    if wait.reason in (WaitReason.INACTIVE, WaitReason.NEVER) and not marks:
        applied.templates = [replace(each, rejection=wait.cause) for each in applied.templates]
        applied.assumes += [_DEFAULT_CONFIGURATION] * bool(given and given.uncovered)
        return
    if wait.reason is not WaitReason.ADMISSIBLE:
        marks.append(Unmodelled.QUEUE_WAIT.of(wait.cause))
    elif given:
        given = _with_room(fork, found, replicas, given, marks)
        frees_quota = len(running_pods(fork, workload)) > staying
        marks += found.contention(replicas, given, taken, frees_quota)
    if given:
        marks += found.doubts(given)
    if given and not given.refusals and not (marks and given.choices):
        applied.templates = found.templates_with(given.flavors)
        applied.assumes += found.assumes(given) if not marks else []
    applied.workload = _marked(workload, marks)


def _marked(workload: Workload, marks: Sequence[str]) -> Workload:
    return replace(workload, unmodelled=tuple(dict.fromkeys((*workload.unmodelled, *marks))))


def _with_room(
    fork: Fork, found: Submission, replicas: int, first: Assignment, marks: list[str]
) -> Assignment:
    """Kueue passes over a flavor whose topology has no room. If none has, the first stands."""
    given = first
    while found.flavors.have_topology(given.names) and not _has_room(fork, found, given, replicas):
        if found.may_preempt:
            marks.append(Unmodelled.QUEUE_PREEMPTION.of(found.queue))
        if not given.choices:
            return first
        given = found.assign(replicas, but=(*given.but, given.choices[-1]))
        if not given.fits:
            marks.append(Unmodelled.QUEUE_WAIT.of(f"the topology of {first.names[-1]} has no room"))
            return first
    return given


def _has_room(fork: Fork, found: Submission, given: Assignment, replicas: int) -> bool:
    """False only if it surely has none."""
    pods = [PreparedPod(fork, each) for each in found.templates_with(given.flavors)]
    batches = batches_of(found.workload, pods, replicas)
    return not is_short(fork, batches, batches)


class QueuedProfile(NamedTuple):
    workload: Workload  # on the nodes of its flavors
    quota: Admitted | None = None  # how many replicas its queue admits now
    assumes: tuple[str, ...] = ()


def admit_profile(fork: Fork, workload: Workload) -> QueuedProfile:
    """Its templates must have been admitted by the API server."""
    workload, found = submitted(fork, workload, [each.template for each in workload.pod_sets])
    if not found:
        return QueuedProfile(workload)
    wait = found.judge(1)
    marks, given = list(wait.unmodelled), wait.assignment
    if wait.reason is not WaitReason.ADMISSIBLE or not given:
        quota: Admitted | None = Admitted(0, wait.cause)
        steps = [given] if given and not given.refusals else []
    else:
        in_turn, quota = found.in_turn()
        steps = [in_turn[0][0]]
        for (step, replicas), (following, _) in pairwise(in_turn):
            goes_on = found.flavors.have_topology(step.names) or found.avoids_borrowing
            if not (goes_on or _has_room(fork, found, step, replicas)):
                break  # Kueue gives that flavor to pods that then find no node
            steps.append(following)
        marks += found.contention_for_quota()
    if len(steps) > 1:
        marks.append(Unmodelled.QUEUE_FLAVORS.of(found.queue))
    marks += (cause for each in steps for cause in found.doubts(each))
    templates = found.templates_with_any([each.flavors for each in steps])
    pod_sets = (replace(s, template=t) for s, t in zip(workload.pod_sets, templates, strict=True))
    return QueuedProfile(
        _marked(replace(workload, pod_sets=tuple(pod_sets)), marks),
        quota,
        tuple(found.assumes(steps[0]) if len(steps) == 1 else ()),
    )
