"""What keeps a release's pods out before the scheduler's order matters: quotas, and rollouts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.records import Kind, Pod
from exporter.core.model.workloads import Workload
from exporter.core.scheduling.cluster.fork import Fork
from exporter.core.scheduling.releases import rollouts
from exporter.core.scheduling.releases.batches import Batch, largest
from exporter.core.scheduling.releases.best_case import best_case
from exporter.core.scheduling.releases.quota import admitted_by_quotas
from exporter.core.scheduling.releases.shortage import most_alone

_STALLS = "the rollout stalls, as no old pod may go before a new one runs"


class Applied(NamedTuple):
    workload: Workload
    batches: Sequence[Batch]
    old: Mapping[str, Pod]  # its pods that exist already

    @property
    def pods(self) -> int:
        return sum(each.count for each in self.batches)


class Refused(NamedTuple):
    pods: int
    why: str


def refusals(fork: Fork, release: Sequence[Applied]) -> dict[int, Refused]:
    """By the id of each workload that is refused."""
    found: dict[int, Refused] = {}
    limited = {key.partition("/")[0] for key in fork.records(Kind.RESOURCE_QUOTAS)}
    admitted: list[Applied] = []
    for each in filter(lambda applied: applied.pods, release):
        fork.checkpoint()
        has_quota = each.workload.namespace in limited
        refused = _by_quota(fork, each, admitted, release) if has_quota else None
        if refused := refused or _stalled(fork, each, release):
            found[id(each.workload)] = refused
        else:
            admitted.append(each)
    return found


def _by_quota(
    fork: Fork, applied: Applied, earlier: Sequence[Applied], release: Sequence[Applied]
) -> Refused | None:
    workload = applied.workload
    namespace = workload.namespace
    before = [
        (batch.template, batch.count)
        for each in earlier
        if each.workload.namespace == namespace
        for batch in each.batches
    ]
    neighbours = [each for each in release if each.workload.namespace == namespace]

    def refusal(share: int, of: int, ending: Sequence[Applied] = neighbours) -> str:
        own = [(each.template, each.count * share // of) for each in applied.batches]
        old = [pod for each in ending for pod in each.old.values()]
        found = admitted_by_quotas(fork, namespace, [*before, *own], old)
        return found.refusal if found and not found.times else ""

    if why := refusal(1, 1):
        admitted = largest(applied.pods, lambda number: not refusal(number, applied.pods))
        return Refused(applied.pods - admitted, why)
    if needed := rollouts.needed_beside_old(workload, applied.old):
        others = [each for each in neighbours if each is not applied]
        if why := refusal(
            needed, applied.pods if _is_daemon(applied) else workload.replicas, others
        ):
            return Refused(applied.pods, f"{_STALLS}: {why}")
    return None


def _is_daemon(applied: Applied) -> bool:
    return applied.batches[0].template.daemon


def _stalled(fork: Fork, applied: Applied, release: Sequence[Applied]) -> Refused | None:
    workload, batches, old = applied
    needed = rollouts.needed_beside_old(workload, old)
    # Where old pods are lost with their node, new ones take their place without waiting.
    if not needed or _is_daemon(applied) or not fork.removed.isdisjoint(old):
        return None
    fork = fork.fork()
    for each in release:
        gone = {key: pod for key, pod in each.old.items() if each is not applied or pod.terminating}
        rollouts.remove(fork, gone)
    everything = [batch for each in release for batch in each.batches]
    for given in batches:
        batch = best_case(fork, given)
        company = [each for each in everything if each is not given]
        evicts = batch.outranks > fork.lowest_priority()
        at_best = fork.after_preemption(batch.outranks) if evicts else fork
        room = most_alone(at_best, batch, company, batch.pod.open_rooms(at_best))
        if room < batch.count // workload.replicas * needed:
            return Refused(applied.pods, f"{_STALLS}, and none has room beside them")
    return None
