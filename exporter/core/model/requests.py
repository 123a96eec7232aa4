"""A pod's effective request, by the rules of kube-scheduler 1.34."""

from decimal import localcontext

from msgspec import Struct

from exporter.core.model.quantity import EXACT, ONE, ZERO, as_scheduled
from exporter.core.model.records import Amounts


class ContainerRequests(Struct, frozen=True):
    spec: Amounts
    sidecar: bool = False
    held: tuple[Amounts, Amounts] | None = None  # what its status says is running and allocated


class PodRequests(Struct, frozen=True):
    containers: tuple[ContainerRequests, ...]
    init_containers: tuple[ContainerRequests, ...] = ()
    pod_requests: Amounts = {}
    pod_limits: Amounts = {}
    overhead: Amounts = {}
    memory_empty_dirs: Amounts = {}
    resize_infeasible: bool = False


def _sum(*lists: Amounts) -> Amounts:
    total: Amounts = {}
    for amounts in lists:
        for name, amount in amounts.items():
            total[name] = total.get(name, ZERO) + amount
    return total


def _max(*lists: Amounts) -> Amounts:
    most: Amounts = {}
    for amounts in lists:
        for name, amount in amounts.items():
            most[name] = max(most.get(name, ZERO), amount)
    return most


def _changed(before: Amounts, after: Amounts) -> list[str]:
    return sorted(name for name in before | after if before.get(name, 0) != after.get(name, 0))


def _during_resize(container: ContainerRequests, infeasible: bool) -> Amounts:
    if container.held is None:
        return container.spec
    return _max(*container.held) if infeasible else _max(container.spec, *container.held)


def _pod_level(pod: PodRequests, containers: Amounts) -> Amounts:
    """Pod-level requests, with the API server's defaults from pod-level limits."""
    defaults = {
        name: limit
        for name, limit in pod.pod_limits.items()
        if name.startswith("hugepages-") or name not in containers
    }
    return {
        name: amount
        for name, amount in (defaults | pod.pod_requests).items()
        if name in ("cpu", "memory") or name.startswith("hugepages-")
    }


def effective_request(pod: PodRequests) -> tuple[Amounts, tuple[str, ...]]:
    """The amounts above zero, and each rule that moved them from the app containers' sum."""
    rules: list[str] = []

    def step(rule: str, before: Amounts, after: Amounts) -> Amounts:
        if names := _changed(before, after):
            rules.append(f"{rule} ({', '.join(names)})")
        return after

    with localcontext(EXACT):
        infeasible = pod.resize_infeasible
        total = _sum(*(each.spec for each in pod.containers))
        running = _sum(*(_during_resize(each, infeasible) for each in pod.containers))
        total = step("infeasible resize" if infeasible else "resize under way", total, running)

        sidecars: Amounts = {}
        init_peak: Amounts = {}
        for container in pod.init_containers:
            if container.sidecar:
                sidecars = _sum(sidecars, _during_resize(container, infeasible))
            else:
                init_peak = _max(init_peak, _sum(sidecars, container.spec))
        total = step("sidecars added", total, _sum(total, sidecars))
        total = step("an init container needs more", total, _max(total, init_peak))
        total = step("pod-level request", total, total | _pod_level(pod, total))
        total = step("overhead added", total, _sum(total, pod.overhead))
        total = step("memory emptyDir added", total, _sum(total, pod.memory_empty_dirs))

    amounts = {name: as_scheduled(name, amount) for name, amount in total.items() if amount}
    return amounts | {"pods": ONE}, tuple(rules)
