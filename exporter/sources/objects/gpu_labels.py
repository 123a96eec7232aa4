"""What feature discovery and the clouds write in node labels about GPUs."""

import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from exporter.core.gpu.models import as_sxm
from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.quantity import MIB
from exporter.core.model.records import Amounts, GpuLabels
from exporter.sources.objects.values import Reader

_MIG_LABEL = re.compile(r"nvidia\.com/mig-(.+)\.(?:count|product|memory)")
_MIG_SUFFIX = re.compile(r"(.*?)-MIG-(.+)")
_AMD_COUNT = re.compile(r"((?:beta\.)?amd\.com/gpu\.[a-z-]+)\.(.+)")  # a property and its value
_INTEL_COUNT = re.compile(r"gpu\.intel\.com/device-id\.03[08]0-[0-9a-f]{4}\.count")
_INTEL_RESOURCES = ("gpu.intel.com/i915", "gpu.intel.com/xe")
_GKE_PREFIX = "cloud.google.com/gke-"
# Each is followed by name, manufacturer, count and memory. With it, the vendor if none is named.
_CLOUD_PREFIXES = {
    "karpenter.k8s.aws/instance-gpu-": "nvidia",
    "eks.amazonaws.com/instance-gpu-": "nvidia",
    "karpenter.azure.com/sku-gpu-": "nvidia",
    "karpenter.k8s.aws/instance-accelerator-": "",
    "eks.amazonaws.com/instance-accelerator-": "",
}


class _Labels:
    def __init__(self, labels: Mapping[str, str], reader: Reader) -> None:
        self.all = labels
        self.reader = reader

    def text(self, key: str) -> str:
        return self.all.get(key, "")

    def whole(self, key: str) -> int | None:
        return self.reader.whole(self.all.get(key), f"label {key}")

    def total(self, keys: Iterable[str]) -> int:
        return sum(self.whole(key) or 0 for key in keys)

    def mebibytes(self, key: str) -> int | None:
        value = self.whole(key)
        return value // MIB if value and value >= MIB else value or None  # some nodes give bytes


def read_gpu_labels(
    labels: Mapping[str, str], capacity: Amounts, reader: Reader
) -> tuple[GpuLabels, ...]:
    """One entry a vendor. Feature discovery sees the hardware, so it wins over a cloud's labels."""
    by_vendor: dict[str, GpuLabels] = {}
    for found in _candidates(_Labels(labels, reader), capacity):
        if found.product or found.count is not None or found.partitions or found.partition:
            first = by_vendor.get(found.vendor)
            by_vendor[found.vendor] = _with_units_of(found, first) if first else found
    # These need no driver, and say only that there are GPUs.
    operator = "nvidia" if labels.get("nvidia.com/gpu.present") == "true" else ""
    for vendor in (operator, labels.get("kubernetes.azure.com/accelerator", "")):
        if vendor in VENDORS:
            by_vendor.setdefault(vendor, GpuLabels(vendor))
    return tuple(by_vendor.values())


def _with_units_of(cloud: GpuLabels, discovered: GpuLabels) -> GpuLabels:
    """A cloud's own device plugin slices and shares cards without telling feature discovery."""
    if cloud.partition and not discovered.partition:
        return msgspec.structs.replace(cloud, product=discovered.product or cloud.product)
    if cloud.shared and not discovered.shared:
        return msgspec.structs.replace(discovered, replicas=cloud.replicas, shared=True)
    return discovered


def _candidates(labels: _Labels, capacity: Amounts) -> Iterator[GpuLabels]:
    yield _nvidia(labels)
    yield _amd(labels)
    yield _intel(labels, capacity)
    yield _gke(labels)
    if tpu := labels.text(f"{_GKE_PREFIX}tpu-accelerator"):
        yield GpuLabels("google", tpu, labels.whole(f"{_GKE_PREFIX}accelerator-count"))
    for prefix, usual_vendor in _CLOUD_PREFIXES.items():
        vendor = labels.text(f"{prefix}manufacturer").lower() or usual_vendor
        vendor = "intel" if vendor == "habana" else vendor
        product = labels.text(f"{prefix}name")
        if vendor in VENDORS:
            yield GpuLabels(
                vendor,
                product if "azure" in prefix else as_sxm(product),
                labels.whole(f"{prefix}count"),
                labels.mebibytes(f"{prefix}memory"),
            )


def _nvidia(labels: _Labels) -> GpuLabels:
    card = _nvidia_resource(labels, "nvidia.com/gpu")
    profiles = {match[1] for key in labels.all if (match := _MIG_LABEL.fullmatch(key))}
    partitions = {}
    for profile in sorted(profiles):
        piece = _nvidia_resource(labels, f"nvidia.com/mig-{profile}")
        if piece.count != 0:
            product = piece.product or card.product
            partitions[profile] = msgspec.structs.replace(piece, product=product, partition=profile)
    return msgspec.structs.replace(card, partitions=partitions)


def _nvidia_resource(labels: _Labels, resource: str) -> GpuLabels:
    product = labels.text(f"{resource}.product")
    strategy = labels.text(f"{resource}.sharing-strategy")
    shared = product.endswith("-SHARED") or strategy in ("time-slicing", "mps")
    product = product.removesuffix("-SHARED")
    sliced = _MIG_SUFFIX.fullmatch(product)
    if sliced and sliced[2] == "INVALID":  # the cards are partitioned unevenly, and not counted
        return GpuLabels("nvidia", sliced[1])
    return GpuLabels(
        "nvidia",
        sliced[1] if sliced else product,
        labels.whole(f"{resource}.count"),
        labels.mebibytes(f"{resource}.memory"),
        labels.whole(f"{resource}.replicas") or 1,
        shared,
        partition=sliced[2] if sliced else "",
        mps=strategy == "mps",
    )


def _amd(labels: _Labels) -> GpuLabels:
    """The labeller writes a property's value where all cards have the same, and counts of each."""
    counted: dict[str, list[str]] = {}
    for key in labels.all:
        if match := _AMD_COUNT.fullmatch(key):
            counted.setdefault(match[1], []).append(match[2])

    def value(name: str) -> str:
        old = counted.get(f"beta.amd.com/gpu.{name}", [])
        return labels.text(f"amd.com/gpu.{name}") or (old[0] if len(old) == 1 else "")

    vram_mib = None
    if vram := value("vram"):
        if match := re.fullmatch(r"([0-9]{1,9})([GM])(?:i?B?)", vram):
            vram_mib = int(match[1]) * (1024 if match[2] == "G" else 1) or None
        else:
            labels.reader.reject("label amd.com/gpu.vram")
    # AMD's docs name the second label, and its labeller writes the first.
    mode = value("compute-memory-partition") or labels.text("amd.com/compute-memory-partition")
    partition = mode if re.fullmatch(r"[dtqc]px_nps[0-9]", mode) else ""
    counts = (
        labels.total(f"{key}.{each}" for each in counted.get(key, ()))
        for name in ("device-id", "product-name", "family", "vram")
        for key in (f"beta.amd.com/gpu.{name}", f"amd.com/gpu.{name}")
    )
    # On partitioned cards, what is counted need not be cards.
    count = None if partition or not counted else next(filter(None, counts), None)
    return GpuLabels("amd", value("product-name"), count, vram_mib, partition=partition)


def _intel(labels: _Labels, capacity: Amounts) -> GpuLabels:
    by_device_id = labels.total(filter(_INTEL_COUNT.fullmatch, labels.all))
    count = by_device_id or labels.whole("gpu.intel.com/device.count") or None
    # No label shows the plugin's -shared-dev-num, only a capacity that is a multiple of the count.
    units = sum(int(capacity.get(name, 0)) for name in _INTEL_RESOURCES)
    replicas = max(1, units // count) if count and units % count == 0 else 1
    product = labels.text("gpu.intel.com/product")
    return GpuLabels("intel", product, count, None, replicas, replicas > 1)


def _gke(labels: _Labels) -> GpuLabels:
    product = labels.text(f"{_GKE_PREFIX}accelerator")
    partition = labels.text(f"{_GKE_PREFIX}gpu-partition-size")
    replicas = labels.whole(f"{_GKE_PREFIX}max-shared-clients-per-gpu") or 1
    # The count label is shared with TPU nodes, and counts cards where the resource counts slices.
    counted = product and not partition
    count = labels.whole(f"{_GKE_PREFIX}accelerator-count") if counted else None
    return GpuLabels("nvidia", product, count, None, replicas, replicas > 1, partition=partition)
