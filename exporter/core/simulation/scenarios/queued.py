"""A workload that names a queue: Kueue admits it first, and its flavors narrow its nodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from exporter.core.model.constraints import Constraints, Owner
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import is_extended
from exporter.core.model.queues import QueuedPodSet, QueuedWorkload, Usage
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, PodTemplate, Workload
from exporter.core.simulation.admission.kueue.flavors import Assignment
from exporter.core.simulation.admission.kueue.submission import Submission, submitted
from exporter.core.simulation.admission.kueue.waiting import Kueue, WaitReason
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
    for each in release:
        each.workload, found = submitted(fork, each.workload, each.templates)
        if found:
            _admit(fork, each, found, taken)


def _admit(fork: Fork, applied: Applied, found: Submission, taken: dict[str, Usage]) -> None:
    workload, outdated = applied.workload, applied.outdated()
    staying = sum(not (key in outdated or pod.terminating) for key, pod in applied.pods.items())
    missing = workload.replicas - staying // workload.pods_per_replica
    if missing <= 0:
        return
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
    return replace(workload, unmodelled=(*workload.unmodelled, *dict.fromkeys(marks)))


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
    return _may_fit(fork, found.workload, found.templates_with(given.flavors), replicas)


def _may_fit(fork: Fork, workload: Workload, pods: Sequence[PodTemplate], replicas: int) -> bool:
    batches = batches_of(workload, [PreparedPod(fork, each) for each in pods], replicas)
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


def nodes_have_room(fork: Fork, kueue: Kueue, queued: QueuedWorkload) -> bool:
    """For a Workload that waits, in some flavor of its queue, by requests, labels and taints."""
    pod_sets = tuple(_pod_set(queued, each) for each in queued.pod_sets)
    workload = Workload("Workload", queued.namespace, "", pod_sets)
    for given in kueue.possible(queued):
        pairs = zip(pod_sets, given.flavors, strict=True)
        pods = [kueue.queues.flavors.applied(each.template, names) for each, names in pairs]
        if _may_fit(fork, workload, pods, 1):
            return True
    return False


def _pod_set(workload: QueuedWorkload, given: QueuedPodSet) -> PodSet:
    """The API server may yet add a toleration for each extended resource."""
    template = PodTemplate(given.requests, Constraints(given.placement), workload.namespace)
    added = (Toleration(name, "Exists") for name in given.requests if is_extended(name))
    within = given.topology.level if given.topology and given.topology.required else ""
    return PodSet("", template.tolerating(added), given.count, within)
