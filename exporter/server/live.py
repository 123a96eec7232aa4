"""An inventory that follows its source, and hands out reports of it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import anyio
from anyio.to_thread import run_sync

from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError
from exporter.core.model.health import Health
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.queries.health import (
    misspelt_failure_domains,
    misspelt_pools,
    misspelt_prices,
    misspelt_resources,
)
from exporter.sources.kube.tasks import run_steps
from exporter.sources.kube.timing import Timing
from exporter.sources.store import InventoryStore
from exporter.stderr import stderr

if TYPE_CHECKING:
    from exporter.sources.kube.cluster import Cluster  # only a live cluster loads the client

_TICK = 3


@dataclass(frozen=True)
class FilesOrDemo:
    """`churn` makes a function that changes a few objects at each call."""

    read: Callable[[InventoryStore, Notify], Health]
    churn: Callable[[InventoryStore], Callable[[], None]] | None = None
    rereadable: bool = True


class LiveInventory:
    def __init__(
        self, settings: Settings, source: "Cluster | FilesOrDemo", timing: Timing, notify: Notify
    ) -> None:
        self.config_error: str | None = None
        self._source = source
        self._timing = timing
        self._notify = notify
        self._lock = anyio.Lock(fast_acquire=True)
        self._following: anyio.CancelScope | None = None
        self._started_at = time.time()
        self._while_relisting: Report | None = None
        self._inventory, self._health = self._read(settings)

    @property
    def settings(self) -> Settings:
        return self._inventory.settings

    @property
    def revision(self) -> object:
        """Equal for as long as `report` would give the same."""
        return self._inventory.revision, self._health.ready, self._while_relisting is None

    @property
    def has_pending_pods(self) -> bool:
        return self._inventory.has_pending_pods

    def has_any(self, kinds: Iterable[Kind]) -> bool:
        return any(map(self._inventory.records, kinds))

    async def run(self) -> None:
        """Follows the source until it is cancelled."""
        while True:
            with anyio.CancelScope() as self._following:
                await self._follow()

    async def report(self) -> Report | None:
        """None before the first full sync."""
        if not self._health.ready:
            return None
        async with self._lock:
            report = self._while_relisting or await self._fresh_report()
        stale = frozenset(kind for kind, each in self.health().kinds.items() if each.stale)
        return replace(report, stale=stale) if stale else report

    def current_as_of(self) -> float:
        """Now, or while nodes or pods are not being followed, when they last were."""
        required = (each for kind, each in self.health().kinds.items() if kind.required)
        down = (each.last_success for each in required if each.error or each.stale)
        return min(filter(None, down), default=time.time())

    def health(self) -> Health:
        """A copy, which a worker thread may read."""
        kinds = dict(self._health.kinds)
        if not isinstance(self._source, FilesOrDemo):
            for kind in kinds.values():
                age = time.time() - (kind.last_success or self._started_at)
                kind.stale = age > self._timing.stale_after
        return replace(
            self._health,
            kinds=kinds,
            config_error=self.config_error,
            dropped_log_lines=stderr.dropped_lines,
        )

    async def reconfigure(self, settings: Settings) -> None:
        """Raises InputError, and changes nothing, if files are needed and cannot be read again."""
        relist = settings.decoding != self.settings.decoding
        if relist and isinstance(self._source, FilesOrDemo):
            if not self._source.rereadable:
                raise InputError("this change needs the dump again, and a pipe is read only once")
            read = await run_sync(self._read, settings, abandon_on_cancel=True)
            async with self._lock:
                self._inventory, self._health = read
                self._follow_again()
            return
        async with self._lock:
            if relist and self._health.ready:
                # Until every kind is decoded anew, the records describe no real cluster.
                self._while_relisting = self._while_relisting or await self._fresh_report()
                self._inventory.stop_tracking_clamps()
            self._inventory.reconfigure(settings)
            if relist:
                self._follow_again()
            elif self._health.ready and not self._while_relisting:
                self._log_misspelt(await self._fresh_report())

    def _read(self, settings: Settings) -> tuple[Inventory, Health]:
        inventory = Inventory(settings, self._notify)
        if not isinstance(self._source, FilesOrDemo):
            return inventory, Health(origin=self._source.origin)
        warnings: list[Notice] = []
        health = self._source.read(InventoryStore(inventory), warnings.append)
        for warning in warnings:
            self._notify(warning)
        return inventory, replace(health, warnings=warnings)

    def _follow_again(self) -> None:
        if self._following:
            self._following.cancel()

    async def _follow(self) -> None:
        source, store = self._source, InventoryStore(self._inventory)
        if not isinstance(source, FilesOrDemo):
            health = Health(origin=source.origin) if self._health.ready else self._health
            await source.follow(
                store, self._lock, health, self._timing, lambda: self._synced(health)
            )
            return
        async with self._lock:
            await run_steps(self._inventory.refresh_batch)
            self._synced(self._health)
        tick = source.churn(store) if source.churn else None
        while tick:
            await anyio.sleep(_TICK)
            async with self._lock:
                tick()
        await anyio.sleep_forever()

    def _synced(self, health: Health) -> None:
        # The report logs what is clamped or rejected now, and not at the first scrape.
        self._log_misspelt(self._inventory.report())
        health.ready = True
        self._health, self._while_relisting = health, None
        self._notify(Notice("info", "ready"))

    async def _fresh_report(self) -> Report:
        await run_steps(self._inventory.refresh_batch)
        return self._inventory.report()

    def _log_misspelt(self, report: Report) -> None:
        for find in (misspelt_resources, misspelt_failure_domains, misspelt_pools, misspelt_prices):
            for notice in find(report):
                self._notify(notice)
