"""Whether enough of a gang's pending pods can be placed together for any to be bound."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from exporter.core.model.queues import PodGroup
from exporter.core.model.records import Kind, Pod
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.shortage import is_short
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.search import fill
from exporter.core.simulation.scheduler.templates import as_it_is
from exporter.core.simulation.scheduler.topology_groups import scarcity

Gang = tuple[Kind, str]  # its PodGroup's kind and key


def gang_of(pod: Pod) -> Gang | None:
    gang = pod.membership and pod.membership.gang
    return (gang[0], f"{pod.namespace}/{gang[1]}") if gang else None


def members_needed(fork: Fork, gang: Gang) -> int:
    """How many of its pending pods must be placed together. Those that are bound count."""
    group = fork.records(gang[0]).get(gang[1])
    if not isinstance(group, PodGroup):
        return 0
    return group.min_members - fork.derived(fork.per_node("gangs", _bound_on), _total)[gang]


def _bound_on(node: SimulatedNode) -> tuple[str, tuple[Gang, ...]] | None:
    live = (pod for pod in node.pods.values() if pod.membership and not pod.terminating)
    gangs = tuple(filter(None, map(gang_of, live)))
    return (node.name, gangs) if gangs else None


def _total(by_node: Iterable[tuple[str, tuple[Gang, ...]]]) -> Counter[Gang]:
    return Counter(gang for _, gangs in by_node for gang in gangs)


def place_together(fork: Fork, alike: Sequence[tuple[Pod, int]], needed: int) -> bool | None:
    """Whether that many of these pods fit. None if no way was found, though one may exist."""
    pods = sum(count for _, count in alike)
    if pods < needed:
        return False
    workload = Workload("PodGroup", alike[0][0].namespace, "", ())
    batches = [Batch(PreparedPod(fork, as_it_is(pod)), count, workload) for pod, count in alike]
    if needed == pods:
        batches.sort(key=lambda each: scarcity(fork, each.pod))
    else:  # some may stay out, so the smallest go first
        batches.sort(key=lambda each: scarcity(fork, each.pod), reverse=True)
    trial, left = fork.fork(), {each: each.count for each in batches}
    for batch in batches * 2:  # a later one may be the partner that an earlier one waits for
        left[batch] -= fill(trial, batch.pod, left[batch], batch.pod.eligible(trial)).total()
        if pods - sum(left.values()) >= needed:
            return True
    spare = pods - needed
    least = [replace(each, count=each.count - spare) for each in batches if each.count > spare]
    return False if least and is_short(fork, least, batches) else None
