"""What GPUs cost, by `gpuPrices`."""

from decimal import Decimal

from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.settings import Settings


def hourly_price(
    settings: Settings, sku: str, kind: GpuKind, gpus: Decimal | int
) -> Decimal | None:
    """A slice or a vGPU has a sku of its own. A slot has its card's sku, and not its price."""
    price = settings.gpu_prices.get(sku)
    return None if price is None or kind is GpuKind.SHARED else price * gpus
