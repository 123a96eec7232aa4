"""`serve`, `metrics` and `snapshot`: the whole cluster, for another program to read."""

import math
import sys
from pathlib import Path
from typing import Annotated

from exporter.cli.options import flag, with_source
from exporter.cli.source import Source
from exporter.core.inventory.inventory import Inventory
from exporter.core.model.errors import InputError
from exporter.core.model.printable import printable
from exporter.logs import log_notice
from exporter.sources.demo import churn
from exporter.sources.files.snapshot import Snapshot
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import Exposition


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


@with_source
def metrics(source: Source) -> None:
    """Print what /metrics would serve, once."""
    synced = source.sync(log_clamps=True)
    body = Exposition().render(synced.report, synced.health)
    if sys.stdout.isatty():  # the format has no escape for a terminal's control characters
        body = "\n".join(map(printable, body.decode().split("\n"))).encode()
    sys.stdout.buffer.write(body)


@with_source
def snapshot(source: Source) -> None:
    """Print the cluster, cut down to the fields used, as a file that --from reads."""
    _ = source.settings  # a snapshot suits any config, but a bad one is still an error
    taken = Snapshot()
    health = source.read(taken)
    taken.write(sys.stdout.buffer, health)
