"""`serve`: the HTTP server around a live inventory, until a signal ends it."""

import gc
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import structlog

from exporter.server.connections import Listener
from exporter.server.live import LiveInventory
from exporter.server.reload import ConfigReloader
from exporter.server.routes import Routes, listen, serving
from exporter.server.simulations import Simulations
from exporter.sources.kube.tasks import task_group

if TYPE_CHECKING:
    from exporter.server.webconfig import WebConfig

# The loop gives up the interpreter at each TLS record. Beside a busy thread, the default of 5 ms
# to get it back would hold /healthz for half a second in one read.
_SWITCH_INTERVAL = 0.0005

log = structlog.get_logger()


@dataclass(frozen=True)
class ServeOptions:
    listen: str
    config: Path | None
    web_config: Path | None
    simulations: Simulations | None  # None turns the API off
    public: bool


def serve(live: LiveInventory, options: ServeOptions) -> None:
    """Blocks until SIGTERM or SIGINT."""
    web_config = None
    if options.web_config:
        from exporter.server.webconfig import load_web_config

        web_config = load_web_config(options.web_config)
    # A pipe can be read only once.
    config = options.config if options.config and options.config.is_file() else None
    with listen(options.listen) as listener:
        gc.freeze()  # spares every later collection a walk through the imported modules
        sys.setswitchinterval(_SWITCH_INTERVAL)
        anyio.run(
            _run,
            live,
            Routes(live, options.simulations),
            listener,
            config,
            web_config,
            options.public,
        )


async def _run(
    live: LiveInventory,
    routes: Routes,
    listener: Listener,
    config: Path | None,
    web_config: "WebConfig | None",
    public: bool,
) -> None:
    reloader = ConfigReloader(config, live) if config else None
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with serving(routes, listener, web_config, public), task_group() as tasks:
            log.info("listening", url=_url(listener, web_config))
            tasks.start_soon(live.run)
            tasks.start_soon(routes.background.run)
            if reloader:
                tasks.start_soon(reloader.run)
            while (received := await anext(signals)) == signal.SIGHUP:
                if reloader:
                    reloader.ask()
                else:
                    log.info("no config file to reload")
            log.info("stopping", signal=received.name)
            tasks.cancel_scope.cancel()


def _url(listener: socket.socket, web_config: "WebConfig | None") -> str:
    host, port, *_ = listener.getsockname()
    scheme = "https" if web_config and web_config.ssl_context else "http"
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"
