"""Reads and checks the config file."""

from collections import Counter
from pathlib import Path

from exporter.core.model.errors import excerpt
from exporter.core.model.quantity import EXACT, ZERO, as_scheduled
from exporter.core.model.records import Amounts, GpuClass
from exporter.core.model.settings import (
    DEFAULT_POOL_LABELS,
    DEFAULT_STRANDED_BELOW,
    Hardware,
    Profile,
    Settings,
    label_name,
)
from exporter.sources.files.constraints import (
    pod_affinities,
    read_placement,
    read_tolerations,
    resource_name,
)
from exporter.sources.files.fields import Field
from exporter.sources.files.reading import read_text
from exporter.sources.files.yaml_documents import MAX_DOCUMENT_BYTES, only_document

_PROFILE_KEYS = (
    "requests",
    "gpus",
    "nodeSelector",
    "tolerations",
    "affinity",
    "extendedResourceToleration",
    "priority",
    "minReplicas",
)


def load_config(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    text = read_text(path, MAX_DOCUMENT_BYTES)
    config = Field.root(text, only_document(text)).only(
        "hardware",
        "profiles",
        "gpuClasses",
        "storageClasses",
        "strandedBelow",
        "countMemoryEmptyDirs",
        "excludeNodes",
        "ignoredResources",
        "nodeSeries",
        "nodeLabels",
        "poolLabels",
        "gpuResources",
    )
    profiles = _named(config["profiles"], *_PROFILE_KEYS)
    gpu_classes = _named(config["gpuClasses"], "resourceName", "tolerations")
    return Settings(
        hardware=_hardware(config["hardware"]),
        profiles=tuple(_profile(each) for each in profiles.values()),
        gpu_classes={name: _gpu_class(each) for name, each in gpu_classes.items()},
        storage_classes={
            name: as_scheduled("storage", size.quantity())
            for name, size in config["storageClasses"].entries().items()
        },
        stranded_below=DEFAULT_STRANDED_BELOW
        | _amounts(config["strandedBelow"].only(*DEFAULT_STRANDED_BELOW)),
        count_memory_empty_dirs=config["countMemoryEmptyDirs"].boolean(),
        exclude_nodes=_names(config["excludeNodes"]),
        ignored_resources=_names(config["ignoredResources"]),
        node_series=config["nodeSeries"].choice("all", "gpu", "none", default="all"),
        node_labels=_node_labels(config["nodeLabels"]),
        pool_labels=_names(config["poolLabels"]) or DEFAULT_POOL_LABELS,
        gpu_resources={
            name: vendor.name() for name, vendor in config["gpuResources"].entries().items()
        },
    )


def _names(names: Field) -> tuple[str, ...]:
    return tuple(each.name() for each in names.items())


def _named(entries: Field, *other_keys: str) -> dict[str, Field]:
    named: dict[str, Field] = {}
    for entry in entries.items():
        name = entry.only("name", *other_keys)["name"].name()
        if name in named:
            raise entry["name"].error(f"{excerpt(name)} is already used on line {named[name].line}")
        named[name] = entry
    return named


def _amounts(amounts: Field) -> Amounts:
    return {
        resource_name(name, each): as_scheduled(name, each.quantity(name))
        for name, each in amounts.entries().items()
    }


def _hardware(hardware: Field) -> Hardware:
    hardware.only("gpuSku", "numGpusPerNode", "vramMb", "totalGpus", "budgetCap")
    return Hardware(
        sku=hardware["gpuSku"].text().strip() or None,
        gpus_per_node=hardware["numGpusPerNode"].integer(1),
        vram_mib=hardware["vramMb"].integer(1),
        total_gpus=hardware["totalGpus"].integer(1),
        budget_cap=hardware["budgetCap"].integer(1) or Hardware.budget_cap,
    )


def _profile(profile: Field) -> Profile:
    requests = _amounts(profile["requests"])
    class_counts: Counter[str] = Counter()
    for entry in profile["gpus"].items():
        count = entry.only("className", "name", "count")["count"].integer(1) or 1
        if entry["className"].given == entry["name"].given:
            raise entry.error("needs either className or name, the name of a resource")
        if entry["className"].given:
            class_counts[entry["className"].name()] += count
        else:
            resource = resource_name(entry["name"].name(), entry["name"])
            requests[resource] = EXACT.add(requests.get(resource, ZERO), count)
    return Profile(
        name=profile["name"].name(),
        requests={name: amount for name, amount in requests.items() if amount},
        class_counts=dict(class_counts),
        placement=read_placement(profile),
        extended_resource_toleration=profile["extendedResourceToleration"].boolean(),
        priority=profile["priority"].integer(-(2**31)),
        min_replicas=profile["minReplicas"].integer(0),
        unmodelled=pod_affinities(profile),
    )


def _gpu_class(entry: Field) -> GpuClass:
    resource = resource_name(entry["resourceName"].name(), entry["resourceName"])
    return GpuClass(resource, read_tolerations(entry["tolerations"]))


def _node_labels(labels: Field) -> tuple[str, ...]:
    by_exported_name: dict[str, str] = {}
    for entry in labels.items():
        label = entry.name()
        other = by_exported_name.setdefault(label_name(label), label)
        if other != label:
            raise entry.error(
                f"{excerpt(label)} and {excerpt(other)} would both be exported"
                f" as {excerpt(label_name(label))}"
            )
    return tuple(by_exported_name.values())
