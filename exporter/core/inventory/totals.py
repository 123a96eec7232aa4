"""Cluster totals, kept by taking back a node's old figures and adding its new ones."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

from exporter.core.gpu.classes import ClassOffer
from exporter.core.gpu.holdings import Holder, Holding, by_namespace
from exporter.core.gpu.ledger import States
from exporter.core.gpu.selection import ranked
from exporter.core.gpu.shapes import Shape, ShapeLine
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import ClassLine, ClusterLine, GpuKey, Report
from exporter.core.model.placement import Term
from exporter.core.model.quantity import ZERO
from exporter.core.model.sums import Maxima, RowSums, Sign


class Totals:
    def __init__(self) -> None:
        self._resources: RowSums[str] = RowSums()
        self._largest: Maxima[str] = Maxima()
        self._gpus: RowSums[GpuKey] = RowSums()
        self._holdings: RowSums[Holder] = RowSums()
        self._shapes: RowSums[Shape] = RowSums()
        self._classes: RowSums[str] = RowSums()
        self._largest_of_class: Maxima[str] = Maxima()

    def add_node(self, figures: NodeFigures, sign: Sign) -> None:
        ready = figures.ready
        for resource, line in figures.lines.items():
            room = (line.available, ZERO) if ready else (ZERO, line.available)
            amounts = line.capacity, line.allocatable, line.requested, *room
            self._resources.add(resource, amounts, sign)
            if ready:
                self._largest.add(resource, line.available, sign)
        pool, zone, _ = figures.location
        for row in figures.ledger:
            key = GpuKey(row.vendor, row.sku, row.resource, row.kind.value, pool, zone)
            self._gpus.add(key, row.states, sign)
        for shape, part in figures.shapes.items():
            self._shapes.add(shape, part, sign)
        for name, line in figures.classes.items():
            self._classes.add(name, (line.allocatable, line.available), sign)
            self._largest_of_class.add(name, line.available, sign)

    def add_holdings(self, holdings: Iterable[Holding], sign: Sign) -> None:
        for holder, amount in by_namespace(holdings).items():
            self._holdings.add(holder, (amount,), sign)

    def resources(self) -> dict[str, ClusterLine]:
        return {
            name: ClusterLine._make((*sums, self._largest.largest(name)))
            for name, sums in sorted(self._resources)
        }

    def gpus(self) -> dict[GpuKey, States]:
        return {key: States(*map(int, sums)) for key, sums in sorted(self._gpus)}

    def holdings(self) -> dict[Holder, Decimal]:
        return {holder: amount for holder, (amount,) in sorted(self._holdings)}

    def shapes(self) -> dict[Shape, ShapeLine]:
        shapes = {shape: ShapeLine(*map(int, sums)) for shape, sums in self._shapes}
        return {shape: shapes[shape] for shape in ranked(shapes)}

    def classes(self, offers: Mapping[str, ClassOffer]) -> dict[str, ClassLine]:
        lines = {}
        for name, offer in offers.items():
            allocatable, available = self._classes.get(name) or (ZERO, ZERO)
            largest = self._largest_of_class.largest(name)
            lines[name] = ClassLine(offer, allocatable, available, largest)
        return lines


def narrowed(report: Report, selector: Term) -> Report:
    """The report of the matching nodes alone. What does not belong to a node stays whole."""
    nodes = {
        name: figures
        for name, figures in report.nodes.items()
        if selector.matches(name, figures.node.labels)
    }
    totals = Totals()
    for figures in nodes.values():
        totals.add_node(figures, 1)
        totals.add_holdings(figures.holdings, 1)
    return replace(
        report,
        nodes=nodes,
        missing_nodes={},
        resources=totals.resources(),
        clamps=[clamp for clamp in report.clamps if not clamp.node or clamp.node in nodes],
        gpus=totals.gpus(),
        holdings=totals.holdings(),
        holdings_by_node={name: figures.holdings for name, figures in nodes.items()},
        shapes=totals.shapes(),
        pools={},
        classes=totals.classes({name: line.offer for name, line in report.classes.items()}),
    )
