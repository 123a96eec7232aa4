"""What keeps a release's pods out before the scheduler's order matters: quotas, and rollouts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.records import Kind
from exporter.core.simulation.admission.quota import admitted_by_quotas
from exporter.core.simulation.bounds.batches import largest
from exporter.core.simulation.bounds.best_case import best_case
from exporter.core.simulation.bounds.shortage import most_alone
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.releases import rollouts
from exporter.core.simulation.releases.rollouts import Applied
from exporter.core.simulation.releases.surge import Stall

_STALLS = "the rollout stalls, as no old pod may go before a new one runs"


class Refused(NamedTuple):
    pods: int
    why: str


def refusals(
    fork: Fork, release: Sequence[Applied], stalls: Mapping[int, Stall]
) -> dict[int, Refused]:
    """By the id of each workload that is refused, as `stalls` is."""
    found: dict[int, Refused] = {}
    limited = {key.partition("/")[0] for key in fork.records(Kind.RESOURCE_QUOTAS)}
    admitted: list[Applied] = []
    for each in filter(lambda applied: applied.pods, release):
        fork.checkpoint()
        has_quota = each.workload.namespace in limited
        refused = _by_quota(fork, each, admitted, release) if has_quota else None
        if not refused and (stall := stalls.get(id(each.workload))) and stall.certain:
            refused = Refused(each.pods, f"{_STALLS}: {stall.refusal}")
        if refused := refused or _stalled(fork, each, release):
            found[id(each.workload)] = refused
        else:
            admitted.append(each)
    return found


def _by_quota(
    fork: Fork, applied: Applied, earlier: Sequence[Applied], release: Sequence[Applied]
) -> Refused | None:
    """Once every rollout has ended."""
    namespace = applied.workload.namespace
    before = [
        pods for each in earlier if each.workload.namespace == namespace for pods in each.new_pods
    ]
    old = [
        pod for each in release if each.workload.namespace == namespace for pod in each.old.values()
    ]

    def refusal(pods: int) -> str:
        own = [(template, count * pods // applied.pods) for template, count in applied.new_pods]
        found = admitted_by_quotas(fork, namespace, [*before, *own], old)
        return found.refusal if found and not found.times else ""

    if why := refusal(applied.pods):
        return Refused(applied.pods - largest(applied.pods, lambda pods: not refusal(pods)), why)
    return None


def _stalled(fork: Fork, applied: Applied, release: Sequence[Applied]) -> Refused | None:
    workload, batches, old = applied
    needed = rollouts.needed_beside_old(workload, old)
    # Where old pods are lost with their node, new ones take their place without waiting.
    if not needed or applied.is_daemon or not fork.removed.isdisjoint(old):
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
