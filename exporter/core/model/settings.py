"""The configuration, as the core uses it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import translate
from functools import cached_property, lru_cache
from typing import Literal

from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.placement import PodSelector, Toleration
from exporter.core.model.pools import PoolSettings
from exporter.core.model.records import Amounts, GpuClass, Kind, Record
from exporter.core.model.workloads import AppliedObject, Like, Workload

# A pod passes these to HAMi as if they were resources. Those of NVIDIA's cards are never accounted,
# and the others only on a node that lists them.
_NVIDIA_PARAMETERS = tuple(
    f"nvidia.com/{name}" for name in ("gpumem", "gpumem-percentage", "gpucores", "priority")
)
is_hami_parameter = re.compile(
    r"huawei\.com/Ascend.+-(memory|core)|amd\.com/gpu(mem|cores)|hygon\.com/dcu(mem|cores)"
).fullmatch
ScoringStrategy = Literal["LeastAllocated", "MostAllocated"]
DEFAULT_STRANDED_BELOW = {"cpu": Decimal("0.5"), "memory": Decimal(1 << 30)}
DEFAULT_POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
)


def without_hami_parameters(requests: Amounts) -> Amounts:
    """kube-scheduler leaves them to HAMi, so they keep a pod off no node."""
    if not any(map(is_hami_parameter, requests)):
        return requests  # which replicas share
    return {name: amount for name, amount in requests.items() if not is_hami_parameter(name)}


@dataclass(frozen=True)
class Hardware:
    sku: str | None = None
    gpus_per_node: int | None = None
    vram_mib: int | None = None
    total_gpus: int | None = None
    budget_cap: int = 32


@dataclass(frozen=True)
class AdmissionPlugins:
    """Whether each is on. None leaves that to what the cluster shows."""

    extended_resource_toleration: bool | None = None
    pod_node_selector: bool | None = None


@dataclass(frozen=True)
class Profile:
    """One replica of a workload whose fit is wanted."""

    name: str
    workload: Workload | None = None  # of the kind "" where only requests and rules were given
    like: Like | None = None  # in place of a workload
    records: Mapping[Kind, Mapping[str, Record]] = field(default_factory=dict)  # of its manifest
    objects: tuple[AppliedObject, ...] = ()  # likewise
    class_counts: dict[str, int] = field(default_factory=dict)  # GPUs asked for by class name
    extended_resource_toleration: bool = False
    min_replicas: int | None = None
    # These two apply after admission.
    tolerations: tuple[Toleration, ...] = ()
    priority: int | None = None


@dataclass(frozen=True)
class LossExemption:
    namespace: str  # empty for every one
    selector: PodSelector


def label_name(label: str) -> str:
    """The name under which `node_info` or `namespace_info` carries a label."""
    return "label_" + re.sub(r"[^a-zA-Z0-9_]", "_", label)


@lru_cache
def any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")


@dataclass(frozen=True)
class Settings:
    hardware: Hardware = field(default_factory=Hardware)
    admission: AdmissionPlugins = field(default_factory=AdmissionPlugins)
    profiles: tuple[Profile, ...] = ()
    gpu_classes: dict[str, GpuClass] = field(default_factory=dict)
    storage_classes: Amounts = field(default_factory=dict)
    gpu_prices: Amounts = field(default_factory=dict)  # of one GPU for an hour, by sku
    stranded_below: Amounts = field(default_factory=DEFAULT_STRANDED_BELOW.copy)
    count_memory_empty_dirs: bool = False
    exclude_nodes: tuple[str, ...] = ()
    ignored_resources: tuple[str, ...] = ()
    not_ready_taints: tuple[str, ...] = ()
    node_series: str = "all"
    node_labels: tuple[str, ...] = ()
    namespace_labels: tuple[str, ...] = ()
    pool_labels: tuple[str, ...] = DEFAULT_POOL_LABELS
    pools: dict[str, PoolSettings] = field(default_factory=dict)
    gpu_resources: dict[str, str] = field(default_factory=dict)
    failure_domains: tuple[str, ...] = ()
    loss_exempt: tuple[LossExemption, ...] = ()
    podless_kinds: tuple[str, ...] = ()
    scoring: ScoringStrategy = "LeastAllocated"
    expendable_below_priority: int = 0

    @property
    def decoding(self) -> tuple[object, ...]:
        """What records depend on. When it changes, every object must be read again."""
        return (
            self.exclude_nodes,
            self.ignored_resources,
            self.count_memory_empty_dirs,
            self.not_ready_taints,
            self.gpu_resources,
        )

    def profile(self, name: str) -> Profile:
        profiles = {profile.name: profile for profile in self.profiles}
        if name not in profiles:
            hint = did_you_mean(name, profiles) or f"; it has {', '.join(profiles) or 'none'}"
            raise NotFoundError(f"the config has no profile {excerpt(name)}{hint}")
        return profiles[name]

    def excludes(self, node: str) -> bool:
        return bool(self.exclude_nodes and node and self._excluded.match(node))

    def ignores(self, resource: str) -> bool:
        # Pod slots bound every fit, so they are always accounted.
        return resource != "pods" and self._ignored.match(resource) is not None

    def scheduler_ignores(self, resource: str) -> bool:
        return self.ignores(resource) or is_hami_parameter(resource) is not None

    @cached_property
    def _excluded(self) -> re.Pattern[str]:
        return any_of(self.exclude_nodes)

    @cached_property
    def _ignored(self) -> re.Pattern[str]:
        return any_of(self.ignored_resources + _NVIDIA_PARAMETERS)
