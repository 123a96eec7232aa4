"""`show` and `explain`: what is used and what is left."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from exporter.cli.options import flag, with_source
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.inventory.report import Report
from exporter.core.inventory.totals import narrowed
from exporter.core.model.errors import InputError
from exporter.core.model.notices import Notice
from exporter.core.model.selector import parse_selector
from exporter.queries import classes, gpus, nodes, overview, shapes, storage
from exporter.queries.answer import Answer
from exporter.queries.explain_node import explain_node
from exporter.queries.sorting import sorted_answer


class Topic(StrEnum):
    NODES = "nodes"
    GPUS = "gpus"
    SHAPES = "shapes"
    CLASSES = "classes"
    STORAGE = "storage"


_QUERIES: dict[Topic | None, Callable[[Report], Answer]] = {
    None: overview.overview,
    Topic.NODES: nodes.nodes,
    Topic.GPUS: gpus.gpus,
    Topic.SHAPES: shapes.shapes,
    Topic.CLASSES: classes.classes,
    Topic.STORAGE: storage.storage,
}


@with_source
def show(
    source: Source,
    topic: Annotated[Topic | None, typer.Argument(help="Default: an overview.")] = None,
    selector: Annotated[
        str | None, flag("--selector", "-l", help="Only nodes with these labels, as in kubectl.")
    ] = None,
    sort: Annotated[
        str | None, flag("--sort", help="A JSON field; for nodes also a resource, or gpu.")
    ] = None,
    reverse: Annotated[bool, flag("--reverse", help="Turn the order around.")] = False,
    output: Output = Format.TABLE,
) -> None:
    """Tables of what is used and what is left."""
    term = parse_selector(selector) if selector else None
    if term and topic is Topic.STORAGE:
        raise InputError("--selector picks nodes, and storage classes have none")
    report = source.sync().report
    if term and not (report := narrowed(report, term)).nodes:
        source.warnings.append(Notice("warning", "no node matches --selector"))
    print_answer(sorted_answer(_QUERIES[topic](report), sort, reverse), output)


@with_source
def explain(
    source: Source,
    node: Annotated[str, typer.Argument(help="The node's name.")],
    output: Output = Format.TABLE,
) -> None:
    """A node's arithmetic, from capacity to available, pod by pod."""
    print_answer(explain_node(source.sync().report, node), output)
