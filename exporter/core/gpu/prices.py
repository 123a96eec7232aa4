"""What GPUs cost, by `gpuPrices`."""

from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from exporter.core.gpu.models import SKU_VENDORS
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.settings import Settings


@lru_cache(maxsize=1024)
def folded(sku: str) -> str:
    """`H100-SXM` means `h100_sxm`."""
    return sku.strip().lower().replace("-", "_").replace(" ", "_")


def hourly_price(
    settings: Settings, sku: str, kind: GpuKind, gpus: Decimal | int
) -> Decimal | None:
    """A slice or a vGPU has a sku of its own. A slot has its card's sku, and not its price."""
    prices = () if kind is GpuKind.SHARED else settings.gpu_prices.items()
    return next((price * gpus for key, price in prices if folded(key) == folded(sku)), None)


def priced_skus(settings: Settings, present: Iterable[str]) -> dict[str, str | None]:
    """For each key, the present or known sku that it names, if any."""
    skus = {folded(sku): sku for sku in (*SKU_VENDORS, *sorted(present))}
    return {key: skus.get(folded(key)) for key in settings.gpu_prices}
