"""The whole cluster's figures at one moment: what every view is drawn from."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu.classes import ClassOffer
from exporter.core.gpu.holdings import Holder, Holding
from exporter.core.gpu.ledger import States
from exporter.core.gpu.selection import Rejected, Selected
from exporter.core.gpu.shapes import Shape, ShapeLine
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.storage import StorageLine
from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.gaps import Gaps
from exporter.core.model.records import Amounts, Kind, Pod, PodField, Record
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.version import Version
from exporter.core.pools.ledger import Pool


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


@dataclass(frozen=True)
class Report:
    """It shares nothing that changes with the inventory, so it stays true of its moment."""

    settings: Settings
    version: Version
    listed: frozenset[Kind]  # the kinds that were read
    absent: frozenset[Kind]  # listed as empty only because a dump has none
    unread: frozenset[Kind]  # forbidden, failing or stale. Any other unlisted kind is not installed
    unread_fields: frozenset[PodField]
    gaps: Gaps
    nodes: Mapping[str, NodeFigures]
    missing_nodes: Mapping[str, Mapping[str, Pod]]  # the pods bound to each name that no node has
    pending_pods: Mapping[str, Pod]  # gated ones too
    records: Mapping[Kind, Mapping[str, Record]]  # of the other kinds; a new mapping once changed
    resources: dict[str, ClusterLine]
    namespaces: Mapping[str, Amounts]
    pending: Amounts
    clamps: list[Clamp]
    clamps_entered: Counter[ClampReason]
    gpus: dict[GpuKey, States]
    holdings: dict[Holder, Decimal]
    holdings_by_node: Mapping[str, tuple[Holding, ...]]  # also of a node that only pods name
    unserved: dict[str, int]
    shapes: dict[Shape, ShapeLine]  # best first; last those that only a pool at zero has
    selection: Selected | Rejected | None
    classes: dict[str, ClassLine]
    storage: dict[str, StorageLine]
    pools: Mapping[str, Pool]
    invalid: Counter[Kind]
    stale: frozenset[Kind] = frozenset()  # a running exporter sets it

    def unread_causes(self, *needed: PodField) -> list[str]:
        """The marks of an answer that needs these fields: one for each that the input lacks."""
        return [Unmodelled.UNREAD_KIND.of(each) for each in needed if each in self.unread_fields]

    def bound_pods(self) -> Iterator[Mapping[str, Pod]]:
        """Those of each node, and of each missing one."""
        yield from (figures.pods for figures in self.nodes.values())
        yield from self.missing_nodes.values()

    def skus(self) -> set[str]:
        """The GPU types of nodes, of holders and of pools at zero."""
        found = {key.sku for key in self.gpus} | {holder.sku for holder in self.holdings}
        return found | {shape.type.sku for shape in self.shapes}

    def offered_resources(self) -> list[str]:
        """Those that some node has, the largest capacity first."""
        most_first = sorted(self.resources.items(), key=lambda each: -each[1].capacity)
        return [name for name, line in most_first if line.capacity]
