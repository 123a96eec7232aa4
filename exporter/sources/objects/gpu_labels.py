"""What feature discovery and the clouds write in node labels about GPUs."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from exporter.core.gpu.models import as_sxm
from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.quantity import MIB
from exporter.core.model.records import GpuLabels
from exporter.sources.objects.values import Reader

_MIG_LABEL = re.compile(r"nvidia\.com/mig-(.+)\.(?:count|product|memory)")
_MIG_SUFFIX = re.compile(r"(.*?)-MIG-(.+)")
_AWS_PREFIXES = ("karpenter.k8s.aws/instance-gpu-", "eks.amazonaws.com/instance-gpu-")
_AZURE_PREFIX = "karpenter.azure.com/sku-gpu-"
_GKE_PREFIX = "cloud.google.com/gke-"


class _Labels:
    def __init__(self, labels: Mapping[str, str], reader: Reader) -> None:
        self.all = labels
        self.reader = reader

    def text(self, key: str) -> str:
        return self.all.get(key, "")

    def whole(self, key: str) -> int | None:
        return self.reader.whole(self.all.get(key), f"label {key}")

    def mebibytes(self, key: str) -> int | None:
        value = self.whole(key)
        return value // MIB if value and value >= MIB else value or None  # some nodes give bytes


def read_gpu_labels(labels: Mapping[str, str], reader: Reader) -> tuple[GpuLabels, ...]:
    """One entry a vendor. Feature discovery sees the hardware, so it wins over a cloud's labels."""
    by_vendor: dict[str, GpuLabels] = {}
    for found in _candidates(_Labels(labels, reader)):
        if found.product or found.count is not None or found.partitions:
            first = by_vendor.get(found.vendor)
            by_vendor[found.vendor] = _with_units_of(found, first) if first else found
    return tuple(by_vendor.values())


def _with_units_of(cloud: GpuLabels, discovered: GpuLabels) -> GpuLabels:
    """A cloud's own device plugin slices and shares cards without telling feature discovery."""
    if cloud.partition and not discovered.partition:
        return msgspec.structs.replace(cloud, product=discovered.product or cloud.product)
    if cloud.shared and not discovered.shared:
        return msgspec.structs.replace(discovered, replicas=cloud.replicas, shared=True)
    return discovered


def _candidates(labels: _Labels) -> Iterator[GpuLabels]:
    yield _nvidia(labels)
    yield _amd(labels)
    yield _gke(labels)
    yield GpuLabels("google", labels.text(f"{_GKE_PREFIX}tpu-accelerator"))
    for prefix in (*_AWS_PREFIXES, _AZURE_PREFIX):
        vendor = labels.text(f"{prefix}manufacturer").lower() or "nvidia"
        vendor = "intel" if vendor == "habana" else vendor
        product = labels.text(f"{prefix}name")
        if vendor in VENDORS:
            yield GpuLabels(
                vendor,
                as_sxm(product) if prefix in _AWS_PREFIXES else product,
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
    return GpuLabels(
        "nvidia",
        sliced[1] if sliced else product,
        labels.whole(f"{resource}.count"),
        labels.mebibytes(f"{resource}.memory"),
        labels.whole(f"{resource}.replicas") or 1,
        shared,
        sliced[2] if sliced else "",
    )


def _amd(labels: _Labels) -> GpuLabels:
    vram_mib = None
    if vram := labels.text("amd.com/gpu.vram"):
        if match := re.fullmatch(r"([0-9]{1,9})([GM])(?:i?B?)", vram):
            vram_mib = int(match[1]) * (1024 if match[2] == "G" else 1) or None
        else:
            labels.reader.reject("label amd.com/gpu.vram")
    mode = labels.text("amd.com/compute-memory-partition")
    partition = mode if re.fullmatch(r"[dtqc]px_nps[0-9]", mode) else ""
    product = labels.text("amd.com/gpu.product-name")
    return GpuLabels("amd", product, vram_mib=vram_mib, partition=partition)


def _gke(labels: _Labels) -> GpuLabels:
    product = labels.text(f"{_GKE_PREFIX}accelerator")
    partition = labels.text(f"{_GKE_PREFIX}gpu-partition-size")
    replicas = labels.whole(f"{_GKE_PREFIX}max-shared-clients-per-gpu") or 1
    # The count label is shared with TPU nodes, and counts cards where the resource counts slices.
    counted = product and not partition
    count = labels.whole(f"{_GKE_PREFIX}accelerator-count") if counted else None
    return GpuLabels("nvidia", product, count, None, replicas, replicas > 1, partition)
