"""A release: Helm waits for each hook's Job to end, so it is checked in steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from exporter.core.model.errors import InputError
from exporter.core.model.owners import AUTOSCALERS, WATCHED_WORKLOADS, Autoscaler, WorkloadObject
from exporter.core.model.printable import some_of
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Change, Release, Workload
from exporter.core.simulation.admission.object_counts import within_object_quotas
from exporter.core.simulation.bounds.batches import largest
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.changes import add_like
from exporter.core.simulation.scenarios.check import Check, Verdict
from exporter.core.simulation.scenarios.comparison import compared, rolled_back
from exporter.core.simulation.scenarios.disruptions.check import check_before_pods_leave, check_of
from exporter.core.simulation.scenarios.disruptions.disruption import Disruption
from exporter.core.simulation.scenarios.hooks import before_the_rest, operation_of, runs
from exporter.core.simulation.scheduler.owners import PodOwner, workload_of

MAX_PODS = 150_000  # as many as the largest supported cluster has


def check_steps(
    fork: Fork, release: Release, disruption: Disruption, within: str, at_max: bool = False
) -> list[Check]:
    """One for the workloads that need room at the same time. The first has all that are no hook."""
    given = (*release.workloads, *_only_autoscaled(fork, release))
    workloads = [compared(fork, each, at_max) for each in given]
    workloads = within_object_quotas(fork, workloads, release.objects)
    pods = sum(each.replicas * each.pods_per_replica for each in workloads)
    if pods > MAX_PODS:
        raise InputError(f"the input makes {pods:,} pods, past the limit of {MAX_PODS:,}")
    rest = [each for each in workloads if not each.hooks]
    stated = [each for each in workloads[: len(release.workloads)] if not each.hooks]
    steps = _Steps(fork, release, disruption, within, operation_of(fork, stated))
    after = [steps.with_hook(each, "post", rest) for each in _hooks(workloads, "post")]
    before = [steps.with_hook(each, "pre", []) for each in _hooks(workloads, "pre")]
    return [*(after or [steps.check(steps.baseline, rest)]), *before]


def _hooks(workloads: Sequence[Workload], when: str) -> list[Workload]:
    return [each for each in workloads if any(event.startswith(when) for event in each.hooks)]


class _Steps:
    def __init__(
        self, fork: Fork, release: Release, disruption: Disruption, within: str, operation: str
    ) -> None:
        self.baseline = Baseline(fork)
        self._fork, self._release, self._operation = fork, release, operation
        self._disruption, self._within = disruption, within

    def check(self, start: Baseline, together: list[Workload]) -> Check:
        """No `no` rests on a manifest not being a rollback."""
        found = check_of(start, together, self._disruption, self._within)
        other = [rolled_back(self._fork, each) or each for each in together]
        if other != together and found.verdict is Verdict.NO:
            undone = check_of(start, other, self._disruption, self._within)
            return found if undone.verdict is Verdict.NO else undone
        return found

    def with_hook(self, hook: Workload, when: str, beside: list[Workload]) -> Check:
        checked = self.check if when == "post" else self._check_ahead
        if not runs(hook, when, self._operation):  # unless Argo CD applies it, which always runs it
            found = checked(self.baseline, [*beside, hook])
            if found.is_yes or found.verdict is checked(self.baseline, beside).verdict:
                return found
            doubt = replace(hook, replicas=0).marked(Unmodelled.HOOK.of(hook.title))
            return checked(self.baseline, [*beside, doubt])
        if when == "post":
            return checked(self.baseline, [*beside, hook])
        return checked(self._early, [before_the_rest(self._early.fork, hook, self._operation)])

    def _check_ahead(self, start: Baseline, together: list[Workload]) -> Check:
        """The release may mend a drain, so only the first step can make that a `no`."""
        if self._fails_without_release:
            return check_before_pods_leave(start, together, self._disruption, self._within)
        return self.check(start, together)

    @cached_property
    def _early(self) -> Baseline:
        return Baseline(self._fork.with_only(self._release.early_records))

    @cached_property
    def _fails_without_release(self) -> bool:
        if not self._disruption.nodes:
            return False
        return check_of(self._early, [], self._disruption, "").verdict is Verdict.NO


def _only_autoscaled(fork: Fork, release: Release) -> Iterator[Workload]:
    """Those of the cluster for which the release has an autoscaler, and no manifest."""
    records = (each for kind in AUTOSCALERS for each in release.records.get(kind, {}).values())
    targets = {each.target for each in records if isinstance(each, Autoscaler)}
    targets -= {(each.namespace, each.kind, each.name) for each in release.workloads}
    for namespace, kind, name in sorted(targets):
        key, watched = f"{namespace}/{name}", WATCHED_WORKLOADS.get(kind)
        record = fork.records(watched).get(key) if watched else None
        if isinstance(record, WorkloadObject) and (
            workload := workload_of(fork, PodOwner(kind, key, record))
        ):
            yield replace(workload, states_replicas=False, digest=record.digest)


def assumed_changes(steps: Sequence[Check]) -> Iterator[str]:
    """Each goes on from "It assumes that"."""
    changed = [each for each in steps[0].workloads if each.change is Change.ROLLOUT]
    if unknown := [each.title for each in changed if not each.counterpart]:
        yield f"these have changed, as we have no objects to compare them with: {some_of(unknown)}"
    for each in changed:
        if each.kind == "Job" and each.digest and each.counterpart:
            yield f"{each.title} is deleted first, as a Job's template cannot be changed"


def nodes_to_add(
    fork: Fork, like: str, first: Sequence[Check], checks: Callable[[Fork], list[Check]]
) -> int | None:
    """The fewest copies of a node that make every check a yes. `first` is `checks(fork)`."""

    def are_enough(number: int) -> bool:
        grown = fork.fork()
        add_like(grown, like, number)
        return all(each.is_yes for each in checks(grown))

    if all(each.is_yes for each in first):
        return 0
    # A node for each pod is all that can help, and twice that covers every order.
    most = min(
        MAX_ADDED_NODES - sum(node.added for node in fork.nodes().values()),
        2 * sum(each.count + 1 for step in first for each in step.batches),
    )
    if most < 1:
        return None
    enough = 1
    while not are_enough(enough):
        if enough >= most:
            return None
        enough = min(most, 2 * enough)
    too_few = enough // 2
    return too_few + 1 + largest(enough - too_few - 1, lambda n: not are_enough(too_few + n))
