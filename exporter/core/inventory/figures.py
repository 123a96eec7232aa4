"""All that is worked out for one node. It is done again only when that node changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu import dra
from exporter.core.gpu.classes import ClassOffer, classes_on
from exporter.core.gpu.devices import Unit
from exporter.core.gpu.holdings import Holder, holdings_on
from exporter.core.gpu.ledger import States, states_of
from exporter.core.gpu.offers import Offer, plugin_offers
from exporter.core.gpu.problems import Problem, reconcile
from exporter.core.gpu.shapes import Shape, ShapeLine, shapes_on
from exporter.core.gpu.sharing import Group, groups_on
from exporter.core.gpu.vendors import GpuKind
from exporter.core.model.account import Account, Line, Lines
from exporter.core.model.clamps import Clamp
from exporter.core.model.nodes import Location, location_of
from exporter.core.model.records import Amounts, Node, NodeState, Pod
from exporter.core.model.settings import Settings
from exporter.core.model.sums import adjust
from exporter.core.scheduling.fit import NodeFit, Plan, fit_on


class LedgerRow(NamedTuple):
    vendor: str
    sku: str
    resource: str
    kind: GpuKind
    states: States


@dataclass(frozen=True, slots=True)
class NodeFigures:
    name: str
    node: Node
    location: Location
    lines: Lines
    clamps: list[Clamp]
    ledger: list[LedgerRow]
    problems: tuple[Problem, ...]
    groups: list[Group]
    shapes: dict[Shape, ShapeLine]
    classes: dict[str, Line]
    fits: dict[str, NodeFit]
    holdings: dict[Holder, Decimal]

    @property
    def ready(self) -> bool:
        return self.node.state is NodeState.READY

    @property
    def has_gpus(self) -> bool:
        return bool(self.problems) or any(any(row.states) for row in self.ledger)


class Context(NamedTuple):
    """What a node's figures depend on beyond its own account."""

    settings: Settings
    pods: Mapping[str, Pod]
    classes: Mapping[str, ClassOffer]
    plans: list[Plan]


def work_out(
    account: Account, units: list[Unit], claims_known: bool, context: Context
) -> tuple[NodeFigures | None, dict[Holder, Decimal]]:
    """The node's figures, and who holds its GPUs: pods may do so while the node is absent."""
    settings, node = context.settings, account.node
    accelerators = settings.accelerators
    lines = account.lines() if node else {}
    offers = plugin_offers(node, lines, _terminating(account), accelerators) if node else []
    held = dra.add_units(offers, units, context.pods, accelerators) if claims_known else []
    holdings = holdings_on(account, offers, held, context.pods, accelerators)
    if node is None:
        return None, holdings

    dra_vendors = {dra.type_of(unit, accelerators).vendor for unit in units}
    problems = reconcile(node, offers, dra_vendors, settings)
    ready = node.state is NodeState.READY
    figures = NodeFigures(
        name=account.name,
        node=node,
        location=location_of(node.labels, settings.pool_labels),
        lines=lines,
        clamps=sorted(account.clamps()),
        ledger=sorted(_row(offer, ready, lines, settings) for offer in offers),
        problems=problems,
        groups=groups_on(account, context.pods),
        shapes=shapes_on(offers, ready),
        classes=classes_on(node, lines, context.classes),
        fits={
            plan.profile.name: fit_on(account, node, lines, offers, plan) for plan in context.plans
        },
        holdings=holdings,
    )
    return figures, holdings


def _terminating(account: Account) -> Amounts:
    held: Amounts = {}
    for pod in account.pods.values():
        if pod.terminating:
            adjust(held, pod.demand.amounts, 1)
    return held


def _row(offer: Offer, ready: bool, lines: Lines, settings: Settings) -> LedgerRow:
    states = states_of(offer, ready, lines, settings)
    return LedgerRow(offer.type.vendor, offer.type.sku, offer.resource, offer.kind, states)
