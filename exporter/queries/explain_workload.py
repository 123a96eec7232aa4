"""Why does this Workload of Kueue's wait, and what would get it admitted?"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Literal

from exporter.core.inventory.report import Report
from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.queues import QueuedWorkload
from exporter.core.model.records import Kind
from exporter.core.simulation.admission.kueue.queues import requested
from exporter.core.simulation.admission.kueue.waiting import Kueue, Wait, WaitReason, kueue_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.queued_room import nodes_have_room
from exporter.queries.answer import Answer, by_resource
from exporter.queries.parameters import Parameters
from exporter.queries.question import Context, Question
from exporter.queries.queues import can_judge, marks, unplaced_pods


class WorkloadParameters(Parameters, frozen=True):
    namespace: str
    name: str


class QuotaNeeded(Answer, frozen=True):
    """By how much a nominal quota of the Workload's queue must rise."""

    flavor: str
    resource: str
    amount: Decimal


class WorkloadRemedy(Answer, frozen=True, omit_defaults=True):
    """One change that would end the wait: more quota, or the end of other Workloads."""

    kind: Literal["quota", "end", "head"]
    quota: list[QuotaNeeded] = []
    workloads: list[str] = []  # NAMESPACE/NAME


class WorkloadExplanation(Answer, frozen=True):
    """A Workload of Kueue's, and if it is not admitted, why not."""

    namespace: str
    name: str
    owner: str | None  # KIND/NAME
    local_queue: str
    queue: str  # empty where its LocalQueue is missing
    priority: int
    since: float | None
    pods: int
    requests: dict[str, Decimal]  # of all its pods
    admitted: bool
    reason: WaitReason | None  # null if it is admitted, or if its queue could not be read
    cause: str | None
    flavors: list[str]  # those that it has, or else would get
    nodes_have_room: bool | None  # for one that waits, by its requests, selectors and tolerations
    remedies: list[WorkloadRemedy]
    unplaced_pods: list[str]  # of an admitted one: those that no node would take
    unmodelled: list[str]
    assumes: list[str]


def explain_workload(
    report: Report, namespace: str, name: str, checkpoint: Callable[[], None] = lambda: None
) -> WorkloadExplanation:
    fork = Fork(report, checkpoint)
    kueue = kueue_of(fork)
    key, workload = _find(report, kueue, namespace, name)
    queue, owner = kueue.queues.queue_of(workload), workload.owner
    standing = kueue.waits_in(queue, checkpoint).get(key) if can_judge(report) else None
    wait = kueue.judge(workload, standing.head) if standing else None
    given = wait.assignment if wait else None
    held = dict.fromkeys(flavor for each in workload.pod_sets for flavor in each.flavors.values())
    could_run = wait and given and wait.reason is not WaitReason.NEVER
    return WorkloadExplanation(
        namespace,
        key.partition("/")[2],
        f"{owner.kind}/{owner.name}" if owner else None,
        workload.local_queue,
        queue,
        workload.priority,
        workload.since,
        sum(each.count for each in workload.pod_sets),
        by_resource(requested(workload)),
        workload.admitted,
        wait.reason if wait else None,
        (wait and wait.cause) or None,
        given.names if given else list(held),
        nodes_have_room(fork, kueue, workload) if could_run else None,
        list(_remedies(fork, kueue, workload, wait)) if wait else [],
        [pod.partition("/")[2] for pod in unplaced_pods(fork).get(key, ())],
        [*marks(report), *(wait.unmodelled if wait else ())],
        gaps.assumes(report),
    )


def _find(report: Report, kueue: Kueue, namespace: str, name: str) -> tuple[str, QueuedWorkload]:
    """By its own name, which Kueue makes up, or by its owner's."""
    key, workloads = f"{namespace}/{name}", kueue.queues.workloads
    near = {each: found for each, found in workloads.items() if found.namespace == namespace}
    owned = [each for each, found in near.items() if found.owner and found.owner.name == name]
    if key not in near and len(owned) == 1:
        key = owned[0]
    if key in near:
        return key, near[key]
    unread = gaps.unread_marks(report, [Kind.QUEUED_WORKLOADS])
    hint = f" ({unread[0]})" if unread else did_you_mean(key, list(near)[:2000])
    raise NotFoundError(f"no Workload {excerpt(key)} waits or runs{hint}")


def _remedies(
    fork: Fork, kueue: Kueue, workload: QueuedWorkload, wait: Wait
) -> Iterator[WorkloadRemedy]:
    if wait.head:
        yield WorkloadRemedy("head", workloads=[wait.head])
    elif wait.assignment and wait.reason is not WaitReason.ADMISSIBLE:
        now = kueue.assign_now(workload)
        if now.lacks and not now.refusals:
            yield WorkloadRemedy("quota", [QuotaNeeded(*key, n) for key, n in now.lacks.items()])
        if wait.reason is WaitReason.QUOTA and (
            others := kueue.in_the_way(workload, fork.checkpoint)
        ):
            yield WorkloadRemedy("end", workloads=others)


def _ask(context: Context, given: WorkloadParameters) -> WorkloadExplanation:
    return explain_workload(context.report(), given.namespace, given.name, context.checkpoint)


WORKLOAD = Question(
    "workloads/{namespace}/{name}", WorkloadParameters, WorkloadExplanation, _ask, simulates=True
)
