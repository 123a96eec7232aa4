"""The questions about the cluster as it is: their parameters, and the queries that they run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import Meta, field

from exporter.core.inventory.report import Report
from exporter.core.inventory.totals import narrowed
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice
from exporter.core.model.selector import parse_selector
from exporter.queries.explain_node import NodeExplanation, explain_node
from exporter.queries.gpus import Gpus, gpus
from exporter.queries.namespaces import Namespaces, namespaces
from exporter.queries.nodes import Nodes, nodes
from exporter.queries.overview import Overview, overview
from exporter.queries.resources_block import ResourcesBlock, resources_block
from exporter.queries.shapes import SelectedShape, selected_shape
from exporter.queries.sorting import sorted_answer
from exporter.queries.storage import Storage, storage
from exporter.questions.question import A, Context, Parameters

Positive = Annotated[int, Meta(ge=1)]
Namespace = Annotated[str, Meta(description="Only this namespace.")]


class Sorted(Parameters, frozen=True):
    sort: Annotated[str, Meta(description="A field; for nodes also a resource, or gpu.")] = ""
    reverse: bool = False


class OfNodes(Sorted, frozen=True):
    selector: Annotated[str, Meta(description="Only nodes with these labels, as in kubectl.")] = ""


class NodesParameters(OfNodes, frozen=True):
    label_columns: Annotated[tuple[str, ...], Meta(description="Node labels to give too.")] = ()


class GpusParameters(OfNodes, frozen=True):
    namespace: Namespace = ""


class NamespacesParameters(Sorted, frozen=True):
    namespace: Namespace = ""


class Named(Parameters, frozen=True):
    name: str


class ShapeParameters(Parameters, frozen=True):
    gpu_sku: str | None = None
    gpus_per_node: Positive | None = None
    vram_mb: Positive | None = None
    total_gpus: Positive | None = None


class RequestParameters(Parameters, frozen=True):
    vendor: str | None = None
    gpu_class: str | None = field(name="class", default=None)
    resource: str | None = None
    count: Positive = 1


def of_nodes(query: Callable[[Report], A]) -> Callable[[Context, OfNodes], A]:
    """Runs a query on the nodes that the selector picks, and sorts its rows."""

    return lambda context, given: sorted_answer(
        query(_selected(context, given)), given.sort, given.reverse
    )


def _selected(context: Context, given: OfNodes) -> Report:
    term = parse_selector(given.selector) if given.selector else None
    report = context.report()
    if term and not (report := narrowed(report, term)).nodes:
        context.warn(Notice("warning", "no node matches --selector"))
    return report


def ask_overview(context: Context, given: OfNodes) -> Overview:
    answer = of_nodes(overview)(context, given)
    return msgspec.structs.replace(answer, selector=given.selector or msgspec.UNSET)


def ask_nodes(context: Context, given: NodesParameters) -> Nodes:
    keys = [key.strip() for each in given.label_columns for key in each.split(",") if key.strip()]
    return nodes(_selected(context, given), keys, given.sort, given.reverse)


def ask_gpus(context: Context, given: GpusParameters) -> Gpus:
    return of_nodes(lambda report: gpus(report, given.namespace))(context, given)


def ask_storage(context: Context, given: Sorted) -> Storage:
    return sorted_answer(storage(context.report()), given.sort, given.reverse)


def ask_namespaces(context: Context, given: NamespacesParameters) -> Namespaces:
    return sorted_answer(namespaces(context.report(), given.namespace), given.sort, given.reverse)


def ask_node(context: Context, given: Named) -> NodeExplanation:
    return explain_node(context.report(), given.name)


def ask_shape(context: Context, given: ShapeParameters) -> SelectedShape:
    configured = context.settings.hardware
    hardware = replace(
        configured,
        sku=given.gpu_sku or configured.sku,
        gpus_per_node=given.gpus_per_node or configured.gpus_per_node,
        vram_mib=given.vram_mb or configured.vram_mib,
        total_gpus=given.total_gpus or configured.total_gpus,
    )
    report = context.report()
    answer = selected_shape(report, hardware)
    if hardware.sku and not answer.inventory_gpus:
        hint = did_you_mean(hardware.sku, (each.type.sku for each in report.shapes))
        context.warn(Notice("warning", f"no node has {excerpt(hardware.sku)}{hint}"))
    return answer


def ask_request(context: Context, given: RequestParameters) -> ResourcesBlock:
    choices = given.vendor, given.gpu_class, given.resource
    if sum(map(bool, choices)) > 1:
        raise InputError("give only one of --vendor, --class and --resource")
    return resources_block(context.report(), *choices, given.count, context.warn)
