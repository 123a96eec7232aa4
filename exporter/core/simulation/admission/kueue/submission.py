"""A workload of a manifest or a profile, as the Workloads that Kueue would make of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce

from msgspec import structs

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import Placement, Requirement, Term
from exporter.core.model.quantity import EXACT
from exporter.core.model.queues import QUEUE_NAME, QueuedPodSet, QueuedWorkload, Usage, as_charged
from exporter.core.model.records import Kind
from exporter.core.model.sums import adjust
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate, Workload
from exporter.core.queues.ledger import Ledger
from exporter.core.simulation.admission.kueue.flavors import Assignment
from exporter.core.simulation.admission.kueue.queues import KUEUE_KINDS
from exporter.core.simulation.admission.kueue.waiting import (
    Standing,
    Wait,
    WaitReason,
    kueue_of,
    lacking,
)
from exporter.core.simulation.admission.quota import Admitted
from exporter.core.simulation.cluster.fork import Fork

_ADMITTED_FROM = "kueue.x-k8s.io/local-queue-name"
_ONE_WORKLOAD = ("Job", "CronJob", "StatefulSet")  # each replica of any other kind is one
_UNMANAGED = ("kube-system", "kueue-system")
_NEEDED = (Kind.CLUSTER_QUEUES, Kind.LOCAL_QUEUES, Kind.RESOURCE_FLAVORS)
_ON_EVERY_NODE = ("cpu", "memory", "ephemeral-storage", "pods")
Flavors = Sequence[tuple[str, ...]]  # of each pod set


def submitted(
    fork: Fork, workload: Workload, templates: Sequence[PodTemplate]
) -> "tuple[Workload, Submission | None]":
    """None if no queue has a say, or too little is known of it. Only the second leaves a mark."""
    name = _named_queue(workload, templates)
    if not (templates and workload.namespace) or any(each.daemon for each in templates):
        return workload, None
    if not name and workload.namespace not in _UNMANAGED:
        if Kind.LOCAL_QUEUES in fork.unread:
            return workload.marked(Unmodelled.UNREAD_KIND.of(Kind.LOCAL_QUEUES)), None
        name = "default" * (f"{workload.namespace}/default" in fork.records(Kind.LOCAL_QUEUES))
    if not name:
        return workload, None
    workload = without_queue_mark(workload)
    unread = [Unmodelled.UNREAD_KIND.of(kind) for kind in KUEUE_KINDS if kind in fork.unread]
    lacked = any(kind in fork.report.absent and not fork.records(kind) for kind in _NEEDED)
    if unread or lacked or not any(map(fork.records, _NEEDED)):
        return reduce(Workload.marked, (Unmodelled.QUEUE.value, *unread), workload), None
    return workload, Submission(fork, workload, templates, name)


def without_queue_mark(workload: Workload) -> Workload:
    """A manifest has it from its label, until the queue has been looked at."""
    others = tuple(each for each in workload.unmodelled if each != Unmodelled.QUEUE)
    return workload if others == workload.unmodelled else replace(workload, unmodelled=others)


def _named_queue(workload: Workload, templates: Sequence[PodTemplate]) -> str:
    labels = (each.labels.get(key) for each in templates for key in (QUEUE_NAME, _ADMITTED_FROM))
    return workload.queue or next(filter(None, labels), "")


class Submission:
    def __init__(
        self, fork: Fork, workload: Workload, templates: Sequence[PodTemplate], local_queue: str
    ) -> None:
        self.kueue = kueue_of(fork)
        self.workload = workload
        self.is_one_workload = workload.kind in _ONE_WORKLOAD
        self.by_default = not _named_queue(workload, templates)
        self.flavors = self.kueue.queues.flavors
        self._fork, self._templates, self._local_queue = fork, templates, local_queue
        # Kueue sees a job's own template, before the API server has added to its pods.
        is_job = workload.strategy is None and workload.kind != "Pod"
        seen = [each.template for each in workload.pod_sets] if is_job else templates
        self._placements = [each.constraints.placement for each in seen]
        self.queue = self.kueue.queues.queue_of(self._as_queued(0))
        # A WorkloadPriorityClass is not read, so its value may be any.
        known = max(each.priority or 0 for each in templates)
        self._priorities = (-(2**31), 2**31) if workload.queue_priority_class else (known, known)

    def judge(self, replicas: int) -> Wait:
        queued = self._as_queued(replicas, self._priorities[1])
        wait = self.kueue.judge(queued, self._head())
        if wait.assignment and self._is_reconfigured(wait.assignment):
            return wait._replace(
                unmodelled=(*wait.unmodelled, Unmodelled.QUEUE_CONFIGURATION.value)
            )
        return wait

    def assign(
        self, replicas: int, ledger: Ledger | None = None, but: tuple[str, ...] = ()
    ) -> Assignment:
        pod_sets = self._as_queued(replicas).pod_sets
        return self.kueue.assign(self.queue, ledger or self.kueue.queues.ledger, pod_sets, but)

    @property
    def may_preempt(self) -> bool:
        return self.kueue.may_preempt(self.queue, self._priorities[1])

    @property
    def avoids_borrowing(self) -> bool:
        return self.kueue.queues.by_name[self.queue].avoids_borrowing

    def contention(
        self, replicas: int, given: Assignment, taken: dict[str, Usage], frees_quota: bool
    ) -> Iterator[str]:
        """Marks, unless all its replicas get these flavors whatever goes first. Adds to `taken`."""
        ledger = self.kueue.queues.ledger.reserving(self._admissible).reserving(taken)
        last = self.assign(replicas, ledger, given.but)
        adjust(taken.setdefault(self.queue, {}), last.usage, 1)
        if not last.fits and (self.is_one_workload or not last.choices):
            yield Unmodelled.QUEUE_WAIT.of(f"beside other work, {lacking(self.queue, last)}")
            if self.kueue.queues.by_name[self.queue].fair_sharing:
                yield Unmodelled.QUEUE_FAIR_SHARING.of(self.queue)
        elif last.lacks or last.flavors != given.flavors or (frees_quota and given.passed_over):
            yield Unmodelled.QUEUE_FLAVORS.of(self.queue)

    def contention_for_quota(self) -> Iterator[str]:
        """Marks of a count that takes all the quota that is available."""
        if self.may_preempt:
            yield Unmodelled.QUEUE_PREEMPTION.of(self.queue)
        if self._admissible:
            yield Unmodelled.QUEUE_WAIT.of("other Workloads are about to take some of the quota")

    def in_turn(self) -> tuple[list[tuple[Assignment, int]], Admitted | None]:
        """The flavors that replicas get one after another, and how many get each. One must fit."""
        ledger, steps = self.kueue.queues.ledger, []
        written = self.assign(self.workload.replicas if self.is_one_workload else 1)
        passed = (name for name in self.assign(1).names if name not in written.names)
        given = self.assign(1, but=tuple(passed) if written.fits and written.usage else ())
        while given.fits:
            if not given.usage:
                return [(given, 0)], None
            usage = given.usage.items()
            times = min(int(ledger.available(self.queue, key) // each) for key, each in usage)
            steps.append((given, times))
            ledger = ledger.reserving({self.queue: {key: each * times for key, each in usage}})
            given = self.assign(1, ledger)
        return steps, Admitted(sum(times for _, times in steps), lacking(self.queue, given))

    def doubts(self, given: Assignment) -> Iterator[str]:
        """What has a say once the quota is reserved."""
        possible = given.names if given.fits else self.flavors.by_name
        for check, flavors in self.kueue.queues.by_name[self.queue].checks:
            if not flavors or not set(flavors).isdisjoint(possible):
                yield Unmodelled.QUEUE_CHECK.of(check)
        requests = [each.topology for each in self.workload.pod_sets if each.topology]
        grouped = any(each.group and each.required for each in requests)
        if any(each.sliced for each in requests) or (grouped and not self.workload.replica_within):
            yield Unmodelled.SECOND_TOPOLOGY.value
        if self.flavors.have_topology(given.names) and any(map(_has_other_rules, self._templates)):
            yield Unmodelled.QUEUE_TOPOLOGY.value

    def assumes(self, given: Assignment) -> list[str]:
        flavors = f"the flavor{'s' * (len(given.names) > 1)} {' and '.join(given.names)}"
        said = f"the ClusterQueue {self.queue} gives {self.workload.title.rstrip('/')} {flavors}"
        return [said] if given.names else []

    def templates_with(self, flavors: Flavors) -> list[PodTemplate]:
        found = []
        for template, seen, names in zip(self._templates, self._placements, flavors, strict=True):
            if self.flavors.have_topology(names):  # Kueue picks the nodes, by what it sees
                own = structs.replace(template.constraints.placement, tolerations=seen.tolerations)
                template = template.constrained(placement=own)
            found.append(self.flavors.applied(template, names))
        return found

    def templates_with_any(self, choices: Sequence[Flavors]) -> list[PodTemplate]:
        """Each may go to the nodes of any of these."""
        if len(choices) < 2:
            return self.templates_with(choices[0]) if choices else list(self._templates)
        return [_on_any(each) for each in zip(*map(self.templates_with, choices), strict=True)]

    def _as_queued(self, replicas: int, priority: int = 0) -> QueuedWorkload:
        pod_sets = []
        given = zip(self.workload.pod_sets, self._templates, self._placements, strict=True)
        for pod_set, template, placement in given:
            count, requests = pod_set.count * replicas, template.requests
            totals = ((name, EXACT.multiply(each, count)) for name, each in requests.items())
            charged = {name: as_charged(name, n) for name, n in totals if n and name != "pods"}
            pod_sets.append(QueuedPodSet(count, requests, charged, placement, pod_set.topology))
        return QueuedWorkload(self.workload.namespace, self._local_queue, tuple(pod_sets), priority)

    def _others_in(self, queue: str) -> Iterator[tuple[str, QueuedWorkload, Standing]]:
        """Those that wait there, but for the one that is this workload's already."""
        own = self.workload.namespace, Owner(self.workload.kind, self.workload.name)
        for key, wait in self.kueue.waits_in(queue, self._fork.checkpoint).items():
            each = self.kueue.queues.workloads[key]
            if (each.namespace, each.owner) != own:
                yield key, each, wait

    def _head(self) -> str:
        queue = self.kueue.queues.by_name.get(self.queue)
        for key, each, wait in self._others_in(self.queue) if queue and queue.strict else ():
            blocked = wait.blocks or wait.reason is WaitReason.BEHIND
            if blocked and each.priority >= self._priorities[0]:
                return key
        return ""

    @cached_property
    def _admissible(self) -> dict[str, Usage]:
        """What the Workloads that Kueue is about to admit will take, by queue."""
        found: dict[str, Usage] = {}
        for queue in self.kueue.queues.sharing_with(self.queue):
            for _, _, wait in self._others_in(queue):
                if wait.takes:
                    adjust(found.setdefault(queue, {}), wait.takes, 1)
        return found

    def _is_reconfigured(self, given: Assignment) -> bool:
        """Whether Kueue may charge it under other names than those that its pods request."""
        queues, offered = self.kueue.queues, self._fork.report.resources
        covered = {key.resource for key in queues.by_name[self.queue].quotas}
        unknown = covered.difference(
            offered, _ON_EVERY_NODE, *(t.requests for t in self._templates)
        )
        if any(each.new_claims or each.resource_claims for each in self._templates):
            return True
        return bool(covered & queues.invented or (unknown and given.uncovered))


def _has_other_rules(template: PodTemplate) -> bool:
    rules = template.constraints
    return bool(rules.terms() or rules.host_ports or template.volume_claims or template.new_volumes)


def _on_any(templates: Sequence[PodTemplate]) -> PodTemplate:
    placements = [each.constraints.placement for each in templates]
    terms: list[Term] = []
    for each in placements:
        labels = tuple(Requirement(key, "In", (one,)) for key, one in each.node_selector.items())
        terms += (Term((*t.expressions, *labels), t.fields) for t in each.terms or [Term()])
    tolerations = tuple(dict.fromkeys(one for each in placements for one in each.tolerations))
    placement = Placement({}, None if Term() in terms else tuple(terms), tolerations)
    return templates[0].constrained(placement=placement)
