"""Pools in words, for the terminal and the page alike."""

from exporter.queries.pools import PoolNodeSize, PoolRow, ScalableGpus
from exporter.views.formatting import human

NO_POOLS = "No NodePool of Karpenter, and no status of cluster-autoscaler, was found."


def size(each: PoolNodeSize) -> str:
    amounts = ", ".join(
        f"{name} {human(amount, name)}"
        for name, amount in each.allocatable.items()
        if name in ("cpu", "memory") or "/" in name
    )
    return f"{each.instance_type}: {amounts}" if each.instance_type else amounts


def gpus(each: ScalableGpus) -> str:
    return f"{'any number of' if each.gpus is None else each.gpus} {each.sku}"


def notes(row: PoolRow) -> list[str]:
    needs = (f"its nodes are not known; the config can tell: {each}" for each in row.config_needed)
    return [*row.causes, *needs]
