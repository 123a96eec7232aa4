"""The commands. Each imports its own view, so that `serve` carries no tables around."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from exporter import __version__
from exporter.cli.options import Format, Output, flag, with_source
from exporter.cli.source import Source
from exporter.cli.workload import chosen_profile, tolerating
from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.totals import narrowed
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice
from exporter.core.model.printable import printable
from exporter.core.model.selector import parse_selector
from exporter.logs import log_notice
from exporter.queries import documents
from exporter.queries.documents import Document
from exporter.queries.gpu_request import class_for, obstacles, resource_for
from exporter.sources.demo import churn
from exporter.sources.files.snapshot import Snapshot
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import Exposition
from exporter.views.sorting import sort_rows

if TYPE_CHECKING:
    from exporter.views.terminal.tables import Parts

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kube-inventory {__version__}")
        raise typer.Exit


@app.callback(epilog="Each flag also reads KUBE_INVENTORY_<FLAG>. Try: kube-inventory show --demo")
def kube_inventory(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """What can still be scheduled on a Kubernetes cluster, and if less than it seems, why."""


def _emit(document: Document, output: Format, draw: Callable[[Document], "Parts"]) -> None:
    from exporter.views.terminal import widgets

    if output is Format.JSON:
        sys.stdout.write(documents.to_json(document))
    else:
        widgets.show(draw(document))


@app.command()
@with_source
def serve(
    source: Source,
    listen: Annotated[str, flag("--listen", help="host:port, or :port.")] = "127.0.0.1:9781",
    watch_timeout: Annotated[
        float, flag("--watch-timeout", help="Seconds after which a watch is renewed.")
    ] = 120,
    stale_after: Annotated[
        float, flag("--stale-after", help="Seconds without confirmation before figures are stale.")
    ] = 300,
    web_config: Annotated[
        Path | None, flag("--web-config", help="TLS and basic auth, in exporter-toolkit's format.")
    ] = None,
) -> None:
    """Serve /metrics, /healthz, /readyz and the status page."""
    from exporter.server import daemon

    for name, seconds in (("--watch-timeout", watch_timeout), ("--stale-after", stale_after)):
        if not (math.isfinite(seconds) and 1 <= seconds <= 86400):
            raise InputError(f"{name}: {seconds:g} is not from 1 to 86400 seconds")
    options = daemon.ServeOptions(listen, watch_timeout, stale_after, web_config)
    inventory = Inventory(source.settings, log_notice)
    if source.live:
        daemon.serve(inventory, source.cluster(), options)
    else:
        store = InventoryStore(inventory)
        health = source.read(store)
        daemon.serve(
            inventory, daemon.Static(health, churn(store) if source.demo else None), options
        )


@app.command()
@with_source
def metrics(source: Source) -> None:
    """Print what /metrics would serve, once."""
    synced = source.sync(log_clamps=True)
    body = Exposition(synced.inventory).render(synced.health)
    if sys.stdout.isatty():  # the format has no escape for a terminal's control characters
        body = "\n".join(map(printable, body.decode().split("\n"))).encode()
    sys.stdout.buffer.write(body)


class Topic(StrEnum):
    NODES = "nodes"
    GPUS = "gpus"
    SHAPES = "shapes"
    CLASSES = "classes"
    STORAGE = "storage"


@app.command()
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
    from exporter.views.terminal import tables

    term = parse_selector(selector) if selector else None
    if term and topic is Topic.STORAGE:
        raise InputError("--selector picks nodes, and storage classes have none")
    report = source.sync().report
    if term and not (report := narrowed(report, term)).nodes:
        source.warnings.append(Notice("warning", "no node matches --selector"))
    view = topic or "overview"
    document = getattr(documents, view)(report)
    sort_rows(document[topic or "resources"], sort, reverse)
    _emit(document, output, getattr(tables, view))


@app.command()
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
    from exporter.views.terminal import tables

    configured = source.settings.hardware
    hardware = replace(
        configured,
        sku=sku or configured.sku,
        gpus_per_node=gpus_per_node or configured.gpus_per_node,
        vram_mib=vram_mib or configured.vram_mib,
        total_gpus=total_gpus or configured.total_gpus,
    )
    report = source.sync(replace(source.settings, hardware=hardware)).report
    document = documents.selected_shape(report)
    if hardware.sku and not document["inventory_gpus"]:
        hint = did_you_mean(hardware.sku, (each.type.sku for each in report.shapes))
        source.warnings.append(Notice("warning", f"no node has {excerpt(hardware.sku)}{hint}"))
    _emit(document, output, tables.selected_shape)


@app.command()
@with_source
def fit(
    source: Source,
    manifest: Annotated[
        str | None, flag("--filename", "-f", help="A Pod's or a workload's manifest, or -.")
    ] = None,
    requests: Annotated[
        list[str] | None, flag("--request", metavar="NAME=QTY", help="Per replica. Repeatable.")
    ] = None,
    profile_name: Annotated[str | None, flag("--profile", help="A profile of the config.")] = None,
    tolerate: Annotated[
        list[str] | None, flag("--tolerate", metavar="KEY", help="A taint's key. Repeatable.")
    ] = None,
    priority: Annotated[
        int | None, flag("--priority", help="Also count what fits after preemption.")
    ] = None,
    replicas: Annotated[int | None, flag("--replicas", min=0, help="Exit 1 if fewer fit.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """How many more of a workload fit, where, and what stops the next."""
    from exporter.views.terminal import answers

    profile = chosen_profile(source, manifest, requests or [], profile_name)
    profile = tolerating(profile, tolerate or [])
    if priority is not None:
        profile = replace(profile, priority=priority)
    if replicas is not None:
        profile = replace(profile, min_replicas=replicas)
    report = source.sync(replace(source.settings, profiles=(profile,))).report
    document = documents.fit(report, profile.name)
    _emit(document, output, answers.fit)
    if replicas is not None and document["replicas"] < replicas:
        sys.stdout.flush()
        print(f"kube-inventory: {document['replicas']} fit, not {replicas}", file=sys.stderr)
        raise typer.Exit(1)


@app.command()
@with_source
def explain(
    source: Source,
    node: Annotated[str, typer.Argument(help="The node's name.")],
    output: Output = Format.TABLE,
) -> None:
    """A node's arithmetic, from capacity to available, pod by pod."""
    from exporter.views.terminal import answers

    synced = source.sync()
    nodes = synced.report.nodes
    name = node if node in nodes else node.removeprefix("node/")
    if name not in nodes:
        excluded = "; excludeNodes leaves it out" if source.settings.excludes(name) else ""
        raise InputError(f"no node {excerpt(name)}{excluded or did_you_mean(name, nodes)}")
    _emit(documents.explanation(synced.report, name), output, answers.explanation)


@app.command()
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
    from exporter.views.terminal import answers

    if sum(map(bool, (vendor, gpu_class, resource))) > 1:
        raise InputError("give only one of --vendor, --class and --resource")
    report = source.sync().report
    spec = class_for(report, gpu_class) if gpu_class else None
    name = spec.resource if spec else resource_for(report, vendor and vendor.lower(), resource)
    document: Document = {
        "resources": {side: {name: str(count)} for side in ("requests", "limits") if name}
    }
    if spec and spec.tolerations:
        document["tolerations"] = msgspec.to_builtins(spec.tolerations)
    source.warnings += obstacles(report, name, count, spec.tolerations if spec else ())
    write = documents.to_json if output is Format.JSON else answers.resources_block
    sys.stdout.write(write(document))


@app.command()
@with_source
def snapshot(source: Source) -> None:
    """Print the cluster, cut down to the fields used, as a file that --from reads."""
    _ = source.settings  # a snapshot suits any config, but a bad one is still an error
    taken = Snapshot()
    health = source.read(taken)
    taken.write(sys.stdout.buffer, health)
