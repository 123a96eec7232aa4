"""The table of known GPU models, and the `sku` that any product name gets."""

import re
from functools import lru_cache
from typing import NamedTuple


class KnownModel(NamedTuple):
    vendor: str
    words: tuple[str, ...]  # any one of these whole words names the model
    sku: str  # its SXM form's, if it has two
    pcie_sku: str = ""


KNOWN_MODELS = (
    KnownModel("nvidia", ("vr", "vr200"), "vr_nvl72"),
    KnownModel("nvidia", ("gb200",), "gb200"),
    KnownModel("nvidia", ("gb10",), "gb10"),
    KnownModel("nvidia", ("b300",), "b300_sxm"),
    KnownModel("nvidia", ("b200",), "b200_sxm"),
    KnownModel("nvidia", ("h200",), "h200_sxm"),
    KnownModel("nvidia", ("h100",), "h100_sxm", "h100_pcie"),
    KnownModel("nvidia", ("a100",), "a100_sxm", "a100_pcie"),
    KnownModel("nvidia", ("a30",), "a30"),
    KnownModel("nvidia", ("l40s",), "l40s"),
    KnownModel("nvidia", ("l40",), "l40"),
    KnownModel("nvidia", ("l4",), "l4"),
    KnownModel("nvidia", ("v100",), "v100_sxm", "v100_pcie"),
    KnownModel("nvidia", ("t4",), "t4"),
    KnownModel("amd", ("mi355", "mi355x"), "instinct_mi355x"),
    KnownModel("amd", ("mi350", "mi350x"), "instinct_mi350x"),
    KnownModel("amd", ("mi325", "mi325x"), "instinct_mi325x"),
    KnownModel("amd", ("mi308", "mi308x"), "instinct_mi308x"),
    KnownModel("amd", ("mi300", "mi300x", "mi300a"), "mi300"),
    KnownModel("amd", ("mi200", "mi210", "mi250", "mi250x"), "mi200"),
)
_BY_WORD = {word: model for model in KNOWN_MODELS for word in model.words}
SKU_VENDORS = {
    sku: model.vendor for model in KNOWN_MODELS for sku in (model.sku, model.pcie_sku) if sku
}

_VENDOR_WORDS = {"nvidia", "amd", "intel", "habana", "aws", "google", "huawei"}
_SXM_WORD = re.compile(r"sxm[0-9]*|hgx|dgx|dgxs|hbm3")
# GKE names its SXM cards without saying so.
_SXM_NAMES = {"h100_80gb", "h100_mega_80gb", "a100_80gb", "tesla_a100", "tesla_v100"}
_VGPU_PROFILE = re.compile(r".+[^a-z0-9][0-9]+[abcq]")


def _words(product: str) -> list[str]:
    return [word for word in re.findall("[a-z0-9]+", product.lower()) if word not in _VENDOR_WORDS]


def is_vgpu(product: str) -> bool:
    """Whether the name ends in a vGPU profile, as `GRID A100-10C` does."""
    return _VGPU_PROFILE.fullmatch(product.lower()) is not None


def as_sxm(product: str) -> str:
    """The name of a model's SXM form, for a cloud that rents no other."""
    model = _BY_WORD.get(product.lower())
    return model.sku if model else product


@lru_cache(maxsize=1024)
def sku_of(product: str) -> str:
    """The known SKU, else the model's own words. Empty if the name has none."""
    words = _words(product)
    name = "_".join(words)
    model = next((_BY_WORD[word] for word in words if word in _BY_WORD), None)
    # A vGPU or an NVL board is another product than the card whose name it carries.
    if model is None or is_vgpu(product) or "nvl" in words:
        return name
    if not model.pcie_sku or name in _SXM_NAMES or any(map(_SXM_WORD.fullmatch, words)):
        return model.sku
    return model.pcie_sku if "pcie" in words else name


class GpuType(NamedTuple):
    vendor: str
    sku: str
    vram_mib: int | None
    whole: bool  # a whole card, not a slice or a vGPU


def gpu_type(
    vendor: str, product: str, partition: str, vram_mib: int | None, unnamed: str
) -> GpuType:
    """`unnamed` is the sku where nothing tells the model: the resource's or the driver's name."""
    sku = sku_of(product) or unnamed
    if partition and partition not in sku:
        sku += f"_mig_{partition}" if vendor == "nvidia" else f"_{partition}"
    return GpuType(vendor, sku, vram_mib, not partition and not is_vgpu(product))
