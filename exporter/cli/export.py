"""`serve`, `metrics` and `snapshot`: the whole cluster, for another program to read."""

import math
import sys
from pathlib import Path
from typing import Annotated

from exporter.cli.options import flag, with_source
from exporter.cli.source import Source
from exporter.core.model.errors import InputError
from exporter.core.model.printable import printable
from exporter.logs import log_notice
from exporter.queries.health import misspelt_prices
from exporter.sources.files.snapshot import Snapshot
from exporter.sources.kube.timing import Timing
from exporter.stderr import stderr


@with_source
def serve(
    source: Source,
    listen: Annotated[str, flag("--listen", help="host:port, or :port.")] = "127.0.0.1:9781",
    watch_timeout: Annotated[
        float, flag("--watch-timeout", help="Seconds after which a watch is renewed.")
    ] = Timing.watch_timeout,
    stale_after: Annotated[
        float, flag("--stale-after", help="Seconds without confirmation before figures are stale.")
    ] = Timing.stale_after,
    web_config: Annotated[
        Path | None, flag("--web-config", help="TLS and basic auth, in exporter-toolkit's format.")
    ] = None,
    public: Annotated[
        bool, flag("--public", help="Show the page and the API, which name pods, beyond localhost.")
    ] = False,
    no_api: Annotated[bool, flag("--no-api", help="Serve no API and run no simulation.")] = False,
    max_simulations: Annotated[
        int, flag("--max-simulations", min=1, max=16, help="How many may run at once.")
    ] = 2,
    simulation_timeout: Annotated[
        float, flag("--simulation-timeout", help="Seconds after which one is ended.")
    ] = 20,
) -> None:
    """Serve /metrics, /healthz, /readyz, the status page and the JSON API."""
    from exporter.server import daemon
    from exporter.server.simulations import Simulations

    for name, seconds in (
        ("--watch-timeout", watch_timeout),
        ("--stale-after", stale_after),
        ("--simulation-timeout", simulation_timeout),
    ):
        if not (math.isfinite(seconds) and 1 <= seconds <= 86400):
            raise InputError(f"{name}: {seconds:g} is not from 1 to 86400 seconds")
    with stderr.without_blocking():
        live = source.live_inventory(Timing(watch_timeout, stale_after), log_notice)
        simulations = None if no_api else Simulations(max_simulations, simulation_timeout)
        options = daemon.ServeOptions(
            listen, source.config, web_config, simulations, public or source.demo
        )
        daemon.serve(live, options)


@with_source
def metrics(source: Source) -> None:
    """Print what /metrics would serve, once."""
    from exporter.views.metrics.exposition import render_once

    synced = source.sync(log_clamps=True)
    source.warnings += misspelt_prices(synced.report)
    body = render_once(synced.report, synced.health)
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
