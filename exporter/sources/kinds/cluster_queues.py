"""Kueue's ClusterQueues, Cohorts, LocalQueues, ResourceFlavors and Topologies."""

from decimal import Decimal
from functools import partial

from exporter.core.model import queues as model
from exporter.core.model.placement import Taint, Toleration
from exporter.core.model.queues import FlavorResource, as_charged
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.placement import is_valid, to_selector
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import LabelSelector, Object, Quantity, Wire

# Reading a version that is not stored goes through Kueue's webhook, and fails while it is down.
VERSIONS = ("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1")
_WITH_ALPHA = (*VERSIONS, "kueue.x-k8s.io/v1alpha1")


class ResourceQuota(Wire, frozen=True):
    name: str = ""
    nominal_quota: Quantity = "0"
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Wire, frozen=True):
    name: str = ""
    resources: tuple[ResourceQuota, ...] = ()


class ResourceGroup(Wire, frozen=True):
    covered_resources: tuple[str, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class Fungibility(Wire, frozen=True):
    when_can_borrow: str = ""
    when_can_preempt: str = ""
    preference: str = ""


class Preemption(Wire, frozen=True):
    within_cluster_queue: str = "Never"
    reclaim_within_cohort: str = "Never"


class CheckRule(Wire, frozen=True):
    name: str = ""
    on_flavors: tuple[str, ...] = ()


class ChecksStrategy(Wire, frozen=True):
    admission_checks: tuple[CheckRule, ...] = ()


class AdmissionScope(Wire, frozen=True):
    admission_mode: str = ""


class ClusterQueueSpec(Wire, frozen=True):
    cohort_name: str = ""
    cohort: str = ""  # v1beta1
    resource_groups: tuple[ResourceGroup, ...] = ()
    namespace_selector: LabelSelector | None = None
    queueing_strategy: str = ""
    stop_policy: str = "None"
    flavor_fungibility: Fungibility = Fungibility()
    preemption: Preemption = Preemption()
    admission_checks_strategy: ChecksStrategy = ChecksStrategy()
    admission_checks: tuple[str, ...] = ()  # v1beta1
    admission_scope: AdmissionScope = AdmissionScope()


class ResourceUsage(Wire, frozen=True):
    name: str = ""
    total: Quantity = "0"


class FlavorUsage(Wire, frozen=True):
    name: str = ""
    resources: tuple[ResourceUsage, ...] = ()


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""


class Present(Wire, frozen=True):
    pass


class ClusterQueueStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    flavors_reservation: tuple[FlavorUsage, ...] = ()
    fair_sharing: Present | None = None  # Kueue writes it only while fair sharing is on


class ClusterQueue(Object, frozen=True):
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: ClusterQueueStatus = ClusterQueueStatus()


class CohortSpec(Wire, frozen=True):
    parent_name: str = ""
    parent: str = ""  # v1alpha1
    resource_groups: tuple[ResourceGroup, ...] = ()


class Cohort(Object, frozen=True):
    spec: CohortSpec = CohortSpec()


class LocalQueueSpec(Wire, frozen=True):
    cluster_queue: str = ""
    stop_policy: str = "None"


class LocalQueue(Object, frozen=True):
    spec: LocalQueueSpec = LocalQueueSpec()


class FlavorSpec(Wire, frozen=True):
    node_labels: dict[str, str] = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class ResourceFlavor(Object, frozen=True):
    spec: FlavorSpec = FlavorSpec()


class Level(Wire, frozen=True):
    node_label: str = ""


class TopologySpec(Wire, frozen=True):
    levels: tuple[Level, ...] = ()


class Topology(Object, frozen=True):
    spec: TopologySpec = TopologySpec()


def _amount(reader: Reader, resource: str, text: str | None, place: str) -> Decimal | None:
    value = reader.size(text, f"{place} of {resource}")
    return None if value is None else as_charged(resource, value)


def _quotas(groups: tuple[ResourceGroup, ...], reader: Reader) -> dict[FlavorResource, model.Quota]:
    quotas = {}
    for flavor in (each for group in groups for each in group.flavors):
        for each in flavor.resources:
            read = partial(_amount, reader, each.name)
            if (nominal := read(each.nominal_quota, "nominalQuota")) is not None:
                quotas[FlavorResource(flavor.name, each.name)] = model.Quota(
                    nominal,
                    read(each.borrowing_limit, "borrowingLimit"),
                    read(each.lending_limit, "lendingLimit"),
                )
    return quotas


def _cluster_queue(item: ClusterQueue, settings: Settings) -> Record | None:
    spec, status, reader = item.spec, item.status, Reader(item)
    fungibility, selector = spec.flavor_fungibility, to_selector(spec.namespace_selector)
    if not is_valid(selector):
        reader.reject("spec.namespaceSelector")
    down = (c for c in status.conditions if c.type == "Active" and c.status.lower() == "false")
    inactive = next((each.reason or "Inactive" for each in down), "")
    rules = spec.admission_checks_strategy.admission_checks
    return model.ClusterQueue(
        cohort=spec.cohort_name or spec.cohort,
        quotas=_quotas(spec.resource_groups, reader),
        groups=tuple(
            model.ResourceGroup(each.covered_resources, tuple(one.name for one in each.flavors))
            for each in spec.resource_groups
        ),
        reserved={
            FlavorResource(flavor.name, each.name): total
            for flavor in status.flavors_reservation
            for each in flavor.resources
            if (total := _amount(reader, each.name, each.total, "reservation"))
        },
        namespaces=selector,
        inactive=inactive if spec.stop_policy == "None" else "Stopped",
        strict=spec.queueing_strategy == "StrictFIFO",
        avoids_borrowing=fungibility.when_can_borrow == "TryNextFlavor",
        prefers_preemption=fungibility.when_can_preempt in ("MayStopSearch", "Preempt")
        or fungibility.preference == "PreemptionOverBorrowing",
        within_queue=spec.preemption.within_cluster_queue,
        within_cohort=spec.preemption.reclaim_within_cohort,
        fair_sharing=status.fair_sharing is not None
        or spec.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing",
        checks=(
            *((each.name, each.on_flavors) for each in rules),
            *((name, ()) for name in spec.admission_checks),
        ),
        invalid=reader.invalid,
    )


def _cohort(item: Cohort, settings: Settings) -> Record | None:
    spec, reader = item.spec, Reader(item)
    quotas = _quotas(spec.resource_groups, reader)
    return model.Cohort(spec.parent_name or spec.parent, quotas, invalid=reader.invalid)


def _local_queue(item: LocalQueue, settings: Settings) -> Record | None:
    spec = item.spec
    stopped = spec.stop_policy != "None"
    return model.LocalQueue(spec.cluster_queue, stopped, invalid=Reader(item).invalid)


def _flavor(item: ResourceFlavor, settings: Settings) -> Record | None:
    spec = item.spec
    return model.ResourceFlavor(
        spec.node_labels,
        spec.node_taints,
        spec.tolerations,
        spec.topology_name,
        invalid=Reader(item).invalid,
    )


def _topology(item: Topology, settings: Settings) -> Record | None:
    levels = tuple(each.node_label for each in item.spec.levels)
    return model.Topology(levels, invalid=Reader(item).invalid)


kueue_kind = partial(SourceKind, gives="Kueue's quota, and the work that waits", switch="kueue")
KINDS = (
    kueue_kind(Kind.CLUSTER_QUEUES, "ClusterQueue", VERSIONS, ClusterQueue, _cluster_queue),
    kueue_kind(Kind.COHORTS, "Cohort", _WITH_ALPHA, Cohort, _cohort),
    kueue_kind(
        Kind.LOCAL_QUEUES, "LocalQueue", VERSIONS, LocalQueue, _local_queue, namespaced=True
    ),
    kueue_kind(Kind.RESOURCE_FLAVORS, "ResourceFlavor", VERSIONS, ResourceFlavor, _flavor),
    kueue_kind(Kind.TOPOLOGIES, "Topology", _WITH_ALPHA, Topology, _topology),
)
