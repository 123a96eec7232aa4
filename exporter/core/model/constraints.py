"""What a pod's spec asks of the scheduler, beside its requests."""

from decimal import Decimal

from msgspec import Struct

from exporter.core.model.placement import Placement, PodSelector, Term

UNKNOWN_TOPOLOGY = "*"  # the key of a term that stands for those that a truncated pod has lost


class AffinityTerm(Struct, frozen=True, cache_hash=True):
    """With matchLabelKeys merged. Without namespaces it means its pod's own."""

    selector: PodSelector | None  # None selects no pod
    topology_key: str
    namespaces: tuple[str, ...] = ()
    namespace_selector: PodSelector | None = None


class SpreadConstraint(Struct, frozen=True):
    """With matchLabelKeys merged."""

    selector: PodSelector | None
    topology_key: str
    max_skew: int
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class HostPort(Struct, frozen=True):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"


class Disk(Struct, frozen=True):
    """A cloud or network disk that the pod names without a claim."""

    source: str  # the volume's key, such as gcePersistentDisk
    name: str
    read_only: bool = False


class VolumeRequest(Struct, frozen=True):
    """The spec of a PersistentVolumeClaim."""

    storage_class: str | None  # None leaves it to the default class
    size: Decimal
    access_modes: frozenset[str] = frozenset()
    volume_mode: str = "Filesystem"
    selector: PodSelector | None = None
    attributes_class: str = ""


class RequestAdjustment(Struct, frozen=True):
    """What scoring adds to a pod's requests, for containers that name no cpu or no memory.

    It is negative where a pod-level request does not count.
    """

    millicores: int = 0
    memory_bytes: int = 0


class Scoring(Struct, frozen=True):
    """What only ranks the nodes that fit."""

    node_affinity: tuple[tuple[int, Term], ...] = ()  # the preferred terms, with their weights
    pod_affinity: tuple[tuple[int, AffinityTerm], ...] = ()  # anti-affinity has negative weights
    spread: tuple[SpreadConstraint, ...] = ()  # ScheduleAnyway
    pending_adjustment: RequestAdjustment = RequestAdjustment()
    bound_adjustment: RequestAdjustment = RequestAdjustment()  # differ only with pod-level requests
    packs: bool = False  # its scheduler uses MostAllocated, whatever the config says


class Constraints(Struct, frozen=True):
    """Pods that schedule alike share one, so it holds nothing that differs between replicas."""

    placement: Placement = Placement()
    host_ports: tuple[HostPort, ...] = ()
    affinity: tuple[AffinityTerm, ...] = ()  # required, as are the next two
    anti_affinity: tuple[AffinityTerm, ...] = ()
    spread: tuple[SpreadConstraint, ...] = ()
    disks: tuple[Disk, ...] = ()
    ephemeral_volumes: tuple[tuple[str, VolumeRequest], ...] = ()  # by the volume's name
    claim_templates: tuple[str, ...] = ()  # ResourceClaimTemplates, by name
    shared_claims: tuple[str, ...] = ()  # ResourceClaims that the spec itself names
    init_resources: tuple[str, ...] = ()  # the extended ones that a plain init container asks for
    preempts: bool = True
    scoring: Scoring = Scoring()
    unmodelled: tuple[str, ...] = ()  # from the table in unmodelled.py

    # What a ResourceQuota looks at.
    priority_class: str = ""
    has_deadline: bool = False  # activeDeadlineSeconds
    best_effort: bool = False
    cross_namespace_affinity: bool = False  # in preferred terms too
    limits: tuple[tuple[str, Decimal], ...] = ()  # the pod's: cpu, memory and ephemeral-storage
    unspecified: frozenset[str] = frozenset()  # such as limits.memory, where a container has none

    def terms(self) -> tuple[AffinityTerm, ...]:
        """By which its required rules select other pods."""
        spread = (AffinityTerm(each.selector, each.topology_key) for each in self.spread)
        return *self.affinity, *self.anti_affinity, *spread


class Owner(Struct, frozen=True):
    """A pod's controller. That of a static pod is its Node."""

    kind: str
    name: str
    custom: bool = False  # not of a built-in API group, whatever its kind is called
