"""The one table of accelerator vendors: which resources and DRA drivers are theirs."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from exporter.core.model.settings import Settings

GPUSHARE_MEMORY, GPUSHARE_CARDS = "aliyun.com/gpu-mem", "aliyun.com/gpu-count"
NEURON_CORES = "aws.amazon.com/neuroncore"


class GpuKind(StrEnum):
    CARD = "card"
    MIG = "mig"
    SHARED = "shared"
    VGPU = "vgpu"
    DRA = "dra"


@dataclass(frozen=True)
class Vendor:
    name: str
    resource: str  # what a pod asks for to get a whole card
    others: tuple[tuple[str, GpuKind], ...] = ()  # patterns; may capture `model` and `partition`
    drivers: tuple[str, ...] = ()
    second_names: tuple[str, ...] = ()  # of the same cards; the larger unit comes first
    uncounted: str = "(?!)"  # a pattern of names that offer its cards in a unit we cannot count


VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor(
            "nvidia",
            "nvidia.com/gpu",
            (
                (r"nvidia\.com/(gpu\.shared|vgpu)", GpuKind.SHARED),
                (r"nvidia\.com/pgpu", GpuKind.CARD),
                (r"nvidia\.com/mig-(?P<partition>.+)\.shared", GpuKind.SHARED),
                (r"nvidia\.com/mig-(?P<partition>.+)", GpuKind.MIG),
                (r"nvidia\.com/(?P<model>.+[-_][0-9]+[ABCQ])", GpuKind.VGPU),
                # Passthrough names start with the chip, as the PCI database has it.
                (
                    r"nvidia\.com/(?i:(?:G[KMPVAHB]|TU|AD)[0-9]{2,3}[A-Z]*_"
                    r"(?!.*(?:NVSWITCH|AUDIO|USB))(?P<model>.+))",
                    GpuKind.CARD,
                ),
            ),
            drivers=("gpu.nvidia.com",),
            second_names=(GPUSHARE_MEMORY,),
            # A passthrough device with no known name has its PCI id, and may be a card or a switch.
            uncounted=r"aliyun\.com/gpu-mem|nvidia\.com/[0-9a-fA-F]{4}",
        ),
        Vendor(
            "amd",
            "amd.com/gpu",
            (
                (r"amd\.com/spx_nps[0-9]", GpuKind.CARD),
                (r"amd\.com/(?P<partition>[dtqc]px_nps[0-9])", GpuKind.MIG),
            ),
            drivers=("gpu.amd.com",),
        ),
        Vendor(
            "intel",
            "gpu.intel.com/i915",
            ((r"gpu\.intel\.com/xe|habana\.ai/gaudi", GpuKind.CARD),),
            drivers=("gpu.intel.com", "gaudi.intel.com"),
        ),
        Vendor(
            "aws",
            "aws.amazon.com/neuron",
            ((r"aws\.amazon\.com/neuron(device|core)", GpuKind.CARD),),
            drivers=("neuron.aws.com",),
            second_names=("aws.amazon.com/neurondevice", NEURON_CORES),
        ),
        Vendor("google", "google.com/tpu"),
        Vendor(
            "huawei",
            "huawei.com/Ascend910",
            (
                (r"huawei\.com/Ascend[0-9]+[A-Za-z0-9]*(-[0-9]+)?", GpuKind.CARD),
                (r"huawei\.com/Ascend[0-9]+[A-Za-z0-9]*-[0-9]+c(\..+)?", GpuKind.VGPU),
            ),
        ),
    )
}
_DRIVER_VENDORS = {driver: each.name for each in VENDORS.values() for driver in each.drivers}


@dataclass(frozen=True)
class Accelerator:
    vendor: str
    kind: GpuKind = GpuKind.CARD
    model: str = ""  # where the resource's own name tells it
    partition: str = ""


@lru_cache(maxsize=1024)
def _from_table(resource: str) -> Accelerator | None:
    for vendor in VENDORS.values():
        if resource == vendor.resource:
            return Accelerator(vendor.name)
        for pattern, kind in vendor.others:
            if match := re.fullmatch(pattern, resource):
                return Accelerator(vendor.name, kind, **match.groupdict())
    return None


def accelerator_of(resource: str, settings: Settings) -> Accelerator | None:
    configured = settings.gpu_resources.get(resource)
    return _from_table(resource) or (Accelerator(configured) if configured else None)


def driver_vendor(driver: str, settings: Settings) -> str | None:
    return settings.gpu_resources.get(driver) or _DRIVER_VENDORS.get(driver)
