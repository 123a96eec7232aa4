"""The defaults and bounds that a namespace's LimitRanges put on a pod."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from msgspec.structs import replace

from exporter.core.model.errors import excerpt
from exporter.core.model.policies import Limit, LimitRange
from exporter.core.model.quantity import EXACT, ZERO, as_stored, is_extended, parse_quantity, plain
from exporter.core.model.records import Amounts
from exporter.core.model.requests import ContainerRequests, PodRequests, effective_request
from exporter.sources.objects import wire

Defaults = dict[str, set[Decimal]]  # by resource: what any of the LimitRanges gives


def with_defaults(spec: wire.PodSpec, ranges: Sequence[LimitRange]) -> tuple[wire.PodSpec, bool]:
    """Also whether that is certain: which of several LimitRanges wins is not defined."""
    requests, limits = _defaults(ranges, "default_request"), _defaults(ranges, "default")
    used: list[set[Decimal]] = []

    def filled(given: wire.Quantities, defaults: Defaults) -> wire.Quantities:
        missing = {name: values for name, values in defaults.items() if name not in given}
        used.extend(missing.values())
        return given | {name: plain(min(values)) for name, values in missing.items()}

    def container(each: wire.Container) -> wire.Container:
        own = each.resources
        # A container's own limit has become its request before any LimitRange is applied.
        found = wire.Requirements(
            filled(own.limits | own.requests, requests), filled(own.limits, limits)
        )
        return replace(each, resources=found)

    pod_level = spec.resources
    if pod_level and pod_level.limits:  # and so has the pod's
        containers = _total(spec, "requests")
        asked = {name: plain(containers[name]) for name in ("cpu", "memory") if name in containers}
        pod_level = replace(pod_level, requests=pod_level.limits | asked | pod_level.requests)
    spec = replace(
        spec,
        containers=tuple(map(container, spec.containers)),
        init_containers=tuple(map(container, spec.init_containers)),
        resources=pod_level,
    )
    return spec, all(len(values) == 1 for values in used)


def _defaults(ranges: Sequence[LimitRange], side: str) -> Defaults:
    defaults: Defaults = {}
    for limit in _limits(ranges, "Container"):
        for name, amount in getattr(limit, side).items():
            defaults.setdefault(name, set()).add(amount)
    return defaults


def _limits(ranges: Sequence[LimitRange], applies_to: str) -> list[Limit]:
    return [limit for each in ranges for limit in each.limits if limit.type == applies_to]


def violations(spec: wire.PodSpec, ranges: Sequence[LimitRange]) -> Iterator[str]:
    """Why the API server refuses a pod that has its defaults."""
    pod_level = spec.resources or wire.Requirements()
    pod_requests, pod_limits = _amounts(pod_level.requests), _amounts(pod_level.limits)
    for each in spec.containers + spec.init_containers:
        subject = f"container {excerpt(each.name)}"
        requests, limits = _amounts(each.resources.requests), _amounts(each.resources.limits)
        for name, request in requests.items():
            limit = limits.get(name, request)
            if request > limit or (request < limit and is_extended(name)):
                yield f"{subject}: its {name} request does not go with the limit, {plain(limit)}"
        for bounds in _limits(ranges, "Container"):
            yield from _out_of_bounds(subject, requests, limits, bounds)
    for each in spec.containers:
        for name, limit in _amounts(each.resources.limits).items():
            if limit > pod_limits.get(name, limit):
                yield f"container {excerpt(each.name)}: its {name} limit is above the pod's"
    requests = _total(spec, "requests")
    for name, request in pod_requests.items():
        if not requests.get(name, ZERO) <= request <= pod_limits.get(name, request):
            yield f"the pod's {name} request is below its containers' or above its limit"
    limits = _total(spec, "limits") | pod_limits
    for bounds in _limits(ranges, "Pod"):
        yield from _out_of_bounds("the pod", requests | pod_requests, limits, bounds)


def _out_of_bounds(
    subject: str, requests: Amounts, limits: Amounts, bounds: Limit
) -> Iterator[str]:
    for name, least in bounds.min.items():
        if name not in requests or min(requests[name], limits.get(name, least)) < least:
            yield f"{subject}: a LimitRange wants a {name} request of at least {plain(least)}"
    for name, most in bounds.max.items():
        if name not in limits or max(limits[name], requests.get(name, most)) > most:
            yield f"{subject}: a LimitRange wants a {name} limit of at most {plain(most)}"
    for name, ratio in bounds.max_ratio.items():
        if not ZERO < limits.get(name, ZERO) <= EXACT.multiply(requests.get(name, ZERO), ratio):
            yield (
                f"{subject}: a LimitRange wants a {name} limit of at most {plain(ratio)} times"
                " the request"
            )


def _amounts(quantities: wire.Quantities) -> Amounts:
    return {name: as_stored(parse_quantity(text)) for name, text in quantities.items()}


def _total(spec: wire.PodSpec, side: str) -> Amounts:
    """Limits add up over containers as requests do."""

    def container(each: wire.Container) -> ContainerRequests:
        own = each.resources
        amounts = _amounts(own.limits if side == "limits" else own.limits | own.requests)
        return ContainerRequests(amounts, each.restart_policy == "Always")

    pod = PodRequests(
        tuple(map(container, spec.containers)), tuple(map(container, spec.init_containers))
    )
    named = {name: ZERO for each in pod.containers + pod.init_containers for name in each.spec}
    return named | effective_request(pod)[0]
