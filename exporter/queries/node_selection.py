"""`--selector`: a question about some of the nodes."""

from collections.abc import Callable
from typing import Annotated

from exporter.core.inventory.report import Report
from exporter.core.inventory.totals import narrowed
from exporter.core.model.notices import Notice
from exporter.core.model.selector import parse_selector
from exporter.queries.parameters import Flag
from exporter.queries.question import A, Context
from exporter.queries.sorting import Sorted, sorted_answer


class OfNodes(Sorted, frozen=True):
    selector: Annotated[str, Flag("Only nodes with these labels, as in kubectl.", short="-l")] = ""


def selected_nodes(context: Context, given: OfNodes) -> Report:
    term = parse_selector(given.selector) if given.selector else None
    report = context.report()
    if term and not (report := narrowed(report, term)).nodes:
        context.warn(Notice("warning", "no node matches --selector"))
    return report


def of_nodes(query: Callable[[Report], A]) -> Callable[[Context, OfNodes], A]:
    """Runs a query on the selected nodes, and sorts its rows."""
    return lambda context, given: sorted_answer(query(selected_nodes(context, given)), given)
