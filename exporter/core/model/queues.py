"""What the core keeps of Kueue's objects, and of the groups that gang schedulers go by."""

from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import Placement, PodSelector, Taint, Toleration
from exporter.core.model.quantity import as_scheduled
from exporter.core.model.records import Amounts, Record

QUEUE_NAME = "kueue.x-k8s.io/queue-name"
_MOST = Decimal(2**63 - 1)


def as_charged(resource: str, amount: Decimal) -> Decimal:
    """As Kueue rounds and bounds it. Sums of these are exact in any context."""
    return as_scheduled(resource, max(Decimal(0), min(amount, _MOST)))


class FlavorResource(NamedTuple):
    flavor: str
    resource: str


Usage = dict[FlavorResource, Decimal]


class Quota(NamedTuple):
    nominal: Decimal
    borrowing_limit: Decimal | None = None
    lending_limit: Decimal | None = None


class ResourceGroup(NamedTuple):
    """A pod set gets one flavor for all of these resources."""

    resources: tuple[str, ...]
    flavors: tuple[str, ...]  # in the order in which they are tried


class Cohort(Record, frozen=True):
    parent: str = ""
    quotas: dict[FlavorResource, Quota] = {}


class ClusterQueue(Record, frozen=True):
    cohort: str = ""
    quotas: dict[FlavorResource, Quota] = {}
    groups: tuple[ResourceGroup, ...] = ()
    reserved: Usage = {}  # as its status has it
    namespaces: PodSelector | None = None  # None admits from no namespace
    inactive: str = ""  # the reason of its Active condition, or Stopped
    strict: bool = False  # StrictFIFO
    avoids_borrowing: bool = False  # whenCanBorrow: TryNextFlavor
    prefers_preemption: bool = False  # to a later flavor, or to one that borrows
    within_queue: str = "Never"  # its two preemption policies
    within_cohort: str = "Never"
    fair_sharing: bool = False
    checks: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each with its flavors; none means all


class LocalQueue(Record, frozen=True):
    cluster_queue: str = ""
    stopped: bool = False


class ResourceFlavor(Record, frozen=True):
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology: str = ""


class Topology(Record, frozen=True):
    levels: tuple[str, ...] = ()  # node labels


class TopologyRequest(NamedTuple):
    level: str = ""  # empty for an unconstrained one
    required: bool = False
    sliced: bool = False
    group: str = ""  # pod sets with one name get one flavor


class QueuedPodSet(Struct, frozen=True, gc=False):
    """Workloads that ask alike share one."""

    count: int
    requests: Amounts  # of one pod, as the scheduler counts them
    charged: Amounts  # for all `count`, as Kueue does, without `pods`
    placement: Placement
    topology: TopologyRequest | None = None
    min_count: int | None = None
    flavors: dict[str, str] = {}  # by resource, once it has quota


class QueuedWorkload(Record, frozen=True):
    """Kueue's Workload. A finished one has no record."""

    namespace: str
    local_queue: str
    pod_sets: tuple[QueuedPodSet, ...] = ()
    priority: int = 0
    owner: Owner | None = None
    since: float | None = None  # its creation, or its last eviction
    ordered_by: float = 0  # the time that gives it its place in the queue
    active: bool = True
    backs_off: bool = False  # it was evicted, and is not back in its queue yet
    reserved_in: str = ""  # the ClusterQueue whose quota it holds
    admitted: bool = False
    checks: tuple[str, ...] = ()  # those that are not Ready


class PodGroup(Record, frozen=True):
    min_members: int = 0
