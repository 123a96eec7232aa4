"""The status page and each node's page. Every list is cut short, so any cluster's page is small."""

import time
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exporter import __version__
from exporter.core.inventory.report import Report
from exporter.core.model.health import Health
from exporter.core.model.printable import printable
from exporter.queries.answer import share
from exporter.queries.explain_node import explain_node
from exporter.queries.nodes import fullest_nodes
from exporter.queries.overview import overview
from exporter.queries.shapes import selected_shape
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
    "share": share,
    "spaced": formatting.spaced,
    "plural": formatting.plural,
    "segment": lambda name: quote(name, safe=""),
}


def overview_page(report: Report | None, health: Health) -> str:
    return _templates.get_template("overview.html").render(
        cluster=report and overview(report),
        selected=report and selected_shape(report),
        fullest=report and fullest_nodes(report, _FULLEST_SHOWN).nodes,
        health=health,
        now=time.time(),
    )


def node_page(report: Report, name: str, health: Health) -> str:
    node = explain_node(report, name)
    return _templates.get_template("node.html").render(node=node, health=health)
