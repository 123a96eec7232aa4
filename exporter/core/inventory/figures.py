"""All that is computed for one node. It is computed again only when that node changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from exporter.core.dra.devices import PoolDevices
from exporter.core.gpu import dra
from exporter.core.gpu.classes import ClassOffer, classes_on
from exporter.core.gpu.devices import units_in
from exporter.core.gpu.hidden_limits import HiddenLimit, causes, deliverable, hidden_limits_on
from exporter.core.gpu.holdings import Holding, holdings_on
from exporter.core.gpu.ledger import LedgerRow, ledger_row, stranded_by
from exporter.core.gpu.plugins import plugin_offers
from exporter.core.gpu.problems import Problem, reconcile
from exporter.core.gpu.shapes import Shape, ShapeLine, shapes_on
from exporter.core.gpu.sharing import Group, groups_on
from exporter.core.gpu.unread import close_groups, close_offers
from exporter.core.inventory.index import Index
from exporter.core.model.clamps import Clamp
from exporter.core.model.node_info import Line, Lines, NodeInfo
from exporter.core.model.nodes import Location, location_of
from exporter.core.model.records import Amounts, Kind, Node, NodeState, Pod


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class NodeFigures:
    """Nothing in it changes once it is made, so another thread may read it without a lock."""

    name: str
    node: Node
    pods: Mapping[str, Pod]  # by namespace/name
    nominated: Mapping[str, Pod]
    location: Location
    lines: Lines
    clamps: tuple[Clamp, ...]
    ledger: tuple[LedgerRow, ...]
    stranded_by: tuple[tuple[str, Decimal], ...]
    problems: tuple[Problem, ...]
    hidden_limits: tuple[HiddenLimit, ...]
    groups: tuple[Group, ...]
    shapes: Mapping[Shape, ShapeLine]
    classes: Lines  # by GPU class
    holdings: tuple[Holding, ...]
    devices: tuple[PoolDevices, ...]  # its own, of every DRA driver

    @property
    def ready(self) -> bool:
        return self.node.state is NodeState.READY

    @property
    def has_gpus(self) -> bool:
        return bool(self.problems) or any(any(row.states) for row in self.ledger)

    def hidden_gpu_limits(self, requests: Amounts) -> tuple[str, ...]:
        """Why a pod with these requests may not get its GPUs here, though it is bound."""
        return causes(self.hidden_limits, requests)

    def most_for_one_container(self, resource: str) -> int:
        limits = [each for each in self.hidden_limits if each.resource == resource]
        available = int(deliverable(self.lines, limits).get(resource, Line()).available)
        sizes = (each.per_container for each in limits if each.per_container is not None)
        return min([available, *sizes])


def node_figures(
    name: str, index: Index, classes: Mapping[str, ClassOffer]
) -> tuple[NodeFigures | None, tuple[Holding, ...]]:
    """The node's figures, and who holds its GPUs: pods may do so while the node is absent."""
    info = index.nodes.get(name) or NodeInfo(name)
    settings, node, pods = index.settings, info.node, index.records[Kind.PODS]
    lines = info.lines() if node else {}
    offers = plugin_offers(node, lines, info.pods.values(), settings) if node else []
    devices = index.devices.on(name, index.version)
    units = units_in(devices, settings)
    claims_listed = Kind.RESOURCE_CLAIMS in index.listed
    held = dra.add_units(offers, units, pods) if claims_listed else []
    holdings = holdings_on(info, offers, held, pods, settings)
    if node is None:
        return None, holdings

    dra_vendors = {unit.type.vendor for unit in units}
    unknown = index.unread - index.listed  # the last figures of a stale kind stand
    close_offers(offers, info, dra_vendors, unknown)
    problems = reconcile(node, offers, dra_vendors, settings)
    hidden_limits = tuple(hidden_limits_on(node, lines, offers, settings))
    ready = node.state is NodeState.READY
    ledger = tuple(sorted(ledger_row(offer, ready, lines, settings) for offer in offers))
    figures = NodeFigures(
        name=name,
        node=node,
        pods=info.pods.copy(),
        nominated=info.nominated.copy(),
        location=location_of(node.labels, settings.pool_labels),
        lines=lines,
        clamps=tuple(sorted(info.clamps())),
        ledger=ledger,
        stranded_by=stranded_by(ledger, lines, settings),
        problems=problems,
        hidden_limits=hidden_limits,
        groups=tuple(close_groups(groups_on(info, pods), info, unknown)),
        shapes=shapes_on(offers, ready),
        classes=classes_on(node, deliverable(lines, hidden_limits), classes),
        holdings=holdings,
        devices=devices,
    )
    return figures, holdings
