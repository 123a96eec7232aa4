"""`serve`: a source and the HTTP server around one inventory, until a signal ends them."""

import gc
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import structlog

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.health import Health
from exporter.server.routes import Routes, listen, serving
from exporter.sources.kube.tasks import task_group
from exporter.sources.kube.timing import Timing
from exporter.sources.store import InventoryStore

if TYPE_CHECKING:
    from exporter.server.webconfig import WebConfig
    from exporter.sources.kube.cluster import Cluster  # only a live cluster loads the client

_TICK = 3

log = structlog.get_logger()


@dataclass(frozen=True)
class ServeOptions:
    listen: str
    watch_timeout: float
    stale_after: float
    web_config: Path | None = None


@dataclass(frozen=True)
class Static:
    """A source whose objects are in the inventory already. `tick` may change them."""

    health: Health
    tick: Callable[[], None] | None = None


def serve(inventory: Inventory, source: "Cluster | Static", options: ServeOptions) -> None:
    """Blocks until SIGTERM or SIGINT."""
    web_config = None
    if options.web_config:
        from exporter.server.webconfig import load_web_config

        web_config = load_web_config(options.web_config)
    with listen(options.listen) as listener:
        gc.freeze()  # spares every later collection a walk through the imported modules
        anyio.run(_Daemon(inventory, source, options).run, listener, web_config)


class _Daemon:
    def __init__(
        self, inventory: Inventory, source: "Cluster | Static", options: ServeOptions
    ) -> None:
        self._inventory = inventory
        self._source = source
        self._timing = Timing(options.watch_timeout, options.stale_after)
        self._health = source.health if isinstance(source, Static) else Health()
        self._started_at = time.time()

    async def run(self, listener: socket.socket, web_config: "WebConfig | None") -> None:
        lock = anyio.Lock(fast_acquire=True)
        routes = Routes(self._inventory, lock, self._current_health)
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            async with serving(routes, listener, web_config), task_group() as tasks:
                log.info("listening", url=_url(listener, web_config))
                tasks.start_soon(self._feed, lock)
                log.info("stopping", signal=(await anext(signals)).name)
                tasks.cancel_scope.cancel()

    async def _feed(self, lock: anyio.Lock) -> None:
        source = self._source
        if not isinstance(source, Static):
            store = InventoryStore(self._inventory)
            await source.follow(store, lock, self._health, self._timing, self._become_ready)
            return
        self._become_ready()
        while source.tick:
            await anyio.sleep(_TICK)
            async with lock:
                source.tick()

    def _become_ready(self) -> None:
        self._inventory.report()  # logs what is clamped or rejected now, not at the first scrape
        self._health.ready = True
        log.info("ready")

    def _current_health(self) -> Health:
        if not isinstance(self._source, Static):
            for kind in self._health.kinds.values():
                age = time.time() - (kind.last_success or self._started_at)
                kind.stale = age > self._timing.stale_after
        return replace(self._health, kinds=dict(self._health.kinds))  # worker threads read it


def _url(listener: socket.socket, web_config: "WebConfig | None") -> str:
    host, port, *_ = listener.getsockname()
    scheme = "https" if web_config and web_config.ssl_context else "http"
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"
