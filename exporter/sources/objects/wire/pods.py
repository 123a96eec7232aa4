"""Pods."""

from msgspec import field

from exporter.core.model.placement import Toleration
from exporter.sources.objects.wire.meta import (
    LabelSelector,
    Named,
    NodeSelector,
    NodeSelectorTerm,
    Object,
    Quantities,
    Quantity,
    Requirements,
    Wire,
)
from exporter.sources.objects.wire.volumes import PodVolume

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Port(Wire, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = ""


class RestartRule(Wire, frozen=True):
    action: str = ""


class VolumeMount(Wire, frozen=True):
    bind_mount_options: tuple[str, ...] = ()


class Container(Wire, frozen=True):
    name: str = ""
    resources: Requirements = Requirements()
    restart_policy: str = ""
    restart_policy_rules: tuple[RestartRule, ...] = ()
    ports: tuple[Port, ...] = ()
    volume_mounts: tuple[VolumeMount, ...] = ()


class AffinityTerm(Wire, frozen=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PreferredTerm(Wire, frozen=True):
    weight: int = 0
    pod_affinity_term: AffinityTerm = AffinityTerm()


class PodAffinity(Wire, frozen=True):
    required: tuple[AffinityTerm, ...] = field(default=(), name=REQUIRED)
    preferred: tuple[PreferredTerm, ...] = field(default=(), name=PREFERRED)


class PreferredNodeTerm(Wire, frozen=True):
    weight: int = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = field(default=None, name=REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=PREFERRED)


class Affinity(Wire, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SpreadConstraint(Wire, frozen=True):
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    max_skew: int = 0
    min_domains: int | None = None
    when_unsatisfiable: str = ""
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None
    match_label_keys: tuple[str, ...] = ()


class PodResourceClaim(Wire, frozen=True):
    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class SchedulingGroup(Wire, frozen=True):
    pod_group_name: str | None = None


class PodSpec(Wire, frozen=True):
    node_name: str = ""
    priority: int | None = None
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements | None = None
    overhead: Quantities | None = None
    scheduling_gates: tuple[Named, ...] = ()
    volumes: tuple[PodVolume, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()
    host_network: bool = False
    host_users: bool | None = None
    scheduler_name: str = ""
    priority_class_name: str = ""
    preemption_policy: str | None = None
    runtime_class_name: str | None = None
    active_deadline_seconds: int | None = None
    workload_ref: Named | None = None  # 1.35's name for the next
    scheduling_group: SchedulingGroup | None = None


class ContainerStatus(Wire, frozen=True):
    name: str = ""
    resources: Requirements | None = None
    allocated_resources: Quantities | None = None


class Terminated(Wire, frozen=True):
    exit_code: int | None = None


class ContainerState(Wire, frozen=True):
    terminated: Terminated | None = None


class InitContainerStatus(ContainerStatus, frozen=True):
    state: ContainerState = ContainerState()


class ClaimedResource(Wire, frozen=True):
    name: str = ""
    quantity: Quantity = "0"
    per_pod: Quantity = "0"
    per_container: Quantity = "0"


class NodeAllocatableClaim(Wire, frozen=True):
    containers: tuple[str, ...] = ()
    resources: Quantities = {}  # 1.36's form of the next two
    mapping: tuple[ClaimedResource, ...] = ()
    overhead: tuple[ClaimedResource, ...] = ()


class PodCondition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""


class PodStatus(Wire, frozen=True):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[InitContainerStatus, ...] = ()
    resources: Requirements | None = None
    allocated_resources: Quantities | None = None
    node_allocatable_resource_claim_statuses: tuple[NodeAllocatableClaim, ...] = ()
    resource_claim_statuses: tuple[PodResourceClaim, ...] = ()


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()
    # Of a template: the checks of Pod Security that it fails.
    failed_checks: str = field(default="", name="kubeInventoryPodSecurity")
