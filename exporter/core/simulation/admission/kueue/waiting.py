"""Why a Workload is not admitted."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from exporter.core.model.policies import Namespace
from exporter.core.model.queues import QueuedPodSet, QueuedWorkload, Usage, as_charged
from exporter.core.model.records import Kind
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.queues.ledger import Ledger
from exporter.core.simulation.admission.kueue.flavors import Assignment
from exporter.core.simulation.admission.kueue.queues import KUEUE_KINDS, Queues, Records, usage_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import labels_match

_NAME_LABEL = "kubernetes.io/metadata.name"
_MOST_IN_THE_WAY = 10
_HOLDERS_TRIED = 200


class WaitReason(StrEnum):
    """A Workload has the first that applies."""

    INACTIVE = "inactive"
    CHECKS = "checks"
    NEVER = "never"
    BEHIND = "behind"
    QUOTA = "quota"
    ADMISSIBLE = "admissible"


class Wait(NamedTuple):
    reason: WaitReason
    cause: str = ""
    assignment: Assignment | None = None  # for `never`, with nothing reserved
    head: str = ""  # the Workload that it is behind
    unmodelled: tuple[str, ...] = ()

    @property
    def blocks(self) -> bool:
        """Whether a StrictFIFO queue keeps trying it. It sets aside one of the wrong namespace."""
        return self.reason is WaitReason.QUOTA or bool(self.assignment and not self.assignment.fits)


class Standing(NamedTuple):
    """The little that is kept of each Workload's `Wait`."""

    reason: WaitReason
    unmodelled: tuple[str, ...]
    blocks: bool
    head: str
    takes: Usage | None  # if it is admissible


class Kueue:
    """Judges each Workload alone, against the quota that is available now."""

    def __init__(self, namespaces: Records, *of_kueue: Records) -> None:
        self.queues = Queues(*of_kueue)
        self._namespaces = namespaces
        self._waits: dict[str, dict[str, Standing]] = {}
        self._selects: dict[tuple[str, str], tuple[bool, tuple[str, ...]]] = {}  # with its doubts
        self._preempts: dict[tuple[str, int], bool] = {}

    def waits_in(self, queue: str, checkpoint: Callable[[], None]) -> dict[str, Standing]:
        """By the Workload's key, in the queue's order."""
        if queue not in self._waits:
            self._waits[queue] = dict(self._judge_all(queue, checkpoint))
        return self._waits[queue]

    def _judge_all(
        self, name: str, checkpoint: Callable[[], None]
    ) -> Iterator[tuple[str, Standing]]:
        queue, head = self.queues.by_name.get(name), ""
        alike: dict[tuple[object, ...], Standing] = {}
        for key in self.queues.waiting.get(name, ()):
            each = self.queues.workloads[key]
            same = id(each.pod_sets), each.namespace, each.local_queue, each.priority, head
            state = each.active, each.reserved_in, each.checks, each.invalid, each.backs_off
            if (found := alike.get((same, state))) is None:
                checkpoint()
                wait = self.judge(each, head)
                admissible = wait.reason is WaitReason.ADMISSIBLE
                takes = wait.assignment.usage if admissible and wait.assignment else None
                blocks = wait.blocks and not each.backs_off
                found = Standing(wait.reason, wait.unmodelled, blocks, wait.head, takes)
                alike[same, state] = found
            yield key, found
            if queue and queue.strict and not head and found.blocks:
                head = key

    def judge(self, workload: QueuedWorkload, head: str) -> Wait:
        """`head` is a Workload that its StrictFIFO queue tries first, and cannot admit."""
        name = self.queues.queue_of(workload)
        if cause := self._inactive(workload, name):
            return Wait(WaitReason.INACTIVE, cause)
        if workload.reserved_in:
            checks = ", ".join(workload.checks)
            awaited = f"the admission check {checks}" if checks else "its topology's assignment"
            return Wait(WaitReason.CHECKS, f"it has quota, and awaits {awaited}")
        if (name, workload.namespace) not in self._selects:
            doubts = tuple(self._doubts(name, workload.namespace))
            self._selects[name, workload.namespace] = (
                self._admits_from(name, workload.namespace),
                doubts,
            )
        selects, doubts = self._selects[name, workload.namespace]
        marks = list(doubts)
        if not selects:
            cause = f"the ClusterQueue {name} does not select the namespace {workload.namespace}"
            return Wait(WaitReason.NEVER, cause)
        if workload.invalid:
            return Wait(WaitReason.QUOTA, unmodelled=(*marks, Unmodelled.UNREADABLE_QUEUE.value))
        found = self.assign_now(workload)
        if not found.fits and (at_most := self._even_when_empty(name, workload, found)):
            cause = (
                "; ".join(at_most.refusals) or f"it has too little quota of {_named(at_most.lacks)}"
            )
            cause = f"the ClusterQueue {name} can never admit it: {cause}"
            return Wait(WaitReason.NEVER, cause, at_most, unmodelled=tuple(marks))
        queue = self.queues.by_name[name]
        contested = found.lacks or (found.passed_over and queue.prefers_preemption)
        if contested and self.may_preempt(name, workload.priority):
            marks.append(Unmodelled.QUEUE_PREEMPTION.of(name))
        if queue.fair_sharing and (head or found.lacks):
            marks.append(Unmodelled.QUEUE_FAIR_SHARING.of(name))
        if head:
            cause = f"the StrictFIFO queue {name} must admit {head} first"
            return Wait(WaitReason.BEHIND, cause, found, head, tuple(marks))
        if not found.fits:
            return Wait(WaitReason.QUOTA, lacking(name, found), found, unmodelled=tuple(marks))
        return Wait(WaitReason.ADMISSIBLE, "", found, unmodelled=tuple(marks))

    def _even_when_empty(
        self, name: str, workload: QueuedWorkload, now: Assignment
    ) -> Assignment | None:
        """What it lacks with nothing reserved, if anything."""
        empty = self.queues.empty
        if not now.refusals and all(n <= empty.available(name, k) for k, n in now.usage.items()):
            return None
        found = self.assign(name, empty, _least(workload.pod_sets))
        return None if found.fits else found

    def assign(
        self, name: str, ledger: Ledger, pod_sets: Sequence[QueuedPodSet], but: tuple[str, ...] = ()
    ) -> Assignment:
        queue, uncharged = self.queues.by_name[name], self.queues.uncharged
        return self.queues.flavors.assign(name, queue, ledger, pod_sets, uncharged, but)

    def assign_now(self, workload: QueuedWorkload) -> Assignment:
        name = self.queues.queue_of(workload)
        return self.assign(name, self.queues.ledger, _least(workload.pod_sets))

    def possible(self, workload: QueuedWorkload) -> Iterator[Assignment]:
        """The flavors that it may come to get, as other Workloads end."""
        name, but = self.queues.queue_of(workload), tuple[str, ...]()
        while (found := self.assign(name, self.queues.empty, _least(workload.pod_sets), but)).fits:
            yield found
            if not found.choices:
                return
            but += (found.choices[-1],)

    def in_the_way(self, workload: QueuedWorkload, checkpoint: Callable[[], None]) -> list[str]:
        """Few Workloads whose end would free enough quota for it. Empty if none were found."""
        queues, name = self.queues, self.queues.queue_of(workload)
        lacks, pod_sets = self.assign_now(workload).lacks, _least(workload.pod_sets)

        def after(keys: Sequence[str]) -> Assignment:
            checkpoint()
            ledger = queues.ledger
            for each in map(queues.workloads.__getitem__, keys):
                freed = {key: -amount for key, amount in usage_of(each).items()}
                ledger = ledger.reserving({each.reserved_in: freed})
            return self.assign(name, ledger, pod_sets)

        def share(key: str) -> float:
            held = usage_of(queues.workloads[key])
            return sum(float(held.get(each, 0) / amount) for each, amount in lacks.items())

        holders = (
            key for each in queues.sharing_with(name) for key in queues.holders.get(each, ())
        )
        smallest_first = sorted(filter(share, holders), key=lambda key: (share(key), key))
        if one := next((k for k in smallest_first if share(k) >= 1 and after([k]).fits), None):
            return [one]
        chosen: list[str] = []
        for key in smallest_first[: -_HOLDERS_TRIED - 1 : -1]:
            if (left := after([*chosen, key])).lacks != lacks:
                chosen, lacks = [*chosen, key], left.lacks
            if left.fits or len(chosen) == _MOST_IN_THE_WAY:
                return chosen if left.fits else []
        return []

    def _inactive(self, workload: QueuedWorkload, name: str) -> str:
        local = self.queues.local.get(key := f"{workload.namespace}/{workload.local_queue}")
        if not workload.active:
            return "it is deactivated"
        if not workload.local_queue:
            return "it names no LocalQueue"
        if local is None or local.stopped:
            return f"the LocalQueue {key} {'is stopped' if local else 'does not exist'}"
        cause = self.queues.inactive(name)
        if not (cause or self.queues.flavors.by_name) and self.queues.by_name[name].groups:
            cause = "names flavors, and none exists"
        return cause and f"the ClusterQueue {name} {cause}"

    def _namespace_labels(self, name: str, namespace: str) -> dict[str, str] | None:
        """None where the queue selects by a label that is not known."""
        found = self._namespaces.get(namespace)
        if isinstance(found, Namespace) and not found.invalid:
            return found.labels | {_NAME_LABEL: namespace}
        by_name = all(
            each.key == _NAME_LABEL for each in self.queues.by_name[name].namespaces or ()
        )
        return {_NAME_LABEL: namespace} if by_name else None

    def _admits_from(self, name: str, namespace: str) -> bool:
        labels = self._namespace_labels(name, namespace)
        return labels is None or labels_match(self.queues.by_name[name].namespaces, labels)

    def _doubts(self, name: str, namespace: str) -> Iterator[str]:
        if self._namespace_labels(name, namespace) is None:
            yield Unmodelled.UNREAD_KIND.of(Kind.NAMESPACES)
        flavors = self.queues.flavors.by_name
        listed = (flavors.get(key.flavor) for key in self.queues.by_name[name].quotas)
        if self.queues.is_damaged(name) or any(each and each.invalid for each in listed):
            yield Unmodelled.UNREADABLE_QUEUE.value

    def may_preempt(self, name: str, priority: int) -> bool:
        """Whether the queue's policies leave any Workload open to one of this priority."""
        if (name, priority) not in self._preempts:
            self._preempts[name, priority] = self._has_victims(name, priority)
        return self._preempts[name, priority]

    def _has_victims(self, name: str, priority: int) -> bool:
        queues, queue = self.queues, self.queues.by_name[name]

        def has_victim(other: str, policy: str) -> bool:
            if policy == "Never" or not any(queues.reserved[other].values()):
                return False
            if policy == "Any" or other not in queues.holders:  # a dump may lack the Workloads
                return True
            lowest = queues.workloads[queues.holders[other][-1]].priority
            return lowest < priority + (policy == "LowerOrNewerEqualPriority")

        def borrows(other: str) -> bool:
            quotas, reserved = queues.by_name[other].quotas, queues.reserved[other]
            return any(reserved.get(key, 0) > each.nominal for key, each in quotas.items())

        return has_victim(name, queue.within_queue) or any(
            other != name and has_victim(other, queue.within_cohort) and borrows(other)
            for other in queues.sharing_with(name)
        )


def kueue_of(fork: Fork) -> Kueue:
    return fork.index(Kueue, Kind.NAMESPACES, *KUEUE_KINDS)


def lacking(queue: str, found: Assignment) -> str:
    short = f"the ClusterQueue {queue} has too little left of {_named(found.lacks)}"
    return "; ".join(found.refusals) or short


def _named(usage: Usage) -> str:
    return ", ".join(f"{key.resource} in the flavor {key.flavor}" for key in usage)


def _least(pod_sets: Sequence[QueuedPodSet]) -> list[QueuedPodSet]:
    """Kueue admits as few as `minCount` pods of a set."""
    return [
        replace(
            each,
            count=least,
            charged={k: as_charged(k, n * least / each.count) for k, n in each.charged.items()},
        )
        if 0 < (least := each.min_count or 0) < each.count
        else each
        for each in pod_sets
    ]
