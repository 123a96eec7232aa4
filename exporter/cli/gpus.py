"""`shape` and `request`: which GPUs to plan for, and how to ask for them."""

from typing import Annotated

from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.questions import REQUEST, SHAPE
from exporter.questions.inventory import RequestParameters, ShapeParameters


@with_source_or_exporter
def shape(
    source: Source,
    sku: Annotated[str | None, flag("--gpu-sku", help="Only this GPU type.")] = None,
    gpus_per_node: Annotated[int | None, flag("--gpus-per-node", min=1)] = None,
    vram_mib: Annotated[int | None, flag("--vram-mb", min=1, help="Matches within 5%.")] = None,
    total_gpus: Annotated[int | None, flag("--total-gpus", min=1, help="The budget.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """The selected GPU shape, with its inventory and budget. Flags override `hardware`."""
    given = ShapeParameters(sku, gpus_per_node, vram_mib, total_gpus)
    print_answer(source.ask(SHAPE, given), output)


@with_source_or_exporter
def request(
    source: Source,
    vendor: Annotated[str | None, flag("--vendor", help="nvidia, amd, ...")] = None,
    gpu_class: Annotated[str | None, flag("--class", help="A GPU class.")] = None,
    resource: Annotated[str | None, flag("--resource", help="One of several on offer.")] = None,
    count: Annotated[int, flag("--count", min=1, help="GPUs for the container.")] = 1,
    output: Output = Format.TABLE,
) -> None:
    """The `resources:` block that gets a pod GPUs on this cluster."""
    given = RequestParameters(vendor, gpu_class, resource, count)
    print_answer(source.ask(REQUEST, given), output)
