"""`shape` and `request`: which GPUs to plan for, and how to ask for them."""

from dataclasses import replace
from typing import Annotated

from exporter.cli.options import flag, with_source
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice
from exporter.queries.resources_block import resources_block
from exporter.queries.shapes import selected_shape


@with_source
def shape(
    source: Source,
    sku: Annotated[str | None, flag("--gpu-sku", help="Only this GPU type.")] = None,
    gpus_per_node: Annotated[int | None, flag("--gpus-per-node", min=1)] = None,
    vram_mib: Annotated[int | None, flag("--vram-mb", min=1, help="Matches within 5%.")] = None,
    total_gpus: Annotated[int | None, flag("--total-gpus", min=1, help="The budget.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """The selected GPU shape, with its inventory and budget. Flags override `hardware`."""
    configured = source.settings.hardware
    hardware = replace(
        configured,
        sku=sku or configured.sku,
        gpus_per_node=gpus_per_node or configured.gpus_per_node,
        vram_mib=vram_mib or configured.vram_mib,
        total_gpus=total_gpus or configured.total_gpus,
    )
    report = source.sync(replace(source.settings, hardware=hardware)).report
    answer = selected_shape(report)
    if hardware.sku and not answer.inventory_gpus:
        hint = did_you_mean(hardware.sku, (each.type.sku for each in report.shapes))
        source.warnings.append(Notice("warning", f"no node has {excerpt(hardware.sku)}{hint}"))
    print_answer(answer, output)


@with_source
def request(
    source: Source,
    vendor: Annotated[str | None, flag("--vendor", help="nvidia, amd, ...")] = None,
    gpu_class: Annotated[str | None, flag("--class", help="A GPU class.")] = None,
    resource: Annotated[str | None, flag("--resource", help="One of several on offer.")] = None,
    count: Annotated[int, flag("--count", min=1, help="GPUs for the container.")] = 1,
    output: Output = Format.TABLE,
) -> None:
    """The `resources:` block that gets a pod GPUs on this cluster."""
    if sum(map(bool, (vendor, gpu_class, resource))) > 1:
        raise InputError("give only one of --vendor, --class and --resource")
    report = source.sync().report
    warn = source.warnings.append
    print_answer(resources_block(report, vendor, gpu_class, resource, count, warn), output)
