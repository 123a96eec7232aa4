"""A pod's effective requests, by the rules of kube-scheduler 1.34 to 1.37."""

from collections.abc import Callable
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from exporter.core.model.constraints import RequestAdjustment
from exporter.core.model.quantity import EXACT, ONE, ZERO, as_scheduled
from exporter.core.model.records import Amounts

_NAMES_IN_A_RULE = 8
_SCORING_DEFAULTS = {"cpu": Decimal("0.1"), "memory": Decimal(200 << 20)}


class Status(Struct, frozen=True):
    """What the kubelet says that a container or a pod has. None where it says nothing."""

    running: Amounts | None = None
    allocated: Amounts | None = None


class ContainerRequests(Struct, frozen=True):
    spec: Amounts
    sidecar: bool = False
    status: Status = Status()


class PodRequests(Struct, frozen=True):
    containers: tuple[ContainerRequests, ...]
    init_containers: tuple[ContainerRequests, ...] = ()
    pod_requests: Amounts = {}
    pod_limits: Amounts = {}
    overhead: Amounts = {}
    memory_empty_dirs: Amounts = {}
    resize_infeasible: bool = False
    status: Status = Status()
    claims: Amounts = {}  # the node's own CPU or memory that DRA drivers handed to it


def total(*lists: Amounts) -> Amounts:
    sums: Amounts = {}
    for amounts in lists:
        for name, amount in amounts.items():
            sums[name] = EXACT.add(sums.get(name, ZERO), amount)
    return sums


def _max(*lists: Amounts) -> Amounts:
    most: Amounts = {}
    for amounts in lists:
        for name, amount in amounts.items():
            most[name] = max(most.get(name, ZERO), amount)
    return most


class _Steps:
    """Amounts, and each rule that changed them."""

    def __init__(self, amounts: Amounts) -> None:
        self.amounts = amounts
        self.rules: list[str] = []

    def set(self, rule: str, after: Amounts) -> None:
        before, self.amounts = self.amounts, after
        if before == after:
            return
        names = sorted(name for name in before | after if before.get(name, 0) != after.get(name, 0))
        if len(names) > _NAMES_IN_A_RULE:
            names[_NAMES_IN_A_RULE:] = ["..."]
        if names:
            self.rules.append(f"{rule} ({', '.join(names)})")

    def add(self, rule: str, more: Amounts) -> None:
        if more:
            self.set(rule, total(self.amounts, more))


def _resize_rule(pod: PodRequests) -> str:
    return "infeasible resize" if pod.resize_infeasible else "resize under way"


def _during_resize(pod: PodRequests, spec: Amounts, status: Status) -> Amounts:
    if status.running is None:
        return spec
    return _max({} if pod.resize_infeasible else spec, status.running, status.allocated or {})


def _containers(pod: PodRequests, request_of: Callable[[ContainerRequests], Amounts]) -> _Steps:
    steps = _Steps(total(*(each.spec for each in pod.containers)))
    steps.set(_resize_rule(pod), total(*map(request_of, pod.containers)))
    sidecars: Amounts = {}
    init_peak: Amounts = {}
    for container in pod.init_containers:
        for name, amount in request_of(container).items():
            with_sidecars = EXACT.add(sidecars.get(name, ZERO), amount)
            if container.sidecar:
                sidecars[name] = with_sidecars
            else:
                init_peak[name] = max(init_peak.get(name, ZERO), with_sidecars)
    steps.add("sidecars added", sidecars)
    steps.set("an init container needs more", _max(steps.amounts, init_peak))
    steps.add("resource claims added", pod.claims)
    return steps


def _sum_of_largest(pod: PodRequests) -> _Steps:
    """Up to 1.36, each container counts as its own largest. Plain init containers are as asked."""
    init = (each if each.sidecar else ContainerRequests(each.spec) for each in pod.init_containers)
    return _containers(
        replace(pod, init_containers=tuple(init)),
        lambda each: _during_resize(pod, each.spec, each.status),
    )


def _largest_of_sums(pod: PodRequests) -> _Steps:
    """From 1.37, the pod counts as the largest of what it asks for, is allocated and runs with."""

    def allocated(each: ContainerRequests) -> Amounts:
        return each.status.allocated or ({} if pod.resize_infeasible else each.spec)

    status = pod.status
    if not (status.running and status.allocated):
        status = Status(
            _containers(pod, lambda each: each.status.running or allocated(each)).amounts,
            _containers(pod, allocated).amounts,
        )
    steps = _containers(pod, lambda each: each.spec)
    steps.set(_resize_rule(pod), _during_resize(pod, steps.amounts, status))
    return steps


def of_containers(pod: PodRequests) -> Amounts:
    """The larger figure, where versions count a resize differently."""
    older = _sum_of_largest(pod).amounts
    return _max(older, _largest_of_sums(pod).amounts) if may_depend_on_version(pod) else older


def _is_pod_level(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith("hugepages-")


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
        if _is_pod_level(name)
    }


def may_depend_on_version(pod: PodRequests) -> bool:
    """A quick test that spares most pods the second formula."""
    return (
        pod.resize_infeasible
        or pod.status != Status()
        or any(
            held and held != each.spec
            for each in pod.containers + pod.init_containers
            for held in (each.status.running, each.status.allocated)
        )
    )


def effective_request(
    pod: PodRequests, *, since_1_37: bool = False
) -> tuple[Amounts, tuple[str, ...]]:
    """The amounts above zero, and each rule that moved them from the app containers' sum."""
    steps = _largest_of_sums(pod) if since_1_37 else _sum_of_largest(pod)
    if asked := _pod_level(pod, steps.amounts):
        held = _during_resize(pod, asked, pod.status)
        names = filter(_is_pod_level, held) if since_1_37 else asked
        resized = steps.amounts | {name: held.get(name, ZERO) for name in names}
        steps.set("pod-level request", steps.amounts | asked)
        steps.set(f"pod-level {_resize_rule(pod)}", resized)
    steps.add("overhead added", pod.overhead)
    steps.add("memory emptyDir added", pod.memory_empty_dirs)

    amounts = {name: as_scheduled(name, amount) for name, amount in steps.amounts.items() if amount}
    return amounts | {"pods": ONE}, tuple(steps.rules)


def scoring_adjustments(pod: PodRequests) -> tuple[RequestAdjustment, RequestAdjustment]:
    """While the pod is pending, and once it is bound."""
    containers, at_pod_level = (
        pod.containers + pod.init_containers,
        pod.pod_requests or pod.pod_limits,
    )
    if not at_pod_level and all(
        each.spec.keys() >= _SCORING_DEFAULTS.keys() for each in containers
    ):
        return RequestAdjustment(), RequestAdjustment()
    asked, _ = effective_request(pod)
    # NodeResourcesFit filters by the pod-level requests of a pending pod, but scores without them.
    pending = _difference(replace(pod, pod_requests={}, pod_limits={}), _SCORING_DEFAULTS, asked)
    if not at_pod_level:
        return pending, pending
    # Bound, such a pod gets a default only for what it does not request at all.
    named = set(pod.overhead).union(*(each.spec for each in containers))
    defaults = {name: amount for name, amount in _SCORING_DEFAULTS.items() if name not in named}
    return pending, _difference(pod, defaults, asked)


def _difference(pod: PodRequests, defaults: Amounts, asked: Amounts) -> RequestAdjustment:
    def filled(containers: tuple[ContainerRequests, ...]) -> tuple[ContainerRequests, ...]:
        return tuple(replace(each, spec=defaults | each.spec) for each in containers)

    scored, _ = effective_request(
        replace(pod, containers=filled(pod.containers), init_containers=filled(pod.init_containers))
    )
    cpu, memory = (
        EXACT.subtract(scored.get(name, ZERO), asked.get(name, ZERO)) for name in _SCORING_DEFAULTS
    )
    return RequestAdjustment(int(cpu * 1000), int(memory))
