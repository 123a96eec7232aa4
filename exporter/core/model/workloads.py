"""What is to be placed. Every kind of workload comes down to sets of like pods."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from msgspec import structs

from exporter.core.model.constraints import Constraints, VolumeRequest
from exporter.core.model.placement import PodSelector, Toleration
from exporter.core.model.queues import TopologyRequest
from exporter.core.model.records import Amounts, Kind, Record
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.version import Version

POD_NAME = "statefulset.kubernetes.io/pod-name"

Records = Callable[[Kind], Mapping[str, Record]]  # a kind's records, by key


@dataclass(frozen=True)
class PodTemplate:
    """A pod that is not bound yet."""

    requests: Amounts  # effective, its slot of `pods` included
    constraints: Constraints = field(default_factory=Constraints)
    namespace: str = ""  # empty for a profile that names none
    labels: Mapping[str, str] = field(default_factory=dict)
    priority: int | None = None  # None where nothing gives it one
    volume_claims: tuple[str, ...] = ()  # PersistentVolumeClaims that all its copies mount
    own_claims: tuple[str, ...] = ()  # of those, the bound ones that stand for one of each copy
    new_volumes: tuple[VolumeRequest, ...] = ()  # each copy gets a claim of its own for these
    resource_claims: tuple[str, ...] = ()  # ResourceClaims that all its copies use
    new_claims: tuple[str, ...] = ()  # each copy gets a claim from these templates
    daemon: bool = False  # a DaemonSet's: one for each node, cordoned ones too
    rejection: str = ""  # why admission refuses it
    is_admitted: bool = False  # its pods exist already, pending, and quotas count them

    @property
    def outranks(self) -> int:
        """It may preempt the pods whose priority is below this."""
        return (self.priority or 0) if self.constraints.preempts else -(2**31)

    def constrained(self, **changes: Any) -> "PodTemplate":
        return replace(self, constraints=structs.replace(self.constraints, **changes))

    def marked(self, causes: Iterable[str]) -> "PodTemplate":
        if not (causes := tuple(causes)):
            return self
        return self.constrained(unmodelled=(*self.constraints.unmodelled, *causes))

    def tolerating(self, tolerations: Iterable[Toleration]) -> "PodTemplate":
        if not (tolerations := tuple(tolerations)):
            return self
        return self.constrained(placement=self.constraints.placement.tolerating(tolerations))


# A template as the API server would store it, given LimitRanges and classes, the kinds that are
# unread, those that a dump lacks, and the version.
Admit = Callable[[Records, Collection[Kind], Collection[Kind], Version], PodTemplate]


@dataclass(frozen=True)
class PodSet:
    name: str  # its role, such as worker; empty where the workload has one set
    template: PodTemplate  # as written
    count: int = 1  # in one replica
    within: str = ""  # these `count` pods share one value of this node label
    admit: Admit | None = None  # None: admission changes nothing
    # A StatefulSet's volumeClaimTemplates, in the order in which `new_volumes` begins with them.
    claim_names: tuple[str, ...] = ()
    # What a pod's claim is called. `member` counts this set's pods in a replica, from 1.
    claim_format: str = "{claim}-{workload}-{ordinal}"
    replica_labels: tuple[str, ...] = ()  # the controller adds these, with values that differ
    topology: TopologyRequest | None = None  # what it asks of Kueue
    owner: tuple[str, str] | None = None  # the kind and key of the workload that states it
    containers: int = 1  # as written, that run side by side
    injectors: Mapping[str, bool] = field(default_factory=dict)  # as a Namespace's
    dry_run: bool = False  # `admit` gives the API server's own answer
    quota_request: Amounts = field(default_factory=dict)  # as a quota told, refusing the dry run

    def amended(self, change: Callable[[PodTemplate], PodTemplate]) -> "PodSet":
        """`change` follows `admit`."""
        if (admit := self.admit) is None:
            return replace(self, template=change(self.template))
        return replace(self, admit=lambda *cluster: change(admit(*cluster)))

    def claims_of(self, workload: str, ordinal: int, member: int = 1) -> list[str]:
        pod = {"workload": workload, "ordinal": ordinal, "member": member}
        return [self.claim_format.format(claim=each, **pod) for each in self.claim_names]


class Maker(NamedTuple):
    """The object of the input for which an operator makes a workload."""

    kind: str
    name: str
    part: str = ""  # such as predictor, where it makes several


class Portion(NamedTuple):
    number: int
    percent: bool = False

    def of(self, whole: int, *, up: bool = False) -> int:
        return (self.number * whole + (99 if up else 0)) // 100 if self.percent else self.number


class CanaryStep(NamedTuple):
    """Of the replicas: that many old ones stay until that many new ones are ready."""

    new_percent: int
    old_percent: int


class RollingUpdate(NamedTuple):
    max_unavailable: Portion
    max_surge: Portion
    steps: tuple[CanaryStep, ...] = ()


ONE_AT_A_TIME = RollingUpdate(Portion(1), Portion(0))
BLUE_GREEN = RollingUpdate(Portion(0), Portion(100, percent=True), (CanaryStep(100, 100),))


class Update(Enum):
    RECREATE = auto()  # no new pod is made while an old one exists
    ON_DELETE = auto()  # the pods that run stay, and the template is for those that it lacks
    PAUSED = auto()  # the template is not used at all


Strategy = RollingUpdate | Update | None  # None: the old pods go at once, as with a Job made anew


class Ordinals(NamedTuple):
    """How a StatefulSet numbers and orders its pods."""

    start: int = 0
    partition: int = 0  # so many of the lowest are not updated
    parallel: bool = False


class Change(StrEnum):
    NEW = "new"
    UNCHANGED = "unchanged"
    SCALED = "scaled"
    ROLLOUT = "rollout"


class Counterpart(NamedTuple):
    """The cluster's object of a manifest's kind and name."""

    exists: bool = True
    same: bool = False  # it makes the same pods, however many
    replicas: int | None = None  # None where they are the manifest's, or not known
    finished: bool = False
    current_pods: PodSelector | None = ()


def new_revision(name: str) -> str:
    """Stands for a hash or UID that a controller has yet to make, and no running pod has."""
    return f"{name[:59]}-new"  # a label's value has 63 characters at most


@dataclass(frozen=True)
class Workload:
    """One replica is one pod, or for a kind that makes several at once, the whole group."""

    kind: str
    namespace: str
    name: str
    pod_sets: tuple[PodSet, ...]  # none for an unknown kind
    replicas: int = 1
    gang: bool = False  # a replica is placed whole or not at all
    within: str = ""  # all its pods share one value of this node label
    replica_within: str = ""  # the pods of each replica do
    selector: PodSelector | None = None  # finds its running pods in the namespace
    current_pods: PodSelector | None = None  # those of them that have this template already
    strategy: Strategy = None
    ordinals: Ordinals = Ordinals()  # noqa: RUF009 - it is a tuple
    backoff_limit: int | None = None  # a Job's
    states_replicas: bool = True  # else an upgrade keeps those that run, as under an autoscaler
    dips_to: int | None = None  # the replicas that it states, until an autoscaler raises them
    role_label: str = ""  # tells which pod set a running pod is of
    hooks: frozenset[str] = frozenset()  # such as pre-install: Helm waits for its pods to end
    made_later: tuple[tuple[str, str], ...] = ()  # kinds and names that such a hook needs too soon
    waits_for: str = ""  # why its controller makes no pod
    digest: str = ""  # of its template, for the built-in kinds
    manifest: Any = field(default=None, repr=False, compare=False)  # if its kind is not watched
    counterpart: Counterpart | None = None  # None if nothing is known of one
    change: Change = Change.UNCHANGED
    unmodelled: tuple[str, ...] = ()
    named_ordinals: frozenset[int] = frozenset()  # a rule of the release selects these pods by name
    maker: Maker | None = None
    queue: str = ""  # the LocalQueue that its own label names
    queue_priority_class: str = ""  # Kueue's WorkloadPriorityClass

    @property
    def shown(self) -> tuple[str, str]:
        """Its kind and name in an answer."""
        if not self.maker:
            return self.kind, self.name
        return self.maker.kind, "/".join(filter(None, (self.maker.name, self.maker.part)))

    @property
    def pods_per_replica(self) -> int:
        return sum(each.count for each in self.pod_sets)

    @property
    def topologies(self) -> set[str]:
        """The node labels whose values some of its pods must share."""
        return {self.within, self.replica_within, *(each.within for each in self.pod_sets)} - {""}

    @property
    def title(self) -> str:
        kind, name = self.shown
        return f"{kind}/{self.namespace}/{name}"

    def marked(self, cause: str) -> "Workload":
        return replace(self, unmodelled=(*self.unmodelled, cause))

    def without_marks_of_new_pods(self) -> "Workload":
        """For one that makes none. What is unread still counts, as it could prove that wrong."""
        unread = (each for each in self.unmodelled if each.startswith(Unmodelled.UNREAD_KIND))
        return replace(self, unmodelled=tuple(unread))

    def amended(self, change: Callable[[PodTemplate], PodTemplate]) -> "Workload":
        return replace(self, pod_sets=tuple(each.amended(change) for each in self.pod_sets))

    def kept_within(self, label: str) -> "Workload":
        """All its pods share one value of this node label, if there is one."""
        if not label:
            return self
        marked = self.marked(Unmodelled.SECOND_TOPOLOGY) if self.topologies - {label} else self
        return replace(marked, within=label)


class AppliedObject(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str
    quota_use: Mapping[str, int] = {}  # beside its count, as a Service's of load balancers
    is_policy: bool = False  # it may change or refuse pods


@dataclass(frozen=True)
class Release:
    """All that `-f` named."""

    workloads: tuple[Workload, ...] = ()
    records: Mapping[Kind, Mapping[str, Record]] = field(default_factory=dict)  # quotas, claims...
    source: str = ""  # its files, as a message names them
    early_records: Mapping[Kind, Mapping[str, Record]] = field(default_factory=dict)  # hooks' own
    others: tuple[str, ...] = ()  # the first few of its other objects, as KIND/NAME
    objects: tuple[AppliedObject, ...] = ()  # every one, the workloads too


@dataclass(frozen=True)
class Like:
    """One more of a running pod: the one with this name, else the newest that matches."""

    namespace: str
    name: str = ""
    selector: PodSelector = ()
