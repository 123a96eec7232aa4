"""Kueue's Workloads."""

from collections.abc import Iterator
from sys import intern

from msgspec.structs import replace

from exporter.core.model import queues as model
from exporter.core.model.constraints import Owner
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.queues import QueuedPodSet, QueuedWorkload, as_charged
from exporter.core.model.records import Amounts, Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.cluster_queues import VERSIONS, kueue_kind
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache, cache_key
from exporter.sources.objects.constraints import stored_constraints
from exporter.sources.objects.pods import spec_for_snapshot
from exporter.sources.objects.requests import to_requests
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import Object, Quantities, Wire

_LOSES_ITS_PLACE = ("PodsReadyTimeout", "AdmissionCheck")  # reasons of an eviction
_CONDITIONS = ("Admitted", "Evicted", "Finished", "QuotaReserved", "Requeued")


class Template(Wire, frozen=True):
    spec: wire.PodSpec = wire.PodSpec()


class TopologyRequest(Wire, frozen=True):
    required: str = ""
    preferred: str = ""
    unconstrained: bool | None = None
    pod_set_group_name: str = ""
    pod_set_slice_required_topology: str = ""


class PodSet(Wire, frozen=True):
    name: str = "main"
    count: int = 1
    min_count: int | None = None
    template: Template = Template()
    topology_request: TopologyRequest = TopologyRequest()


class Spec(Wire, frozen=True):
    queue_name: str = ""
    priority: int = 0
    active: bool = True
    pod_sets: tuple[PodSet, ...] = ()


class PodSetStatus(Wire, frozen=True):
    """An assignment, a total that Kueue worked out, or a number of reclaimable pods."""

    name: str = "main"
    count: int | None = None
    flavors: dict[str, str] = {}
    resource_usage: Quantities | None = None
    resources: Quantities | None = None


class Admission(Wire, frozen=True):
    cluster_queue: str = ""
    pod_set_assignments: tuple[PodSetStatus, ...] = ()


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    last_transition_time: str = ""

    @property
    def holds(self) -> bool:
        return self.status.lower() == "true"


class Check(Wire, frozen=True):
    name: str = ""
    state: str = ""


class Status(Wire, frozen=True):
    admission: Admission = Admission()
    conditions: tuple[Condition, ...] = ()
    admission_checks: tuple[Check, ...] = ()
    resource_requests: tuple[PodSetStatus, ...] = ()
    reclaimable_pods: tuple[PodSetStatus, ...] = ()


class Workload(Object, frozen=True):
    spec: Spec = Spec()
    status: Status = Status()


_FINISHED = Status(conditions=(Condition("Finished", "True"),))
_NO_CONDITION, _NO_STATUS = Condition(), PodSetStatus()
_pod_sets: Cache[tuple[tuple[QueuedPodSet, ...], tuple[str, ...]]] = Cache()


def _without_finished(item: Workload) -> Workload:
    if any(each.type == "Finished" and each.holds for each in item.status.conditions):
        given = item.metadata
        metadata = wire.Metadata(given.name, given.namespace, given.resource_version)
        return Workload(metadata, status=_FINISHED)
    return item


def _for_snapshot(item: Workload) -> Workload:
    pod_sets = tuple(
        replace(each, template=Template(spec_for_snapshot(each.template.spec)))
        for each in item.spec.pod_sets
    )
    conditions = tuple(each for each in item.status.conditions if each.type in _CONDITIONS)
    return replace(
        item,
        spec=replace(item.spec, pod_sets=pod_sets),
        status=replace(item.status, conditions=conditions),
    )


def _to_record(item: Workload, settings: Settings) -> Record | None:
    metadata, spec, status = item.metadata, item.spec, item.status
    if status == _FINISHED:
        return None
    conditions = {each.type: each for each in status.conditions}
    evicted, reader = conditions.get("Evicted", _NO_CONDITION), Reader(item)
    reserved = conditions.get("QuotaReserved", _NO_CONDITION).holds
    created = since = reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp")
    if evicted.holds:
        since = reader.timestamp(evicted.last_transition_time, "status.conditions") or created
    totals = status.admission.pod_set_assignments if reserved else status.resource_requests
    key = cache_key((spec.pod_sets, totals, status.reclaimable_pods, settings.ignored_resources))
    if (known := _pod_sets.get(hash(key))) is None:
        own = Reader()
        read = tuple(_read_pod_sets(item, totals, settings, own))
        known = _pod_sets.add(key, (read, own.invalid))
    for place in known[1]:
        reader.reject(place)
    return QueuedWorkload(
        intern(metadata.namespace or "default"),
        intern(spec.queue_name),
        known[0],
        spec.priority,
        next((Owner(intern(each.kind), each.name) for each in metadata.owner_references), None),
        since,
        (since if evicted.reason in _LOSES_ITS_PLACE else created) or 0,
        spec.active,
        backs_off="Requeued" in conditions and not conditions["Requeued"].holds,
        reserved_in=intern(status.admission.cluster_queue) if reserved else "",
        admitted=conditions.get("Admitted", _NO_CONDITION).holds,
        checks=tuple(each.name for each in status.admission_checks if each.state != "Ready"),
        invalid=reader.invalid,
    )


def _read_pod_sets(
    item: Workload, totals: tuple[PodSetStatus, ...], settings: Settings, reader: Reader
) -> Iterator[QueuedPodSet]:
    """Kueue's own totals come first, as they reflect LimitRanges and its configuration."""
    by_name = {each.name: each for each in totals}
    reclaimable = {each.name: each.count or 0 for each in item.status.reclaimable_pods}
    for each in item.spec.pod_sets:
        pod, stated = wire.Pod(spec=each.template.spec), by_name.get(each.name, _NO_STATUS)
        requests = to_requests(pod, settings)
        for name in requests.unreadable:
            reader.reject(f"request for {name}")
        left = max(0, each.count - reclaimable.get(each.name, 0))
        counted = left if stated.count is None else max(0, stated.count)
        count = min(left, counted)
        charged: Amounts = {name: EXACT.multiply(n, count) for name, n in requests.amounts.items()}
        if (given := stated.resource_usage or stated.resources) is not None:
            charged = {
                name: reader.size(n, f"total of {name}") or ZERO for name, n in given.items()
            }
            if count < counted:
                charged = {
                    name: as_charged(name, n * count / counted) for name, n in charged.items()
                }
        yield QueuedPodSet(
            count,
            requests.amounts,
            {name: as_charged(name, n) for name, n in charged.items() if n and name != "pods"},
            stored_constraints(pod, settings, shares_gpu=False).placement,
            _topology(each.topology_request),
            each.min_count,
            stated.flavors,
        )


def _topology(given: TopologyRequest) -> model.TopologyRequest | None:
    sliced = given.pod_set_slice_required_topology
    level = given.required or given.preferred or sliced
    if not level and given.unconstrained is None:
        return None
    return model.TopologyRequest(
        level, bool(given.required), bool(sliced), given.pod_set_group_name
    )


KINDS = (
    kueue_kind(
        Kind.QUEUED_WORKLOADS,
        "Workload",
        VERSIONS,
        Workload,
        _to_record,
        namespaced=True,
        owners=True,
        on_arrival=_without_finished,
        for_snapshot=_for_snapshot,
        is_over=lambda item: item.status == _FINISHED,
    ),
)
