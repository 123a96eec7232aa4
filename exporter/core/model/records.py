"""What the core keeps of each object. `invalid` names a record's unreadable values."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from exporter.core.model.constraints import Constraints, Owner
from exporter.core.model.placement import PodSelector, Taint, Term, Toleration
from exporter.core.model.quantity import ZERO
from exporter.core.model.version import Version

Amounts = dict[str, Decimal]
EVERY_RESOURCE = "*"


class Kind(StrEnum):
    """The resource's name, followed by a dot and its API group where two groups have it."""

    NODES = "nodes"
    PODS = "pods"
    RESOURCE_SLICES = "resourceslices"
    RESOURCE_CLAIMS = "resourceclaims"
    RESOURCE_CLAIM_TEMPLATES = "resourceclaimtemplates"
    DEVICE_CLASSES = "deviceclasses"
    DEVICE_TAINT_RULES = "devicetaintrules"
    BIND_REQUESTS = "bindrequests"
    GPU_CLASSES = "gpuclasses"
    CLUSTER_QUEUES = "clusterqueues"
    COHORTS = "cohorts"
    LOCAL_QUEUES = "localqueues"
    RESOURCE_FLAVORS = "resourceflavors"
    TOPOLOGIES = "topologies"
    QUEUED_WORKLOADS = "workloads.kueue.x-k8s.io"
    POD_GROUPS = "podgroups.scheduling.k8s.io"
    VOLCANO_POD_GROUPS = "podgroups.scheduling.volcano.sh"
    KAI_POD_GROUPS = "podgroups.scheduling.run.ai"
    PERSISTENT_VOLUMES = "persistentvolumes"
    STORAGE_CAPACITIES = "csistoragecapacities"
    VOLUME_CLAIMS = "persistentvolumeclaims"
    STORAGE_CLASSES = "storageclasses"
    CSI_NODES = "csinodes"
    CSI_DRIVERS = "csidrivers"
    VOLUME_ATTACHMENTS = "volumeattachments"
    NAMESPACES = "namespaces"
    RESOURCE_QUOTAS = "resourcequotas"
    LIMIT_RANGES = "limitranges"
    RUNTIME_CLASSES = "runtimeclasses"
    PRIORITY_CLASSES = "priorityclasses"
    DEPLOYMENTS = "deployments"
    STATEFUL_SETS = "statefulsets"
    DAEMON_SETS = "daemonsets"
    JOBS = "jobs"
    AUTOSCALERS = "horizontalpodautoscalers"
    SCALED_OBJECTS = "scaledobjects"
    DISRUPTION_BUDGETS = "poddisruptionbudgets"
    NODE_POOLS = "nodepools"
    NODE_CLAIMS = "nodeclaims"
    AUTOSCALER_STATUS = "configmaps"

    @property
    def required(self) -> bool:
        return self in (Kind.NODES, Kind.PODS)


class PodField(StrEnum):
    """Parts of the cluster's pods that an input may not have kept. They are then unread."""

    DETAILS = "pod details"  # labels, owners, ports, claims and required rules
    PREFERENCES = "pod preferences"  # preferred affinity and soft spread
    READINESS = "pod readiness"
    PROTECTION = "pod protection"  # do-not-disrupt, safe-to-evict and tolerationSeconds


class NodeState(StrEnum):
    NOT_READY = "not_ready"
    DRAINING = "draining"
    CORDONED = "cordoned"
    READY = "ready"


class Record(Struct, frozen=True, gc=False, kw_only=True):
    invalid: tuple[str, ...] = ()


class GpuLabels(Struct, frozen=True, gc=False):
    """What a node's labels say of one vendor's cards."""

    vendor: str
    product: str = ""
    count: int | None = None
    vram_mib: int | None = None
    replicas: int = 1
    shared: bool = False
    mps: bool = False
    partition: str = ""  # set when the vendor's plain resource counts slices
    partitions: "dict[str, GpuLabels]" = {}  # slices with a resource of their own, by profile


class HamiCard(Struct, frozen=True, gc=False):
    uuid: str
    model: str
    slots: int
    memory_mib: int
    cores: int
    open: bool  # healthy, and not cordoned
    resource: str = ""  # the name under which the node offers its slots


class Node(Record, frozen=True):
    state: NodeState
    capacity: Amounts  # as reported: NodeInfo applies the clamps
    allocatable: Amounts
    created: float | None = None
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    gpu_labels: tuple[GpuLabels, ...] = ()
    hami_cards: tuple[HamiCard, ...] = ()
    unschedulable: bool = False  # spec.unschedulable, which `state` may hide
    state_taints: tuple[str, ...] = ()  # the keys of the taints that `state` stands for
    kubelet_version: Version | None = None


class EffectiveRequests(Struct, frozen=True, gc=False):
    """What the scheduler counts for a pod. Pods that ask alike share one."""

    amounts: Amounts  # above zero, the pod's slot included
    negative: Amounts = {}  # what reading negative requests as 0 removed
    unreadable: frozenset[str] = frozenset()  # resource names, or EVERY_RESOURCE
    rules: tuple[str, ...] = ()  # why the amounts are not just the containers' sum
    since_1_37: "EffectiveRequests | None" = None  # set where that version counts otherwise
    uncounted: int = 0  # how many made-up resource names were left out
    overhead: Amounts = {}  # the part of the amounts that its RuntimeClass adds
    containers: int = 1  # that run side by side, so sidecars too


class KaiShare(Struct, frozen=True, gc=False):
    """A share of each group's card: either a portion or an amount of memory."""

    groups: tuple[str, ...] = ()
    portion: Decimal = ZERO
    memory_bytes: Decimal = ZERO
    reservation: bool = False  # this pod holds the whole card on its group's behalf
    cards: int = 1  # how many it asks for


class HamiShare(Struct, frozen=True, gc=False):
    """All that one pod holds of one card."""

    uuid: str
    memory_mib: int
    cores: int
    slots: int


class Membership(Struct, frozen=True, gc=False):
    """The groups that a pod names, in its own namespace."""

    gang: tuple[Kind, str] | None
    workload: str  # Kueue's


class Pod(Record, frozen=True):
    """A pod that is bound or pending. A finished pod has no record."""

    namespace: str
    node: str
    requests: EffectiveRequests
    priority: int = 0
    terminating: bool = False
    nominated: str = ""
    kai: KaiShare | None = None
    hami: tuple[HamiShare, ...] = ()
    constraints: Constraints = Constraints()
    labels: dict[str, str] = {}  # shared between pods: never change it
    owner: Owner | None = None
    created: float | None = None
    gates: tuple[str, ...] = ()  # of an unbound pod, which then counts in no sum
    volume_claims: tuple[str, ...] = ()  # those of its ephemeral volumes too
    resource_claims: tuple[str, ...] = ()  # those made from its templates too, once they exist
    gpushare_card: int | None = None  # the index of the card that its aliyun.com/gpu-mem is on
    ready: bool = False  # bound, not terminating, and Ready if the input tells
    started: bool = True  # False while its phase is Pending
    protected_by: str = ""  # the annotation that asks not to evict it
    has_empty_dir: bool = False
    membership: Membership | None = None

    @property
    def gated(self) -> bool:
        return bool(self.gates)


class BindRequest(Record, frozen=True):
    """A placement on shared cards that has not failed."""

    namespace: str
    pod: str  # the pod's key
    node: str
    modes: dict[str, str]  # sharing mode by group
    portion: Decimal
    succeeded: bool


class GpuClass(Record, frozen=True):
    resource: str
    tolerations: tuple[Toleration, ...] = ()
    vendor: str = ""
    model: str = ""
    mode: str = ""
    created: float | None = None


class Volume(Record, frozen=True):
    storage_class: str  # may be empty
    requested: Decimal | None  # 0 while the volume is free, None if its size is unreadable
    size: Decimal = ZERO
    available: bool = False
    terminating: bool = False
    claim: str = ""  # the key of the claim that it is bound or promised to
    labels: dict[str, str] = {}
    node_affinity: tuple[Term, ...] | None = None  # None matches every node
    access_modes: frozenset[str] = frozenset()
    volume_mode: str = "Filesystem"
    attributes_class: str = ""
    driver: str = ""  # the CSI driver that attaches it, if any
    handle: str = ""


class StorageSegment(Record, frozen=True):
    storage_class: str
    free: Decimal | None  # None where the driver tells only `largest_volume`
    node: str = ""  # empty for a segment that nodes share
    topology: PodSelector | None = None  # of node labels; None selects no node
    largest_volume: Decimal = ZERO
