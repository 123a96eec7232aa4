"""What a ResourceQuota looks at in a pod, beside its requests."""

from decimal import Decimal
from functools import cache
from itertools import chain

from exporter.core.model.quantity import EXACT, ZERO, as_stored
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader

_COMPUTE = ("cpu", "memory")


def resources_of(spec: wire.PodSpec) -> list[wire.Requirements]:
    containers = [each.resources for each in spec.containers + spec.init_containers]
    return [*containers, spec.resources] if spec.resources else containers


def is_best_effort(spec: wire.PodSpec) -> bool:
    return not any(
        _amount(side, name)
        for each in resources_of(spec)
        for side in (each.requests, each.limits)
        for name in _COMPUTE
    )


def crosses_namespaces(affinity: wire.Affinity) -> bool:
    return any(
        term.namespaces or term.namespace_selector is not None
        for rules in (affinity.pod_affinity, affinity.pod_anti_affinity)
        for term in chain(rules.required, (each.pod_affinity_term for each in rules.preferred))
    )


def limits_of(spec: wire.PodSpec) -> tuple[tuple[str, Decimal], ...]:
    limits = ((name, _limit(spec, name)) for name in (*_COMPUTE, "ephemeral-storage"))
    return tuple((name, amount) for name, amount in limits if amount)


def _limit(spec: wire.PodSpec, name: str) -> Decimal:
    running = init_peak = ZERO
    for container in spec.init_containers:
        with_it = EXACT.add(running, _amount(container.resources.limits, name))
        init_peak = max(init_peak, with_it)
        if container.restart_policy == "Always":
            running = with_it
    for container in spec.containers:
        running = EXACT.add(running, _amount(container.resources.limits, name))
    limit = max(running, init_peak)
    if spec.resources and name in _COMPUTE and name in spec.resources.limits:
        limit = _amount(spec.resources.limits, name)
    # Overhead does not make a limit where there was none.
    return limit and EXACT.add(limit, _amount(spec.overhead or {}, name))


def unspecified(spec: wire.PodSpec) -> frozenset[str]:
    """The keys for which a quota would refuse the pod with `must specify`."""
    if spec.resources and (spec.resources.requests or spec.resources.limits):
        return _shared(frozenset())
    keys = set()
    for container in spec.containers + spec.init_containers:
        for name in _COMPUTE:
            if name not in container.resources.limits:
                keys.add(f"limits.{name}")
                if name not in container.resources.requests:
                    keys |= {name, f"requests.{name}"}
    return _shared(frozenset(keys))


@cache  # there are nine
def _shared(keys: frozenset[str]) -> frozenset[str]:
    return keys


def _amount(quantities: wire.Quantities, name: str) -> Decimal:
    if name not in quantities:
        return ZERO
    return as_stored(Reader().size(quantities[name], name) or ZERO)
