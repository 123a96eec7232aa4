"""What would get a pending pod bound. Each remedy is tried on a fork before it is given."""

from collections.abc import Hashable
from dataclasses import replace
from decimal import Decimal
from heapq import nsmallest

from exporter.core.model.placement import Toleration, tolerated
from exporter.core.model.policies import Limit, LimitRange
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Amounts, EffectiveRequests, Kind
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.changes import add_like
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_NODES_TRIED = 20


def nearest_misses(fork: Fork, pod: PreparedPod, number: int) -> dict[str, Amounts]:
    """The eligible nodes that lack the least, and what each lacks."""
    ineligible, resources = pod.ineligible(fork), pod.resources
    misses = []
    for name, node in fork.nodes().items():
        if name not in ineligible:
            free, requests = resources.free_on(node), resources.requests_on(fork, node)
            lacks = {
                n: lack for n, asked in requests.items() if (lack := asked - free.get(n, 0)) > 0
            }
            if lacks:
                misses.append((sum(lack / requests[n] for n, lack in lacks.items()), name, lacks))
    return {
        name: {resource: EXACT.divide(lack, 1000) for resource, lack in lacks.items()}
        for _, name, lacks in nsmallest(number, misses)
    }


def tolerations_needed(fork: Fork, pod: PreparedPod) -> tuple[Toleration, ...]:
    held = pod.template.constraints.placement.tolerations
    choices = {
        tuple(
            Toleration(taint.key, "Exists", effect=taint.effect)
            for taint in fork.node(name).node.taints
            if not tolerated([taint], held)
        )
        for name, refusals in pod.ineligible(fork).items()
        if all(each.reason == "taint" for each in refusals)
        and pod.room_if_eligible(fork, fork.node(name)).copies
    }
    for choice in nsmallest(_NODES_TRIED, choices, key=lambda each: (len(each), repr(each))):
        if PreparedPod(fork, pod.template.tolerating(choice)).fits_on_any(fork, fork.nodes()):
            return choice
    return ()


def smaller_requests(fork: Fork, pod: PreparedPod, asked: EffectiveRequests) -> Amounts:
    """The requests that must shrink, and to what. Admission would accept each."""
    requests = pod.template.requests
    bounds = [
        limit
        for each in fork.records(Kind.LIMIT_RANGES).values()
        if isinstance(each, LimitRange) and each.namespace == pod.template.namespace
        for limit in each.limits
    ]
    limits = dict(pod.template.constraints.limits)

    def allowed(name: str, amount: Decimal) -> bool:
        overhead = asked.overhead.get(name, ZERO)
        request = EXACT.subtract(amount, overhead)
        limit = EXACT.subtract(limits.get(name, overhead), overhead)
        return request > 0 and all(
            _within(each, name, request, limit, asked.containers) for each in bounds
        )

    for node, lacks in nearest_misses(fork, pod, _NODES_TRIED).items():
        smaller = {name: EXACT.subtract(requests[name], lack) for name, lack in lacks.items()}
        if all(allowed(name, amount) for name, amount in smaller.items()):
            shrunk = PreparedPod(fork, replace(pod.template, requests=requests | smaller))
            if shrunk.fits_on_any(fork, [node]):
                return smaller
    return {}


def _within(bounds: Limit, name: str, request: Decimal, limit: Decimal, containers: int) -> bool:
    """Whether the containers can share the request so that this item of a LimitRange holds."""
    times = {"Container": containers, "Pod": 1}.get(bounds.type)
    if times is None:
        return True
    if (ratio := bounds.max_ratio.get(name)) and limit > EXACT.multiply(request, ratio):
        return False
    return request >= EXACT.multiply(bounds.min.get(name, ZERO), times)


def node_to_copy(fork: Fork, pod: PreparedPod) -> str | None:
    """The smallest node of which one more would take the pod."""
    ineligible = pod.ineligible(fork)
    kinds: dict[Hashable, tuple[list[Decimal], str]] = {}
    for name, node in sorted(fork.nodes().items()):
        if all(each.reason == "unschedulable" for each in ineligible.get(name, ())):
            size = [node.node.allocatable.get(each, ZERO) for each in sorted(pod.template.requests)]
            labels = frozenset(each for each in node.node.labels.items() if each[1] != name)
            kinds.setdefault((*size, labels), (size, name))
    for _, name in sorted(kinds.values())[: 5 * _NODES_TRIED]:
        grown = fork.fork()
        if pod.fits_on_any(grown, add_like(grown, name, 1)):
            return name
    return None
