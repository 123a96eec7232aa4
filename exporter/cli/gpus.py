"""`shape` and `request`: which GPUs to plan for, and how to ask for them."""

from exporter.cli.options import with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.queries.resources_block import REQUEST, RequestParameters
from exporter.queries.shapes import SHAPE, ShapeParameters


@with_source_or_exporter
def shape(source: Source, given: ShapeParameters, output: Output = Format.TABLE) -> None:
    """The selected GPU shape, with its inventory and budget. Flags override `hardware`."""
    print_answer(source.ask(SHAPE, given), output)


@with_source_or_exporter
def request(source: Source, given: RequestParameters, output: Output = Format.TABLE) -> None:
    """The `resources:` block that gets a pod GPUs on this cluster."""
    print_answer(source.ask(REQUEST, given), output)
