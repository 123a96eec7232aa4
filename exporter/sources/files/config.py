"""Reads and checks the config file."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from exporter.core.gpu.prices import folded
from exporter.core.model.errors import excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import as_scheduled
from exporter.core.model.records import GpuClass
from exporter.core.model.settings import (
    DEFAULT_POOL_LABELS,
    DEFAULT_STRANDED_BELOW,
    AdmissionPlugins,
    Hardware,
    LossExemption,
    ScoringStrategy,
    Settings,
    label_name,
)
from exporter.sources.files.config_pools import to_pool
from exporter.sources.files.config_profiles import (
    ProfileEntry,
    check_namespace,
    selector_of,
    to_profile,
)
from exporter.sources.formats.schema import (
    Closed,
    Flag,
    Int32,
    Name,
    Positive,
    Price,
    convert,
)
from exporter.sources.formats.yaml_documents import Document, load_document
from exporter.sources.objects import wire
from exporter.sources.workloads import checks


class _Hardware(Closed):
    gpu_sku: str | None = None
    num_gpus_per_node: Positive | None = None
    vram_mb: Positive | None = None
    total_gpus: Positive | None = None
    budget_cap: Positive | None = None


class _GpuClass(Closed):
    name: Name
    resource_name: Name
    tolerations: Any = None  # as in a pod

    def __post_init__(self) -> None:
        checks.check_resource(self.resource_name, "resourceName")


class _StrandedBelow(Closed):
    cpu: str | None = None
    memory: str | None = None


class _Scheduler(Closed):
    scoring: ScoringStrategy | None = None


class _LossExemption(Closed):
    namespace: Name | None = None
    selector: Name | None = None

    def __post_init__(self) -> None:
        check_namespace(self.namespace)


class _Admission(Closed):
    extended_resource_toleration: Flag | None = None
    pod_node_selector: Flag | None = None


class _Config(Closed):
    hardware: _Hardware | None = None
    profiles: list[ProfileEntry] | None = None
    gpu_classes: list[_GpuClass] | None = None
    storage_classes: dict[str, Any] | None = None
    gpu_prices: dict[str, Any] | None = None
    stranded_below: _StrandedBelow | None = None
    count_memory_empty_dirs: Flag | None = None
    exclude_nodes: tuple[Name, ...] | None = None
    ignored_resources: tuple[Name, ...] | None = None
    not_ready_taints: tuple[Name, ...] | None = None
    node_series: Literal["", "all", "gpu", "none"] | None = None
    node_labels: tuple[Name, ...] | None = None
    namespace_labels: tuple[Name, ...] | None = None
    pool_labels: tuple[Name, ...] | None = None
    pools: dict[str, Any] | None = None
    gpu_resources: dict[str, Any] | None = None
    failure_domains: tuple[Name, ...] | None = None
    loss_exempt: list[_LossExemption] | None = None
    podless_kinds: tuple[Name, ...] | None = None
    scheduler: _Scheduler | None = None
    admission: _Admission | None = None
    expendable_below_priority: Int32 | None = None


def load_config(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    document = load_document(path)
    config = convert(document, _Config)
    for key in ("profiles", "gpuClasses"):
        _refuse_repeated_names(document[key])
    profiles = zip(config.profiles or (), document["profiles"], strict=True)
    gpu_classes = zip(config.gpu_classes or (), document["gpuClasses"], strict=True)
    settings = Settings(
        hardware=_hardware(config.hardware or _Hardware()),
        admission=_admission(config.admission or _Admission()),
        gpu_classes={
            each.name: GpuClass(each.resource_name, _tolerations(place))
            for each, place in gpu_classes
        },
        storage_classes={
            name: as_scheduled("storage", convert(document["storageClasses"][name], checks.Size))
            for name in config.storage_classes or ()
        },
        gpu_prices=_prices(config.gpu_prices or {}, document["gpuPrices"]),
        stranded_below=DEFAULT_STRANDED_BELOW
        | convert(document["strandedBelow"], checks.ResourceList).as_scheduled(),
        count_memory_empty_dirs=bool(config.count_memory_empty_dirs),
        exclude_nodes=config.exclude_nodes or (),
        ignored_resources=config.ignored_resources or (),
        not_ready_taints=config.not_ready_taints or (),
        node_series=config.node_series or "all",
        node_labels=_exported(config.node_labels or (), document["nodeLabels"]),
        namespace_labels=_exported(config.namespace_labels or (), document["namespaceLabels"]),
        pool_labels=config.pool_labels or DEFAULT_POOL_LABELS,
        pools={name: to_pool(document["pools"][name]) for name in config.pools or ()},
        gpu_resources={
            name: convert(document["gpuResources"][name], Name)
            for name in config.gpu_resources or ()
        },
        failure_domains=tuple(dict.fromkeys(config.failure_domains or ())),
        loss_exempt=tuple(map(_loss_exemption, config.loss_exempt or (), document["lossExempt"])),
        podless_kinds=config.podless_kinds or (),
        scoring=(config.scheduler or _Scheduler()).scoring or Settings.scoring,
        expendable_below_priority=int(config.expendable_below_priority or 0),
    )
    return replace(
        settings, profiles=tuple(to_profile(*each, path.parent, settings) for each in profiles)
    )


def _refuse_repeated_names(entries: Document) -> None:
    first: dict[str, Document] = {}
    for entry in entries:
        name = convert(entry["name"], str)
        if first.setdefault(name, entry) is not entry:
            raise entry["name"].error(f"{excerpt(name)} is already used on line {first[name].line}")


def _prices(skus: dict[str, Any], place: Document) -> dict[str, Decimal]:
    first: dict[str, str] = {}
    for sku in skus:
        if (other := first.setdefault(folded(sku), sku)) != sku:
            raise place[sku].error(f"{excerpt(sku)} and {excerpt(other)} are the same type")
    return {sku: Decimal(convert(place[sku], Price)) for sku in skus}


def _tolerations(entry: Document) -> tuple[Toleration, ...]:
    checks.check(entry, wire.PodSpec)
    return checks.decode_spec(entry).tolerations


def _loss_exemption(entry: _LossExemption, place: Document) -> LossExemption:
    if not (entry.namespace or entry.selector):
        raise place.error("needs a namespace, a selector or both")
    selector = selector_of(place["selector"]) if entry.selector else ()
    return LossExemption(entry.namespace or "", selector)


def _plain(number: int | None) -> int | None:
    return None if number is None else int(number)


def _admission(given: _Admission) -> AdmissionPlugins:
    flags = given.extended_resource_toleration, given.pod_node_selector
    return AdmissionPlugins(*(None if each is None else bool(each) for each in flags))


def _hardware(hardware: _Hardware) -> Hardware:
    return Hardware(
        sku=hardware.gpu_sku or None,
        gpus_per_node=_plain(hardware.num_gpus_per_node),
        vram_mib=_plain(hardware.vram_mb),
        total_gpus=_plain(hardware.total_gpus),
        budget_cap=_plain(hardware.budget_cap) or Hardware.budget_cap,
    )


def _exported(labels: tuple[str, ...], place: Document) -> tuple[str, ...]:
    by_exported_name: dict[str, str] = {}
    for index, label in enumerate(labels):
        other = by_exported_name.setdefault(label_name(label), label)
        if other != label:
            raise place[index].error(
                f"{excerpt(label)} and {excerpt(other)} would both be exported"
                f" as {excerpt(label_name(label))}"
            )
    return tuple(by_exported_name.values())
