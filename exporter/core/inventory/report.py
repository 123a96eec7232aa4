"""The whole cluster's figures at one moment: what every view is drawn from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu.classes import ClassOffer
from exporter.core.gpu.holdings import Holder
from exporter.core.gpu.ledger import States
from exporter.core.gpu.selection import Rejected, Selected
from exporter.core.gpu.shapes import Shape, ShapeLine
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.storage import StorageLine
from exporter.core.model.clamps import Clamp, Reason
from exporter.core.model.records import Amounts, Kind
from exporter.core.scheduling.fit import Plan


class ClusterLine(NamedTuple):
    capacity: Decimal
    allocatable: Decimal
    requested: Decimal
    available: Decimal  # on ready nodes
    available_unschedulable: Decimal
    largest_available: Decimal


class GpuKey(NamedTuple):
    vendor: str
    sku: str
    resource: str
    kind: str
    pool: str
    zone: str


class ClassLine(NamedTuple):
    offer: ClassOffer
    allocatable: Decimal
    available: Decimal
    largest_available: Decimal


class FitLine(NamedTuple):
    plan: Plan
    replicas: int
    after_preemption: int | None  # None for a profile without a priority
    limited_nodes: dict[str, int]
    unmodelled: tuple[str, ...]

    @property
    def upper_bound(self) -> bool:
        return bool(self.unmodelled)


@dataclass(frozen=True)
class Report:
    """Its mappings are the inventory's own, so it holds only until the next change."""

    nodes: Mapping[str, NodeFigures]
    resources: dict[str, ClusterLine]
    namespaces: Mapping[str, Amounts]
    pending: Amounts
    clamps: list[Clamp]
    clamps_entered: Counter[Reason]
    gpus: dict[GpuKey, States]
    holdings: dict[Holder, Decimal]
    unserved: dict[str, int]
    shapes: dict[Shape, ShapeLine]  # best first
    selection: Selected | Rejected | None
    classes: dict[str, ClassLine]
    storage: dict[str, StorageLine]
    fits: dict[str, FitLine]
    invalid: Counter[Kind]
