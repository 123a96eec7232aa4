"""Pods."""

from functools import lru_cache
from sys import intern

import msgspec

from exporter.core.model.placement import PodSelector, Requirement
from exporter.core.model.quantity import ZERO, as_scheduled, as_stored
from exporter.core.model.records import EVERY_RESOURCE, Amounts, EffectiveRequests, HamiShare, Pod
from exporter.core.model.requests import ContainerRequests, PodRequests, effective_request
from exporter.core.model.settings import Settings
from exporter.core.model.sums import adjust
from exporter.sources.objects import sharing, wire
from exporter.sources.objects.placement import to_requirements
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
)
_NEVER_PREEMPTED = 2**31

# Replicas ask alike, so most pods reuse a demand: that saves its arithmetic and its memory.
_MAX_REMEMBERED = 8192
_remembered: dict[bytes, EffectiveRequests] = {}
_encode = msgspec.json.Encoder().encode


def to_pod(item: wire.Pod, settings: Settings) -> Pod | None:
    metadata, spec, status = item.metadata, item.spec, item.status
    node = spec.node_name
    if status.phase in ("Succeeded", "Failed") or settings.excludes(node):
        return None
    if spec.scheduling_gates and not node:
        return None
    demand = demand_of(item, settings)
    kai, invalid = None, item.unreadable
    hami: tuple[HamiShare, ...] = ()
    if demand.unreadable or sharing.may_share(metadata):
        reader = Reader(item)
        for name in demand.unreadable - {EVERY_RESOURCE}:
            reader.reject(f"request for {name}")
        kai = sharing.read_kai_share(metadata, reader)
        hami = sharing.read_hami_shares(metadata.annotations, reader)
        invalid = reader.invalid
    return Pod(
        intern(metadata.namespace or "default"),
        intern(node),
        demand,
        _NEVER_PREEMPTED if "spec.priority" in item.unreadable else spec.priority or 0,
        bool(metadata.deletion_timestamp),
        "" if node else status.nominated_node_name,
        kai,
        hami,
        _repelled_by(spec.affinity) if spec.affinity else (),
        invalid=invalid,
    )


def _repelled_by(affinity: wire.Affinity) -> tuple[PodSelector, ...]:
    terms = affinity.pod_anti_affinity.required
    return _shared(tuple(_selector(term.label_selector) for term in terms if term.label_selector))


def _selector(selector: wire.LabelSelector) -> PodSelector:
    return (
        *(Requirement(key, "In", (value,)) for key, value in sorted(selector.match_labels.items())),
        *to_requirements(selector.match_expressions),
    )


@lru_cache(maxsize=_MAX_REMEMBERED)
def _shared(selectors: tuple[PodSelector, ...]) -> tuple[PodSelector, ...]:
    return selectors


def demand_of(item: wire.Pod, settings: Settings) -> EffectiveRequests:
    spec, status = item.spec, item.status
    # A pod that is still being scheduled is judged by its spec alone.
    statuses = status.container_statuses + status.init_container_statuses if spec.node_name else ()
    inputs = (
        spec.containers,
        spec.init_containers,
        spec.resources,
        spec.overhead,
        statuses,
        _resize_infeasible(status),
        _memory_empty_dirs(spec) if settings.count_memory_empty_dirs else (),
        item.unreadable,
        settings.ignored_resources,
    )
    key = _encode(inputs)
    if (demand := _remembered.get(key)) is None:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        demand = _remembered[key] = _DemandReader(settings).read(item, statuses)
    return demand


def _resize_infeasible(status: wire.PodStatus) -> bool:
    for condition in status.conditions:
        if condition.type == "PodResizePending":
            return condition.reason == "Infeasible"
    return False


def _memory_empty_dirs(spec: wire.PodSpec) -> list[str]:
    found = (volume.empty_dir for volume in spec.volumes if volume.empty_dir)
    return [each.size_limit for each in found if each.medium == "Memory" and each.size_limit]


class _DemandReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._negative: Amounts = {}
        self._unreadable: set[str] = set()

    def read(self, item: wire.Pod, statuses: tuple[wire.ContainerStatus, ...]) -> EffectiveRequests:
        spec = item.spec
        by_name = {status.name: status for status in statuses}
        pod_level = spec.resources or wire.Requirements()
        empty_dirs: Amounts = {}
        if self._settings.count_memory_empty_dirs:
            for size in _memory_empty_dirs(spec):
                adjust(empty_dirs, _positive(self._amounts({"memory": size})), 1)
        amounts, rules = effective_request(
            PodRequests(
                containers=tuple(self._container(each, by_name) for each in spec.containers),
                init_containers=tuple(
                    self._container(each, by_name) for each in spec.init_containers
                ),
                pod_requests=self._amounts(pod_level.requests),
                pod_limits=self._amounts(
                    {k: v for k, v in pod_level.limits.items() if k not in pod_level.requests}
                ),
                overhead=self._amounts(spec.overhead or {}),
                memory_empty_dirs=empty_dirs,
                resize_infeasible=_resize_infeasible(item.status),
            )
        )
        if any(path.rpartition(".")[2] in _REQUEST_FIELDS for path in item.unreadable):
            self._unreadable.add(EVERY_RESOURCE)
        negative = {name: as_scheduled(name, amount) for name, amount in self._negative.items()}
        return EffectiveRequests(amounts, negative, frozenset(self._unreadable), rules)

    def _container(
        self, container: wire.Container, statuses: dict[str, wire.ContainerStatus]
    ) -> ContainerRequests:
        held = None
        if (status := statuses.get(container.name)) and status.resources is not None:
            running, allocated = status.resources.requests, status.allocated_resources or {}
            held = self._amounts(running), self._amounts(allocated)
        # The API server makes a limit the request, where none is given.
        spec = self._amounts(container.resources.limits | container.resources.requests)
        return ContainerRequests(spec, container.restart_policy == "Always", held)

    def _amounts(self, quantities: wire.Quantities) -> Amounts:
        amounts = {}
        for name, text in quantities.items():
            if self._settings.ignores(name):
                continue
            value = Reader().quantity(text, name)
            if value is None:
                self._unreadable.add(name)
            elif value < 0:
                adjust(self._negative, {name: as_stored(value).copy_abs()}, 1)
            amounts[intern(name)] = as_stored(max(ZERO, value or ZERO))
        return amounts


def _positive(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if amount}
