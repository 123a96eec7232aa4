"""What a pod requests, from its spec and its status."""

from sys import intern

from msgspec.structs import replace

from exporter.core.model.constraints import RequestAdjustment
from exporter.core.model.quantity import EXACT, ZERO, as_scheduled, as_stored, plain
from exporter.core.model.records import EVERY_RESOURCE, Amounts, EffectiveRequests
from exporter.core.model.requests import (
    ContainerRequests,
    PodRequests,
    Status,
    effective_request,
    may_depend_on_version,
    of_containers,
    scoring_adjustments,
    total,
)
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache, cache_key
from exporter.sources.objects.values import Reader

_REQUEST_FIELDS = (
    "containers",
    "initContainers",
    "resources",
    "requests",
    "limits",
    "allocatedResources",
    "overhead",
    "restartPolicy",
    "nodeAllocatableResourceClaimStatuses",
    "mapping",
)
_NO_STATUS = wire.PodStatus()
UNREADABLE = "<unreadable>"  # in place of a quantity

_by_spec: Cache[EffectiveRequests] = Cache()
_requests: Cache[EffectiveRequests] = Cache()


def to_requests(item: wire.Pod, settings: Settings) -> EffectiveRequests:
    spec = item.spec
    # A pod that is still being scheduled is judged by its spec alone.
    status = item.status if spec.node_name else _NO_STATUS
    inputs = (
        spec.containers,
        spec.init_containers,
        spec.resources,
        spec.overhead,
        status.container_statuses,
        status.init_container_statuses,
        status.resources,
        status.allocated_resources,
        status.node_allocatable_resource_claim_statuses,
        _resize_infeasible(status),
        _memory_empty_dirs(spec) if settings.count_memory_empty_dirs else (),
        item.unreadable,
        settings.ignored_resources,
    )
    key = cache_key(inputs)
    if (known := _by_spec.get(hash(key))) is not None:
        return known
    return _by_spec.add(key, _requests.shared(_RequestsReader(settings).read(item, status)))


def to_scoring_adjustments(
    spec: wire.PodSpec, settings: Settings
) -> tuple[RequestAdjustment, RequestAdjustment]:
    """While the pod is pending, and once it is bound."""
    pod = _RequestsReader(settings).pod(spec, _NO_STATUS)
    return scoring_adjustments(pod)


def containers_together(
    spec: wire.PodSpec, status: wire.PodStatus
) -> tuple[wire.Quantities, wire.Quantities]:
    """What the containers and init containers request, and the negative requests apart."""
    return _RequestsReader(Settings()).containers_together(
        wire.PodSpec(containers=spec.containers, init_containers=spec.init_containers),
        wire.PodStatus(
            conditions=status.conditions,
            container_statuses=status.container_statuses,
            init_container_statuses=status.init_container_statuses,
        )
        if spec.node_name
        else _NO_STATUS,
    )


def _resize_infeasible(status: wire.PodStatus) -> bool:
    for condition in status.conditions:
        if condition.type == "PodResizePending":
            return condition.reason == "Infeasible"
    return False


def _memory_empty_dirs(spec: wire.PodSpec) -> list[str]:
    found = (volume.empty_dir for volume in spec.volumes if volume.empty_dir)
    return [each.size_limit for each in found if each.medium == "Memory" and each.size_limit]


def _is_a_request(path: str) -> bool:
    return path.rpartition(".")[2] in _REQUEST_FIELDS and not path.startswith("spec.volumes")


class _RequestsReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._negative: Amounts = {}
        self._unreadable: set[str] = set()

    def read(self, item: wire.Pod, status: wire.PodStatus) -> EffectiveRequests:
        pod = self.pod(item.spec, status)
        if any(map(_is_a_request, item.unreadable)):
            self._unreadable.add(EVERY_RESOURCE)
        amounts, rules = effective_request(pod)
        negative = {name: as_scheduled(name, amount) for name, amount in self._negative.items()}
        requests = EffectiveRequests(
            amounts,
            negative,
            frozenset(self._unreadable),
            rules,
            overhead=pod.overhead,
            containers=len(pod.containers) + sum(each.sidecar for each in pod.init_containers),
        )
        if may_depend_on_version(pod):
            newer, rules = effective_request(pod, since_1_37=True)
            if newer != amounts:
                return replace(requests, since_1_37=replace(requests, amounts=newer, rules=rules))
        return requests

    def containers_together(
        self, spec: wire.PodSpec, status: wire.PodStatus
    ) -> tuple[wire.Quantities, wire.Quantities]:
        amounts = {name: plain(n) for name, n in of_containers(self.pod(spec, status)).items()}
        negative = {name: f"-{plain(n)}" for name, n in self._negative.items()}
        return amounts | dict.fromkeys(self._unreadable, UNREADABLE), negative

    def pod(self, spec: wire.PodSpec, status: wire.PodStatus) -> PodRequests:
        statuses = status.container_statuses + status.init_container_statuses
        by_name = {each.name: each for each in statuses}
        pod_level = spec.resources or wire.Requirements()
        limits = {k: v for k, v in pod_level.limits.items() if k not in pod_level.requests}
        empty_dirs = _memory_empty_dirs(spec) if self._settings.count_memory_empty_dirs else ()
        return PodRequests(
            containers=tuple(self._container(each, by_name) for each in spec.containers),
            init_containers=tuple(self._container(each, by_name) for each in spec.init_containers),
            pod_requests=self._amounts(pod_level.requests),
            pod_limits=self._amounts(limits),
            overhead=self._amounts(spec.overhead or {}),
            memory_empty_dirs=total(*(self._amounts({"memory": size}) for size in empty_dirs)),
            resize_infeasible=_resize_infeasible(status),
            status=self._status(status),
            claims=total(*map(self._claim, status.node_allocatable_resource_claim_statuses)),
        )

    def _container(
        self, container: wire.Container, statuses: dict[str, wire.ContainerStatus]
    ) -> ContainerRequests:
        status = statuses.get(container.name)
        return ContainerRequests(
            # The API server makes a limit the request, where none is given.
            self._amounts(container.resources.limits | container.resources.requests),
            container.restart_policy == "Always",
            self._status(status) if status else Status(),
        )

    def _status(self, status: wire.ContainerStatus | wire.PodStatus) -> Status:
        return Status(
            None if status.resources is None else self._amounts(status.resources.requests),
            self._amounts(status.allocated_resources or {}) or None,
        )

    def _claim(self, claim: wire.NodeAllocatableClaim) -> Amounts:
        parts = [self._amounts(claim.resources)]
        parts += (self._amounts({each.name: each.quantity}) for each in claim.mapping)
        for each in claim.overhead:
            parts.append(self._amounts({each.name: each.per_pod}))
            for name, amount in self._amounts({each.name: each.per_container}).items():
                parts.append({name: EXACT.multiply(amount, len(claim.containers))})
        return total(*parts)

    def _amounts(self, quantities: wire.Quantities) -> Amounts:
        amounts = {}
        for name, text in quantities.items():
            if self._settings.ignores(name):
                continue
            value = Reader().quantity(text, name)
            if value is None:
                self._unreadable.add(name)
            elif value < 0:
                removed = self._negative.get(name, ZERO)
                self._negative[name] = EXACT.subtract(removed, as_stored(value))
            amounts[intern(name)] = as_stored(max(ZERO, value or ZERO))
        return amounts
