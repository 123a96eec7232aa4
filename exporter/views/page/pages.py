"""The status page and each node's page. Every list is cut short, so any cluster's page is small."""

import heapq
import time
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exporter import __version__
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.health import Health
from exporter.core.model.printable import printable
from exporter.queries import documents
from exporter.views import formatting

_FULLEST_SHOWN = 12


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = Environment(
    loader=PackageLoader("exporter.views.page"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"formatting": formatting, "version": __version__, "most_rows": 25}
_templates.filters |= {
    "human": formatting.human,
    "exact": formatting.exact,
    "spaced": formatting.spaced,
    "plural": formatting.plural,
    "segment": lambda name: quote(name, safe=""),
}


def overview(report: Report | None, health: Health) -> str:
    fullest = heapq.nsmallest(_FULLEST_SHOWN, report.nodes.values(), _emptiness) if report else []
    return _templates.get_template("overview.html").render(
        cluster=report and documents.overview(report),
        selected=report and documents.selected_shape(report),
        fullest=[documents.node(figures) for figures in fullest],
        health=health,
        now=time.time(),
    )


def _emptiness(figures: NodeFigures) -> tuple[float, float, str]:
    """By the resource with the least left, then by all of them."""
    left = [
        float(line.available) / float(line.allocatable)
        for line in figures.lines.values()
        if line.allocatable
    ] or [1.0]
    return min(left), sum(left) / len(left), figures.name


def node_page(inventory: Inventory, name: str, health: Health) -> str | None:
    report = inventory.report()
    if name not in report.nodes:
        return None
    explanation = documents.explanation(report, name)
    return _templates.get_template("node.html").render(node=explanation, health=health)
